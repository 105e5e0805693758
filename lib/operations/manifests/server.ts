/** What the API server thinks of a manifest, in the terms of the file that it came from. */
import { ApiError, type Cluster } from '../../cluster/cluster.ts';
import { pathOf } from '../../cluster/paths.ts';
import { KINDS, type KubeObject, refOf } from '../../core/kube/kube.ts';
import { type FieldPath, fieldOf, type Problem } from '../../core/kube/problem.ts';
import { ManifestRefusal } from '../../core/manifest/finding.ts';
import { isRollout } from '../../core/manifest/kinds.ts';
import type { Manifest } from '../../core/manifest/manifest.ts';
import { unservedProblem } from './discovery.ts';

function pathIn(message: string): FieldPath {
  const field = /\b(spec|metadata)(\.[\w-]+|\[\d+\])+/.exec(message)?.[0];
  return field?.match(/[\w-]+/g)?.map((key) => (/^\d+$/.test(key) ? Number(key) : key)) ?? [];
}

/** The server's 404 for a write, which the object's own name cannot be the cause of. */
function absenceOf({ apiVersion, kind, metadata }: KubeObject, message: string): Problem {
  if (message.includes(`namespaces "${metadata.namespace}" not found`))
    return {
      path: ['metadata', 'namespace'],
      message: `namespaces "${metadata.namespace}" not found`,
      remedy: 'create it, or choose another',
    };
  if (message.includes('" not found')) return { path: [], message };
  return unservedProblem({ apiVersion, kind });
}

/** A refusal if the object is at fault; any other failure as it is. */
export function blamed(error: unknown, { object, locate }: Manifest): unknown {
  if (!(error instanceof ApiError) || error.status === 401 || error.status === 429) return error;
  // Server-side apply answers a field of the wrong name, type or form with a 500.
  const mistyped = /failed to (?:create typed patch|convert new) object[^:]*: (.*) \(HTTP \d+\)/s.exec(
    error.message,
  )?.[1];
  if (!mistyped && (error.status < 400 || error.status >= 500)) return error;
  if (error.status === 404)
    return new ManifestRefusal(422, [locate(absenceOf(object, error.message))], { cause: error });
  const invalid = mistyped !== undefined || error.status === 400 || error.status === 422;
  // The server quotes the value that it could not read.
  const verdict = object.kind === 'Secret' ? mistyped?.replace(/, got .*/gs, '') : mistyped;
  const message = verdict ?? /" is invalid: (.*) \(HTTP 422\)/s.exec(error.message)?.[1] ?? error.message;
  const path = pathIn(message);
  const lead = `${fieldOf(path)}: `;
  const problem = /^\S+: field not declared in schema$/.test(message)
    ? { path, message: 'is not a known field', remedy: 'check its spelling and indentation' }
    : {
        path,
        message: message.startsWith(lead) ? message.slice(lead.length) : message,
        ...(invalid && { remedy: 'correct it, and apply again' }),
      };
  const status = invalid ? 422 : error.status;
  return new ManifestRefusal(status, [locate(problem)], { cause: error });
}

export const isNamespace = ({ apiVersion, kind }: KubeObject): boolean =>
  apiVersion === 'v1' && kind === 'Namespace';

/** The object of the same file whose absence is why the server refused this one, such as its namespace or its Role. */
export function awaitedBy(
  error: unknown,
  { object }: Manifest,
  siblings: readonly Manifest[],
): KubeObject | undefined {
  const cause = error instanceof ApiError ? /(\S+) "([^"]+)" not found/.exec(error.message) : null;
  const [, resource = '', name] = cause ?? [];
  return siblings
    .map((sibling) => sibling.object)
    .find(
      (other) =>
        other !== object &&
        other.metadata.name === name &&
        resource.toLowerCase().startsWith(other.kind.toLowerCase().slice(0, -1)),
    );
}

/**
 * Has the server try an object whose namespace is yet to be made, in one that every cluster has. Only its verdict on the
 * object itself counts. Returns the object as it was tried.
 */
export async function checkElsewhere(cluster: Cluster, object: KubeObject): Promise<KubeObject> {
  const moved = { ...object, metadata: { ...object.metadata, namespace: 'default' } };
  const existing = await cluster.get(refOf(moved)).catch(() => undefined);
  // An apply would be merged with a namesake, and a create is validated before its name is found to be taken.
  const options = { dryRun: true };
  await (existing ? cluster.create(moved, options) : cluster.apply(moved, options)).catch((error) => {
    if (![403, 409].includes(error.status)) throw error;
  });
  return moved;
}

/**
 * A CRD stores any pod template, so the server is asked for a dry run of a ReplicaSet with it. Only its verdict on
 * the template counts: a quota or a policy may treat the real ReplicaSet otherwise. Returns warnings.
 */
export async function checkPods(cluster: Cluster, manifest: Manifest): Promise<Problem[]> {
  if (!isRollout(manifest.object)) return [];
  const { metadata, spec } = manifest.object;
  const { namespace } = metadata;
  if (spec.workloadRef) return [];
  const reply = await cluster.send({
    method: 'POST',
    path: `${pathOf({ ...KINDS.replicaSet, namespace })}?dryRun=All`,
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({
      ...KINDS.replicaSet,
      metadata: { name: `${metadata.name}-dry-run`, namespace },
      spec: { replicas: 0, selector: spec.selector, template: spec.template },
    }),
  });
  const verdict = /(?:is invalid|cannot be handled as a ReplicaSet): ((?:[^"\\]|\\.)*)"/.exec(
    reply.body,
  )?.[1];
  if (verdict && (reply.status === 400 || reply.status === 422)) {
    const message: string = JSON.parse(`"${verdict}"`);
    const path = pathIn(message);
    const problem = { path: path[1] === 'template' ? path : ['spec', 'template'], message };
    throw new ManifestRefusal(422, [manifest.locate({ ...problem, remedy: 'correct the pod template' })]);
  }
  return [...(reply.headers.warning ?? '').matchAll(/unknown field \\"([^\\]+)/g)].map(([, field = '']) => ({
    path: pathIn(field),
    message: 'is not a pod field that this cluster knows, so the pods will not have it',
    remedy: 'check its spelling and indentation',
  }));
}

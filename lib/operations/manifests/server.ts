/** What the API server thinks of a manifest, in the terms of the file that it came from. */
import { ApiError, type Cluster } from '../../cluster/cluster.ts';
import { pathOf } from '../../cluster/paths.ts';
import type { Rollout } from '../../core/api/rollout.ts';
import { KINDS } from '../../core/kube/kube.ts';
import type { FieldPath, Problem } from '../../core/kube/problem.ts';
import { ManifestRefusal } from '../../core/manifest/finding.ts';
import type { Manifest } from '../../core/manifest/read.ts';

function pathIn(message: string): FieldPath {
  const field = /\b(spec|metadata)(\.[\w-]+|\[\d+\])+/.exec(message)?.[0];
  return field?.match(/[\w-]+/g)?.map((key) => (/^\d+$/.test(key) ? Number(key) : key)) ?? [];
}

/** A refusal if the object is at fault; any other failure as it is. */
export function blamed(error: unknown, { locate }: Manifest): unknown {
  if (!(error instanceof ApiError) || error.status === 401 || error.status === 429) return error;
  // Server-side apply answers a field of the wrong name or type with a 500.
  const mistyped = /failed to create typed patch object[^:]*: (.*) \(HTTP \d+\)/s.exec(error.message)?.[1];
  if (!mistyped && (error.status < 400 || error.status >= 500)) return error;
  const invalid = mistyped !== undefined || error.status === 400 || error.status === 422;
  const message = mistyped ?? error.message;
  const problem = {
    path: pathIn(message),
    message,
    ...(invalid && { remedy: 'correct it, and apply again' }),
  };
  const status = invalid || error.status === 404 ? 422 : error.status;
  return new ManifestRefusal(status, [locate(problem)], { cause: error });
}

/**
 * A CRD stores any pod template, so the server is asked for a dry run of a ReplicaSet with it. Only its verdict on
 * the template counts: a quota or a policy may treat the real ReplicaSet otherwise. Returns warnings.
 */
export async function checkPods(cluster: Cluster, manifest: Manifest, namespace: string): Promise<Problem[]> {
  const { kind, metadata, spec } = manifest.object as Rollout;
  if (kind !== 'Rollout' || spec.workloadRef) return [];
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

import pMap from 'p-map';
import { ApiError } from '../../cluster/cluster.ts';
import { schemaOf } from '../../core/api/schema.ts';
import { type KubeObject, refOf } from '../../core/kube/kube.ts';
import { distinct, type Finding, ManifestRefusal } from '../../core/manifest/finding.ts';
import { rankOf } from '../../core/manifest/kinds.ts';
import type { Manifest } from '../../core/manifest/manifest.ts';
import { nodePortWarnings } from '../../core/manifest/node-ports.ts';
import type { Edit } from '../../core/model/command.ts';
import type { Source } from '../../core/model/source.ts';
import type { Context, Subject } from '../../reconcile/context.ts';
import { subjectOf } from '../../reconcile/subjects.ts';
import { admitted, type Rights } from './admission.ts';
import { instanceWarnings, referenceWarnings } from './cautions.ts';
import { Holders } from './holds.ts';
import { LiveObjects } from './live.ts';
import { type ApplyScope, AT_ONCE, commit, type Prepared, prepare } from './object.ts';
import { awaitedBy, blamed, checkElsewhere, checkPods, isNamespace } from './server.ts';

export interface ApplyOptions extends Rights {
  /** Check everything, with the server too, and write nothing. */
  dryRun?: boolean;
  /** Refuse (409) if a manifest later than this version of a file has been applied to any of the objects. */
  source?: Source;
  /** Who sends them, and why. */
  edit?: Edit;
}

export interface Applied {
  applied: { kind: string; name: string; action: Prepared['action'] }[];
  /** The objects to step. None after a dry run. */
  subjects: Subject[];
  warnings: Finding[];
}

/** The place of an object in the order of applying. Objects of one wave are written side by side. */
type Queued = Prepared & { wave: number };

const LAST = Number.MAX_SAFE_INTEGER;

/**
 * Namespaces come first. Next is a Service that the server may refuse in spite of its dry run, so that little has been
 * written by then. Then comes what pods may need, such as ConfigMaps, and then the kinds of a release.
 */
function waveOf(object: KubeObject): number {
  if (isNamespace(object)) return -3;
  return nodePortWarnings(object).length > 0 ? -2 : rankOf(object);
}

const isSubject = (object: KubeObject): boolean => !!schemaOf(object) && !object.kind.endsWith('Template');

async function rehearseOne(
  target: ApplyScope,
  manifest: Manifest,
  siblings: readonly Manifest[],
  warnings: Finding[],
): Promise<Queued> {
  const { cluster } = target;
  const { object } = manifest;
  let [podsTried, wave] = [object, waveOf(object)];
  const prepared = await prepare(target, manifest).catch(async (error): Promise<Prepared> => {
    // A dry run stores nothing, so the server has yet to hear of the objects beside this one.
    const awaited = awaitedBy(error, manifest, siblings);
    if (!awaited) throw error;
    if (isNamespace(awaited)) podsTried = await checkElsewhere(cluster, object);
    else wave = LAST;
    return { manifest, action: 'created', untried: true, body: object, result: object };
  });
  if (prepared.op || prepared.untried)
    warnings.push(...(await checkPods(cluster, { ...manifest, object: podsTried })).map(manifest.locate));
  return { ...prepared, wave };
}

/** Gathers the server's objections to every object, so that one reply names them all. */
async function rehearse(
  target: ApplyScope,
  manifests: readonly Manifest[],
  warnings: Finding[],
): Promise<Queued[]> {
  const verdictOn = (manifest: Manifest): Promise<Queued | ManifestRefusal> =>
    rehearseOne(target, manifest, manifests, warnings).catch((error) => {
      const fault = blamed(error, manifest);
      if (fault instanceof ManifestRefusal) return fault;
      throw fault;
    });
  target.live.expect(manifests.map(({ object }) => refOf(object)));
  const verdicts = await pMap(manifests, verdictOn, { concurrency: AT_ONCE });
  const refusals = verdicts.filter((verdict) => verdict instanceof ManifestRefusal);
  const [first] = refusals;
  if (first)
    throw new ManifestRefusal(
      first.status,
      refusals.flatMap(({ problems }) => problems),
      { cause: first },
    );
  return (verdicts as Queued[]).sort((a, b) => a.wave - b.wave);
}

const NAMED_IN_ERROR = 20;

function unfinished(error: unknown, { manifest }: Prepared, done: readonly Prepared[]): unknown {
  const fault = blamed(error, manifest);
  if (done.length === 0) return fault;
  if (!(error instanceof ApiError)) return error;
  const names = done.slice(0, NAMED_IN_ERROR).map(({ body }) => `${body.kind}/${body.metadata.name}`);
  const more = done.length > names.length ? ` and ${done.length - names.length} more` : '';
  const applied = `Already applied: ${names.join(', ')}${more}`;
  const message =
    fault instanceof ManifestRefusal && fault.status === 422
      ? `${fault.message}. ${applied}`
      : `${error.message}. ${applied}. Send the same manifests again to finish`;
  return new ApiError(message, error.status, error.conflict, { cause: error });
}

/** Kubernetes has no transactions. A failure after the dry runs says what was written. */
async function commitAll(
  target: ApplyScope,
  queue: readonly Queued[],
  log: Context['log'],
): Promise<Prepared[]> {
  const done = new Map<Prepared, Prepared>();
  const inOrder = (): Prepared[] => queue.flatMap((each) => done.get(each) ?? []);
  let failure: [unknown, Prepared] | undefined;
  async function write(each: Prepared): Promise<void> {
    if (failure) return;
    try {
      const written = await commit(target, each);
      done.set(each, written);
      const { kind, metadata } = written.body;
      if (written.action !== 'unchanged')
        log.info(
          `${written.action} ${kind} ${[metadata.namespace, metadata.name].filter(Boolean).join('/')}`,
        );
    } catch (error) {
      failure ??= [error, each];
    }
  }
  for (const wave of new Set(queue.map((each) => each.wave))) {
    const members = queue.filter((each) => each.wave === wave);
    await pMap(members, write, { concurrency: AT_ONCE });
    if (failure) throw unfinished(...failure, inOrder());
  }
  return inOrder();
}

/**
 * Validates every object, has the server try every one, and only then applies them, leaving alone what a release
 * holds. Throws `ManifestRefusal` for bad input and `ApiError` for failed I/O.
 */
export async function applyManifests(
  { cluster, log, instanceId }: Pick<Context, 'cluster' | 'log' | 'instanceId'>,
  namespace: string,
  bytes: Uint8Array,
  { dryRun, source, edit, ...rights }: ApplyOptions = {},
): Promise<Applied> {
  const { manifests, warnings } = await admitted(cluster, namespace, bytes, rights);
  const sent = manifests.map(({ object }) => object);
  const target = {
    cluster,
    source,
    edit,
    live: new LiveObjects(cluster),
    holders: new Holders(cluster, sent),
  };
  const queue = await rehearse(target, manifests, warnings);
  warnings.push(...(await referenceWarnings(queue, target.live)));
  const done = dryRun ? queue : await commitAll(target, queue, log);
  const stepped = done.filter(({ body }) => isSubject(body));
  warnings.push(...stepped.flatMap((each) => instanceWarnings(each, instanceId)));
  return {
    applied: done.map(({ body, action }) => ({ kind: body.kind, name: body.metadata.name, action })),
    subjects: dryRun ? [] : stepped.map(({ body }) => subjectOf(body.kind as Subject['kind'], body)),
    warnings: distinct(warnings).sort((a, b) => a.line - b.line),
  };
}

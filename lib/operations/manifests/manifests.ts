import pMap from 'p-map';
import { ApiError } from '../../cluster/cluster.ts';
import { INSTANCE_LABEL } from '../../core/kube/keys.ts';
import { when } from '../../core/kube/problem.ts';
import { type Finding, ManifestRefusal } from '../../core/manifest/finding.ts';
import { admissionProblems, rankOf } from '../../core/manifest/kinds.ts';
import { type Manifest, readManifests } from '../../core/manifest/read.ts';
import type { Source } from '../../core/model/source.ts';
import type { Context, Subject } from '../../reconcile/context.ts';
import { Holders } from './holds.ts';
import { type ApplyScope, commit, type Prepared, prepare } from './object.ts';
import { blamed, checkPods } from './server.ts';

export interface ApplyOptions {
  /** Check everything, with the server too, and write nothing. */
  dryRun?: boolean;
  /** Refuse (409) if a manifest later than this version of a file has been applied to any of the objects. */
  source?: Source;
}

export interface Applied {
  applied: { kind: string; name: string; action: Prepared['action'] }[];
  /** The objects to step. None after a dry run. */
  subjects: Subject[];
  warnings: Finding[];
}

const AT_ONCE = 8;

function isSubjectKind(kind: string): kind is Subject['kind'] {
  return kind === 'Rollout' || kind === 'AnalysisRun' || kind === 'Experiment';
}

function namingProblems(manifests: readonly Manifest[]): Finding[] {
  const seen = new Set<string>();
  return manifests.flatMap(({ object: { kind, metadata }, locate }) => {
    const repeated = metadata.name && seen.has(`${kind}/${metadata.name}`);
    seen.add(`${kind}/${metadata.name}`);
    return [
      ...when(
        !metadata.name,
        ['metadata', 'name'],
        'is required',
        'name it: with generateName a retry would make a second',
      ),
      ...when(repeated, ['metadata', 'name'], `names the same ${kind} as an earlier document`, 'remove one'),
    ].map(locate);
  });
}

/** The file's objects in the order of applying, if all of them may be applied. */
function admitted(bytes: Uint8Array, namespace: string): { manifests: Manifest[]; warnings: Finding[] } {
  const { manifests, problems, warnings } = readManifests(bytes);
  const refused = manifests.flatMap(({ object, locate }) => admissionProblems(object, namespace).map(locate));
  const misnamed = namingProblems(manifests.filter(({ object }) => rankOf(object) >= 0));
  const all = [...problems, ...refused, ...misnamed];
  if (all.length > 0)
    throw new ManifestRefusal(
      422,
      all.sort((a, b) => a.document - b.document),
    );
  return { manifests: manifests.toSorted((a, b) => rankOf(a.object) - rankOf(b.object)), warnings };
}

/** Gathers the server's objections to every object, so that one reply names them all. */
async function rehearse(
  target: ApplyScope,
  manifests: readonly Manifest[],
  warnings: Finding[],
): Promise<Prepared[]> {
  async function verdictOn(manifest: Manifest): Promise<Prepared | ManifestRefusal> {
    try {
      warnings.push(...(await checkPods(target.cluster, manifest, target.namespace)).map(manifest.locate));
      return await prepare(target, manifest);
    } catch (error) {
      const fault = blamed(error, manifest);
      if (fault instanceof ManifestRefusal) return fault;
      throw fault;
    }
  }
  const verdicts = await pMap(manifests, verdictOn, { concurrency: AT_ONCE });
  const refusals = verdicts.filter((verdict) => verdict instanceof ManifestRefusal);
  const [first] = refusals;
  if (first)
    throw new ManifestRefusal(
      first.status,
      refusals.flatMap(({ problems }) => problems),
      { cause: first },
    );
  return verdicts as Prepared[];
}

/** Kubernetes has no transactions. A failure after the dry runs says what was written, and is worth a retry. */
async function commitAll(
  target: ApplyScope,
  prepared: readonly Prepared[],
  log: Context['log'],
): Promise<Prepared[]> {
  const done: Prepared[] = [];
  for (const each of prepared) {
    try {
      const written = await commit(target, each);
      done.push(written);
      const { kind, metadata } = written.body;
      if (written.action !== 'unchanged')
        log.info(`${written.action} ${kind} ${target.namespace}/${metadata.name}`);
    } catch (error) {
      if (!(error instanceof ApiError) || done.length === 0) throw blamed(error, each.manifest);
      const names = done.map(({ body }) => `${body.kind}/${body.metadata.name}`).join(', ');
      const message = `${error.message}. Already applied: ${names}. Send the same manifests again to finish`;
      throw new ApiError(message, error.status, error.conflict, { cause: error });
    }
  }
  return done;
}

function instanceWarnings({ manifest, result }: Prepared, instanceId: string | undefined): Finding[] {
  return when(
    isSubjectKind(result.kind) && (result.metadata.labels?.[INSTANCE_LABEL] ?? '') !== (instanceId ?? ''),
    ['metadata', 'labels', INSTANCE_LABEL],
    'is not the instance id of this Sluice, which will leave the object alone',
    instanceId ? `set it to "${instanceId}"` : 'remove it',
  ).map(manifest.locate);
}

/**
 * Validates every object, has the server try every one, and only then applies them, leaving alone what a release
 * holds. Throws `ManifestRefusal` for bad input and `ApiError` for failed I/O.
 */
export async function applyManifests(
  { cluster, log, instanceId }: Pick<Context, 'cluster' | 'log' | 'instanceId'>,
  namespace: string,
  bytes: Uint8Array,
  { dryRun, source }: ApplyOptions = {},
): Promise<Applied> {
  const { manifests, warnings } = admitted(bytes, namespace);
  const sent = manifests.map(({ object }) => object);
  const target = { cluster, namespace, source, holders: new Holders(cluster, namespace, sent) };
  const prepared = await rehearse(target, manifests, warnings);
  const done = dryRun ? prepared : await commitAll(target, prepared, log);
  const applied = done.map(({ body, action }) => ({ kind: body.kind, name: body.metadata.name, action }));
  return {
    applied,
    subjects: applied.flatMap(({ kind, name }) =>
      isSubjectKind(kind) && !dryRun ? [{ kind, namespace, name }] : [],
    ),
    warnings: [...warnings, ...done.flatMap((each) => instanceWarnings(each, instanceId))],
  };
}

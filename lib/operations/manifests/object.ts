import { isDeepStrictEqual } from 'node:util';
import { ApiError, type Cluster } from '../../cluster/cluster.ts';
import { schemaOf } from '../../core/api/schema.ts';
import { type Fields, without } from '../../core/kube/fields.ts';
import { SENT } from '../../core/kube/keys.ts';
import { type KubeObject, refOf } from '../../core/kube/kube.ts';
import { marked } from '../../core/kube/metadata.ts';
import { quoted } from '../../core/kube/problem.ts';
import { withReplicas } from '../../core/manifest/carry.ts';
import { ManifestRefusal } from '../../core/manifest/finding.ts';
import { isRollout } from '../../core/manifest/kinds.ts';
import type { Manifest } from '../../core/manifest/manifest.ts';
import type { Edit } from '../../core/model/command.ts';
import { sentTextOf } from '../../core/model/sent.ts';
import { keptStampOf, SOURCE, type Source, stampOf, standingOf } from '../../core/model/source.ts';
import type { Holders } from './holds.ts';
import type { LiveObjects } from './live.ts';

/** Not `sluice`, so that what a manifest declares is told apart from what a release holds. */
const fieldManager = 'sluice-manifests';
/** 500 objects take up to 1,500 requests, and API Gateway waits 30 s for the reply: at this many, each may take 0.5 s. */
export const AT_ONCE = 32;
const ATTEMPTS = 8;
/** No object has this version. The server ignores it when it creates, and refuses it if one appeared meanwhile. */
const IF_ABSENT = '1';
/** Commands are written to these fields of a spec, so they outlive a manifest that does not mention them. */
const COMMANDED = ['paused', 'restartAt', 'terminate'];

export interface ApplyScope {
  cluster: Cluster;
  live: LiveObjects;
  holders: Holders;
  source?: Source;
  edit?: Edit;
}

/** A write that the server has accepted as a dry run, conditional on the version that it was planned from. */
export interface Prepared {
  manifest: Manifest;
  action: 'created' | 'configured' | 'unchanged';
  /** Absent if there is nothing to write. */
  op?: 'apply' | 'update';
  /** The server could not try it, as it needs another object of the file. It is prepared when its turn comes. */
  untried?: boolean;
  body: KubeObject;
  /** The object as it will be. */
  result: KubeObject;
}

async function bodyOf(
  target: ApplyScope,
  { object, locate }: Manifest,
  live: KubeObject | undefined,
): Promise<KubeObject> {
  const { source, holders } = target;
  const resourceVersion = live ? live.metadata.resourceVersion : IF_ABSENT;
  const placed = { ...object, metadata: { ...object.metadata, resourceVersion } };
  const body = marked(placed, 'annotations', {
    [SOURCE]: source ? stampOf(source) : live && keptStampOf(live),
    [SENT]: live?.metadata.annotations?.[SENT],
  });
  if (!live) return body;
  const carried = await holders.carry(withReplicas(body, live), live);
  if ('problem' in carried) throw new ManifestRefusal(409, [locate(carried.problem)]);
  return carried.body;
}

function contentOf({ metadata, ...rest }: KubeObject): unknown {
  return { ...rest, metadata: without({ ...metadata }, ['managedFields', 'resourceVersion', 'generation']) };
}

/** An unchanged object is still sent if that would change who owns a field, so that the next apply can remove it. */
function isSettledAs(result: KubeObject, live: KubeObject): boolean {
  const { managedFields } = live.metadata;
  const declared = managedFields?.some(({ manager }) => manager === fieldManager);
  return !!declared && isDeepStrictEqual(result.metadata.managedFields, managedFields);
}

/** Names the sender in a write that changes what a Rollout asks for. */
async function signed(
  { cluster, holders, edit }: ApplyScope,
  prepared: Prepared,
  live?: KubeObject,
): Promise<Prepared> {
  const { action, body, result } = prepared;
  if (!edit || action === 'unchanged') return prepared;
  const matters = isRollout(result) || (await holders.isBorrowed(result));
  if (!matters) return prepared;
  const text = sentTextOf(edit, cluster.serverTime(), live, result);
  return { ...prepared, body: marked(body, 'annotations', { [SENT]: text }) };
}

async function prepareOnce(target: ApplyScope, manifest: Manifest, afresh: boolean): Promise<Prepared> {
  const { cluster, source } = target;
  const dryRun = { fieldManager, dryRun: true };
  const live = await (afresh ? cluster : target.live).get(refOf(manifest.object));
  if (source && live) {
    const standing = standingOf(source, live, fieldManager);
    if (standing === 'applied') return { manifest, action: 'unchanged', body: live, result: live };
    if (standing === 'older') {
      const message = `a manifest later than this version of ${quoted(source.name)} is already applied`;
      const remedy = 'upload this one again to go back to it';
      throw new ManifestRefusal(409, [manifest.locate({ path: [], message, remedy })]);
    }
  }
  let body = await bodyOf(target, manifest, live);
  let op: Prepared['op'] = 'apply';
  let result = await cluster.apply(body, dryRun);
  if (!live) return signed(target, { manifest, action: 'created', op, body, result });
  if (schemaOf(body)) {
    // An apply keeps fields that kubectl wrote earlier: a canary would join the old blueGreen, not replace it.
    const commanded = Object.entries(result.spec as Fields).filter(([key]) => COMMANDED.includes(key));
    const spec = { ...Object.fromEntries(commanded), ...(body.spec as Fields) };
    if (!isDeepStrictEqual(spec, result.spec)) {
      op = 'update';
      body = {
        ...result,
        metadata: { ...result.metadata, resourceVersion: live.metadata.resourceVersion },
        spec,
      };
      result = await cluster.update(body, dryRun);
    }
  }
  const action = isDeepStrictEqual(contentOf(result), contentOf(live)) ? 'unchanged' : 'configured';
  if (action === 'unchanged' && isSettledAs(result, live)) op = undefined;
  return signed(target, { manifest, action, op, body, result }, live);
}

async function despiteConflicts<T>(
  { holders }: ApplyScope,
  attempt: (count: number) => Promise<T>,
): Promise<T> {
  for (let count = 1; ; count++) {
    try {
      return await attempt(count);
    } catch (error) {
      if (!(error instanceof ApiError && error.conflict) || count === ATTEMPTS) throw error;
      holders.forget();
    }
  }
}

export function prepare(target: ApplyScope, manifest: Manifest): Promise<Prepared> {
  return despiteConflicts(target, (count) => prepareOnce(target, manifest, count > 1));
}

/** If the object has changed since the dry run, it is read and prepared again. */
export function commit(target: ApplyScope, first: Prepared): Promise<Prepared> {
  return despiteConflicts(target, async (count) => {
    const prepared = count === 1 && !first.untried ? first : await prepareOnce(target, first.manifest, true);
    if (!prepared.op) return prepared;
    return { ...prepared, result: await target.cluster[prepared.op](prepared.body, { fieldManager }) };
  });
}

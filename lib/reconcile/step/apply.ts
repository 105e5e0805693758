import { ApiError, type Cluster } from '../../cluster/cluster.ts';
import { messageOf } from '../../cluster/failures.ts';
import { STATE } from '../../core/kube/keys.ts';
import type { KubeObject, Labels } from '../../core/kube/kube.ts';
import { handBackOf } from '../../core/kube/ownership.ts';
import type { ReleaseEvent, Write } from '../../core/kube/write.ts';
import type { Context, LogFields } from '../context.ts';
import { discreetly } from './discreet.ts';

export interface Failed {
  write: Write;
  error: unknown;
}

export interface Applied {
  /** As the server returned them. A delete or an eviction returns nothing. */
  written: KubeObject[];
  /** The writes that succeeded. */
  landed: Write[];
  /** Those of the writes that succeeded. */
  events: ReleaseEvent[];
  /** More than one only if they were sent together. */
  failed: Failed[];
}

/** The object changed since it was read, so the step has only to read again. */
export const isConflict = (error: unknown): boolean => error instanceof ApiError && error.conflict;

/** The server understood the write and said no, so sending it again at once would not help. */
export function isRefused({ write, error }: Failed): boolean {
  if (!(error instanceof ApiError) || error.conflict) return false;
  if (error.status === 429) return write.op === 'evict';
  return error.status >= 400 && error.status < 500 && error.status !== 401 && error.status !== 408;
}

export const noEffectOf = ({ ref: { kind, namespace, name }, reason }: Write): string =>
  `the change to ${kind} ${namespace}/${name} (${reason}) had no effect; an admission webhook or the CRD's schema may be undoing it`;

/** Other fields show it by being wanted again. With these, the next plan would build on a write that never was. */
function wasUndone(write: Write, { kind, metadata, spec }: KubeObject): boolean {
  if (write.op === 'update') {
    if (write.subresource || write.body.metadata.deletionTimestamp) return false;
    const unrecorded =
      kind === 'Rollout' && metadata.annotations?.[STATE] !== write.body.metadata.annotations?.[STATE];
    return unrecorded || metadata.resourceVersion === write.ifVersion;
  }
  if (write.op !== 'patch') return false;
  const sent = (path: string): unknown =>
    write.ops.flatMap((op) => (op.op === 'add' && op.path === path ? [op.value] : []))[0];
  const [wanted, stored] =
    kind === 'Rollout'
      ? [(sent('/metadata/annotations') as Labels | undefined)?.[STATE], metadata.annotations?.[STATE]]
      : [sent('/spec/replicas'), (spec as { replicas?: number } | undefined)?.replicas];
  return wanted !== undefined && wanted !== stored;
}

async function send(cluster: Cluster, write: Write): Promise<KubeObject | undefined> {
  if (write.op === 'create') return cluster.create(write.body);
  if (write.op === 'patch') return cluster.patch(write.ref, write.ops);
  if (write.op === 'update') {
    const { body, ifVersion: resourceVersion, subresource, applying } = write;
    if (applying) return cluster.apply(applying.body, { fieldManager: applying.fieldManager });
    return cluster.update({ ...body, metadata: { ...body.metadata, resourceVersion } }, { subresource });
  }
  await cluster[write.op](write.ref, { uid: write.ifUid, resourceVersion: write.ifVersion });
  return undefined;
}

/** At once, for until then an apply of the object conflicts. If this fails, a later round plans it and tells of it. */
async function handedBack(cluster: Cluster, object: KubeObject, cause: Write): Promise<KubeObject> {
  const write = handBackOf(object, cause.op === 'update' ? cause.body : object);
  return (write && (await send(cluster, write).catch(() => undefined))) ?? object;
}

const MAX_TOGETHER = 8;

function batchesOf(writes: readonly Write[]): Write[][] {
  const batches: Write[][] = [];
  for (const write of writes) {
    const last = batches.at(-1);
    if (write.together && last?.[0]?.together && last.length < MAX_TOGETHER) last.push(write);
    else batches.push([write]);
  }
  return batches;
}

/** Applies writes in order. The first failure ends it, and is returned. */
export async function applyWrites(
  { cluster, log }: Context,
  writes: readonly Write[],
  about: LogFields = {},
): Promise<Applied> {
  const applied: Applied = { written: [], landed: [], events: [], failed: [] };
  const sendOrLess = (write: Write): Promise<KubeObject | undefined> =>
    send(cluster, write).catch((error: unknown) => {
      if (!write.fallback || !isRefused({ write, error })) throw error;
      const object = `${write.ref.kind}/${write.ref.name}`;
      log.info('refused; trying with less', { ...about, object, cause: messageOf(error) });
      return sendOrLess(write.fallback);
    });
  async function attempt(write: Write): Promise<void> {
    const { kind, namespace, name } = write.ref;
    try {
      const object = await sendOrLess(write);
      if (object && wasUndone(write, object)) throw new ApiError(noEffectOf(write), 422);
      if (object) applied.written.push(await handedBack(cluster, object, write));
      applied.landed.push(write);
      applied.events.push(...(write.events ?? []));
      log.info('wrote', {
        ...about,
        op: write.op,
        object: `${kind}/${name}`,
        namespace,
        reason: write.reason,
      });
    } catch (error) {
      applied.failed.push({ write, error: discreetly(write, error) });
    }
  }
  for (const batch of batchesOf(writes)) {
    await Promise.all(batch.map(attempt));
    if (applied.failed.length > 0) break;
  }
  return applied;
}

/** An approval is cluster-scoped, so its Rollout cannot own it, and Kubernetes never collects it. */
import { ApiError, type Cluster } from '../../cluster/cluster.ts';
import { messageOf } from '../../cluster/failures.ts';
import { APPROVAL, type ReleaseApproval } from '../../core/api/policy.ts';
import { instantOf, KINDS, refOf } from '../../core/kube/kube.ts';
import { isSettled, storedIn } from '../../core/model/state.ts';
import type { Context } from '../context.ts';

/** Of each hour, so that the other sweeps pay nothing. */
const MINUTE = 47;
/** Until then, an undo to its template needs no new approval. */
const KEPT_MS = 7 * 24 * 3600_000;

/** Rollouts are listed last, and those of every instance: one that is missing then is gone. */
async function spentIn(cluster: Cluster, approvals: readonly ReleaseApproval[]): Promise<ReleaseApproval[]> {
  const standings = new Map<string | undefined, { revision: number; underWay: boolean }>();
  for await (const { items } of cluster.pages(KINDS.rollout)) {
    for (const rollout of items) {
      const { state } = storedIn(rollout);
      const underWay = !state || !(isSettled(state) || state.abort);
      standings.set(rollout.metadata.uid, { revision: state?.revision ?? 0, underWay });
    }
  }
  return approvals.filter(({ metadata, spec }) => {
    const standing = standings.get(spec.rollout.uid);
    if (!standing) return true;
    if (spec.revision >= standing.revision) return false;
    const age = cluster.serverTime() - (instantOf(metadata.creationTimestamp) ?? 0);
    // A release of the same template may be resting on it.
    return spec.override || (age > KEPT_MS && !standing.underWay);
  });
}

/** It never throws: what it leaves, the next hour takes. */
export async function pruneApprovals({ cluster, clock, log }: Context): Promise<void> {
  if (new Date(clock.now()).getUTCMinutes() !== MINUTE) return;
  try {
    const approvals = await cluster.list<ReleaseApproval>(APPROVAL).catch((error) => {
      // Roles from before approvals. `doctor` tells of those.
      if (error instanceof ApiError && error.status === 403) return [];
      throw error;
    });
    const spent = approvals.length > 0 ? await spentIn(cluster, approvals) : [];
    for (const approval of spent) {
      await cluster.delete(refOf(approval), { uid: approval.metadata.uid }).catch((error) => {
        if (!(error instanceof ApiError && error.conflict)) throw error;
      });
    }
    if (spent.length > 0) log.info('approvals pruned', { count: spent.length });
  } catch (error) {
    log.warn(`could not prune approvals: ${messageOf(error)}`);
  }
}

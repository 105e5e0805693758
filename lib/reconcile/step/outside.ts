/** The outside facts that guards answer from. One that cannot be read holds its gate, and nothing else. */
import type { Cluster } from '../../cluster/cluster.ts';
import { messageOf } from '../../cluster/failures.ts';
import { APPROVAL, APPROVAL_LABEL, approvalSpec, type ReleaseApproval } from '../../core/api/policy.ts';
import type { Rollout } from '../../core/api/rollout.ts';
import type { Asked } from '../../core/model/guard.ts';
import { guardsOf } from '../../core/snapshot/guards.ts';
import type { Snapshot } from '../../core/snapshot/snapshot.ts';
import type { Context } from '../context.ts';
import { listPolicies } from '../policies.ts';

export type Outside = Pick<Snapshot, 'policies' | 'approvals'>;

export const asked = <T>(reading: Promise<T>): Promise<Asked<T>> =>
  reading.then(
    (value) => ({ value }),
    (error) => ({ failure: messageOf(error) }),
  );

export async function listApprovals(cluster: Cluster, { metadata }: Rollout): Promise<ReleaseApproval[]> {
  const labelSelector = `${APPROVAL_LABEL}=${metadata.uid}`;
  const found = await cluster.list<ReleaseApproval>({ ...APPROVAL, labelSelector });
  return found.filter(({ spec }) => approvalSpec.safeParse(spec).success);
}

/** With `idle`, no guard is about to be asked, so it is enough to know which there are. */
export async function observeOutside(
  { cluster }: Context,
  rollout: Rollout,
  idle: boolean,
): Promise<Outside> {
  const policies = await asked(listPolicies(cluster));
  const guards = idle ? [] : guardsOf({ rollout, policies });
  const signed = guards.some((guard) => 'approvers' in guard && guard.approvers.length > 0);
  return { policies, approvals: signed ? await asked(listApprovals(cluster, rollout)) : undefined };
}

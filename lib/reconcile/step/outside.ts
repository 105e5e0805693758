/** The outside facts that guards answer from. One that cannot be read holds its gate, and nothing else. */
import { ApiError, type Cluster } from '../../cluster/cluster.ts';
import { messageOf } from '../../cluster/failures.ts';
import {
  APPROVAL,
  APPROVAL_LABEL,
  approvalSpec,
  POLICY,
  POLICY_API,
  type ReleaseApproval,
  type ReleasePolicy,
} from '../../core/api/policy.ts';
import type { Rollout } from '../../core/api/rollout.ts';
import type { Asked } from '../../core/model/guard.ts';
import { guardsOf } from '../../core/snapshot/guards.ts';
import type { Snapshot } from '../../core/snapshot/snapshot.ts';
import type { Context } from '../context.ts';

export type Outside = Pick<Snapshot, 'policies' | 'approvals'>;

export const asked = <T>(reading: Promise<T>): Promise<Asked<T>> =>
  reading.then(
    (value) => ({ value }),
    (error) => ({ failure: messageOf(error) }),
  );

/** The server checks rights before it looks for a kind, so roles from before policies get a 403 where there is no CRD. */
export const listPolicies = (cluster: Cluster): Promise<ReleasePolicy[]> =>
  cluster.list<ReleasePolicy>(POLICY).catch(async (error) => {
    if (!(error instanceof ApiError) || error.status !== 403) throw error;
    const { status } = await cluster.send({ method: 'GET', path: `/apis/${POLICY_API}` });
    if (status !== 404) throw error;
    return [];
  });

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

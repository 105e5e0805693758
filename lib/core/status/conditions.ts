import { type Condition, type Instant, timestampOf } from '../kube/kube.ts';

export type Claim = Pick<Condition, 'type' | 'reason' | 'message'> & { status: boolean | 'Unknown' };

/** The conditions that say these things, each keeping its times for as long as it says the same. */
export function conditionsOf(
  before: readonly Condition[],
  claims: readonly Claim[],
  now: Instant,
): Condition[] {
  const time = timestampOf(now);
  return claims.map((claim) => {
    const status = claim.status === 'Unknown' ? claim.status : claim.status ? 'True' : 'False';
    const last = before.find(({ type }) => type === claim.type);
    if (last?.status === status && last.reason === claim.reason && last.message === claim.message)
      return last;
    const lastTransitionTime = (last?.status === status && last.lastTransitionTime) || time;
    return { ...claim, status, lastUpdateTime: time, lastTransitionTime };
  });
}

import { type Instant, instantOf } from '../kube/kube.ts';
import { ASIDE } from '../model/refusals.ts';
import { withHash } from '../model/revision.ts';
import { isPaused, isSettled } from '../model/state.ts';
import { isForCluster } from '../model/wait.ts';
import type { Facts } from '../snapshot/facts.ts';
import { hasBegun } from './checks.ts';
import type { Situation } from './situation.ts';

/** A refused write that is still wanted has been tried again within a backoff and a sweep. */
const RETRIED_MS = 150_000;

/** When a release that waits for the cluster times out. Waits for a person, a timer or a verdict never do. */
export function progressDeadlineOf(
  facts: Facts,
  { state, governed, checks, reached, limited, barred }: Situation,
): Instant | undefined {
  const { rollout, revisions, problems, spec, now, progressSeconds } = facts;
  const atGate = !state.withdrawn && (isPaused(state) || state.lacks || hasBegun(checks.gate) || state.idle);
  if (problems.length > 0 || spec?.paused || state.abort || atGate || barred || limited) return undefined;
  const refused =
    state.refusals?.some(({ key, at }) => key !== ASIDE && at >= Math.max(state.since, now - RETRIED_MS)) &&
    !(isSettled(state) && reached);
  const stuck =
    refused ||
    governed.holds.some(
      (hold) => hold.blocking && (isForCluster(hold) || (hold.kind === 'settle' && !hold.until)),
    );
  if (!stuck) return undefined;
  const healthy = rollout.status?.conditions?.find(({ type }) => type === 'Healthy');
  const healthyUntil = healthy?.status === 'True' ? now : (instantOf(healthy?.lastTransitionTime) ?? 0);
  const progressAt = Math.max(state.since, healthyUntil, withHash(revisions, state.candidate)?.readyAt ?? 0);
  return progressAt + progressSeconds * 1000;
}

export const hasTimedOut = (facts: Facts, situation: Situation): boolean =>
  (progressDeadlineOf(facts, situation) ?? Infinity) <= facts.now;

export const timeoutMessageOf = ({ rollout, revisions }: Facts, { state }: Situation): string =>
  `ReplicaSet "${withHash(revisions, state.candidate)?.replicaSet.metadata.name ?? `${rollout.metadata.name}-${state.candidate}`}" has timed out progressing.`;

/** What happens with no change of state, and so is told by the status that first shows it. */
import { runEvent } from '../analysis/check/events.ts';
import type { RolloutStatus } from '../api/rollout.ts';
import { sameData } from '../kube/digest.ts';
import type { ReleaseEvent } from '../kube/write.ts';
import { projectionIn } from '../model/projection.ts';
import { completedEvent } from '../release/events.ts';

function firstDeployEvents(before: RolloutStatus, after: RolloutStatus): ReleaseEvent[] {
  const { revision, stable } = projectionIn(after) ?? {};
  return revision === 1 && stable && !before.stableRS ? [completedEvent(1, stable, 'Initial deploy')] : [];
}

function backgroundEvents(before: RolloutStatus, after: RolloutStatus): ReleaseEvent[] {
  const [shown, run] = [before, after].map(({ canary }) => canary?.currentBackgroundAnalysisRunStatus);
  return run?.status === 'Successful' && !sameData(shown, run)
    ? [runEvent('Background', { name: run.name, phase: run.status })]
    : [];
}

function phaseEvents(
  before: RolloutStatus,
  { phase, message = 'Rollout is healthy', abort }: RolloutStatus,
): ReleaseEvent[] {
  // An abort has been announced as such.
  if (phase === before.phase || abort || (phase !== 'Healthy' && phase !== 'Degraded')) return [];
  return [{ reason: `Rollout${phase}`, message, warning: phase === 'Degraded', outside: true }];
}

export const statusEvents = (before: RolloutStatus | undefined, after: RolloutStatus): ReleaseEvent[] =>
  [firstDeployEvents, backgroundEvents, phaseEvents].flatMap((eventsOf) => eventsOf(before ?? {}, after));

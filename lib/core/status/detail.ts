import type { RolloutStatus } from '../api/rollout.ts';
import { sameData } from '../kube/digest.ts';
import { controlsIn, projectionIn } from '../model/projection.ts';
import { statusEvents } from './events.ts';

/** What clients wait for, or send their commands by. */
function outlineOf(status: RolloutStatus): unknown {
  const { phase, observedGeneration, workloadObservedGeneration, selector, pauseConditions, conditions } =
    status;
  const { revision, stable, attempts, abort, full, rest } = projectionIn(status) ?? {};
  return [
    [phase, observedGeneration, workloadObservedGeneration, selector, pauseConditions],
    [revision, stable, attempts, abort, full, rest],
    conditions?.map(({ type }) => type),
  ];
}

/** Until it is replaced, a further edit would be taken for one to the gate that has passed, and be dropped. */
function isEdited(status: RolloutStatus): boolean {
  const { turn = 0, index, paused, abort, full } = projectionIn(status) ?? {};
  return !sameData(controlsIn(status, turn), { turn, index, paused, abort, full });
}

/** They differ only in counts, words or the step under way, and more is to come. */
export const differsInDetail = (shown: RolloutStatus = {}, next: RolloutStatus): boolean =>
  !projectionIn(next)?.rest &&
  !isEdited(shown) &&
  sameData(outlineOf(shown), outlineOf(next)) &&
  statusEvents(shown, next).length === 0;

import type { DurationStatus } from '../api/rollout.ts';
import { instantOf, timestampOf } from '../kube/kube.ts';
import { projectionIn } from '../model/projection.ts';
import { withHash } from '../model/revision.ts';
import { isSettled, type State } from '../model/state.ts';
import { oldestFirst } from '../release/verdicts.ts';
import type { Facts } from '../snapshot/facts.ts';

export interface Course {
  /** It waits for a person. */
  manual: boolean;
  /** Any wait that the last status showed is over, though another may have begun. */
  moved: boolean;
  healthy: boolean;
}

type Completion = DurationStatus['completionStatus'];

/** What a return to stable, or to a revision older than stable, is called. */
function returnOf({ revisions }: Facts, { candidate, stable, skip }: State): Completion {
  if (skip === 'rollback') return 'FastRolledBack';
  const [wanted, serving] = [candidate, stable].map((hash) => withHash(revisions, hash));
  return wanted && serving && oldestFirst(wanted, serving) < 0 ? 'RolledBack' : undefined;
}

/** The record that this status goes on with: the last one, or that of a release which has just begun. */
function currentOf(facts: Facts, state: State, healthy: boolean): DurationStatus | undefined {
  const { status } = facts.rollout;
  const shown = projectionIn(status);
  const last = status?.duration;
  const fresh = { rolloutStartedAt: timestampOf(facts.now) };
  if (shown?.abort && !state.abort && shown.candidate === state.candidate) return fresh;
  const edited = shown && shown.steps !== state.steps && !isSettled(state) && !state.abort;
  if (status?.currentPodHash === state.candidate && !edited) return last;
  // A return to a stable revision that is still whole releases nothing.
  if (!last || last.finishedAt) return last && healthy && status?.stableRS === state.stable ? last : fresh;
  // A return in mid-release is the end of that release, not the start of another.
  const completionStatus = returnOf(facts, state);
  return completionStatus ? { ...last, completionStatus } : fresh;
}

function endOf({ abort, skip }: State, healthy: boolean): Completion {
  if (abort) return 'Aborted';
  if (!healthy) return undefined;
  return skip === 'full' ? 'FastPromoted' : 'Promoted';
}

/** How long the release has taken, and how much of that a person held it. */
export function durationOf(facts: Facts, state: State, course: Course): DurationStatus | undefined {
  const { now } = facts;
  const time = timestampOf(now);
  const duration = currentOf(facts, state, course.healthy);
  if (!duration || duration.finishedAt) return duration;
  const end = endOf(state, course.healthy);
  const manual = course.manual && !end;
  const pausedAt = instantOf(duration.manualPauseStartedAt);
  const ended = pausedAt !== undefined && (!manual || course.moved);
  const seconds = duration.totalManualPauseDurationSeconds;
  return {
    rolloutStartedAt: duration.rolloutStartedAt,
    manualPauseStartedAt: manual ? (!ended && duration.manualPauseStartedAt) || time : undefined,
    totalManualPauseDurationSeconds: ended
      ? (seconds ?? 0) + Math.max(0, Math.floor((now - pausedAt) / 1000))
      : seconds,
    finishedAt: end && time,
    completionStatus: duration.completionStatus ?? end,
  };
}

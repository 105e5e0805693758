import type { DurationStatus } from '../api/rollout.ts';
import { type Instant, instantOf, timestampOf } from '../kube/kube.ts';
import type { State } from '../model/state.ts';

export interface Course {
  /** A new revision or a retry, since the last status. */
  begun: boolean;
  /** It waits for a person. */
  manual: boolean;
  healthy: boolean;
}

function endOf({ abort, skip }: State, healthy: boolean): DurationStatus['completionStatus'] {
  if (abort) return 'Aborted';
  if (!healthy) return undefined;
  return skip ? (skip === 'full' ? 'FastPromoted' : 'FastRolledBack') : 'Promoted';
}

/** How long the release has taken, and how much of that a person held it. */
export function durationOf(
  last: DurationStatus | undefined,
  state: State,
  course: Course,
  now: Instant,
): DurationStatus | undefined {
  const time = timestampOf(now);
  // A rollback in mid-release is the end of that release, not the start of another.
  const continues = !course.begun || (state.skip === 'rollback' && last && !last.finishedAt);
  const duration = continues ? last : { rolloutStartedAt: time };
  if (!duration || duration.finishedAt) return duration;
  const completionStatus = endOf(state, course.healthy);
  const manual = course.manual && !completionStatus;
  const pausedAt = instantOf(duration.manualPauseStartedAt);
  const ended = pausedAt !== undefined && !manual ? Math.max(0, Math.floor((now - pausedAt) / 1000)) : 0;
  return {
    rolloutStartedAt: duration.rolloutStartedAt,
    manualPauseStartedAt: manual ? (duration.manualPauseStartedAt ?? time) : undefined,
    totalManualPauseDurationSeconds: (duration.totalManualPauseDurationSeconds ?? 0) + ended || undefined,
    finishedAt: completionStatus && time,
    completionStatus,
  };
}

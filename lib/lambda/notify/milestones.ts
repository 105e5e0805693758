import type { Announcement } from '../../reconcile/context.ts';

export type Milestone = 'paused' | 'held' | 'promoted' | 'aborted' | 'rolled_back' | 'degraded';

const MILESTONES: Record<string, Milestone> = {
  RolloutPaused: 'paused',
  GateClosed: 'held',
  RolloutCompleted: 'promoted',
  RolloutAborted: 'aborted',
  RolloutRolledBack: 'rolled_back',
  RolloutDegraded: 'degraded',
};

/** What every receiver hears of, with no subscription. */
export const milestoneOf = ({ reason, routine }: Announcement): Milestone | undefined =>
  routine ? undefined : MILESTONES[reason];

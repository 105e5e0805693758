import type { Announcement } from '../../reconcile/context.ts';

export type Milestone = 'paused' | 'promoted' | 'aborted' | 'rolled_back' | 'degraded';

const MILESTONES: Record<string, Milestone> = {
  RolloutPaused: 'paused',
  RolloutCompleted: 'promoted',
  RolloutAborted: 'aborted',
  RolloutRolledBack: 'rolled_back',
  RolloutDegraded: 'degraded',
};

/** What every receiver hears of, with no subscription. */
export const milestoneOf = ({ reason }: Announcement): Milestone | undefined => MILESTONES[reason];

/** What the page and its server say to each other. */
import type { RolloutView } from '../core/model/view.ts';

/** The list. Below it, `/{namespace}/{name}` is one Rollout, and takes a command by POST. */
export const DATA_PATH = '/dashboard/rollouts';

export interface Name {
  namespace: string;
  name: string;
}

export type Order =
  | { verb: 'promote'; full?: boolean }
  | { verb: 'rollback'; toRevision: number }
  | { verb: 'approve'; template: string; override?: boolean; skipWaves?: boolean }
  | { verb: 'abort' | 'retry' | 'resume' };

/** An order, pinned to the view that the page showed. */
export type Posted = Order & { revision: number; pin: string; reason?: string };

export interface Listing {
  rollouts: RolloutView[];
  /** Present if the dashboard is limited to one. */
  namespace?: string;
}

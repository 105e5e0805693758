/** What the page and its server say to each other. */
import type { RolloutView } from '../core/model/view.ts';
import type { Address } from '../core/view/address.ts';
import type { FleetView } from '../core/view/fleet/fleet.ts';

/** The list. Below it, `/{namespace}/{name}?cluster=…` is one Rollout, and takes a command by POST. */
export const DATA_PATH = '/dashboard/rollouts';

export interface Name {
  namespace: string;
  name: string;
}

/** With no cluster, it is in the first. */
export interface Located extends Name {
  cluster?: string;
}

export type Order =
  | { verb: 'promote'; full?: boolean }
  | { verb: 'rollback'; toRevision: number }
  | { verb: 'approve'; template: string; override?: boolean; skipWaves?: boolean }
  | { verb: 'abort' | 'retry' | 'resume' };

/** An order, pinned to the view that the page showed. */
export type Posted = Order & { revision: number; pin: string; reason?: string };

export interface Shown extends RolloutView {
  cluster: string;
  /** For the commands that the page advises. */
  address: Address;
}

/** A Rollout in a cluster that does not answer: one that was seen there, or that another follows. */
export interface Gap extends Required<Located> {
  wave: number;
  /** Whom it followed when it was last seen. */
  after: string[];
}

export interface Listing extends FleetView {
  gaps: Gap[];
  /** Present if the dashboard is limited to one. */
  namespace?: string;
  /** That of the cluster, if there is only one. */
  address?: Address;
}

import type { Hash, Instant } from '../kube/kube.ts';
import type { RouteId, RouteValue } from './route.ts';

/** How pods may go. */
export type Pace =
  | {
      /** Routes carry the traffic, and a revision that lost some keeps its pods for a time. */
      kind: 'drain';
      /** Before a revision goes to zero or standby. */
      delaySeconds: number;
      /** Before a partial shrink; the settle time if absent. */
      partialSeconds?: number;
      /** How many revisions may linger. */
      limit?: number;
      /** With a dynamic stable and `maxSurge`: the candidate grows only while all revisions have fewer pods. */
      most?: number;
      /** An aborted revision has a delay of its own. */
      aborted?: { hash: Hash; delaySeconds: number };
    }
  | { kind: 'surge'; maxSurge: number; maxUnavailable: number }
  /** The spec cannot be trusted, so none go. */
  | { kind: 'frozen' };

/** `maxSurge` bounds the pods of all revisions together, so one revision may have to go before another can grow. */
export const isBounded = (pace: Pace): boolean =>
  pace.kind === 'surge' || (pace.kind === 'drain' && pace.most !== undefined);

/** Where things should be. It never says in what order, or when. */
export interface Intent {
  replicas: number;
  /** Where traffic returns to. */
  stable: Hash;
  /** The revision under test, while there is one. */
  candidate?: Hash;
  /** The revision that a route should follow once the spec no longer names it. */
  serving: Hash;
  /** A revision left out drains to zero. */
  sizes: Record<Hash, number>;
  /** A route left out stays as it is. */
  routes: Record<RouteId, RouteValue>;
  pace: Pace;
  /** It is an abort or a rollback, so stable needs only three quarters of its pods (law 1). */
  urgent?: boolean;
  /** So many of the candidate's pods are enough to go on, if not all are needed. */
  enough?: number;
  /** An analysis is to measure the candidate, so every proxy must know where its Service leads. */
  probed?: boolean;
  /** An experiment's Services among the legs of splits, and when each that has its pods can take traffic. */
  experimentLegs?: Record<RouteId, Instant>;
}

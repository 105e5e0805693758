import type { Hash, Instant } from '../kube/kube.ts';
import type { Intent } from '../model/intent.ts';
import { type Deadline, type Revision, withHash } from '../model/revision.ts';
import type { Route, RouteId, RouteValue } from '../model/route.ts';
import type { Wait } from '../model/wait.ts';

/** All that the governor is told. It never sees the Rollout. */
export interface Observed {
  revisions: readonly Revision[];
  routes: ReadonlyMap<RouteId, Route>;
  now: Instant;
  settleSeconds: number;
  /** How long a pod may be unready before its revision is taken for broken. */
  patienceSeconds: number;
}

/** What was observed, what is wanted, and what follows from the two for every decision. */
export interface Demand extends Observed {
  intent: Intent;
  /** Each revision's one wanted size (law 3). */
  targets: Record<Hash, number>;
  /** Stable is too short of pods to take traffic back, and waiting will not help. */
  broken: boolean;
  /** Stable is about to get more traffic than it has. */
  regaining: boolean;
  /** A quota keeps a revision from growing. */
  quotaBlocked: boolean;
  /** Revisions without traffic that make room under that quota. */
  yielding: ReadonlySet<Hash>;
}

/** A wait, and whether the intent counts as reached in spite of it. */
export interface Hold extends Wait {
  blocking: boolean;
}

/** The value that a route may have after this step, if any is safe, and what keeps it from the wanted one. */
export interface Steering {
  value?: RouteValue;
  reason?: string;
  hold?: Hold;
}

/** A revision as it should be after this step. */
export interface Sizing {
  revision: Revision;
  size: number;
  deadline?: Deadline;
  reason: string;
  hold?: Hold;
}

/** The server's clock is known only to the second, so a delay starts with the next one. */
export const after = (now: Instant, seconds: number): Instant =>
  (Math.floor(now / 1000) + 1 + seconds) * 1000;

export function nameOf({ revisions }: Pick<Observed, 'revisions'>, hash: string): string {
  const revision = withHash(revisions, hash);
  if (revision) return `revision ${revision.number}`;
  return hash === 'all' ? 'every revision' : 'a revision with no ReplicaSet';
}

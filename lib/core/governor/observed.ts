import type { Hash, Instant, Pod } from '../kube/kube.ts';
import type { Intent } from '../model/intent.ts';
import { type Deadline, gatesOf, isGated, isRunning, type Revision, withHash } from '../model/revision.ts';
import { podsToReturn, type Route, type RouteId, selectedBy } from '../model/route.ts';
import type { Wait } from '../model/wait.ts';

/** All that the governor is told. It never sees the Rollout. */
export interface Observed {
  revisions: readonly Revision[];
  routes: ReadonlyMap<RouteId, Route>;
  /** The routes, and the revisions by hash, that cannot be written. The way back goes around them. */
  stuck: ReadonlySet<string>;
  /** A selector that cannot be read may have been moved to this revision. */
  doubted?: Hash;
  /** A selector with no hash may reach the pods of the Deployment that lends the template. */
  sharesPods?: boolean;
  now: Instant;
  settleSeconds: number;
  /** How long a pod may be unready before its revision is taken for ailing. */
  patienceSeconds: number;
}

/** What was observed, what is wanted, and what follows from the two for every decision. */
export interface Demand extends Observed {
  intent: Intent;
  /** Where each route goes next on its way to the intent. */
  goals: Intent['routes'];
  /** Each revision's one wanted size (law 3). */
  targets: Record<Hash, number>;
  /** Stable lacks pods that waiting will not bring. A broken one has too few to take traffic back. */
  health: 'sound' | 'ailing' | 'broken';
  /** Stable is about to get more traffic than it has. */
  regaining: boolean;
  /** Present while a quota keeps a revision from growing: those without traffic, which make room. */
  yielding?: ReadonlySet<Hash>;
}

/** A wait, and whether the intent counts as reached in spite of it. */
export interface Hold extends Wait {
  blocking: boolean;
}

/** A revision as it should be after this step. */
export interface Sizing {
  revision: Revision;
  size: number;
  deadline?: Deadline;
  reason: string;
  hold?: Hold;
  /** The labels that its pods need, for Services that select it beside another revision. */
  pairs?: readonly string[];
}

/** The server's clock is known only to the second, so a delay starts with the next one. */
export const after = (now: Instant, seconds: number): Instant =>
  (Math.floor(now / 1000) + 1 + seconds) * 1000;

export const availableOf = ({ revisions }: Observed, hash: string | undefined): number =>
  withHash(revisions, hash)?.available ?? 0;

export const waitsAt = ({ balancer }: Route, pod: Pod): boolean =>
  isRunning(pod) && balancer?.bindings.some((name) => gatesOf(pod).get(name) === false) === true;

/** A pod that waits at one Service's readiness gate is not ready, but it still gets requests from another's balancer. */
export const servesUnready = (route: Route, pod: Pod): boolean =>
  route.balancer !== undefined && isRunning(pod) && isGated(pod) && !waitsAt(route, pod);

/**
 * A pod that is ready gets requests, even before `minReadySeconds` lets it count. So may one that is not: a preview
 * that rejoins it makes it unready for 45 s.
 */
export function answers({ revisions, routes }: Observed, hash: string | undefined): boolean {
  const { ready = 0, pods = [] } = withHash(revisions, hash) ?? {};
  const servesAt = (route: Route): boolean =>
    selectedBy(route.value).includes(hash ?? '') && pods.some((pod) => servesUnready(route, pod));
  return ready > 0 || [...routes.values()].some(servesAt);
}

export const isDead = (observed: Observed, { replicas }: Intent, hash: string | undefined): boolean =>
  replicas > 0 && hash !== 'all' && !answers(observed, hash) && !withHash(observed.revisions, hash)?.unseen;

export function nameOf({ revisions }: Observed, hash: string): string {
  const revision = withHash(revisions, hash);
  return revision ? `revision ${revision.number}` : 'a revision with no ReplicaSet';
}

export function healthOf(
  { revisions, now, patienceSeconds }: Observed,
  { stable, replicas }: Intent,
): Demand['health'] {
  const { available = 0, failing, failure, unreadySince = now } = withHash(revisions, stable) ?? {};
  const sick = available === 0 || failing || now - unreadySince > patienceSeconds * 1000;
  if (sick && available < podsToReturn(replicas)) return 'broken';
  return sick || failure ? 'ailing' : 'sound';
}

/** Stable is broken and the candidate may be its fix, so nothing waits for stable (law 1). */
export const isFixing = ({ health, intent }: Pick<Demand, 'health' | 'intent'>): boolean =>
  health === 'broken' && intent.candidate !== undefined;

import type { Hash } from '../kube/kube.ts';
import type { Pace } from '../model/intent.ts';
import { type Deadline, keptSize, type Revision, withHash } from '../model/revision.ts';
import { exceeds, podsFor, type Route } from '../model/route.ts';
import { after, type Demand, type Hold, nameOf, type Sizing } from './observed.ts';
import {
  fadesAt,
  floorOf,
  LAGGING,
  LIVE,
  mainShareOf,
  type Outlook,
  orUnpinned,
  shareOf,
  wantedBy,
} from './shares.ts';

type Drain = Extract<Pace, { kind: 'drain' }>;

/** A canary selector's traffic is its weight, which the split accounts for. */
const carriers = (routes: Iterable<Route>): Route[] => [...routes].filter(({ role }) => role !== 'canary');

function getsMore(demand: Demand, routes: Route[], hash: Hash, under: Outlook, than: Outlook): boolean {
  const share = (route: Route, outlook: Outlook): number => shareOf(demand, hash, route, orUnpinned(outlook));
  return routes.some((route) => exceeds(share(route, under), share(route, than)));
}

/** Whether traffic that the target size is not meant for has yet to leave these routes. */
export function isBusy(demand: Demand, hash: Hash, target: number, among: Iterable<Route>): boolean {
  if (target > 0) {
    // One pod is enough for a preview. To keep more for one would have the candidate gain traffic, and then shrink.
    const routes = carriers(among).filter(
      ({ role }) => role !== 'preview' || hash !== demand.intent.candidate,
    );
    return getsMore(demand, routes, hash, LIVE, wantedBy(demand.intent.routes));
  }
  // A preview stays on an aborted revision while it drains.
  const { pace } = demand.intent;
  const aborted = pace.kind === 'drain' && pace.aborted?.hash === hash;
  const held = carriers(among).filter(
    ({ role, value }) => !(aborted && role === 'preview' && value.kind === 'selector'),
  );
  return held.some((route) => shareOf(demand, hash, route, orUnpinned(LIVE)) > 0);
}

function grown(demand: Demand, revision: Revision, target: number): Sizing {
  const { intent, revisions, regaining, targets } = demand;
  const stable = withHash(revisions, intent.stable);
  // Pods that exist have their share of any quota, so there is no need to wait until they are ready.
  const stableShort =
    stable && stable.created < (targets[stable.hash] ?? 0) && stable.failure?.quota !== false;
  if (revision === stable)
    return { revision, size: target, reason: regaining ? 'about to regain traffic' : 'wanted size' };
  const { most = Infinity } = intent.pace.kind === 'drain' ? intent.pace : {};
  // `setCanaryScale` may ask for more than `maxSurge` has room for, and so may a former strategy's route.
  const orphaned = [...demand.routes.values()].some(({ named, role }) => role === 'main' && !named);
  // A replaced revision whose traffic a broken stable cannot take back makes no room until the candidate has it all.
  const stranded =
    demand.health === 'broken' &&
    revisions.some((one) => one !== revision && one !== stable && mainShareOf(demand, one.hash, LIVE) > 0);
  const bound = orphaned || stranded ? Infinity : Math.max(most, (intent.sizes[intent.stable] ?? 0) + target);
  const room = bound - revisions.reduce((sum, { size }) => sum + size, 0);
  if (!regaining || !stableShort || mainShareOf(demand, revision.hash, LIVE) > 0)
    return { revision, size: Math.min(target, revision.size + Math.max(0, room)), reason: 'wanted size' };
  const hold: Hold = { kind: 'pods', message: `${nameOf(demand, stable.hash)} grows first`, blocking: true };
  return { revision, size: revision.size, reason: 'wanted again', hold };
}

function delayOf(
  demand: Demand,
  pace: Drain,
  hash: Hash,
  target: number,
): { seconds: number; brief: boolean } {
  const { intent, settleSeconds } = demand;
  const serves = hash === intent.stable || hash === intent.candidate || mainShareOf(demand, hash, LIVE) > 0;
  const whole = pace.aborted?.hash === hash ? pace.aborted.delaySeconds : pace.delaySeconds;
  const seconds = target > 0 && serves ? pace.partialSeconds : whole;
  return { seconds: Math.max(seconds ?? 0, settleSeconds), brief: seconds === undefined };
}

/** Revisions beyond `scaleDownDelayRevisionLimit`, which go as soon as no proxy can be using them. */
function isOverLimit(demand: Demand, pace: Drain, revision: Revision): boolean {
  const { revisions, targets, intent, now } = demand;
  const lingering = revisions
    .filter(({ hash, size }) => size > 0 && !targets[hash])
    .filter(({ hash }) => hash !== pace.aborted?.hash && hash !== intent.candidate)
    .filter(({ deadline }) => !deadline || deadline.at > now || deadline.to > 0)
    .sort((a, b) => b.number - a.number);
  return lingering.indexOf(revision) >= (pace.limit ?? Infinity);
}

/** Whether some proxy may still send it requests. A selector with no hash loses nothing while another revision has pods. */
function isReached(demand: Demand, revision: Revision): boolean {
  const isAlone = demand.revisions.every((other) => other === revision || other.ready === 0);
  const isLast = isAlone && revision.ready > 0 && !demand.yielding;
  return floorOf(demand, revision.hash, 1, isLast ? orUnpinned(LAGGING) : LAGGING) > 0;
}

function shrunk(demand: Demand, pace: Drain, revision: Revision, size: number, target: number): Sizing {
  const { hash, deadline: set } = revision;
  const { seconds, brief } = delayOf(demand, pace, hash, target);
  // Renewed when the target size falls, and otherwise never restarted.
  const running = set && set.to <= target ? set.at : Infinity;
  // A candidate that was to go in 600 s, and is now wanted at 1 pod of its 5, owes only a partial shrink's delay.
  const fresh = set?.to !== target && (running === Infinity || hash === demand.intent.candidate);
  const deadline: Deadline = {
    at: Math.min(running, fresh ? after(demand.now, seconds) : Infinity),
    to: target,
  };
  const due = deadline.at <= demand.now || (fresh && seconds === 0) || isOverLimit(demand, pace, revision);
  const inUse =
    getsMore(demand, carriers(demand.routes.values()), hash, LAGGING, LIVE) ||
    (target === 0 && isReached(demand, revision));
  if (due && !inUse) return { revision, size: target, reason: 'drained' };
  const until = due ? fadesAt(demand) : deadline.at;
  const message = `${nameOf(demand, hash)} drains before it goes to ${target} pods`;
  return {
    revision,
    size,
    deadline,
    reason: 'draining',
    hold: { kind: 'drain', message, until, blocking: brief },
  };
}

/** Law 2, where routes carry the traffic. `gaining` holds the revisions that get more of it in this step. */
export function drained(demand: Demand, revision: Revision, gaining: ReadonlySet<Hash>): Sizing {
  const { replicas, pace } = demand.intent;
  const { hash } = revision;
  const target = demand.targets[hash] ?? 0;
  // Traffic that has nowhere to go grows with `replicas` all the same.
  const stranded =
    (demand.health === 'broken' || demand.stuck.size > 0) &&
    !demand.yielding &&
    !gaining.has(demand.intent.stable);
  const carried = stranded && revision.ready > 0 ? podsFor(mainShareOf(demand, hash, LIVE), replicas) : 0;
  if (carried > Math.max(target, revision.size) && hash !== demand.intent.candidate)
    return { revision, size: carried, reason: 'has traffic' };
  if (target >= revision.size) return grown(demand, revision, target);

  // Stable follows `replicas` whatever else waits (law 8). One pod more may be a restart's, which goes as any other.
  const capped = hash === demand.intent.stable && (pace.kind === 'frozen' || revision.size > replicas + 1);
  const most = capped ? replicas : Infinity;
  const size = Math.max(target, Math.min(most, keptSize(revision, replicas)));
  const kept: Sizing = { revision, size, reason: size < revision.size ? 'fewer replicas' : 'has traffic' };
  // Clear the deadline first: after a crash it would shrink a serving revision.
  if (size === target || gaining.has(hash)) return kept;
  if (pace.kind !== 'drain') return { ...kept, deadline: revision.deadline };
  if (!isBusy(demand, hash, target, demand.routes.values()))
    return shrunk(demand, pace, revision, size, target);
  // It keeps every pod until the last of that traffic has left, unless another needs the room to take it.
  const floor =
    demand.yielding || (pace.most && hash === demand.intent.stable)
      ? Math.max(target, floorOf(demand, hash, replicas, orUnpinned(LIVE)))
      : size;
  return floor < size ? shrunk(demand, pace, revision, size, floor) : kept;
}

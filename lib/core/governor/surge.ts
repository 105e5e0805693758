import type { Hash } from '../kube/kube.ts';
import type { Pace } from '../model/intent.ts';
import { keptSize, type Revision } from '../model/revision.ts';
import { sameValue } from '../model/route.ts';
import { warmOf } from './balanced.ts';
import { type Demand, type Hold, isFixing, nameOf, type Sizing } from './observed.ts';
import { fadesAt, floorOf, LAGGING, LIVE, mainShareOf, wantedBy } from './shares.ts';

type Surge = Extract<Pace, { kind: 'surge' }>;

const sum = (revisions: readonly Revision[], count: (revision: Revision) => number): number =>
  revisions.reduce((total, revision) => total + count(revision), 0);

/** How many available pods may go before the Rollout has fewer than `maxUnavailable` allows. */
export const spareOf = (revisions: readonly Revision[], replicas: number, maxUnavailable: number): number =>
  sum(revisions, ({ available }) => available) - (replicas - maxUnavailable);

/** The revision that the pods' budget rests on: stable, or one that a broken stable has yet to relieve. */
const isMainstay = ({ intent, health }: Demand, { hash, available }: Revision): boolean =>
  hash === intent.stable || (health === 'broken' && intent.candidate === undefined && available > 0);

/** When replicas rise in mid-release, the mainstay grows in proportion: the other's pods may never come. */
function raisedTarget(demand: Demand, pace: Surge, revision: Revision): number {
  const { intent, revisions, targets } = demand;
  const { hash, size, sizedFor = intent.replicas } = revision;
  const target = targets[hash] ?? 0;
  if (!isMainstay(demand, revision) || sizedFor >= intent.replicas || sizedFor === 0) return target;
  const missing = -spareOf(revisions, intent.replicas, pace.maxUnavailable);
  return Math.max(
    target,
    Math.min(Math.ceil((size * intent.replicas) / sizedFor), revision.available + missing),
  );
}

/**
 * Pods that are outside `maxSurge`, or nothing could move: those that a former strategy's main route calls for until it
 * has returned to stable, and those of a ReplicaSet that cannot be written.
 */
function podsOutside(demand: Demand): number {
  const { routes, intent, revisions, targets, stuck } = demand;
  const routed =
    [...routes.values()].some(
      ({ id, role, value }) => role === 'main' && !sameValue(value, intent.routes[id] ?? value),
    ) ||
    revisions.some(
      ({ hash }) => mainShareOf(demand, hash, LIVE) > mainShareOf(demand, hash, wantedBy(intent.routes)),
    );
  return sum(revisions, ({ hash, size }) => {
    const needed = routed ? Math.max(targets[hash] ?? 0, floorOf(demand, hash, intent.replicas, LIVE)) : 0;
    return Math.max(0, Math.max(needed, stuck.has(hash) ? size : 0) - (intent.sizes[hash] ?? 0));
  });
}

/** The pods that a revision must keep for now, whatever the budget, and why. */
function keptBy(
  demand: Demand,
  pace: Surge,
  revision: Revision,
  gaining: boolean,
): { pods: number; hold?: Omit<Hold, 'blocking'> } {
  const { replicas } = demand.intent;
  const { hash, deadline } = revision;
  const message = `${nameOf(demand, hash)} drains`;
  // No gain needs more than `replicas`, and one that is refused for good would keep the rest for good (law 8).
  if (gaining) return { pods: Math.min(revision.size, replicas) };
  if (deadline && deadline.at > demand.now) {
    return { pods: keptSize(revision, replicas), hold: { kind: 'drain', message, until: deadline.at } };
  }
  // One replica and no surge is a choice of downtime: a pod kept for a Service would leave no room for the next.
  if (replicas + pace.maxSurge < 2) return { pods: 0 };
  const pods = floorOf(demand, hash, replicas, LAGGING);
  if (pods <= floorOf(demand, hash, replicas, LIVE) || pods < revision.size) return { pods };
  return { pods, hold: { kind: 'drain', message, until: fadesAt(demand) } };
}

/** Where pods are the traffic: never more than `maxSurge` over, nor `maxUnavailable` under. */
export function surged(demand: Demand, pace: Surge, gaining: ReadonlySet<Hash>): Sizing[] {
  const { intent, revisions } = demand;
  const { replicas, stable, candidate } = intent;
  let room = replicas + pace.maxSurge + podsOutside(demand) - sum(revisions, ({ size }) => size);
  const warm = warmOf(demand);
  const [until] = warm.flatMap(({ availableAt }) => availableAt ?? []).sort((a, b) => a - b);
  let spare = spareOf(warm, replicas, pace.maxUnavailable);
  // One pod is spare, and an old revision has one that must stay 10 s more. If stable took the spare one now and that
  // write stalled, the old revision would take it too when its time came, and 2 pods would go. So the earlier revision
  // keeps its turn. Pods behind a selector are owed only by stable: that selector may be waiting for stable to grow.
  let owed = 0;

  function sized(revision: Revision): Sizing {
    const { hash, size, ready, deadline } = revision;
    const target = raisedTarget(demand, pace, revision);
    // Revisions that are on their way out cannot go while a broken stable leaves nothing to spare.
    const blocking = !isFixing(demand) || hash === candidate || hash === stable;
    const message = `${nameOf(demand, hash)} goes to ${target} pods as maxSurge and maxUnavailable allow`;
    const paced: Hold = { kind: until ? 'settle' : 'pods', message, until, blocking };
    if (target >= size) {
      const added = Math.max(0, Math.min(target - size, room));
      room -= added;
      return {
        revision,
        size: size + added,
        reason: 'within maxSurge',
        hold: size + added < target ? paced : undefined,
      };
    }
    const kept = keptBy(demand, pace, revision, gaining.has(hash));
    // A ReplicaSet removes unready pods first, and those cost nothing.
    const unready = size - ready;
    // But the mainstay's may have become ready since they were counted, so it never goes below what the budget asks of it.
    const others = sum(revisions, ({ available }) => available) - revision.available;
    const counted = isMainstay(demand, revision) ? replicas - pace.maxUnavailable - others : 0;
    const removed = Math.max(
      0,
      Math.min(
        size - Math.max(target, kept.pods, counted),
        unready + Math.max(0, spare - (hash === stable ? owed : 0)),
      ),
    );
    spare -= Math.max(0, removed - unready);
    const held = Math.min(size - removed, ready) - Math.min(target, ready);
    if (kept.hold) spare -= held;
    else owed += held;
    const hold = size - removed === target ? undefined : kept.hold ? { ...kept.hold, blocking } : paced;
    const stays = deadline && deadline.at > demand.now && !gaining.has(hash) && size - removed > target;
    return {
      revision,
      size: size - removed,
      deadline: stays ? deadline : undefined,
      reason: 'within maxUnavailable',
      hold,
    };
  }

  // Older revisions drain first, and stable grows first.
  const rank = ({ hash }: Revision): number => (hash === stable ? 1 : hash === candidate ? 2 : 0);
  return revisions.toSorted((a, b) => rank(a) - rank(b) || a.number - b.number).map(sized);
}

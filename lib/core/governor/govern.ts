import type { Hash } from '../kube/kube.ts';
import type { Intent } from '../model/intent.ts';
import { exceeds, type RouteId, type RouteValue, sameValue } from '../model/route.ts';
import { lackOf } from './capacity.ts';
import { demandOf } from './demand.ts';
import { drained } from './drain.ts';
import { type Demand, type Hold, nameOf, type Observed, type Sizing } from './observed.ts';
import { type Outlook, shareOf, wantedBy } from './shares.ts';
import { steer } from './steer.ts';
import { surged } from './surge.ts';

export interface Move {
  value: RouteValue;
  reason: string;
}

/** One lawful step from what was observed toward an intent. */
export interface Governed {
  sizings: readonly Sizing[];
  /** The value that each route may be given now, which is often the one it has. The others are not to be touched. */
  moves: ReadonlyMap<RouteId, Move>;
  /** The revisions that those moves give more traffic. */
  gaining: ReadonlySet<Hash>;
  holds: readonly Hold[];
  /** Nothing is left to do or to wait for but what may go on in the background, such as a drain. */
  reached: boolean;
}

function gainersOf(demand: Demand, moves: ReadonlyMap<RouteId, Move>): Set<Hash> {
  const next = wantedBy(Object.fromEntries([...moves].map(([id, { value }]) => [id, value])));
  const present: Outlook = { valuesOf: ({ value }) => [value] };
  const gains = (hash: Hash): boolean =>
    [...demand.routes.values()].some((route) =>
      exceeds(shareOf(demand, hash, route, next), shareOf(demand, hash, route, present)),
    );
  return new Set(demand.revisions.flatMap(({ hash, size }) => (size > 0 && gains(hash) ? [hash] : [])));
}

/** The release waits for the candidate's pods. It waits for stable's only when there is no candidate. */
function podHolds(demand: Demand): Hold[] {
  const { stable, candidate, enough = Infinity } = demand.intent;
  const ofStable = lackOf(demand, stable, demand.targets[stable] ?? 0);
  if (candidate === undefined) return ofStable ? [ofStable] : [];
  const ofCandidate: Hold | undefined = demand.yielding.has(candidate)
    ? { kind: 'pods', message: 'the candidate gives way to stable under a quota', blocking: true }
    : lackOf(demand, candidate, Math.min(demand.targets[candidate] ?? 0, enough));
  return [ofCandidate, ofStable && { ...ofStable, blocking: false }].filter((hold) => hold !== undefined);
}

/** Growing while pods are being removed would make those pods look as if they were staying. */
function afterRemovals(demand: Demand, sizing: Sizing): Sizing {
  const { revision, size } = sizing;
  if (!revision.surplus) return sizing;
  const message = `${nameOf(demand, revision.hash)} is removing pods`;
  if (size > revision.size)
    return { ...sizing, size: revision.size, hold: { kind: 'pods', message, blocking: true } };
  return { ...sizing, hold: sizing.hold ?? { kind: 'pods', message, blocking: false } };
}

/** Several routes often wait for the same pods. */
function distinct(holds: readonly Hold[]): Hold[] {
  const byMessage = new Map<string, Hold>();
  for (const hold of holds) {
    const twin = byMessage.get(hold.message);
    const until = Math.min(hold.until ?? Infinity, twin?.until ?? Infinity);
    const blocking = hold.blocking || twin?.blocking === true;
    byMessage.set(hold.message, { ...hold, blocking, until: until < Infinity ? until : undefined });
  }
  return [...byMessage.values()];
}

export function govern(observed: Observed, intent: Intent): Governed {
  const demand = demandOf(observed, intent);
  const steerings = steer(demand);
  const moves = new Map<RouteId, Move>();
  for (const [id, { value, reason = 'as it was' }] of steerings) if (value) moves.set(id, { value, reason });

  const gaining = gainersOf(demand, moves);
  const { pace } = intent;
  const paced =
    pace.kind === 'surge'
      ? surged(demand, pace, gaining)
      : demand.revisions.map((revision) => drained(demand, revision, gaining));
  const sizings = paced.map((sizing) => afterRemovals(demand, sizing));

  const holds = distinct([
    ...podHolds(demand),
    ...[...steerings.values(), ...sizings].flatMap(({ hold }) => hold ?? []),
  ]);
  const moving = [...moves].some(([id, { value }]) =>
    demand.routes.get(id)?.live.some((live) => !sameValue(live, value)),
  );
  const resizing = sizings.some(({ revision, size }) => size !== revision.size);
  return {
    sizings,
    moves,
    gaining,
    holds,
    reached: !moving && !resizing && !holds.some(({ blocking }) => blocking),
  };
}

/** Lists each route's moves toward its goal, the longest first, and takes the first that nothing forbids. */
import type { Hash } from '../kube/kube.ts';
import {
  exceeds,
  type Route,
  type RouteId,
  type RouteValue,
  sameValue,
  selecting,
  targetOf,
  type Weights,
  weightsOf,
} from '../model/route.ts';
import { gainsOf, objectionTo } from './capacity.ts';
import { availableOf, type Demand, type Hold, isDead } from './observed.ts';
import { closureOf, disturbanceOf } from './quiet.ts';

/** The value that a route may have after this step, if any is safe, and what keeps it from its goal. */
export interface Steering {
  value?: RouteValue;
  /** The revisions that the value gives more traffic. */
  gainers?: readonly Hash[];
  hold?: Hold;
}

/** A selector that cannot reach its goal falls back to stable, if it would otherwise starve requests or hold pods. */
function selectorMoves(demand: Demand, { id, role, value }: Route, to: Hash): RouteValue[] {
  const { intent, targets, yielding, routes } = demand;
  const from = targetOf(value) ?? '';
  // Traefik drops a whole split if one member has no endpoint, even at weight 0.
  const serves =
    role === 'main' || [...routes.values()].some(({ legs }) => legs && Object.values(legs).includes(id));
  if (serves && from !== intent.stable && isDead(demand, intent, from))
    return [...(to === from ? [] : [to]), intent.stable].map(selecting);
  // Replicas 1, maxSurge 1: two outgoing revisions each keep 1 pod for a Service, which fills both places, and the
  // candidate that those Services wait for can never start. So a Service gives up its revision for stable.
  const crowds =
    intent.pace.kind === 'surge' && availableOf(demand, intent.stable) >= availableOf(demand, from);
  const leaves = from !== 'all' && !targets[from] && (role === 'canary' || yielding?.has(from) || crowds);
  return [...(yielding?.has(to) ? [] : [to]), ...(leaves ? [intent.stable] : [])].map(selecting);
}

/** Toward the goal, with no leg rising past its cap. What the stable leg cannot take stays where it is. */
function capped(split: Route, goal: Weights, capOf: (leg: RouteId) => number): RouteValue {
  const [from, home] = [weightsOf(split.value), split.legs?.stableLeg ?? ''];
  const granted = (leg: RouteId, wanted: number): number =>
    exceeds(wanted, from[leg] ?? 0) ? Math.max(from[leg] ?? 0, Math.min(wanted, capOf(leg))) : wanted;
  const others = Object.keys({ ...from, ...goal }).filter((leg) => leg !== home);
  const next = new Map(others.map((leg) => [leg, granted(leg, goal[leg] ?? 0)]));
  const rest = [...next.values()].reduce((left, weight) => left - weight, 1);
  let surplus = rest - granted(home, rest);
  for (const [leg, weight] of next) {
    const kept = Math.min(surplus, Math.max(0, (from[leg] ?? 0) - weight));
    next.set(leg, weight + kept);
    surplus -= kept;
  }
  // Whole multiples of the split's unit, so that they compare equal to what is read back.
  const entries = [...next.set(home, granted(home, rest))].map(
    ([leg, weight]) => [leg, Math.round(weight * split.total) / split.total] as const,
  );
  return { kind: 'split', weights: Object.fromEntries(entries.filter(([, weight]) => weight > 0)) };
}

/** Stable takes traffic back pod by pod. So does a candidate that has enough pods to go on without the rest. */
function splitMoves(demand: Demand, split: Route, goal: Weights): RouteValue[] {
  const { replicas, stable, enough = Infinity } = demand.intent;
  function carriedBy(leg: RouteId): number {
    const hash = targetOf(demand.routes.get(leg)?.value);
    const pods = hash === stable || availableOf(demand, hash) >= enough ? availableOf(demand, hash) : 0;
    return hash ? Math.floor((pods * split.total) / Math.max(1, replicas)) / split.total : 1;
  }
  const caps = [
    (): number => 1,
    (leg: RouteId): number => (leg === split.legs?.stableLeg ? 1 : carriedBy(leg)),
    carriedBy,
  ];
  return [
    ...caps.map((capOf) => capped(split, goal, (leg) => (closureOf(demand, leg) ? 0 : capOf(leg)))),
    split.value,
  ];
}

export function steer(demand: Demand, route: Route, goal: RouteValue): Steering {
  if (route.contested && !sameValue(route.value, goal)) {
    const remedy =
      'stop it from syncing that field (in Argo CD: ignoreDifferences and RespectIgnoreDifferences), then retry';
    return { hold: { kind: 'contested', message: route.contested, remedy, blocking: true } };
  }
  const rising = Object.entries(weightsOf(goal)).filter(([leg, weight]) =>
    exceeds(weight, weightsOf(route.value)[leg] ?? 0),
  );
  let hold = rising.map(([leg]) => closureOf(demand, leg)).find(Boolean);
  let moves: RouteValue[] = [goal];
  // A split is made as it reads, with all weight on its stable leg.
  if (goal.kind === 'split') moves = route.bypassed ? [route.value] : splitMoves(demand, route, goal.weights);
  if (goal.kind === 'selector') moves = selectorMoves(demand, route, goal.to);
  for (const value of moves) {
    if (sameValue(route.value, value) && !route.bypassed)
      // A route with several values at once is not written short of its goal, for that would be a move.
      return { value: route.live.length === 1 || sameValue(value, goal) ? value : undefined, hold };
    const gains = gainsOf(demand, route, value);
    const objection =
      disturbanceOf(demand, route, value) ?? gains.map((gain) => objectionTo(demand, gain)).find(Boolean);
    if (!objection) return { value, gainers: [...new Set(gains.map(({ hash }) => hash))], hold };
    hold ??= objection;
  }
  return { hold };
}

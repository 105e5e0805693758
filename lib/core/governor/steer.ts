/** Lists each route's moves toward its goal, the longest first, and takes the first that nothing forbids. */
import type { Hash } from '../kube/kube.ts';
import { isBounded } from '../model/intent.ts';
import {
  exceeds,
  podsFor,
  podsToReturn,
  type Route,
  type RouteId,
  type RouteValue,
  sameValue,
  selectedBy,
  targetOf,
  type Weights,
  weightsOf,
} from '../model/route.ts';
import { coldnessOf, gateHoldOf, isUnreached, labellingOf, stepTo } from './balanced.ts';
import { type Gain, gainsOf, objectionTo, podsNeededFor } from './capacity.ts';
import { answers, availableOf, type Demand, type Hold, isDead, isFixing } from './observed.ts';
import { closureOf, disturbanceOf, donorOf } from './quiet.ts';
import { splitsOver } from './shares.ts';
import { isIdleRepin, leakOf, reapplyingOf } from './unpinned.ts';

/** The value that a route may have after this step, if any is safe, and what keeps it from its goal. */
export interface Steering {
  value?: RouteValue;
  /** The revisions that the value gives more traffic. */
  gainers?: readonly Hash[];
  hold?: Hold;
  /** The value that it waits to have, once the pods are labelled for it. */
  overlap?: RouteValue;
}

/** A selector that cannot reach its goal falls back to stable, if it would otherwise starve requests or hold pods. */
function selectorMoves(demand: Demand, route: Route, to: Hash): RouteValue[] {
  const { role, value, balancer } = route;
  const { intent, targets, yielding } = demand;
  const from = targetOf(value) ?? '';
  const toward = (hash: Hash): RouteValue => stepTo(demand, route, hash);
  // Traefik drops a whole split if one member has no endpoint, even at weight 0. A balancer's leg stays, for the pods
  // that wait for its readiness gate.
  const carries = role === 'main' || (!balancer && splitsOver(demand, route).length > 0);
  if (carries && from !== intent.stable && isDead(demand, intent, from))
    return [...(to === from && selectedBy(value).length === 1 ? [] : [to]), intent.stable].map(toward);
  // Replicas 1, maxSurge 1: two outgoing revisions each keep 1 pod for a Service, which fills both places, and the
  // candidate that those Services wait for can never start. So a Service gives up its revision for stable.
  const crowds =
    isBounded(intent.pace) &&
    !isUnreached(demand, route) &&
    availableOf(demand, intent.stable) >= availableOf(demand, from);
  // In an overlap with pods that cannot start, it would go on holding the outgoing ones.
  if (
    crowds &&
    balancer &&
    from !== 'all' &&
    from !== intent.stable &&
    !targets[from] &&
    isDead(demand, intent, to)
  )
    return [toward(intent.stable)];
  // An overlap with the goal is on its way there. Any other holds the pods of two revisions for nothing.
  const leaves =
    from !== 'all' &&
    selectedBy(value)[1] !== to &&
    !targets[from] &&
    (role === 'canary' || yielding?.has(from) || crowds);
  return [...(yielding?.has(to) ? [] : [to]), ...(leaves ? [intent.stable] : [])].map(toward);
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
  // An experiment's leg stands at weight 0 while a balancer takes it up.
  const warming = (leg: RouteId): boolean =>
    leg in goal && (goal[leg] === 0 || leg in from) && !Object.values(split.legs ?? {}).includes(leg);
  // Whole multiples of the split's unit, so that they compare equal to what is read back.
  const entries = [...next.set(home, granted(home, rest))].map(
    ([leg, weight]) => [leg, Math.round(weight * split.total) / split.total] as const,
  );
  return {
    kind: 'split',
    weights: Object.fromEntries(entries.filter(([leg, weight]) => weight > 0 || warming(leg))),
  };
}

/** Why a leg can take no more weight yet. */
function entryHoldOf(demand: Demand, split: Route, leg: RouteId): Hold | undefined {
  const { id, value, unconfirmed, legs } = split;
  const { intent, routes, goals } = demand;
  const closure =
    closureOf(demand, leg, donorOf(demand, split, leg)) ??
    (leg === legs?.stableLeg ? undefined : leakOf(demand));
  // A proxy that has not taken up a split, or rejects a backend of it, is given no more for a candidate.
  if (!closure && unconfirmed && intent.candidate !== undefined && leg !== legs?.stableLeg)
    return { kind: 'route', message: unconfirmed, blocking: true };
  const selector = routes.get(leg);
  const isLive = ([other, weight]: [RouteId, number]): boolean =>
    other !== leg && weight > 0 && !isDead(demand, intent, targetOf(routes.get(other)?.value) ?? 'all');
  if (closure || !selector) return closure;
  const gated = gateHoldOf(demand, split, selector);
  if (gated || !Object.entries(weightsOf(value)).some(isLive)) return gated;
  // Even between two legs of one revision: each has a target group of its own.
  const hash = targetOf(selector.value) ?? '';
  const pods = podsFor(weightsOf(goals[id])[leg] ?? 1, intent.replicas);
  return coldnessOf(
    demand,
    selector,
    hash,
    Math.min(availableOf(demand, hash), intent.urgent ? podsToReturn(pods) : pods),
  );
}

/** Law 1, with pods counted only once they are healthy targets of any balancer on their way. */
function shortfallOf(demand: Demand, route: Route, value: RouteValue, gain: Gain): Hold | undefined {
  const { hash, entry } = gain;
  const [from, joining] = selectedBy(route.value);
  // A pod gets a readiness gate only if the Service selects it when it is made, so these do not wait for pods.
  const harmless =
    entry === route &&
    route.role !== 'main' &&
    (isUnreached(demand, route) || (selectedBy(value)[1] === hash && route.role !== 'stable'));
  // A selector holds two revisions at most. A broken stable's fix takes a rejected one's place, and stable cannot object.
  const relieved =
    hash === demand.intent.stable && isFixing(demand) && selectedBy(value)[1] === demand.intent.candidate;
  if (harmless || relieved || isIdleRepin(demand, route, value)) return undefined;
  const fed = value.kind === 'match' ? [demand.routes.get(value.to ?? '') ?? []].flat() : [];
  // A selector with no hash may owe its only healthy targets to pods that are not ours, such as a Deployment's.
  const narrows =
    from === 'all' ||
    (joining && selectedBy(route.value).some((one) => one !== hash && answers(demand, one)));
  const ending = narrows ? [route] : [];
  const behind = [...ending, ...fed];
  return (
    objectionTo(demand, gain) ??
    behind.map((selector) => coldnessOf(demand, selector, hash, podsNeededFor(demand, gain))).find(Boolean)
  );
}

/** Stable takes traffic back pod by pod. So does a candidate that has enough pods to go on, or no room for more. */
function splitMoves(demand: Demand, split: Route, goal: Weights): RouteValue[] {
  const { replicas, stable, pace, enough = Infinity } = demand.intent;
  const stepwise = pace.kind === 'drain' && pace.most !== undefined;
  function carriedBy(leg: RouteId): number {
    const hash = targetOf(demand.routes.get(leg)?.value);
    const pods =
      hash === stable || stepwise || availableOf(demand, hash) >= enough ? availableOf(demand, hash) : 0;
    return hash ? Math.floor((pods * split.total) / Math.max(1, replicas)) / split.total : 1;
  }
  const caps = [
    (): number => 1,
    (leg: RouteId): number => (leg === split.legs?.stableLeg ? 1 : carriedBy(leg)),
    carriedBy,
  ];
  return [
    ...caps.map((capOf) => capped(split, goal, (leg) => (entryHoldOf(demand, split, leg) ? 0 : capOf(leg)))),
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
  let hold = rising.map(([leg]) => entryHoldOf(demand, route, leg)).find(Boolean);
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
      disturbanceOf(demand, route, value) ??
      reapplyingOf(demand, route, value) ??
      gains.map((gain) => shortfallOf(demand, route, value, gain)).find(Boolean);
    const labelling = !objection && labellingOf(demand, route, value);
    if (labelling) return { hold: labelling, overlap: value };
    if (!objection) return { value, gainers: [...new Set(gains.map(({ hash }) => hash))], hold };
    hold ??= objection;
  }
  return { hold };
}

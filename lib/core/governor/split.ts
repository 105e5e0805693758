import {
  exceeds,
  isReadable,
  type Route,
  type RouteId,
  sameValue,
  targetOf,
  type Weights,
  weightsOf,
} from '../model/route.ts';
import { availableOf, lackOf, misfitOf, podsToGain, weightCarriedBy } from './capacity.ts';
import { isOnTarget, parkedWeights } from './parking.ts';
import type { Hold, Scene, Steering } from './scene.ts';

/** Why a selector cannot be given traffic yet, whatever pods are behind it. */
export function closedBy(scene: Scene, selector: Route): Hold | undefined {
  const { id, unconfirmed, settlesAt } = selector;
  if (!isOnTarget(scene, scene.intent, id))
    return { kind: 'settle', message: `${id} has yet to move`, blocking: false };
  const misfit = misfitOf(scene, selector, targetOf(selector.value) ?? '');
  if (misfit) return { ...misfit, blocking: true };
  if (unconfirmed) return { kind: 'route', message: unconfirmed, blocking: true };
  if (settlesAt === undefined) return undefined;
  return {
    kind: 'settle',
    message: `proxies are learning that ${id} moved`,
    until: settlesAt,
    blocking: true,
  };
}

/** How much of a wanted rise in weight a leg may have now. */
function rise(scene: Scene, split: Route, leg: RouteId, wanted: number): { weight: number; hold?: Hold } {
  const weights = weightsOf(split.value);
  const has = weights[leg] ?? 0;
  const selector = scene.routes.get(leg);
  if (!selector) {
    if (scene.intent.guests?.[leg]) return { weight: wanted };
    return { weight: has, hold: { kind: 'pods', message: `${leg} has no available pods`, blocking: false } };
  }
  const closed = closedBy(scene, selector);
  if (closed) return { weight: has, hold: closed };

  const gainer = targetOf(selector.value) ?? '';
  const others = Object.entries(weights)
    .filter(([id, weight]) => id !== leg && weight > 0)
    .map(([id, weight]) => ({ weight, hash: targetOf(scene.routes.get(id)?.value) }));
  const losers = others.filter(({ hash }) => hash !== gainer);
  if (losers.length === 0) return { weight: wanted };
  const held = others.reduce((sum, { hash, weight }) => (hash === gainer ? sum + weight : sum), 0);
  const serves = losers.some(
    ({ hash }) => hash === undefined || hash === 'all' || availableOf(scene, hash) > 0,
  );
  const hold = lackOf(scene, gainer, podsToGain(scene, gainer, Math.min(1, wanted + held), serves));
  if (!hold) return { weight: wanted };

  // Stable takes traffic back pod by pod. So does a candidate that has enough pods to go on without the rest.
  const enough = availableOf(scene, gainer) >= (scene.intent.enough ?? Infinity);
  if (gainer !== scene.intent.stable && !enough) return { weight: has, hold };
  const carried = Math.min(wanted, weightCarriedBy(scene, gainer, split.total) - held);
  return {
    weight: Math.max(has, carried),
    hold: { ...hold, blocking: gainer === scene.intent.stable },
  };
}

/** Whole multiples of the split's unit, so that they compare equal to what is read back. */
function rounded(weights: Weights, total: number): Weights {
  const entries = Object.entries(weights).map(
    ([leg, weight]) => [leg, Math.round(weight * total) / total] as const,
  );
  return Object.fromEntries(entries.filter(([, weight]) => weight > 0));
}

/** Why a split cannot be made yet. It must be there for a broken stable's fix to get any traffic. */
function openingHold(scene: Scene, home: Route): Hold | undefined {
  const gainer = targetOf(home.value) ?? '';
  const serves = scene.revisions.some(({ hash, available }) => hash !== gainer && available > 0);
  if (gainer === 'all' || !serves || scene.broken) return undefined;
  return lackOf(scene, gainer, podsToGain(scene, gainer, 1, true));
}

export function steerSplit(scene: Scene, split: Route): Steering {
  const homeRoute = scene.routes.get(split.legs?.home ?? '');
  if (!homeRoute || !isReadable(homeRoute)) return {};
  const unmade = split.bypassed && openingHold(scene, homeRoute);
  if (unmade) return { hold: unmade };
  const home = homeRoute.id;
  const from = weightsOf(split.value);
  const goal = parkedWeights(scene, scene.intent, split);
  const others = Object.keys({ ...from, ...goal }).filter((leg) => leg !== home);
  const next: Weights = {};
  let hold: Hold | undefined;

  for (const leg of others) {
    const wanted = goal[leg] ?? 0;
    const allowed = exceeds(wanted, from[leg] ?? 0) ? rise(scene, split, leg, wanted) : { weight: wanted };
    next[leg] = allowed.weight;
    hold ??= allowed.hold;
  }

  const rest = 1 - others.reduce((sum, leg) => sum + (next[leg] ?? 0), 0);
  const allowed = exceeds(rest, from[home] ?? 0) ? rise(scene, split, home, rest) : { weight: rest };
  next[home] = allowed.weight;
  // What home cannot take yet stays on the legs that were to give it up.
  let surplus = rest - allowed.weight;
  for (const leg of others) {
    const kept = Math.min(surplus, Math.max(0, (from[leg] ?? 0) - (next[leg] ?? 0)));
    next[leg] = (next[leg] ?? 0) + kept;
    surplus -= kept;
  }

  hold = allowed.hold ?? hold;
  if (hold && sameValue(split.value, { kind: 'split', weights: next })) {
    // Only a route with one value is written as it is: for one with several, that would be a move.
    return split.live.length === 1 ? { value: split.value, hold } : { hold };
  }
  const parked = !sameValue({ kind: 'split', weights: goal }, scene.intent.routes[split.id] ?? split.value);
  const reason = parked
    ? 'freeing a selector to move'
    : hold
      ? 'as far as the available pods carry'
      : 'pods available';
  return { value: { kind: 'split', weights: rounded(next, split.total) }, reason, hold };
}

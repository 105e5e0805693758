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
import { availableOf, labelMismatchOf, lackOf, podsToGain, weightCarriedBy } from './capacity.ts';
import type { Demand, Hold, Steering } from './observed.ts';
import { isOnTarget, parkedWeights } from './parking.ts';

/** Why a selector cannot be given traffic yet, whatever pods are behind it. */
export function closedBy(demand: Demand, selector: Route): Hold | undefined {
  const { id, unconfirmed, settlesAt } = selector;
  if (!isOnTarget(demand, demand.intent, id))
    return { kind: 'settle', message: `${id} has yet to move`, blocking: false };
  const labelMismatch = labelMismatchOf(demand, selector, targetOf(selector.value) ?? '');
  if (labelMismatch) return { ...labelMismatch, blocking: true };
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
function rise(demand: Demand, split: Route, leg: RouteId, wanted: number): { weight: number; hold?: Hold } {
  const weights = weightsOf(split.value);
  const has = weights[leg] ?? 0;
  const selector = demand.routes.get(leg);
  if (!selector) {
    if (demand.intent.experimentLegs?.[leg]) return { weight: wanted };
    return { weight: has, hold: { kind: 'pods', message: `${leg} has no available pods`, blocking: false } };
  }
  const closed = closedBy(demand, selector);
  if (closed) return { weight: has, hold: closed };

  const gainer = targetOf(selector.value) ?? '';
  const others = Object.entries(weights)
    .filter(([id, weight]) => id !== leg && weight > 0)
    .map(([id, weight]) => ({ weight, hash: targetOf(demand.routes.get(id)?.value) }));
  const losers = others.filter(({ hash }) => hash !== gainer);
  if (losers.length === 0) return { weight: wanted };
  const held = others.reduce((sum, { hash, weight }) => (hash === gainer ? sum + weight : sum), 0);
  const serves = losers.some(
    ({ hash }) => hash === undefined || hash === 'all' || availableOf(demand, hash) > 0,
  );
  const hold = lackOf(demand, gainer, podsToGain(demand, gainer, Math.min(1, wanted + held), serves));
  if (!hold) return { weight: wanted };

  // Stable takes traffic back pod by pod. So does a candidate that has enough pods to go on without the rest.
  const enough = availableOf(demand, gainer) >= (demand.intent.enough ?? Infinity);
  if (gainer !== demand.intent.stable && !enough) return { weight: has, hold };
  const carried = Math.min(wanted, weightCarriedBy(demand, gainer, split.total) - held);
  return {
    weight: Math.max(has, carried),
    hold: { ...hold, blocking: gainer === demand.intent.stable },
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
function openingHold(demand: Demand, stableLeg: Route): Hold | undefined {
  const gainer = targetOf(stableLeg.value) ?? '';
  const serves = demand.revisions.some(({ hash, available }) => hash !== gainer && available > 0);
  if (gainer === 'all' || !serves || demand.broken) return undefined;
  return lackOf(demand, gainer, podsToGain(demand, gainer, 1, true));
}

export function steerSplit(demand: Demand, split: Route): Steering {
  const stableSelector = demand.routes.get(split.legs?.stableLeg ?? '');
  if (!stableSelector || !isReadable(stableSelector)) return {};
  const unmade = split.bypassed && openingHold(demand, stableSelector);
  if (unmade) return { hold: unmade };
  const stableLeg = stableSelector.id;
  const from = weightsOf(split.value);
  const goal = parkedWeights(demand, demand.intent, split);
  const others = Object.keys({ ...from, ...goal }).filter((leg) => leg !== stableLeg);
  const next: Weights = {};
  let hold: Hold | undefined;

  for (const leg of others) {
    const wanted = goal[leg] ?? 0;
    const allowed = exceeds(wanted, from[leg] ?? 0) ? rise(demand, split, leg, wanted) : { weight: wanted };
    next[leg] = allowed.weight;
    hold ??= allowed.hold;
  }

  const rest = 1 - others.reduce((sum, leg) => sum + (next[leg] ?? 0), 0);
  const allowed = exceeds(rest, from[stableLeg] ?? 0)
    ? rise(demand, split, stableLeg, rest)
    : { weight: rest };
  next[stableLeg] = allowed.weight;
  // What the stable leg cannot take yet stays on the legs that were to give it up.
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
  const parked = !sameValue({ kind: 'split', weights: goal }, demand.intent.routes[split.id] ?? split.value);
  const reason = parked
    ? 'freeing a selector to move'
    : hold
      ? 'as far as the available pods carry'
      : 'pods available';
  return { value: { kind: 'split', weights: rounded(next, split.total) }, reason, hold };
}

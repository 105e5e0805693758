/** Moves that have their pods, but would drop requests all the same: see `goals.ts`. */

import type { Hash } from '../kube/kube.ts';
import { withHash } from '../model/revision.ts';
import {
  exceeds,
  type Route,
  type RouteId,
  type RouteValue,
  type SelectorValue,
  sameValue,
  selectedBy,
  targetOf,
  weightsOf,
} from '../model/route.ts';
import { unreadinessOf } from './balanced.ts';
import { isInPlace, parks } from './goals.ts';
import { type Demand, type Hold, isDead, isFixing } from './observed.ts';
import { LAGGING, loadOf } from './shares.ts';

/** Pods count for nothing behind a selector whose other labels rule them out. */
function mismatchOf(
  { intent: { candidate } }: Demand,
  { labelMismatches }: Route,
  hash: Hash,
): Hold | undefined {
  const message = labelMismatches?.[hash];
  const blocking = candidate === undefined || hash === candidate;
  return message
    ? { kind: 'route', message, remedy: 'take that label out of the selector', blocking }
    : undefined;
}

/** The one revision that a split would take traffic from, to give one of its legs more. */
export function donorOf({ routes }: Demand, { value }: Route, leg: RouteId): SelectorValue | undefined {
  const [other = '', ...more] = Object.keys(weightsOf(value)).filter(
    (id) => id !== leg && weightsOf(value)[id],
  );
  const selector = more.length === 0 ? routes.get(other)?.value : undefined;
  return selector?.kind === 'selector' && selector.to !== 'all' ? selector : undefined;
}

/**
 * Traffic enters only a selector that is in place, and that every proxy knows to be. If it has come from the `donor`,
 * a late proxy would only send those requests where they go now, so there is nothing to wait for.
 */
export function closureOf(demand: Demand, id: RouteId, donor?: SelectorValue): Hold | undefined {
  const selector = demand.routes.get(id);
  if (!selector) {
    const until = demand.intent.experimentLegs?.[id];
    if (until === undefined) return { kind: 'pods', message: `${id} has no available pods`, blocking: false };
    return until > demand.now
      ? { kind: 'settle', message: `the load balancer is taking up ${id}`, until, blocking: false }
      : undefined;
  }
  if (!isInPlace(demand, demand.intent, id, demand.goals))
    return { kind: 'settle', message: `${id} has yet to move`, blocking: false };
  const mismatch = mismatchOf(demand, selector, targetOf(selector.value) ?? '');
  if (mismatch) return { ...mismatch, blocking: true };
  if (selector.unconfirmed) return { kind: 'route', message: selector.unconfirmed, blocking: true };
  const harmless = donor && !selector.balancer && selector.fading.every((was) => sameValue(was, donor));
  return harmless ? undefined : settlingOf(selector);
}

export const settlingOf = ({ id, settlesAt: until }: Route): Hold | undefined =>
  until
    ? { kind: 'settle', message: `proxies are learning that ${id} moved`, until, blocking: true }
    : undefined;

const isParkedOn = ({ routes }: Demand, { legs, live }: Route, hash: Hash): boolean =>
  targetOf(routes.get(legs?.canaryLeg ?? '')?.value) === hash &&
  live.every((value) => !weightsOf(value)[legs?.stableLeg ?? '']);

/** A selector moves only once no route sends it traffic, unless that traffic has nowhere better to go. */
function waitsFor(demand: Demand, route: Route, { id, value, balancer }: Route, to: Hash): boolean {
  const { intent, routes } = demand;
  const from = targetOf(value);
  if (to === intent.stable && isDead(demand, intent, from)) return false;
  if (!route.legs) return LAGGING.valuesOf(route).some((one) => one.kind === 'match' && one.to === id);
  const load = loadOf(route, { id });
  if (load === 0) return false;
  // Once the weight is parked, a late proxy would only send its requests to the revision that has all the others.
  if (id === route.legs.stableLeg)
    return parks(demand, intent, route) && (balancer !== undefined || !isParkedOn(demand, route, to));
  if (to !== intent.stable && exceeds(load, weightsOf(intent.routes[route.id])[id] ?? 0)) return true;
  if (to === intent.stable && routes.get(route.legs.stableLeg)?.labelMismatches?.[to]) return false;
  const stranded = isFixing(demand) && to === intent.candidate && weightsOf(route.value)[id];
  return from !== 'all' && !stranded && Boolean(targetOf(routes.get(route.legs.stableLeg)?.value));
}

/** A check of the preview must not pass against stable, so it stays on aborted pods alone until just before they go. */
function lingeringOf(demand: Demand, { id, role, value, balancer }: Route): Hold | undefined {
  const { intent, revisions, settleSeconds, yielding, now } = demand;
  const [hash = '', joining] = selectedBy(value);
  const aborted = intent.pace.kind === 'drain' && intent.pace.aborted?.hash === hash && role === 'preview';
  const { ready, deadline } = withHash(revisions, hash) ?? {};
  const until = deadline && deadline.at - (settleSeconds + 1 + (balancer?.warmSeconds ?? 0)) * 1000;
  if (
    !aborted ||
    joining ||
    !ready ||
    yielding?.has(hash) ||
    demand.targets[hash] ||
    (until ?? Infinity) <= now
  )
    return undefined;
  return {
    kind: 'drain',
    message: `${id} stays on the aborted pods until they are about to go`,
    until,
    blocking: false,
  };
}

/** A new split gives all to its stable leg, which may have yet to leave another revision. A broken stable's fix goes ahead. */
function openingOf(demand: Demand, { id, legs }: Route): Hold | undefined {
  const { routes, intent, goals, revisions } = demand;
  const leg = routes.get(legs?.stableLeg ?? '');
  const isOutgoing = (hash: Hash): boolean =>
    hash !== intent.stable &&
    hash !== targetOf(goals[leg?.id ?? '']) &&
    Boolean(withHash(revisions, hash)?.size);
  if (!leg || isFixing(demand) || !LAGGING.valuesOf(leg).flatMap(selectedBy).some(isOutgoing))
    return undefined;
  const message = `${id} is made once every proxy has ${leg.id} on stable`;
  return { kind: 'settle', message, until: leg.settlesAt, blocking: true };
}

export function disturbanceOf(demand: Demand, route: Route, value: RouteValue): Hold | undefined {
  if (value.kind === 'split') return route.bypassed ? openingOf(demand, route) : undefined;
  if (value.kind === 'match') return value.to ? closureOf(demand, value.to) : undefined;
  const loaded = [...demand.routes.values()].find((other) =>
    waitsFor(demand, other, route, value.joining ?? value.to),
  );
  // One that reaches no pod as it is has nothing to lose.
  const mismatch =
    !mismatchOf(demand, route, targetOf(route.value) ?? '') &&
    mismatchOf(demand, route, value.joining ?? value.to);
  if (!loaded) return mismatch || (lingeringOf(demand, route) ?? unreadinessOf(demand, route, value));
  return {
    kind: 'settle',
    message: `${route.id} moves once no proxy sends it traffic`,
    until: loaded.settlesAt,
    blocking: true,
  };
}

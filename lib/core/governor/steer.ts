import {
  isReadable,
  type Route,
  type RouteId,
  type RouteValue,
  sameValue,
  targetOf,
} from '../model/route.ts';
import { lackOf, podsToGain } from './capacity.ts';
import type { Demand, Hold, Steering } from './observed.ts';
import { isOnTarget } from './parking.ts';
import { steerSelector } from './selector.ts';
import { loadOf } from './shares.ts';
import { closedBy, steerSplit } from './split.ts';

function steerMatch(demand: Demand, match: Route, to: RouteId | undefined): Steering {
  const selector = demand.routes.get(to ?? '');
  // It would otherwise lead to the revision that the selector is leaving.
  if (!selector || !isOnTarget(demand, demand.intent, selector.id))
    return { value: { kind: 'match' }, reason: 'not in use' };
  if (targetOf(match.value) === to) return { value: match.value };
  const gainer = targetOf(selector.value) ?? '';
  const hold = closedBy(demand, selector) ?? lackOf(demand, gainer, podsToGain(demand, gainer, 0, true));
  return hold ? { hold } : { value: { kind: 'match', to }, reason: 'pods available' };
}

function steerRoute(demand: Demand, route: Route, wanted: RouteValue): Steering {
  if (route.contested && !sameValue(route.value, wanted)) {
    const remedy =
      'stop it from syncing that field (in Argo CD: ignoreDifferences and RespectIgnoreDifferences), then retry';
    return { hold: { kind: 'contested', message: route.contested, remedy, blocking: true } };
  }
  if (wanted.kind === 'split') return steerSplit(demand, route);
  return wanted.kind === 'match'
    ? steerMatch(demand, route, wanted.to)
    : steerSelector(demand, route, wanted.to);
}

/** A route's hold, as far as it concerns the release. */
function concerning(demand: Demand, route: Route, hold: Hold): Hold | undefined {
  const { stable, candidate, routes } = demand.intent;
  const to = targetOf(routes[route.id]);
  // A standby or a kept revision may have no pods for good.
  if (hold.kind === 'pods' && route.value.kind === 'selector' && to !== stable && to !== candidate)
    return undefined;
  const aside = !route.named || (route.role === 'preview' && candidate === undefined);
  const unhealthy = hold.kind === 'route' && to === stable && demand.broken && candidate !== undefined;
  return aside || unhealthy ? { ...hold, blocking: false } : hold;
}

/** Law 1: how far each route may move toward the intent in this step. */
export function steer(demand: Demand): Map<RouteId, Steering> {
  const steerings = new Map<RouteId, Steering>();
  for (const route of demand.routes.values()) {
    const wanted = demand.intent.routes[route.id];
    if (!wanted || !isReadable(route)) continue;
    const steering = steerRoute(demand, route, wanted);
    const unconfirmed: Hold | undefined = route.unconfirmed
      ? { kind: 'route', message: route.unconfirmed, blocking: true }
      : undefined;
    const hold = steering.hold ?? unconfirmed;
    steerings.set(route.id, { ...steering, hold: hold && concerning(demand, route, hold) });
  }
  // Each move was judged against the routes as they are, so a split waits a step for a leg that moves under load.
  const moves = ({ id, value }: Route): boolean => !sameValue(value, steerings.get(id)?.value ?? value);
  const moving = [...demand.routes.values()].filter(moves);
  for (const split of moving) {
    if (moving.some((leg) => loadOf(split, leg) > 0)) steerings.delete(split.id);
  }
  return steerings;
}

/** A route that the spec no longer names follows the serving revision, until it can be let go. */
import type { Observed } from '../governor/observed.ts';
import type { Intent } from '../model/intent.ts';
import { isRunning } from '../model/revision.ts';
import {
  isReadable,
  type Route,
  type RouteId,
  type RouteValue,
  sameValue,
  selectedBy,
  selecting,
  targetOf,
} from '../model/route.ts';

function restingValueOf({ value, legs }: Route, { serving }: Intent): RouteValue {
  if (value.kind === 'split') return { kind: 'split', weights: { [legs?.stableLeg ?? '']: 1 } };
  return value.kind === 'match' ? { kind: 'match' } : selecting(serving);
}

/** The intent, with each of these routes sent to the serving revision. */
export function leadingToServing(intent: Intent, routes: readonly Route[]): Intent {
  if (routes.length === 0) return intent;
  const wanted = Object.fromEntries(routes.map((route) => [route.id, restingValueOf(route, intent)]));
  return { ...intent, routes: { ...intent.routes, ...wanted } };
}

export const orphansIn = ({ routes }: Observed): Route[] =>
  [...routes.values()].filter(({ named }) => !named);

/** The orphans that can lose Sluice's selectors and marks now. They go together, as one may lead to another. */
export function releasedOf(observed: Observed, intent: Intent): Set<RouteId> {
  const { serving, stable, candidate, pace } = intent;
  const serves = (hash: string | undefined): boolean =>
    hash === serving || (pace.kind === 'surge' && (hash === stable || hash === candidate));
  function hasArrived(route: Route): boolean {
    const to = targetOf(route.value);
    // A step that was cut short may have let a split's selectors go, and left nothing to steer it by.
    if (!isReadable(route) || (route.legs && !observed.routes.has(route.legs.stableLeg))) return true;
    if (route.value.kind === 'selector') return to === 'all' || selectedBy(route.value).every(serves);
    return [...route.live, ...route.fading].every((value) => sameValue(value, restingValueOf(route, intent)));
  }
  const orphans = orphansIn(observed);
  const running = observed.revisions.filter(({ size, pods }) => size > 0 || pods.some(isRunning));
  const free = running.every(({ hash }) => serves(hash)) && orphans.every(hasArrived);
  return new Set(orphans.filter((route) => free || !isReadable(route)).map(({ id }) => id));
}

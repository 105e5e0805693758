/**
 * Where each route goes next. A balancer that registers targets under load drops requests, so a selector behind a
 * split moves at weight zero. Meanwhile the weight is parked on the split's other leg.
 */
import type { Intent } from '../model/intent.ts';
import { type Route, type RouteId, sameValue, selecting, targetOf, weightsOf } from '../model/route.ts';
import { healthOf, isDead, isFixing, type Observed } from './observed.ts';

/** Whether a selector is where `wanted` has it. One on a candidate with no pod is not, so its traffic goes back. */
export function isInPlace(
  observed: Observed,
  intent: Intent,
  id: RouteId,
  wanted: Intent['routes'],
): boolean {
  const value = observed.routes.get(id)?.value;
  const to = targetOf(wanted[id]);
  return (
    !value ||
    !to ||
    !targetOf(value) ||
    (sameValue(value, selecting(to)) && (to === intent.stable || !isDead(observed, intent, to)))
  );
}

/** Whether the stable leg has to move, and the canary leg can carry all the weight meanwhile. */
function canPark(observed: Observed, intent: Intent, split: Route): boolean {
  const { stableLeg = '', canaryLeg = '' } = split.legs ?? {};
  const [from, other] = [stableLeg, canaryLeg].map((id) => targetOf(observed.routes.get(id)?.value));
  const to = targetOf(intent.routes[stableLeg]);
  const isStuck = observed.stuck.has(stableLeg);
  // A leg with no pod has no request to drop, so it moves under its weight, if it can.
  const isFree = isDead(observed, intent, from) && !isStuck;
  if (!to || !other || from === to || from === 'all' || isFree) return false;
  // A broken stable cannot take the weight, and its fix needs the canary leg.
  if (isFixing({ intent, health: healthOf(observed, intent) })) return false;
  // A kept revision keeps its only Service (law 4), unless the way back has no other (law 8).
  const isKept = intent.candidate === undefined && other === targetOf(intent.routes[canaryLeg]);
  const keeps = isKept && other !== to && other !== from && !isStuck;
  if (keeps || observed.routes.get(canaryLeg)?.labelMismatches?.[to]) return false;
  const exists = !split.bypassed && Object.keys(weightsOf(split.value)).length > 0;
  const movable = exists && !split.contested && !observed.stuck.has(split.id);
  return movable && (other === to || !(weightsOf(split.value)[canaryLeg] || observed.stuck.has(canaryLeg)));
}

/** Splits that share their legs park together or not at all, or each selector would wait for the other. */
export function parks(observed: Observed, intent: Intent, route: Route): boolean {
  const leg = route.legs?.stableLeg ?? '';
  // One that the spec has dropped parks only if the way back has no other way.
  const sharing = [...observed.routes.values()].filter(
    ({ named, legs }) => legs?.stableLeg === leg && (named || observed.stuck.has(leg)),
  );
  return sharing.includes(route) && sharing.every((split) => canPark(observed, intent, split));
}

export function goalsOf(observed: Observed, intent: Intent): Intent['routes'] {
  const goals = { ...intent.routes };
  const isOff = (id: RouteId): boolean => !isInPlace(observed, intent, id, intent.routes);
  for (const route of observed.routes.values()) {
    const wanted = intent.routes[route.id];
    if (wanted?.kind === 'match' && isOff(wanted.to ?? '')) goals[route.id] = { kind: 'match' };
    if (wanted?.kind !== 'split' || !route.legs) continue;
    const { stableLeg, canaryLeg } = route.legs;
    const { [canaryLeg]: canary = 0, [stableLeg]: stable = 0, ...experiments } = wanted.weights;
    const home = intent.routes[stableLeg];
    if (home && parks(observed, intent, route)) {
      goals[canaryLeg] = home;
      goals[route.id] = { kind: 'split', weights: { [canaryLeg]: 1 } };
    } else if (isOff(canaryLeg)) {
      goals[route.id] = { kind: 'split', weights: { ...experiments, [stableLeg]: stable + canary } };
    }
  }
  return goals;
}

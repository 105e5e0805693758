/**
 * A selector behind a split moves only at weight zero, and weight follows only once the move has settled. So no
 * mix of old and new values sends a request anywhere new, and no balancer re-registers targets under load.
 * Meanwhile the weight is parked on the split's other leg.
 */
import type { Intent } from '../model/intent.ts';
import { type Route, type RouteId, sameValue, targetOf, type Weights, weightsOf } from '../model/route.ts';
import type { Observed } from './observed.ts';

export function isOnTarget({ routes }: Observed, intent: Intent, id: RouteId): boolean {
  const route = routes.get(id);
  const wanted = intent.routes[id];
  return !route || !wanted || sameValue(route.value, wanted);
}

/** Whether the stable leg has to move, and the canary leg already selects the revision that it is moving to. */
export function parksOnCanaryLeg(observed: Observed, intent: Intent, split: Route): boolean {
  if (!split.legs || !split.named || isOnTarget(observed, intent, split.legs.stableLeg)) return false;
  const selected = (id: RouteId): string | undefined => targetOf(observed.routes.get(id)?.value);
  return (
    selected(split.legs.stableLeg) !== 'all' &&
    selected(split.legs.canaryLeg) === targetOf(intent.routes[split.legs.stableLeg])
  );
}

/** The wanted weights, with none on a leg whose selector has yet to move. */
export function parkedWeights(observed: Observed, intent: Intent, split: Route): Weights {
  const wanted = weightsOf(intent.routes[split.id]);
  if (!split.legs) return wanted;
  const { stableLeg, canaryLeg } = split.legs;
  if (parksOnCanaryLeg(observed, intent, split)) return { [canaryLeg]: 1 };
  if (isOnTarget(observed, intent, canaryLeg)) return wanted;
  return { ...wanted, [stableLeg]: (wanted[stableLeg] ?? 0) + (wanted[canaryLeg] ?? 0), [canaryLeg]: 0 };
}

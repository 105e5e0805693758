/** Marks the Services whose hash the API server may keep through an apply (`operations/pin-policy.ts`). */
import { FIELD_MANAGER, KEEP_PIN } from '../kube/keys.ts';
import { marked } from '../kube/metadata.ts';
import type { Held } from '../model/state.ts';
import type { Edit, RouterInput } from '../routers/router.ts';
import { objectAt } from './marks.ts';

/**
 * The same apply puts the chart's weights back. So a leg with few pods behind it is left to select every pod: pinned,
 * a dynamic stable's 2 pods of 10 would get 100%, and a canary's 1 would get the 50% of a route with no weights.
 */
export function pinMarkOf({ place, role }: Held, input: RouterInput): Edit[] {
  const service = place.router === 'service' ? objectAt(place, input) : undefined;
  const applied = service?.metadata.managedFields?.some(
    ({ manager, operation }) => operation === 'Apply' && !manager?.startsWith(FIELD_MANAGER),
  );
  if (!service || !applied) return [];
  const { trafficRouting, dynamicStableScale } = input.rollout.spec.strategy.canary ?? {};
  const small = trafficRouting && (role === 'canary' || dynamicStableScale);
  return [{ put: marked(service, 'annotations', { [KEEP_PIN]: small ? undefined : 'true' }) }];
}

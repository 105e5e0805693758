import { rollout } from '../../support/builders.ts';
import { routerFixture } from '../../support/router-fixtures.ts';

/** A router's objects, then a canary Rollout that uses them, for any namespace. */
export function routed(router, { pingPong, managedRoutes, maxTrafficWeight, ...options } = {}) {
  const { canary, objects } = routerFixture(router, { pingPong, managedRoutes, maxTrafficWeight });
  for (const { metadata } of objects) delete metadata.namespace;
  return [...objects, rollout('canary', { ...canary, ...options })];
}

import type { Canary, Rollout } from '../api/rollout.ts';
import { GATEWAY_PLUGIN, OPENSHIFT_PLUGIN } from '../api/schema/routing.ts';
import { SETTLE_SECONDS } from '../kube/keys.ts';
import { type Problem, under, when } from '../kube/problem.ts';
import { routeRefsOf } from '../routers/routers.ts';

function gatewayWarnings({ metadata }: Rollout, { trafficRouting }: Canary): Problem[] {
  const gateway = trafficRouting?.plugins?.[GATEWAY_PLUGIN];
  const headerless = (['tcpRoutes', 'tlsRoutes'] as const).flatMap((list) =>
    (gateway?.[list] ?? []).flatMap(({ useHeaderRoutes }, index) =>
      when(
        useHeaderRoutes,
        [list, index, 'useHeaderRoutes'],
        'has no effect, as this kind of route sees no headers',
        'remove it',
      ),
    ),
  );
  const stored = when(
    gateway?.configMap,
    ['configMap'],
    'has no effect, as Sluice keeps its notes on the route',
    'remove it',
  );
  const relabelled = when(
    gateway?.inProgressLabelKey && gateway.namespace && gateway.namespace !== metadata.namespace,
    ['inProgressLabelKey'],
    "has no effect on a route outside the Rollout's namespace, which gets the default key",
    'remove it',
  );
  return under(['trafficRouting', 'plugins', GATEWAY_PLUGIN], [...headerless, ...stored, ...relabelled]);
}

/** Argo's plugin has this key in its README, and does not read it. */
function openShiftWarnings({ metadata }: Rollout, { trafficRouting }: Canary): Problem[] {
  const namespace = trafficRouting?.plugins?.[OPENSHIFT_PLUGIN]?.namespace;
  return when(
    namespace && namespace !== metadata.namespace,
    ['trafficRouting', 'plugins', OPENSHIFT_PLUGIN, 'namespace'],
    "has no effect, as Routes are always those of the Rollout's namespace",
    'remove it',
  );
}

function idleMatchWarnings(rollout: Rollout, { steps = [] }: Canary): Problem[] {
  const routes = routeRefsOf(rollout).map(({ route }) => route);
  return steps.flatMap((step, index) =>
    (['setHeaderRoute', 'setMirrorRoute'] as const).flatMap((action) =>
      when(
        step[action] && !routes.includes(step[action].name),
        ['steps', index, action],
        'has no effect, as none of the routes named takes it',
        'name an HTTP route in trafficRouting, with useHeaderRoutes if it is in a Gateway API list',
      ),
    ),
  );
}

/** Where a valid Rollout can lose requests, or asks a router for nothing. */
export function routeWarnings(rollout: Rollout): Problem[] {
  const { canary, blueGreen } = rollout.spec.strategy;
  const ofCanary = canary
    ? [gatewayWarnings, openShiftWarnings, idleMatchWarnings].flatMap((warningsOf) =>
        warningsOf(rollout, canary),
      )
    : [];
  return [
    ...when(
      (blueGreen || canary?.trafficRouting) && rollout.metadata.annotations?.[SETTLE_SECONDS] === '0',
      ['metadata', 'annotations', SETTLE_SECONDS],
      'gives proxies no time to learn of a change',
      'use at least the time that yours takes',
    ),
    ...under(['spec', 'strategy', 'canary'], ofCanary),
  ];
}

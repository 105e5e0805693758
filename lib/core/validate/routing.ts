import type { Canary, CanaryStep, GatewayRouting, TrafficRouting } from '../api/rollout.ts';
import { GATEWAY_PLUGIN, OPENSHIFT_PLUGIN } from '../api/schema/routing.ts';
import { type FieldPath, type Problem, quoted, repeatedNames, under, when } from '../kube/problem.ts';
import { proxyProblems } from './proxy-limits.ts';

type RouterName = 'istio' | 'alb' | 'nginx' | 'smi' | 'traefik' | 'Gateway API' | 'OpenShift';

/** Which routers can do each thing that not all of them can. */
const ABLE = {
  maxTrafficWeight: ['nginx', 'Gateway API', 'OpenShift'],
  pingPong: ['alb', 'istio', 'Gateway API'],
  setHeaderRoute: ['istio', 'alb', 'Gateway API'],
  setMirrorRoute: ['istio'],
  experimentWeight: ['istio', 'alb', 'smi', 'Gateway API', 'OpenShift'],
} as const satisfies Record<string, RouterName[]>;

function routersOf(routing: TrafficRouting | undefined): RouterName[] {
  const builtIn = (['istio', 'alb', 'nginx', 'smi', 'traefik'] as const).filter((name) => routing?.[name]);
  return [
    ...builtIn,
    ...(routing?.plugins?.[GATEWAY_PLUGIN] ? (['Gateway API'] as const) : []),
    ...(routing?.plugins?.[OPENSHIFT_PLUGIN] ? (['OpenShift'] as const) : []),
  ];
}

function needsRouter(
  used: unknown,
  path: FieldPath,
  able: readonly RouterName[],
  { trafficRouting }: Canary,
): Problem[] {
  if (used === undefined || routersOf(trafficRouting).some((router) => able.includes(router))) return [];
  return [
    {
      path,
      message: `needs trafficRouting with ${able.join(' or ')}`,
      remedy: 'use such a router, or remove it',
    },
  ];
}

function oneOrMany(
  router: string,
  field: string,
  plural: string,
  one: unknown,
  many: unknown[] = [],
): Problem[] {
  return [
    ...when(
      one && many.length > 0,
      [router, plural],
      `cannot be set beside ${field}`,
      `list them all in ${plural}`,
    ),
    ...when(!one && many.length === 0, [router, field], 'is required', `set ${field} or ${plural}`),
  ];
}

function namesRoute(gateway: GatewayRouting): boolean {
  return (['http', 'grpc', 'tcp', 'tls'] as const).some(
    (kind) => gateway[`${kind}Route`] || gateway[`${kind}Routes`]?.length || gateway[`${kind}RouteSelector`],
  );
}

function openShiftProblems({ routes = [] }: { routes?: string[] }): Problem[] {
  return [
    ...when(routes.length === 0, [], 'names no route', 'list its Routes under routes'),
    ...routes.flatMap((reference, index) =>
      when(
        !/^([^/]+\/)?[^/]+$/.test(reference),
        ['routes', index],
        'is not the name of a Route',
        'write NAME or NAMESPACE/NAME',
      ),
    ),
  ];
}

function routerProblems(
  { istio, alb, nginx, plugins, managedRoutes }: TrafficRouting,
  { pingPong }: Canary,
): Problem[] {
  const gateway = plugins?.[GATEWAY_PLUGIN];
  const openShift = plugins?.[OPENSHIFT_PLUGIN];
  const subsets = istio?.destinationRule;
  const sticky = alb?.stickinessConfig;
  return [
    ...(istio
      ? oneOrMany('istio', 'virtualService', 'virtualServices', istio.virtualService, istio.virtualServices)
      : []),
    ...(alb ? oneOrMany('alb', 'ingress', 'ingresses', alb.ingress, alb.ingresses) : []),
    ...(nginx
      ? oneOrMany('nginx', 'stableIngress', 'stableIngresses', nginx.stableIngress, nginx.stableIngresses)
      : []),
    ...when(
      subsets && subsets.canarySubsetName === subsets.stableSubsetName,
      ['istio', 'destinationRule', 'canarySubsetName'],
      'is the same as stableSubsetName',
      'use two different subsets',
    ),
    ...when(
      alb && pingPong && !alb.rootService,
      ['alb', 'rootService'],
      'is required with pingPong',
      'name the backend that the Ingress rule uses',
    ),
    ...when(
      sticky?.enabled && (sticky.durationSeconds < 1 || sticky.durationSeconds > 604_800),
      ['alb', 'stickinessConfig', 'durationSeconds'],
      'is outside what a load balancer accepts',
      'use 1 to 604800',
    ),
    ...when(
      gateway && !namesRoute(gateway),
      ['plugins', GATEWAY_PLUGIN],
      'names no route',
      'set httpRoute, for example',
    ),
    ...under(['plugins', OPENSHIFT_PLUGIN], openShift ? openShiftProblems(openShift) : []),
    ...repeatedNames(['managedRoutes'], managedRoutes),
  ];
}

function serviceProblems(canary: Canary): Problem[] {
  const { trafficRouting, pingPong } = canary;
  const needing = routersOf(trafficRouting).find((router) => {
    if (router === 'istio' && trafficRouting?.istio?.destinationRule) return false;
    return !(pingPong && ABLE.pingPong.some((able) => able === router));
  });
  return (['stableService', 'canaryService'] as const).flatMap((field) =>
    when(
      needing && !canary[field],
      [field],
      `is required with ${needing}`,
      'name the Service that the router leads to',
    ),
  );
}

function matchProblems(
  step: CanaryStep,
  action: 'setHeaderRoute' | 'setMirrorRoute',
  canary: Canary,
): Problem[] {
  const route = step[action];
  if (!route) return [];
  const managed = canary.trafficRouting?.managedRoutes?.some(({ name }) => name === route.name);
  return [
    ...needsRouter(route, [action], ABLE[action], canary),
    ...when(
      !managed,
      [action, 'name'],
      'is not in trafficRouting.managedRoutes',
      `add ${quoted(route.name)} there`,
    ),
  ];
}

function stepProblems(step: CanaryStep, canary: Canary): Problem[] {
  const { trafficRouting } = canary;
  const templates = step.experiment?.templates ?? [];
  const maxWeight = trafficRouting?.maxTrafficWeight ?? 100;
  const weight = templates.reduce((sum, template) => sum + (template.weight ?? 0), 0);
  return [
    ...when(
      step.setCanaryScale && !trafficRouting,
      ['setCanaryScale'],
      'needs trafficRouting',
      'add a router, or use setWeight',
    ),
    ...matchProblems(step, 'setHeaderRoute', canary),
    ...matchProblems(step, 'setMirrorRoute', canary),
    ...(step.setHeaderRoute?.match ?? []).flatMap(({ headerValue }, index) =>
      when(
        trafficRouting?.alb && !headerValue.exact,
        ['setHeaderRoute', 'match', index, 'headerValue'],
        'must be exact with alb',
        'use exact, where * and ? are wildcards',
      ),
    ),
    ...templates.flatMap((template, index) =>
      needsRouter(
        template.weight,
        ['experiment', 'templates', index, 'weight'],
        ABLE.experimentWeight,
        canary,
      ),
    ),
    ...when(
      weight > maxWeight,
      ['experiment', 'templates'],
      `have weights that add up to ${weight}`,
      `use at most ${maxWeight}`,
    ),
  ];
}

/** What a canary asks of its routers, and whether they can do it. Paths start at the canary. */
export function routingProblems(canary: Canary): Problem[] {
  const { trafficRouting, steps = [] } = canary;
  const ofSteps = steps.flatMap((step, index) => under(['steps', index], stepProblems(step, canary)));
  if (!trafficRouting) {
    const remedy = 'add a router, or remove it';
    return [
      ...when(
        canary.scaleDownDelaySeconds !== undefined,
        ['scaleDownDelaySeconds'],
        'needs trafficRouting',
        remedy,
      ),
      ...when(canary.dynamicStableScale, ['dynamicStableScale'], 'needs trafficRouting', remedy),
      ...ofSteps,
    ];
  }
  return [
    ...under(['trafficRouting'], routerProblems(trafficRouting, canary)),
    ...serviceProblems(canary),
    ...proxyProblems(canary),
    ...needsRouter(canary.pingPong, ['pingPong'], ABLE.pingPong, canary),
    ...needsRouter(
      trafficRouting.maxTrafficWeight,
      ['trafficRouting', 'maxTrafficWeight'],
      ABLE.maxTrafficWeight,
      canary,
    ),
    ...ofSteps,
  ];
}

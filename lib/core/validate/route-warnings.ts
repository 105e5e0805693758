import type { Canary, Rollout } from '../api/rollout.ts';
import { GATEWAY_PLUGIN } from '../api/schema/routing.ts';
import { SETTLE_SECONDS } from '../kube/keys.ts';
import type { KubeObject } from '../kube/kube.ts';
import { type Problem, quoted, under, when } from '../kube/problem.ts';
import { backendsOf, CLASS_ANNOTATION, type Ingress } from '../routers/ingress.ts';
import { routeRefsOf } from '../routers/routers.ts';

function albWarnings({ trafficRouting, pingPong, steps = [] }: Canary): Problem[] {
  const alb = trafficRouting?.alb;
  if (!alb) return [];
  const experiments = steps.flatMap(({ experiment }, index) =>
    when(
      experiment?.templates.some(({ weight }) => weight),
      ['steps', index, 'experiment'],
      'gives weight to an ALB target group as it is made, which drops those requests until its targets are healthy',
      'use setWeight and an analysis step',
    ),
  );
  return [
    ...when(
      !pingPong,
      ['trafficRouting', 'alb'],
      'ends each release by refilling the stable target group, which drops requests unless SLUICE_VERIFY_ALB is on',
      'use pingPong, which ends by moving only weights, and keep verification on',
    ),
    ...when(
      alb.stickinessConfig?.enabled,
      ['trafficRouting', 'alb', 'stickinessConfig'],
      'keeps clients on a target group at weight 0, which drops their requests while it is refilled',
      'remove it, and pin chosen clients with setHeaderRoute',
    ),
    ...experiments,
  ];
}

/** No route can steer around some of a revision's pods, so those must outlast the proxy's lag by themselves. */
function shrinkWarnings({ spec }: Rollout, { dynamicStableScale }: Canary): Problem[] {
  const containers = (spec.template?.spec?.containers ?? []) as { lifecycle?: { preStop?: object } }[];
  return when(
    dynamicStableScale && containers.length > 0 && !containers.some(({ lifecycle }) => lifecycle?.preStop),
    ['dynamicStableScale'],
    'stops pods of a revision that still serves, which drops requests if they stop before proxies forget them',
    'give the container a lifecycle.preStop sleep as long as the settle time',
  );
}

function gatewayWarnings({ trafficRouting }: Canary): Problem[] {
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
  return under(['trafficRouting', 'plugins', GATEWAY_PLUGIN], [...headerless, ...stored]);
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

/** With instance targets the balancer sends to nodes, and never notices a selector move. */
function sendsToPods({ kind, metadata, spec }: Ingress): boolean {
  const annotations = metadata.annotations ?? {};
  const targetType = annotations['alb.ingress.kubernetes.io/target-type'];
  const isAlb = (spec?.ingressClassName ?? annotations[CLASS_ANNOTATION]) === 'alb';
  return kind === 'Ingress' && (targetType === 'ip' || (isAlb && targetType === undefined));
}

function blueGreenWarnings({ metadata, spec }: Rollout, others: readonly KubeObject[]): Problem[] {
  const active = spec.strategy.blueGreen?.activeService;
  const ingress = (others as Ingress[]).find(
    (other) =>
      sendsToPods(other) &&
      other.metadata.namespace === metadata.namespace &&
      backendsOf(other).some(({ service }) => active && service?.name === active),
  );
  return when(
    ingress,
    ['blueGreen', 'activeService'],
    `is behind the ALB of Ingress ${quoted(ingress?.metadata.name ?? '')}, which drops the old targets at a switch before the new ones are healthy`,
    'use a canary with alb and pingPong, and the steps setCanaryScale: {weight: 100}, pause',
  );
}

/** Where a valid Rollout can lose requests, or asks a router for nothing. `others` is what came in the same file. */
export function routeWarnings(rollout: Rollout, others: readonly KubeObject[] = []): Problem[] {
  const { canary, blueGreen } = rollout.spec.strategy;
  const ofCanary = canary
    ? [
        ...albWarnings(canary),
        ...shrinkWarnings(rollout, canary),
        ...gatewayWarnings(canary),
        ...idleMatchWarnings(rollout, canary),
      ]
    : [];
  return [
    ...when(
      (blueGreen || canary?.trafficRouting) && rollout.metadata.annotations?.[SETTLE_SECONDS] === '0',
      ['metadata', 'annotations', SETTLE_SECONDS],
      'gives proxies no time to learn of a change',
      'use at least the time that yours takes',
    ),
    ...under(['spec', 'strategy'], [...under(['canary'], ofCanary), ...blueGreenWarnings(rollout, others)]),
  ];
}

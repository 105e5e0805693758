/** Random Rollouts: both strategies, every router or none, and the options that bear on order and size. */
import { service } from '../support/builders.ts';
import { bySuccessRate } from '../support/measurements.ts';
import type { Random } from '../support/random.ts';
import { DRAWN_ROUTERS, routerCan, routerFixture } from '../support/router-fixtures.ts';

/** A strategy, the annotations that go with it, and the objects that it names. */
export interface Shape {
  strategy: object;
  annotations: Record<string, string>;
  objects: { kind: string; metadata: { name: string } }[];
}

/** One history keeps to one router, whose objects outlive a change of strategy. */
export function routingOf(random: Random) {
  const router = random.chance(0.4)
    ? random.pick(['istio', 'istio-subsets'] as const)
    : random.pick(DRAWN_ROUTERS);
  const has = (ability, probability) => routerCan(router, ability) && random.chance(probability);
  const pingPong = has('pingPong', 0.2);
  return { router, pingPong, header: has('header', 0.3), experiment: !pingPong && has('experiment', 0.25) };
}

export type Routing = ReturnType<typeof routingOf>;

export const replicasOf = (random: Random) =>
  Number(random.weighted({ 0: 1, 1: 4, 2: 4, 3: 4, 4: 4, 5: 2, 10: 1 }));

const sometimes = (random: Random, probability: number, fields: object) =>
  random.chance(probability) ? fields : {};

const delaysOf = (random: Random) => ({
  ...sometimes(random, 0.5, { scaleDownDelaySeconds: random.pick([0, 5, 20, 45]) }),
  ...sometimes(random, 0.5, { abortScaleDownDelaySeconds: random.pick([0, 0, 5, 45]) }),
  ...sometimes(random, 0.1, { scaleDownDelayRevisionLimit: random.int(0, 1) }),
});

function blueGreen(random: Random): Shape {
  const preview = random.chance(0.8);
  const strategy = {
    activeService: 'web-active',
    ...(preview && { previewService: 'web-preview' }),
    ...sometimes(random, 0.4, { previewReplicaCount: random.int(1, 2) }),
    ...random.pick([{}, { autoPromotionEnabled: false }, { autoPromotionSeconds: 10 }]),
    ...sometimes(random, 0.15, { prePromotionAnalysis: bySuccessRate }),
    ...sometimes(random, 0.15, { postPromotionAnalysis: bySuccessRate }),
    ...delaysOf(random),
  };
  return {
    strategy: { blueGreen: strategy },
    annotations: sometimes(random, 0.3, { 'sluice/standby-replicas': random.pick(['1', '2', '50%']) }),
    objects: [service('web-active'), ...(preview ? [service('web-preview')] : [])],
  };
}

function stepsOf(random: Random, routing?: Routing) {
  const header = { name: 'testers', match: [{ headerName: 'x-tester', headerValue: { exact: 'yes' } }] };
  const check = { duration: '10s', templates: [{ name: 'trial', specRef: 'canary', weight: 10 }] };
  const kinds = {
    weight: () => ({ setWeight: random.pick([0, 5, 20, 50, 50, 80, 80, 100]) }),
    pause: () => ({ pause: random.chance(0.6) ? {} : { duration: random.pick([0, 5, 20]) } }),
    analysis: () => ({ analysis: bySuccessRate }),
    scale: () => ({
      setCanaryScale: random.pick([{ replicas: 1 }, { weight: 100 }, { matchTrafficWeight: true }]),
    }),
    header: () => ({ setHeaderRoute: header }),
    experiment: () => ({ experiment: check }),
  };
  const odds = {
    weight: 5,
    pause: 3,
    analysis: 0.8,
    scale: routing ? 1 : 0,
    header: routing?.header ? 2 : 0,
    experiment: routing?.experiment ? 3 : 0,
  };
  return Array.from({ length: random.int(0, 4) }, (_, index) =>
    kinds[index === 0 && random.chance(0.6) ? 'weight' : random.weighted(odds)](),
  );
}

function basicCanary(random: Random): Shape {
  const budget = random.pick([
    {},
    {},
    { maxSurge: 1, maxUnavailable: 0 },
    { maxSurge: 0, maxUnavailable: 1 },
    { maxSurge: '100%', maxUnavailable: 1 },
  ]);
  const named = random.chance(0.3) ? ['web-stable', 'web-canary'] : [];
  const services = named.length > 0 && { stableService: named[0], canaryService: named[1] };
  return {
    strategy: {
      canary: {
        ...budget,
        ...services,
        ...sometimes(random, 0.1, { analysis: bySuccessRate }),
        steps: stepsOf(random),
      },
    },
    annotations: {},
    objects: ['web', ...named].map(service),
  };
}

function routedCanary(random: Random, routing: Routing): Shape {
  const { router, pingPong, header } = routing;
  const { canary, objects } = routerFixture(router, {
    pingPong,
    managedRoutes: header ? ['testers'] : undefined,
  });
  const strategy = {
    ...canary,
    ...sometimes(random, 0.4, { dynamicStableScale: true }),
    ...sometimes(random, 0.15, { minPodsPerReplicaSet: 2 }),
    ...sometimes(random, 0.12, { analysis: bySuccessRate }),
    ...delaysOf(random),
    steps: stepsOf(random, routing),
  };
  return { strategy: { canary: strategy }, annotations: {}, objects };
}

export function shapeOf(random: Random, routing: Routing): Shape {
  const kind = random.weighted({ blueGreen: 3, basic: 2, routed: 5 });
  if (kind === 'routed') return routedCanary(random, routing);
  return kind === 'basic' ? basicCanary(random) : blueGreen(random);
}

/** Gives some dynamic stables a `maxSurge`. */
export function surgeBounded(random: Random, shape: Shape): Shape {
  const { canary } = shape.strategy;
  if (!canary?.dynamicStableScale || !random.chance(0.3)) return shape;
  return { ...shape, strategy: { canary: { ...canary, maxSurge: random.pick([0, 1, '25%']) } } };
}

/** The fields of the spec that stay the same through a history. */
export const termsOf = (random: Random, returns: boolean) => ({
  progressDeadlineSeconds: random.pick([45, 120]),
  ...sometimes(random, 0.15, { progressDeadlineAbort: true }),
  ...sometimes(random, 0.15, { minReadySeconds: 3 }),
  ...sometimes(random, returns ? 0.7 : 0.2, { rollbackWindow: { revisions: 2 } }),
  ...sometimes(random, 0.2, { revisionHistoryLimit: 1 }),
});

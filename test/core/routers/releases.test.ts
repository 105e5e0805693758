import { describe, expect, test } from 'vitest';
import { refOf } from '../../../lib/core/kube/kube.ts';
import { steps } from '../../support/builders.ts';
import { ROUTER_NAMES, routerCan } from '../../support/router-fixtures.ts';
import { World } from '../../support/world.ts';
import { header, mirror } from './bench.ts';
import { routed } from './routed.ts';

const entryPointsOf = (world, kind) =>
  [...world.network.routing.entryPoints.values()].filter((entryPoint) => entryPoint.kind === kind);

function expectAtEverySplit(world, percents) {
  const splits = entryPointsOf(world, 'split').map(({ id }) => world.traffic(id));
  expect(splits.length).toBeGreaterThan(0);
  for (const split of splits) expect(split).toEqual(percents);
}

async function pausedOn(world, colour) {
  await world.release(colour);
  await world.untilPhase('Paused');
}

async function expectToRestOn(world, colour) {
  await world.advance(180);
  expectAtEverySplit(world, { [colour]: 100 });
  expect(Object.entries(world.sizes).filter(([, size]) => size > 0)).toEqual([[colour, 4]]);
  const { writes } = world;
  await world.step();
  expect(world.writes).toBe(writes);
}

/** One of each family: the conformance suite covers the variants. */
const able = (ability) =>
  ['istio', 'alb', 'gateway-http', 'nginx', 'smi'].filter((router) => routerCan(router, ability));

describe.each(ROUTER_NAMES)('%s', (router) => {
  test('a release is aborted, retried, replaced by a third version and promoted', async () => {
    const world = await World.given(routed(router, { steps: steps(25, 'pause', 75, '10s') }));
    await pausedOn(world, 'yellow');
    expectAtEverySplit(world, { red: 75, yellow: 25 });
    await world.abort();
    await expectToRestOn(world, 'red');

    await world.command('retry');
    await world.untilPhase('Paused');
    await pausedOn(world, 'blue');
    expectAtEverySplit(world, { red: 75, blue: 25 });
    await world.promote();
    await world.untilPhase('Healthy');
    await expectToRestOn(world, 'blue');
  });
});

test.each(able('pingPong'))('%s: pingPong changes sides with each release', async (router) => {
  const world = await World.given(routed(router, { pingPong: true, steps: steps(25, 'pause') }));
  const serving = () => entryPointsOf(world, 'split')[0].legs.find(({ share }) => share === 1).selector;
  const sides = [serving()];
  for (const colour of ['yellow', 'blue']) {
    await pausedOn(world, colour);
    expect(world.traffic()[colour]).toBe(25);
    await world.promote();
    await expectToRestOn(world, colour);
    sides.push(serving());
  }
  expect([sides[0] === sides[1], sides[0] === sides[2]]).toEqual([false, true]);
});

test.each(['istio', 'gateway-http', 'nginx'])(
  'beside an ALB with pingPong, %s keeps to stable and canary',
  async (router) => {
    const balanced = routed('alb', { pingPong: true });
    const { pingPong, trafficRouting } = balanced.pop().spec.strategy.canary;
    balanced.find(({ kind }) => kind === 'Ingress').metadata.name = 'outer';
    const manifests = routed(router, { steps: steps(25, 'pause') });
    const { canary } = manifests.at(-1).spec.strategy;
    canary.pingPong = pingPong;
    canary.trafficRouting.alb = { ...trafficRouting.alb, ingress: 'outer' };
    const world = await World.given([...balanced.slice(1), ...manifests]);
    const serving = () =>
      entryPointsOf(world, 'split')
        .map(({ legs }) =>
          legs
            .find(({ share }) => share === 1)
            .selector.split('-')
            .at(-1),
        )
        .sort();
    for (const [old, colour, command, survivor, side] of [
      ['red', 'yellow', 'promote', 'yellow', 'pong'],
      ['yellow', 'green', 'abort', 'yellow', 'pong'],
      ['yellow', 'blue', 'promote', 'blue', 'ping'],
    ]) {
      await pausedOn(world, colour);
      expectAtEverySplit(world, { [old]: 75, [colour]: 25 });
      await world.command(command);
      await world.advance(180);
      await expectToRestOn(world, survivor);
      expect(serving()).toEqual([side, 'stable']);
    }
  },
);

test.each([
  { routes: ['primary'], tlsRoutes: [{ port: 443, sniHosts: ['shop.example.com'] }] },
  { routes: ['primary', 'secondary'] },
  { routes: ['primary'], tcpRoutes: [{ port: 9000 }] },
])('a VirtualService that has only TLS is weighted, whatever else is listed: %j', async (lists) => {
  const manifests = routed('istio-tls-tcp', { steps: steps(25, 'pause') }).filter(
    ({ metadata }) => metadata.name !== 'web-tcp',
  );
  const { trafficRouting } = manifests.at(-1).spec.strategy.canary;
  trafficRouting.istio = { virtualService: { name: 'web-tls', ...lists } };
  const world = await World.given(manifests);
  await pausedOn(world, 'yellow');
  expectAtEverySplit(world, { red: 75, yellow: 25 });
  await world.abort();
  await expectToRestOn(world, 'red');

  await pausedOn(world, 'blue');
  await world.edit(({ spec }) => delete spec.strategy.canary.trafficRouting.istio.virtualService.routes);
  await world.advance(60);
  expectAtEverySplit(world, { red: 75, blue: 25 });
  await world.promote();
  await expectToRestOn(world, 'blue');
});

test.each(able('maxTrafficWeight'))('%s: maxTrafficWeight allows half a percent', async (router) => {
  const world = await World.given(routed(router, { maxTrafficWeight: 1000, steps: steps(5, 'pause') }));
  await pausedOn(world, 'yellow');
  expectAtEverySplit(world, { red: 99.5, yellow: 0.5 });
  await world.promote();
  await expectToRestOn(world, 'yellow');
});

test.each([
  ...able('header').map((router) => [router, 'header', header('beta')]),
  ...able('mirror').map((router) => [router, 'mirror', mirror('beta')]),
])(
  '%s: a %s route as the first step gets one pod, and goes with an abort or a promotion',
  async (router, kind, step) => {
    const world = await World.given(
      routed(router, {
        managedRoutes: ['beta'],
        steps: steps(step, 'pause'),
      }),
    );
    for (const [colour, command, survivor] of [
      ['yellow', 'abort', 'red'],
      ['blue', 'promote', 'blue'],
    ]) {
      await pausedOn(world, colour);
      expect(world.sizes[colour]).toBe(1);
      expect(world.traffic(entryPointsOf(world, kind)[0].id)).toEqual({ [colour]: 100 });
      expectAtEverySplit(world, { red: 100 });
      await world.command(command);
      await expectToRestOn(world, survivor);
      expect(entryPointsOf(world, kind)).toEqual([]);
    }
  },
);

test.each([...able('experiment'), 'openshift'])(
  '%s: an experiment gets its weight, and gives it back',
  async (router) => {
    const experiment = { duration: '60s', templates: [{ name: 'trial', specRef: 'canary', weight: 10 }] };
    const manifests = routed(router, { steps: steps({ experiment }, 'pause') });
    // The Services map 80 to this, and the route names 80.
    manifests.at(-1).spec.template.spec.containers[0].ports = [{ containerPort: 8080 }];
    const world = await World.given(manifests);
    // The experiment's own Service is made before its pods, when nobody knows its name.
    world.tolerate.gaps = true;
    world.always(() => expect(world.traffic().nothing).toBeUndefined());
    await world.release('yellow');
    await world.until(() => world.traffic().yellow);
    expectAtEverySplit(world, { red: 90, yellow: 10 });
    await world.untilPhase('Paused');
    await world.advance(120);
    expectAtEverySplit(world, { red: 100 });
    expect(entryPointsOf(world, 'split')[0].legs).toHaveLength(router === 'openshift' ? 1 : 2);
  },
);

const HTTP = { name: 'http', port: 80, targetPort: 8080 };

test.each([
  ['istio-subsets', [{ containerPort: 8080 }], { ports: [HTTP] }],
  ['gateway-http', undefined, { ports: [HTTP] }],
  [
    'alb',
    [{ name: 'http', containerPort: 8080 }],
    { type: 'NodePort', ports: [HTTP, { name: 'port-1', port: 8080 }] },
  ],
])(
  '%s: with the container ports %j, an experiment’s Service is like the canary’s',
  async (router, ports, spec) => {
    const experiment = {
      templates: [{ name: 'trial', specRef: 'canary', weight: 10, service: { name: 'trial' } }],
    };
    const manifests = routed(router, { steps: steps({ experiment }) });
    const check = { 'alb.ingress.kubernetes.io/healthcheck-path': '/up' };
    manifests.at(-1).spec.template.spec.containers[0].ports = ports;
    for (const service of manifests.filter(({ kind }) => kind === 'Service')) {
      service.metadata.annotations = check;
      Object.assign(service.spec, { type: 'NodePort', ports: [{ ...HTTP, nodePort: 30080 }] });
    }
    const world = await World.given(manifests);
    world.tolerate.gaps = true;
    await world.release('yellow');
    await world.until(() => world.traffic().red < 100);

    expect(world.traffic()).toEqual({ red: 90, yellow: 10 });
    const trial = world.object('Service', 'trial');
    expect(trial.spec).toMatchObject(spec);
    expect(trial.spec.ports[0].nodePort).toBeUndefined();
    if (router === 'alb') expect(trial.metadata.annotations).toMatchObject(check);
  },
);

test('NGINX gives the shares that a maxTrafficWeight under 100 asks for', async () => {
  const options = { maxTrafficWeight: 10, dynamicStableScale: true, steps: steps(9, 'pause') };
  const world = await World.given(routed('nginx', options));
  await pausedOn(world, 'yellow');
  expectAtEverySplit(world, { red: 10, yellow: 90 });
  await world.promote();
  await expectToRestOn(world, 'yellow');
});

test.each([
  ['ResolvedRefs', 'False', 'BackendNotFound'],
  ['PartiallyInvalid', 'True', 'UnsupportedValue'],
])('a Gateway that reports %s=%s holds the step, but not an abort', async (type, status, reason) => {
  const world = await World.given(routed('gateway-http', { steps: steps(25, 'pause', 50, 'pause') }));
  await pausedOn(world, 'yellow');
  world.embedded.edit(refOf(world.object('HTTPRoute')), (route) => {
    const conditions = [
      { type: 'Accepted', status: 'True' },
      { type, status, reason, message: 'see rule 0' },
    ];
    route.status = { parents: [{ parentRef: { name: 'edge' }, conditions }] };
  });
  await world.promote();
  await world.advance(120);
  expect(world.status.phase).not.toBe('Healthy');
  expect(world.status.currentStepIndex).toBe(2);
  expect(JSON.stringify((await world.view()).waitingFor)).toContain(
    `${type}=${status}: ${reason}: see rule 0`,
  );

  await world.abort();
  expectAtEverySplit(world, { red: 100 });
  await expectToRestOn(world, 'red');
});

test('a header route that its HTTPRoute has no room for keeps a release from beginning, and no one from going back', async () => {
  const manifests = routed('gateway-http', {
    managedRoutes: ['beta'],
    steps: steps(50, 'pause', header('beta')),
  });
  const world = await World.given(manifests);
  const setRules = (length) =>
    world.embedded.edit(refOf(world.object('HTTPRoute')), ({ spec }) => {
      spec.rules = Array.from({ length }, () => spec.rules[0]);
    });
  setRules(9);
  await world.release('yellow');
  await world.advance(60);
  expect(world.status.message).toContain('would have 18 rules, and Gateway API allows 16');
  expect(world.sizes).toEqual({ red: 4 });

  setRules(8);
  await world.untilPhase('Paused');
  setRules(9);
  await world.abort();
  await expectToRestOn(world, 'red');

  setRules(8);
  await world.command('retry');
  await world.untilPhase('Paused');
  await world.promote();
  await expectToRestOn(world, 'yellow');
  setRules(9);
  await world.command('rollback');
  await expectToRestOn(world, 'red');
});

test('a Gateway that has not accepted the generation holds the step, and the pods that it may still use', async () => {
  const world = await World.given(routed('gateway-http', { steps: steps(25, 'pause') }));
  const ref = {
    apiVersion: 'gateway.networking.k8s.io/v1',
    kind: 'HTTPRoute',
    namespace: 'shop',
    name: 'web',
  };
  const accept = () =>
    world.embedded.edit(ref, (route) => {
      const conditions = [
        { type: 'Accepted', status: 'True', observedGeneration: route.metadata.generation },
      ];
      route.status = { parents: [{ parentRef: { name: 'edge' }, conditions }] };
    });
  accept();
  await world.release('yellow');
  await world.advance(120);
  expect([world.status.phase, world.status.currentStepIndex]).toEqual(['Progressing', 0]);
  expect(JSON.stringify((await world.view()).waitingFor)).toContain('has not accepted generation');
  accept();
  await world.untilPhase('Paused');

  await world.abort();
  await world.advance(120);
  expect(world.behind('web-canary')).toBe('yellow/1');
  accept();
  await world.advance(29);
  expect(world.sizes.yellow).toBe(1);
  await expectToRestOn(world, 'red');
});

describe('bad input', () => {
  const isRouteObject = ({ kind }) => kind !== 'Service' && kind !== 'Rollout';
  const causesOf = (world) =>
    [world.status.message, ...world.status.conditions.map(({ message }) => message)].join();

  async function expectStuck(world, cause) {
    world.begin();
    await world.release('yellow');
    await world.advance(120);
    expect(causesOf(world)).toMatch(cause);
    expect(world.journal.filter(({ line }) => line.startsWith('split '))).toEqual([]);
    expect(world.sizes.red).toBe(4);
  }

  test.each(ROUTER_NAMES.filter((router) => router !== 'smi'))(
    '%s: a missing route object is named and moves no traffic, until it is back',
    async (router) => {
      const manifests = routed(router, { steps: steps(25, 'pause') });
      const world = await World.given(manifests);
      const object = manifests.find(isRouteObject);
      await world.remove(object.kind, object.metadata.name);
      await expectStuck(world, `${object.kind} "shop/${object.metadata.name}" not found`);
      // The Ingress comes back without its action, so for one write nothing shows that the canary Service is only a leg.
      world.tolerate.gaps = router === 'alb';
      world.always(() => expect(world.traffic().nothing).toBeUndefined());
      await world.apply(object);
      await world.untilPhase('Paused');
      expectAtEverySplit(world, { red: 75, yellow: 25 });
    },
  );

  test.each([
    ['istio', ({ spec }) => spec.http[0].route.pop(), 'no backend for Service "web-canary"'],
    ['gateway-http', ({ spec }) => spec.rules[0].backendRefs.pop(), 'no backend for Service "web-canary"'],
    ['traefik', ({ spec }) => spec.weighted.services.pop(), 'no backend for Service "web-canary"'],
    ['alb', ({ spec }) => spec.rules.pop(), 'no path to Service "web"'],
    ['nginx', ({ spec }) => spec.rules.pop(), 'no path to Service "web-stable"'],
  ])('%s: a route without its backend is named and moves no traffic', async (router, spoil, cause) => {
    const manifests = routed(router, { steps: steps(25, 'pause') });
    const world = await World.given(manifests);
    await world.edit(spoil, manifests.find(isRouteObject).kind);
    await expectStuck(world, cause);
  });

  const movePort = ({ spec }) => Object.assign(spec.ports[0], { port: 81 });
  const makeSticky = ({ metadata }) => {
    metadata.annotations = { 'alb.ingress.kubernetes.io/target-group-attributes': 'stickiness.enabled=true' };
  };

  test.each([
    ...['istio', 'alb', 'nginx', 'traefik'].map((router) => [router, 'port 80 of Service', movePort]),
    ['alb', 'enable alb.stickinessConfig', makeSticky],
  ])(
    '%s: a canary Service that its proxy cannot use holds the step, but not an abort: %s',
    async (router, cause, spoil) => {
      const world = await World.given(routed(router, { steps: steps(0, 'pause') }));
      await world.edit(spoil, 'Service', 'web-canary');
      await world.release('yellow');
      await world.advance(60);
      expect([world.status.phase, world.status.currentStepIndex]).toEqual(['Progressing', 0]);
      expect(JSON.stringify((await world.view()).waitingFor)).toContain(cause);
      await world.abort();
      await expectToRestOn(world, 'red');
    },
  );

  test.each([
    ['istio', 'networking.istio.io'],
    ['gateway-http', 'gateway.networking.k8s.io'],
    ['traefik', 'traefik.io'],
    ['traefik-2', 'traefik.containo.us'],
    ['openshift', 'route.openshift.io'],
    ['smi', 'split.smi-spec.io'],
  ])('%s: a missing CRD is named and moves no traffic', async (router, group) => {
    const world = await World.given(routed(router, { steps: steps(25, 'pause') }));
    world.embedded.intercept = ({ path }) =>
      path.startsWith(`/apis/${group}/`)
        ? { status: 404, headers: {}, body: '404 page not found\n' }
        : undefined;
    await expectStuck(world, /CRD/);
  });
});

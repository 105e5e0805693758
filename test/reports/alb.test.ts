import { expect, test } from 'vitest';
import { header } from '../core/routers/bench.ts';
import { routed } from '../core/routers/routed.ts';
import { ingressTo } from '../support/balancer/fronts.ts';
import { behindBalancer, finish } from '../support/balancer/gauge.ts';
import { blueGreen, steps } from '../support/builders.ts';
import { bySuccessRate, prometheus, successRate } from '../support/measurements.ts';

/** Each is far beyond the settle time and the scale-down delay, so only verification can wait it out. */
const LAGS = {
  'targets come late': { rules: 1, targets: 50 },
  'rules come late': { rules: 70, targets: 1 },
  'both come late': { rules: 45, targets: 45 },
};
const SLOW = LAGS['both come late'];

const headerRules = (balancer) => balancer.legs.filter(({ byHeader }) => byHeader).length;

const waitsOf = async (world) => (await world.view()).waitingFor.map(({ message }) => message).join('\n');

test('the last step moves weight only onto healthy targets, and the preview address stays fixed', async () => {
  const { world, balancer } = await behindBalancer(routed('alb', { steps: steps(25, 'pause') }), SLOW);
  await world.release('yellow');
  await world.untilPhase('Paused');
  expect(balancer.traffic()).toEqual({ red: 75, yellow: 25 });
  world.always(() => expect(world.behind('web-canary')).toMatch(/^yellow\/\d$/));

  await world.promote();
  await world.until(() => world.traffic().yellow === 100);
  expect(balancer.healthy('web-canary')).toHaveLength(4);
  await world.until(() => world.sizes.red === 0);
  await world.advance(200);
  expect([balancer.traffic(), [...balancer.failures]]).toEqual([{ yellow: 100 }, []]);
  expect(balancer.healthy('web-stable')).toEqual(['yellow', 'yellow', 'yellow', 'yellow']);
});

test.each([
  { order: 'targets come late', pingPong: false },
  { order: 'rules come late', pingPong: false },
  { order: 'both come late', pingPong: true },
])('two releases lose no request when $order (pingPong: $pingPong)', async ({ order, pingPong }) => {
  const manifests = routed('alb-several', { pingPong, steps: steps(25, '10s') });
  const { world, balancer } = await behindBalancer(manifests, LAGS[order]);
  await finish(world, 'yellow', 'red');
  await finish(world, 'blue', 'yellow');
  expect([balancer.traffic(), balancer.traffic('web-internal')]).toEqual([{ blue: 100 }, { blue: 100 }]);
  expect([...balancer.failures]).toEqual([]);
});

test('many targets all register before the listener returns to stable', async () => {
  const { world, balancer } = await behindBalancer(
    routed('alb', { replicas: 40 }),
    LAGS['targets come late'],
  );
  await finish(world, 'yellow', 'red');
  expect([balancer.healthy('web-stable').length, [...balancer.failures]]).toEqual([40, []]);
});

test('without verification the same balancer drops requests, unless the settle time covers its lag', async () => {
  const failuresAt = async (settleSeconds) => {
    const options = { ...LAGS['targets come late'], verified: false, settleSeconds };
    const { world, balancer } = await behindBalancer(routed('alb'), options);
    await finish(world, 'yellow', 'red');
    return [...balancer.failures];
  };
  expect(await failuresAt(10)).toContain('web/web-stable has no healthy target');
  expect(await failuresAt(100)).toEqual([]);
});

test('blue-green keeps the old pods, and starts no analysis, until the balancer has healthy new targets', async () => {
  const source = prometheus();
  const manifests = [
    successRate,
    ingressTo('web', 'web-active'),
    ...blueGreen({ postPromotionAnalysis: bySuccessRate }),
  ];
  const { world, balancer } = await behindBalancer(manifests, {
    ...SLOW,
    runner: { metrics: source.metrics },
  });
  world.always(() => {
    if (!balancer.healthy('web-active').includes('yellow'))
      expect([world.sizes.red, source.queries]).toEqual([4, 0]);
  });
  await world.release('yellow');
  await world.until(() => world.behind('web-active').includes('yellow/4'));
  expect(await waitsOf(world)).toMatch(
    /target group k8s-\S+ of Service "web-active" has 0 of 4 pods healthy/,
  );
  await world.until(() => world.sizes.red === 0);
  expect([...balancer.failures]).toEqual([]);
});

test('a canary at full size switches at once, and loses nothing', async () => {
  const manifests = routed('alb', {
    pingPong: true,
    steps: steps({ setCanaryScale: { weight: 100 } }, 'pause'),
  });
  const { world, balancer } = await behindBalancer(manifests, SLOW);
  world.always(() => expect(Object.values(world.traffic())).toEqual([100]));
  await world.release('yellow');
  await world.untilPhase('Paused');
  expect([balancer.traffic(), world.sizes]).toEqual([{ red: 100 }, { red: 4, yellow: 4 }]);
  await world.promote();
  await world.until(() => world.sizes.red === 0);
  expect([balancer.traffic(), [...balancer.failures]]).toEqual([{ yellow: 100 }, []]);
});

test('an abort during analysis moves only the canary selector, by way of both revisions, and stable serves everything', async () => {
  const { metrics } = prometheus();
  const manifests = [
    successRate,
    ingressTo('direct', 'web-stable'),
    ingressTo('preview', 'web-canary'),
    ...routed('alb', { replicas: 10, steps: steps(10, { analysis: bySuccessRate }, 'pause') }),
  ];
  const { world, balancer } = await behindBalancer(manifests, { ...SLOW, runner: { metrics } });
  await world.release('yellow');
  await world.until(() => world.all('AnalysisRun').length > 0);
  world.begin();
  balancer.failures.clear();
  await world.abort();
  await world.advance(900);
  expect(world.journal.map(({ line }) => line).filter((line) => line.startsWith('route '))).toEqual([
    expect.stringMatching(/^route web-canary yellow -> \w+\+\w+$/),
    expect.stringMatching(/^route web-canary \w+\+\w+ -> red$/),
  ]);
  expect([balancer.traffic(), world.sizes]).toEqual([{ red: 100 }, { red: 10, yellow: 0 }]);
  expect([...balancer.failures]).toEqual([]);
});

test('an abort and a third version lose no request', async () => {
  const manifests = routed('alb', { replicas: 5, dynamicStableScale: true, steps: steps(80, 'pause') });
  const { world, balancer } = await behindBalancer(manifests, SLOW);
  for (const colour of ['yellow', 'blue']) {
    await world.release(colour);
    await world.untilPhase('Paused');
    expect(balancer.traffic()).toEqual({ red: 20, [colour]: 80 });
  }
  await world.abort();
  await world.until(() => world.traffic().red === 100);
  expect(balancer.healthy('web-stable').length).toBeGreaterThanOrEqual(4);
  await world.advance(900);
  expect([balancer.traffic(), world.sizes.blue, [...balancer.failures]]).toEqual([{ red: 100 }, 0, []]);
});

test('a header route is passed only once the listener has it, and its pods stay until it is gone', async () => {
  const manifests = routed('alb', {
    managedRoutes: ['beta'],
    steps: steps({ setCanaryScale: { replicas: 1 } }, header('beta'), 'pause'),
  });
  const { world, balancer } = await behindBalancer(manifests, LAGS['rules come late']);
  await world.release('yellow');
  await world.untilPhase('Paused');
  expect(headerRules(balancer)).toBe(1);
  await world.abort();
  await world.until(() => world.sizes.yellow === 0);
  expect([headerRules(balancer), [...balancer.failures]]).toEqual([0, []]);
});

test('pods that fail the balancer’s health check get no weight, and status says why', async () => {
  const { world, balancer } = await behindBalancer(routed('alb', { steps: steps(25, 'pause') }), SLOW);
  balancer.sick.add('yellow');
  await world.release('yellow');
  await world.advance(300);
  expect(await waitsOf(world)).toContain('has 0 of 1 pods healthy (Health checks failed)');
  await world.release('blue');
  await world.untilPhase('Paused');
  expect([balancer.traffic(), [...balancer.failures]]).toEqual([{ red: 75, blue: 25 }, []]);
});

test('a stable that fails the balancer’s health check does not block its fix', async () => {
  const { world, balancer } = await behindBalancer(routed('alb'), { ...SLOW, sick: 'red' });
  expect(balancer.traffic()).toEqual({ nothing: 100 });
  await finish(world, 'yellow', 'red');
  expect(balancer.traffic()).toEqual({ yellow: 100 });
});

test('while AWS refuses to answer, a release stands still, but an abort returns the traffic', async () => {
  const { world, balancer } = await behindBalancer(routed('alb', { steps: steps(25, 'pause', 75) }), SLOW);
  await world.release('yellow');
  await world.untilPhase('Paused');
  balancer.elb.refusal = 'AccessDenied';
  await world.promote();
  await world.advance(200);
  expect([world.traffic(), await waitsOf(world)]).toEqual([
    { red: 75, yellow: 25 },
    expect.stringContaining('cannot be verified: AccessDenied'),
  ]);
  await world.abort();
  expect(world.traffic()).toEqual({ red: 100 });
  await world.advance(200);
  expect(world.sizes.yellow).toBeGreaterThan(0);
  balancer.elb.refusal = undefined;
  await world.until(() => world.sizes.yellow === 0);
  expect([...balancer.failures]).toEqual([]);
});

test('a Rollout at rest, even one that scales, asks AWS nothing', async () => {
  const { world, balancer } = await behindBalancer(routed('alb'), SLOW);
  await finish(world, 'yellow', 'red');
  balancer.elb.calls = 0;
  await world.scale(6);
  await world.untilPhase('Healthy');
  expect(balancer.elb.calls).toBe(0);
});

import { expect, onTestFinished, test, vi } from 'vitest';
import { directClient } from '../../lib/cli/client/direct.ts';
import { ApiError } from '../../lib/cluster/cluster.ts';
import { contextOf } from '../../lib/lambda/context.ts';
import { albVerifier } from '../../lib/reconcile/alb/alb.ts';
import { blueGreen, istioHosts, paint, steps } from '../support/builders.ts';
import { listen } from '../support/loopback-eks.ts';
import { bySuccessRate, prometheus, successRate } from '../support/measurements.ts';
import { World } from '../support/world.ts';
import { clockOf, kubeconfigOf, QUEUELESS, run, sluice } from './rig.ts';

const paintYellow = (world: World) => world.embedded.edit(world.ref, (rollout) => paint(rollout, 'yellow'));

/** As on a laptop: it has none of the functions' settings or receivers. */
async function fromLaptop(world: World, line: string, options = {}) {
  const env = { KUBECONFIG: await kubeconfigOf({ prod: world }) };
  return run(`${line} -n shop`, { env, clock: clockOf(world, options) });
}

test('wait leaves each step to functions that only sweep, so they tell of every milestone', async () => {
  const told = [];
  const sinks = [{ name: 'test', send: async (all) => void told.push(...all.map(({ reason }) => reason)) }];
  const world = await World.given(blueGreen({ autoPromotionSeconds: 5 }), {
    drive: 'sweep',
    runner: { sinks },
  });
  told.length = 0;
  paintYellow(world);
  const context = { ...contextOf(world.runner.deps, world.cluster), guest: {}, announce: async () => {} };
  const { code } = await sluice(world, 'wait web', { open: async () => directClient(context, 'shop') });
  expect([code, told]).toEqual([0, expect.arrayContaining(['RolloutPaused', 'RolloutCompleted'])]);
});

test('wait takes over from functions that are down, and gives way when they are back', async () => {
  const world = await World.given(blueGreen({ autoPromotionSeconds: 30 }), QUEUELESS);
  paintYellow(world);
  const sizes = {};
  async function meanwhile(seconds: number) {
    sizes[seconds] = world.sizes.yellow;
    // One invocation of theirs, which stores a new state.
    if (seconds === 80) await world.scale(5);
  }
  const { code } = await sluice(world, 'wait web --timeout 150s', { functionsDown: true, meanwhile });
  expect([sizes[65], sizes[75], code, world.traffic()]).toEqual([undefined, 4, 6, { red: 100 }]);
  await world.settle();
});

test('an analysis that wait has measured itself aborts the release without a further delay', async () => {
  const source = prometheus();
  const manifests = [successRate, ...istioHosts({ analysis: bySuccessRate, steps: steps(25, '1h') })];
  const world = await World.given(manifests, { runner: { queue: false, metrics: source.metrics } });
  await world.release('yellow');
  await world.advance(12);
  await world.step();
  expect(world.traffic().yellow).toBe(25);
  source.value = 0.5;
  const { code } = await sluice(world, 'wait web --timeout 55s', { functionsDown: true });
  expect([code, world.traffic()]).toEqual([3, { red: 100 }]);
  await world.settle();
});

test('a later wait finishes a drain that the functions left', async () => {
  const world = await World.given(blueGreen(), QUEUELESS);
  await world.release('yellow');
  await world.untilPhase('Healthy');
  await world.clock.advance(600_000);
  const { code } = await sluice(world, 'wait web --timeout 10s', { functionsDown: true });
  expect([code, world.sizes]).toEqual([0, { red: 0, yellow: 4 }]);
  await world.settle();
});

test('with no functions at all, wait steps at once', async () => {
  const world = Object.assign(new World(QUEUELESS), { name: 'web' });
  for (const colour of ['red', 'yellow']) {
    await sluice(world, 'apply -f -', { stdin: blueGreen({ colour }), functionsDown: true });
    expect((await sluice(world, 'wait web --timeout 20s', { functionsDown: true })).code).toBe(0);
  }
  expect(world.traffic()).toEqual({ yellow: 100 });
});

test('a release that the functions hold for a balancer is held from a laptop too', async () => {
  let asked = 0;
  const elb = await listen((_, response) => {
    asked++;
    response.writeHead(403).end('<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>');
  });
  vi.stubEnv('AWS_ENDPOINT_URL', elb.url);
  onTestFinished(() => void [elb.close(), vi.unstubAllEnvs()]);
  const verify = (cluster) => albVerifier(cluster, () => Promise.reject(new ApiError('AWS refused', 403)));
  const world = await World.given(istioHosts({ steps: steps(25, 50) }), {
    settleSeconds: 1,
    runner: { queue: false, verify },
  });
  const targetGroupARN = 'arn:aws:elasticloadbalancing:us-east-1:111122223333:targetgroup/web/1';
  await world.apply({
    apiVersion: 'elbv2.k8s.aws/v1beta1',
    kind: 'TargetGroupBinding',
    metadata: { name: 'web' },
    spec: { targetGroupARN, serviceRef: { name: 'web-canary' } },
  });
  await world.release('yellow');
  await world.advance(60);
  const held = world.traffic();
  expect(held.red).toBeGreaterThanOrEqual(75);

  // Its own commands make the laptop step at once, and the wait outlasts its patience.
  for (const verb of ['pause', 'resume']) await fromLaptop(world, `${verb} web`);
  const { code } = await fromLaptop(world, 'wait web --timeout 90s', { functionsDown: true });
  expect([code, world.traffic()]).toEqual([6, held]);
  expect(asked).toBeGreaterThan(0);
});

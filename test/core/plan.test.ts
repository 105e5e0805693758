/** What the simulator's specs and histories do not reach. */
import { expect, test } from 'vitest';
import { refOf } from '../../lib/core/kube/kube.ts';
import { ROUTE_KINDS } from '../../lib/core/routers/kinds.ts';
import { basicCanary, blueGreen, istioHosts, service, steps } from '../support/builders.ts';
import { bySuccessRate, prometheus, successRate } from '../support/measurements.ts';
import { USER } from '../support/shop.ts';
import { World } from '../support/world.ts';

const named = (options) => [
  service('web-stable'),
  service('web-canary'),
  ...basicCanary({ stableService: 'web-stable', canaryService: 'web-canary', ...options }),
];
const waits = async (world) => (await world.view()).waitingFor.map(({ message }) => message).join('\n');

async function paused(manifests, options?) {
  const world = await World.given(manifests, options);
  await world.release('yellow');
  await world.untilPhase('Paused');
  return world;
}

test('an abort holds when the stable ReplicaSet is deleted, and applying its template brings it back', async () => {
  const world = await paused(istioHosts({ steps: steps(50, 'pause') }));
  await world.abort();
  await world.advance(60);
  world.tolerate.gaps = true;
  world.embedded.remove(refOf(world.replicaSet('red')));
  await world.advance(600);
  expect([world.status.abort, world.sizes]).toEqual([true, { yellow: 0 }]);
  expect(await waits(world)).toContain('ReplicaSet is gone');
  await world.release('red');
  await world.untilPhase('Healthy');
  expect(world.traffic()).toEqual({ red: 100 });
});

test('a promote after an inconclusive post-promotion analysis finishes the release', async () => {
  const metrics = [{ ...successRate.spec.metrics[0], failureCondition: 'result[0] < 0.5' }];
  const manifests = [
    { ...successRate, spec: { metrics } },
    ...blueGreen({ postPromotionAnalysis: bySuccessRate }),
  ];
  const world = await paused(manifests, { runner: { metrics: prometheus(0.8).metrics } });
  await world.promote();
  await world.until(() => world.sizes.red === 0);
  expect(world.status.phase).toBe('Healthy');
});

test.each([{ currentStepIndex: -1 }, { pauseConditions: [{ reason: 'Tea', startTime: 'soon' }] }])(
  'a takeover from a status with %j comes to rest, and can be aborted',
  async (odd) => {
    const world = await paused(istioHosts({ steps: steps(50, 'pause') }));
    world.embedded.edit(world.ref, ({ metadata, status }) => {
      delete metadata.annotations['sluice/state'];
      Object.assign(status, { conditions: [], ...odd });
    });
    await world.advance(60);
    expect([world.status.phase, world.status.currentStepIndex]).toEqual(['Paused', 1]);
    await world.abort();
    expect(world.traffic()).toEqual({ red: 100 });
  },
);

test('a canary without a router can be aborted while its spec is invalid', async () => {
  const world = await paused(named({ steps: steps(50, 'pause') }));
  await world.remove('Service', 'web-canary');
  await world.abort();
  await world.advance(120);
  expect(world.sizes).toEqual({ red: 4, yellow: 0 });
});

test('a Service is not moved to a revision that its other labels rule out', async () => {
  const world = await World.given([successRate, ...blueGreen({ postPromotionAnalysis: bySuccessRate })], {
    runner: { metrics: prometheus().metrics },
  });
  await world.edit(
    ({ spec }) =>
      Object.assign(spec.template.metadata.labels, { tier: 'new' }) &&
      Object.assign(spec.template.spec.containers[0], { image: 'shop/web:yellow' }),
  );
  await world.until(() => world.all('AnalysisRun').length > 0);
  world.tolerate.gaps = true;
  await world.edit(({ spec }) => Object.assign(spec.selector, { tier: 'new' }), 'Service', 'web-active');
  await world.abort();
  await world.advance(120);
  expect(world.behind('web-active')).toBe('yellow/4');
  expect(await waits(world)).toContain('would select no pod of revision 1');
  await world.edit(({ spec }) => delete spec.selector.tier, 'Service', 'web-active');
  expect(world.behind('web-active')).toBe('red/4');
});

test('replicaProgressThreshold does not promote while the old revision still has traffic', async () => {
  const world = await paused(
    istioHosts({
      replicas: 10,
      replicaProgressThreshold: { type: 'Percent', value: 50 },
      steps: steps(50, 'pause'),
    }),
  );
  world.startsIn('yellow', 'never');
  await world.promote();
  await world.advance(120);
  expect(world.status.stableRS).toBe(world.hash('red'));
  await world.abort();
  expect(world.traffic()).toEqual({ red: 100 });
});

test('under spec.paused, a replaced canary gives its traffic back to a stable of full size', async () => {
  const world = await paused(istioHosts({ dynamicStableScale: true, steps: steps(75, 'pause') }));
  await world.edit(({ spec }) => Object.assign(spec, { paused: true }));
  await world.release('blue');
  await world.scale(20);
  await world.advance(60);
  expect([world.traffic(), world.sizes.red, world.sizes.yellow]).toEqual([{ red: 100 }, 20, 0]);
});

test('a restart leaves no Service without a pod, and waits for room if it must', async () => {
  const world = await paused(named({ replicas: 1, maxUnavailable: 0, steps: steps(50, 'pause') }));
  await world.command('restart');
  await world.advance(120);
  expect(world.stopped).toEqual([]);
  await world.promote();
  await world.untilPhase('Healthy');
  expect(world.status.restartedAt).toBe(world.rollout.spec.restartAt);
});

test('a standby of one pod is restarted with its replacement first', async () => {
  const world = await World.given(blueGreen({ annotations: { 'sluice/standby-replicas': '1' } }));
  await world.release('yellow');
  await world.until(() => world.sizes.red === 1);
  const [old] = world.uids('red');
  await world.command('restart');
  await world.advance(300);
  expect([world.behind('web-preview'), world.uids('red').includes(old)]).toEqual(['red/1', false]);
});

test('time spent frozen does not count toward the progress deadline', async () => {
  const world = await World.given(
    istioHosts({ steps: steps(50, 'pause'), spec: { progressDeadlineAbort: true } }),
  );
  world.startsIn('yellow', 800);
  await world.release('yellow');
  await world.edit(({ spec }) => Object.assign(spec.strategy.canary, { canaryService: 'missing' }));
  await world.advance(700);
  await world.edit(({ spec }) => Object.assign(spec.strategy.canary, { canaryService: 'web-canary' }));
  await world.untilPhase('Paused', 1);
  expect(world.events).not.toContain('RolloutAborted');
});

const CRAMPED = {
  replicas: 4,
  dynamicStableScale: true,
  maxSurge: 1,
  scaleDownDelaySeconds: 100,
  steps: steps(75, 'pause'),
  spec: { progressDeadlineSeconds: 60, progressDeadlineAbort: true },
};

test('a wait for a drain to make room does not count toward the progress deadline', async () => {
  const world = await World.given(istioHosts(CRAMPED));
  world.startsIn('yellow', 45);
  await world.release('yellow');
  await world.advance(600);
  expect([world.status.phase, world.traffic()]).toEqual(['Paused', { red: 25, yellow: 75 }]);
});

test('pods that do not start in the room that a drain has made still time out', async () => {
  const world = await World.given(istioHosts(CRAMPED));
  await world.release('yellow');
  await world.advance(30);
  world.startsIn('yellow', 800);
  await world.advance(110);
  expect([world.status.abort, world.sizes.yellow > 1]).toEqual([undefined, true]);
  await world.advance(60);
  expect(world.status.abort).toBe(true);
});

test('a candidate with no pods times out, though an old revision is draining', async () => {
  const spec = { progressDeadlineSeconds: 60 };
  const world = await World.given(blueGreen({ scaleDownDelaySeconds: 3600, spec }));
  await world.release('yellow');
  await world.untilPhase('Healthy');
  world.startsIn('blue', 'never');
  await world.release('blue');
  await world.advance(90);
  expect(world.status.message).toContain('ProgressDeadlineExceeded');
});

test('an undo to a template that the selector no longer matches is refused', async () => {
  const world = await World.given(istioHosts({ steps: steps(25, 'pause') }));
  const labels = { app: 'web', tier: 'new' };
  await world.cluster.patch(
    world.ref,
    { spec: { selector: { matchLabels: labels }, template: { metadata: { labels } } } },
    USER,
  );
  await world.untilPhase('Paused', 1);
  await expect(world.command('undo')).rejects.toThrow(/409.*cannot return to revision 1.*selector/);
});

test('a TrafficSplit added in mid-release is made only once stable can take the root Service alone', async () => {
  const world = await paused(named({ replicas: 8, steps: steps(75, 'pause') }));
  const splits = () => world.embedded.list(ROUTE_KINDS.trafficSplit, 'shop');
  world.startsIn('red', 30);
  await world.edit(({ spec }) => {
    spec.strategy.canary.trafficRouting = { smi: { rootService: 'web' } };
  });
  await world.advance(20);
  expect([splits(), world.sizes]).toEqual([[], { red: 8, yellow: 6 }]);
  expect(await waits(world)).toContain('revision 1 has 2 of 8 pods');
  await world.advance(30);
  expect(world.traffic('trafficsplit/shop/web')).toEqual({ red: 25, yellow: 75 });
});

test('fewer replicas do not let a canary without a router pass a background analysis that has yet to measure', async () => {
  const metrics = [{ ...successRate.spec.metrics[0], initialDelay: '300s' }];
  const world = await World.given(
    [
      { ...successRate, spec: { metrics } },
      ...named({ replicas: 8, steps: steps(50), analysis: bySuccessRate }),
    ],
    { runner: { metrics: prometheus().metrics } },
  );
  await world.release('yellow');
  await world.advance(60);
  await world.scale(4);
  await world.advance(60);
  expect([world.sizes, world.traffic('service/shop/web-stable')]).toEqual([
    { red: 2, yellow: 2 },
    { red: 100 },
  ]);
  await world.untilPhase('Healthy');
});

import { expect, test } from 'vitest';
import { HASH_LABEL } from '../../lib/core/kube/keys.ts';
import { serves } from '../../lib/local/traffic/network.ts';
import { alb, basicCanary, blueGreen, istioHosts, paint, rollout, steps } from '../support/builders.ts';
import { bySuccessRate, prometheus, successRate } from '../support/measurements.ts';
import { World } from '../support/world.ts';

const available = (world) => world.all('Pod').filter(serves).length;

test.each([3, 8])(
  'scaling to %i in a slow update keeps all but maxUnavailable pods available',
  async (replicas) => {
    const world = await World.given(basicCanary({ replicas: 5, maxSurge: '100%', maxUnavailable: 1 }));
    world.startsIn('yellow', 400);
    world.always(() => expect(available(world)).toBeGreaterThanOrEqual(Math.min(5, replicas) - 1));
    await world.release('yellow');
    await world.advance(100);
    await world.scale(replicas);
    await world.advance(30);
    expect(available(world)).toBeGreaterThanOrEqual(replicas - 1);
    await world.untilPhase('Healthy');
    expect(world.sizes).toEqual({ red: 0, yellow: replicas });
  },
);

test('scaling while a third version starts settles, and lets go of the second', async () => {
  const world = await World.given(alb({ replicas: 2, steps: steps(20, 'pause') }));
  await world.release('yellow');
  await world.untilPhase('Paused');
  world.startsIn('blue', 120);
  await world.release('blue');
  await world.advance(5);
  await world.scale(3);
  await world.advance(300);
  expect([world.sizes, world.behind('web-canary')]).toEqual([{ red: 3, yellow: 0, blue: 1 }, 'blue/1']);
  const { writes } = world;
  await world.step();
  expect(world.writes).toBe(writes);
});

test.each([3, 6])(
  'scaling to %i during pre-promotion analysis still ends in a promotion',
  async (replicas) => {
    const manifests = [
      successRate,
      ...blueGreen({ previewReplicaCount: 1, prePromotionAnalysis: bySuccessRate }),
    ];
    const world = await World.given(manifests, { runner: { metrics: prometheus().metrics } });
    await world.release('yellow');
    await world.advance(8);
    await world.scale(replicas);
    await world.advance(2);
    expect([world.behind('web-active'), world.sizes.yellow]).toEqual([`red/${replicas}`, 1]);
    await world.untilPhase('Healthy');
    expect(world.all('AnalysisRun').map(({ status }) => status.phase)).toEqual(['Successful']);
    expect(world.behind('web-active')).toBe(`yellow/${replicas}`);
  },
);

test.each([
  ['with a router', istioHosts],
  ['without a router', basicCanary],
])('a sync that resets the count under an autoscaler leaves stable its pods, %s', async (_, manifests) => {
  const world = await World.given(manifests({ replicas: 2, steps: steps(10, 'pause') }));
  await world.scale(3);
  await world.advance(60);
  world.always(() => expect(world.sizes.red).toBeGreaterThanOrEqual(2));
  await world.release('yellow');
  expect(world.rollout.spec.replicas).toBe(2);
  await world.scale(3);
  await world.untilPhase('Paused');
  expect(world.sizes).toEqual({ red: 3, yellow: 1 });
});

test.each(['red', 'yellow'])(
  'a manifest for %s that drops replicas keeps the current size',
  async (colour) => {
    const world = await World.given(blueGreen());
    await world.scale(12);
    await world.advance(60);
    world.always(() => expect(world.behind('web-active')).toMatch(/\/12$/));
    await world.edit((manifest) => {
      delete manifest.spec.replicas;
      paint(manifest, colour);
    });
    await world.advance(120);
    expect([world.status.phase, world.behind('web-active')]).toEqual(['Healthy', `${colour}/12`]);
  },
);

test('the count that an autoscaler reads leaves out the pods of setCanaryScale', async () => {
  const world = await World.given(
    istioHosts({ replicas: 10, steps: steps({ setCanaryScale: { weight: 10 } }, '1m', 30, 'pause') }),
  );
  world.always(() => expect(world.status.HPAReplicas).toBe(10));
  await world.release('yellow');
  await world.untilPhase('Paused', 3);
  expect(world.sizes).toEqual({ red: 10, yellow: 1 });
});

test('a blue-green Rollout that becomes a canary frees its Service, so that both versions serve', async () => {
  const world = await World.given(blueGreen());
  await world.apply(rollout('canary', { colour: 'yellow', steps: steps(50, 'pause') }));
  await world.untilPhase('Paused');
  await world.advance(15);
  expect(world.object('Service', 'web-active').spec.selector).not.toHaveProperty(HASH_LABEL);
  expect(world.behind('web-active')).toBe('red/2 yellow/2');
  await world.promote();
  await world.untilPhase('Healthy');
  expect(world.behind('web-active')).toBe('yellow/4');
});

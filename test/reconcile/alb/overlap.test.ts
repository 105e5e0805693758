import { expect, test } from 'vitest';
import { routed } from '../../core/routers/routed.ts';
import { ingressTo } from '../../support/balancer/fronts.ts';
import { behindBalancer } from '../../support/balancer/gauge.ts';
import { blueGreen, steps } from '../../support/builders.ts';
import { refuse } from '../../way-back/refusals.ts';

const waitsOf = async (world) => (await world.view()).waitingFor.map(({ message }) => message).join('\n');

async function promoted() {
  const scene = await behindBalancer([
    ingressTo('web', 'web-active'),
    ...blueGreen({ scaleDownDelaySeconds: 600 }),
  ]);
  await scene.world.release('yellow');
  await scene.world.untilPhase('Healthy');
  return scene;
}

test.each([
  { trouble: 'ELB refuses', cause: ({ balancer }) => (balancer.elb.refusal = 'AccessDenied') },
  {
    trouble: 'bindings cannot be listed',
    cause: ({ world }) => refuse(world, { resource: 'targetgroupbindings', access: 'reads', status: 500 }),
  },
])('while $trouble, a rollback overlaps by the clock', async ({ cause }) => {
  const { world, balancer } = await promoted();
  cause({ world, balancer });
  await world.command('rollback');
  await world.advance(30);
  expect([world.behind('web-active'), await waitsOf(world)]).toEqual([
    'red/4 yellow/4',
    expect.stringContaining('is checking the health of'),
  ]);
  await world.advance(60);
  expect([balancer.traffic(), balancer.fewest['web/web-active']]).toEqual([{ red: 100 }, 4]);
});

test('an overlap does not end on targets that fail their checks, even in a rollback', async () => {
  const { world, balancer } = await promoted();
  balancer.sick.add('red');
  await world.command('rollback');
  await world.advance(200);
  expect([balancer.traffic(), await waitsOf(world)]).toEqual([
    { yellow: 100 },
    expect.stringContaining('has 0 of 4 pods healthy (Health checks failed)'),
  ]);
});

test.each([false, true])(
  'a sticky client finds a healthy target at weight 0 (pingPong: %s)',
  async (pingPong) => {
    const manifests = routed('alb', { pingPong, steps: steps(25, 'pause') });
    const { canary } = manifests.find(({ kind }) => kind === 'Rollout').spec.strategy;
    canary.trafficRouting.alb.stickinessConfig = { enabled: true, durationSeconds: 3600 };
    const { world, balancer } = await behindBalancer(manifests);
    const empty = new Set();
    world.always(() => {
      for (const { service, healthy } of balancer.legs)
        if (healthy.length === 0)
          empty.add(`${service} ${world.status.message} ${JSON.stringify(world.sizes)}`);
    });
    await world.release('yellow');
    await world.untilPhase('Paused');
    await world.abort();
    await world.until(() => world.sizes.yellow === 0);
    await world.release('blue');
    await world.untilPhase('Paused');
    await world.promote();
    await world.until(() => world.sizes.red === 0);
    await world.advance(120);
    expect([[...empty], [...balancer.failures], balancer.traffic()]).toEqual([[], [], { blue: 100 }]);
  },
);

test('a list of bindings that hangs holds a rollback for 2 s', async () => {
  const { world } = await promoted();
  const send = world.embedded.send.bind(world.embedded);
  world.tolerate.errors = true;
  world.embedded.send = async (request) => {
    if (request.path.includes('targetgroupbindings')) await world.clock.sleep(60_000, request.signal);
    request.signal?.throwIfAborted();
    return send(request);
  };
  const began = world.clock.now();
  await world.command('rollback');
  const { at } = world.journal.findLast(({ line }) => line.startsWith('route web-active'));
  expect([world.behind('web-active'), at - began]).toEqual(['red/4 yellow/4', 2000]);
});

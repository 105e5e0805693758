import { describe, expect, test } from 'vitest';
import { basicCanary, blueGreen, istioHosts, steps } from '../support/builders.ts';
import { inBackground, outcomesOf, promoted, send, servesAlone, watching } from '../way-back/moves.ts';
import { Guarded, policy } from './rig.ts';

const annotations = { 'sluice/bake': '30m', 'sluice/alarms': 'web-5xx' };

const SHAPES = {
  istio: istioHosts({ steps: steps(25, 'pause') }),
  'no router': basicCanary({ steps: steps(25, 'pause') }),
  'blue-green': blueGreen({ autoPromotionEnabled: false }),
};

async function watched(manifests = SHAPES.istio) {
  const world = await Guarded.serving(manifests);
  await world.annotate(annotations);
  return world;
}

async function baking(manifests = SHAPES.istio) {
  const world = await watched(manifests);
  await promoted(world, 'yellow');
  await world.advance(180);
  expect([world.sizes.red, await world.closed()]).toEqual([0, ['bake']]);
  return world;
}

async function expectRollback(world, cause: string) {
  await world.advance(240);
  expect([world.traffic(), world.status.abort]).toEqual([{ red: 100 }, true]);
  expect(world.status.message).toContain(cause);
  expect(await outcomesOf(world)).toEqual({ red: 'promoted', yellow: 'rolled-back' });
}

describe.each(Object.entries(SHAPES))('with %s', (shape, manifests) => {
  test('an alarm while baking is a rollback, by the sweep alone', async () => {
    const world = await baking(manifests);
    world.alarms['web-5xx'] = 'ALARM';
    await expectRollback(world, 'it failed while baking: alarm web-5xx fired: 12 errors');
  });

  test('a firing alarm holds a release that has no traffic, and aborts one that has', async () => {
    const world = await watched(manifests);
    world.alarms['web-5xx'] = 'ALARM';
    await world.release('yellow');
    await world.advance(900);
    expect([world.sizes, world.status.abort, await world.closed()]).toEqual([
      { red: 4 },
      undefined,
      ['alarm web-5xx'],
    ]);
    world.alarms['web-5xx'] = 'INSUFFICIENT_DATA';
    await world.until(() => world.status.pauseConditions);
    world.alarms['web-5xx'] = 'ALARM';
    await world.advance(65);
    // A preview gets none of the traffic.
    expect(world.status.abort).toBe(shape === 'blue-green' ? undefined : true);
    await world.until(() => servesAlone(world, 'red'));
  });
});

describe('a bake', () => {
  test('writes nothing while it lasts, and an alarm after it changes nothing', async () => {
    const world = await baking();
    const { writes } = world;
    await world.advance(1320);
    expect([world.writes, world.status.phase]).toEqual([writes, 'Healthy']);
    await world.advance(240);
    expect(await world.closed()).toEqual([]);
    world.alarms['web-5xx'] = 'ALARM';
    await world.advance(240);
    expect([world.traffic(), world.status.phase]).toEqual([{ yellow: 100 }, 'Healthy']);
  });

  test('keeps the background analysis going, after a full promotion too', async () => {
    const world = await watched([watching(), ...istioHosts({ steps: steps(25, 'pause'), ...inBackground })]);
    await world.release('yellow');
    await world.advance(65);
    await send(world, 'promote', { full: true });
    await world.untilPhase('Healthy');
    await world.advance(180);
    world.metric.value = 0.5;
    await expectRollback(world, 'it failed while baking: Background analysis phase error/failed');
  });

  test.each(['denied', 'missing'])('does not end while its alarm is %s', async (state) => {
    const world = await baking();
    if (state === 'denied') world.alarms['web-5xx'] = state;
    else delete world.alarms['web-5xx'];
    await world.advance(2000);
    expect([world.traffic(), await world.closed()]).toEqual([{ yellow: 100 }, ['alarm web-5xx']]);
    world.alarms['web-5xx'] = 'ALARM';
    await expectRollback(world, 'alarm web-5xx fired');
  });

  test('is ended by nothing that a team sends, or writes to its state, status or steps', async () => {
    const world = await baking();
    const tricks = {
      promote: () => send(world, 'promote'),
      'promote --full': () => send(world, 'promote', { full: true }),
      'a status edit': () => world.patchStatus({ promoteFull: true }),
      'an edit to the steps': () =>
        world.edit(({ spec }) => Object.assign(spec.strategy.canary, { steps: [] })),
      'a rollback window': () =>
        world.edit(({ spec }) => Object.assign(spec, { rollbackWindow: { revisions: 3 } })),
      'a written state': () => world.forge({ bake: undefined }),
      'an earlier start': () => world.forge({ bake: 0 }),
      'a wiped state': () => world.forge(null),
    };
    for (const [name, trick] of Object.entries(tricks)) {
      await trick();
      await world.advance(65);
      expect(await world.closed(), name).toEqual(['bake']);
    }
    world.alarms['web-5xx'] = 'ALARM';
    await expectRollback(world, 'alarm web-5xx fired');
  });

  test('lets scaling go on, and takes an abort as a rollback, under a freeze too', async () => {
    const world = await baking();
    await world.apply(policy({ freeze: { reason: 'INC-42' } }));
    await world.scale(6);
    await world.until(() => world.sizes.yellow === 6);
    await world.abort();
    await expectRollback(world, 'RolloutAborted');
    expect(world.sizes.red).toBe(6);
  });

  test('follows no first deploy and no rollback', async () => {
    const world = await baking();
    await world.command('rollback');
    await world.advance(240);
    expect(await world.closed()).toEqual([]);
    const first = await Guarded.serving(istioHosts({ steps: steps(25, 'pause'), annotations }));
    expect([first.rollout.metadata.annotations['sluice/bake'], await first.closed()]).toEqual(['30m', []]);
  });
});

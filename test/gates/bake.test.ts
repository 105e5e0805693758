import { describe, expect, test } from 'vitest';
import { refOf } from '../../lib/core/kube/kube.ts';
import { basicCanary, blueGreen, istioHosts, steps } from '../support/builders.ts';
import {
  inBackground,
  outcomesOf,
  pausedOn,
  promoted,
  send,
  servesAlone,
  watching,
} from '../way-back/moves.ts';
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

describe('a bake still has a way back', () => {
  const annotations = { 'sluice/alarms': 'web-5xx', 'sluice/bake': '10m' };

  async function bakingYellow(options = {}, others = []) {
    const world = await Guarded.serving([
      ...others,
      ...istioHosts({ annotations, steps: steps(25, 'pause'), ...options }),
    ]);
    await promoted(world, 'yellow');
    await world.advance(130);
    return world;
  }

  async function fire(world) {
    world.alarms['web-5xx'] = 'ALARM';
    await world.advance(200);
  }

  test('with a revisionHistoryLimit of 0, which applies once it is over', async () => {
    const options = { spec: { revisionHistoryLimit: 0 } };
    const [bad, good] = [await bakingYellow(options), await bakingYellow(options)];
    await fire(bad);
    expect(bad.traffic()).toEqual({ red: 100 });
    await good.advance(600);
    expect(good.sizes).toEqual({ yellow: 4 });
  });

  test('while the spec is invalid', async () => {
    const world = await bakingYellow(inBackground, [watching({ interval: '60s' })]);
    await world.edit(({ spec }) => Object.assign(spec.strategy.canary.steps[0], { setWeight: 200 }));
    world.metric.value = 0;
    await world.advance(200);
    expect(world.traffic()).toEqual({ red: 100 });
  });

  test.each(['blue', 'red'])('while a guard holds the next template, which is %s', async (colour) => {
    const world = await bakingYellow();
    await world.apply(policy({ freeze: { reason: 'INC-42' } }));
    await world.release(colour);
    await world.advance(65);
    await fire(world);
    expect(world.traffic()).toEqual({ red: 100 });
  });

  test('but not after its time, nor for an alarm that the next template may have caused', async () => {
    const [late, exposed] = [await bakingYellow(), await bakingYellow()];
    await late.apply(policy({ freeze: { reason: 'INC-42' } }));
    await late.release('blue');
    await late.advance(600);
    await fire(late);
    await pausedOn(exposed, 'blue');
    await fire(exposed);
    await exposed.command('retry');
    await exposed.advance(65);
    expect([late.traffic(), exposed.traffic()]).toEqual([{ yellow: 100 }, { yellow: 100 }]);
  });

  test('after an inconclusive analysis, which is measured again', async () => {
    const template = watching({ interval: '60s', failureCondition: 'result[0] < 0.1' });
    const world = await bakingYellow(inBackground, [template]);
    world.metric.value = 0.5;
    await world.advance(130);
    world.metric.value = 0;
    await world.advance(600);
    expect([world.traffic(), world.events.includes('BakeCompleted')]).toEqual([{ red: 100 }, false]);
  });

  test('or else starts again, and vouches for nothing', async () => {
    const world = await bakingYellow();
    await world.cluster.delete(refOf(world.replicaSets.find(({ spec }) => spec.replicas === 0)));
    await fire(world);
    await world.advance(600);
    expect([await world.closed(), world.events.includes('BakeCompleted')]).toEqual([['bake'], false]);
  });
});

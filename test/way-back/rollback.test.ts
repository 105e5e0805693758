import { describe, expect, test } from 'vitest';
import { refOf } from '../../lib/core/kube/kube.ts';
import { routed } from '../core/routers/routed.ts';
import { borrowing, deployment } from '../dropin/deployment.ts';
import { basicCanary, blueGreen, istioHosts, istioSubsets, paint, steps } from '../support/builders.ts';
import { bySuccessRate, successRate } from '../support/measurements.ts';
import { colourOf } from '../support/shop.ts';
import { World } from '../support/world.ts';
import {
  inBackground,
  measured,
  neverAbove,
  outcomesOf,
  pausedOn,
  promoted,
  refusalOf,
  rejected,
  revisionIn,
  send,
  servesAlone,
  watching,
  wordsIn,
} from './moves.ts';

const GATED = { steps: steps(50, 'pause') };
const MANUAL = { autoPromotionEnabled: false };
const WINDOW = { spec: { rollbackWindow: { revisions: 3 } } };

/** Each colour has been promoted in turn, after red, and only the last has pods. */
async function through(colours: string[], manifests = istioHosts(GATED)) {
  const world = await World.given(manifests);
  for (const colour of colours) await promoted(world, colour);
  await world.advance(60);
  return world;
}

async function rolledBack(manifests?: object[]) {
  const world = await through(['yellow'], manifests);
  await world.command('rollback');
  await world.advance(120);
  return world;
}

const numberOf = async (world, colour: string) => revisionIn(await world.view(), colour).revision;

describe.each([
  ['at once', 0],
  ['once the old pods have gone', 600],
])('a rollback %s', (_, seconds) => {
  test.each([
    [
      'blue-green',
      blueGreen({ ...MANUAL, prePromotionAnalysis: bySuccessRate, postPromotionAnalysis: bySuccessRate }),
      0,
    ],
    ['a standby', blueGreen({ ...MANUAL, annotations: { 'sluice/standby-replicas': '2' } }), 2],
    ['Istio', istioHosts({ steps: steps(50, { analysis: bySuccessRate }, 'pause') }), 0],
    ['Istio subsets', istioSubsets(GATED), 0],
    ['NGINX', routed('nginx', GATED), 0],
    ['pingPong', routed('alb', { ...GATED, pingPong: true }), 0],
    ['a dynamic stable', istioHosts({ ...GATED, dynamicStableScale: true }), 0],
    ['no router', basicCanary(GATED), 0],
    ['a workloadRef', [deployment(0), ...borrowing(istioHosts(GATED))], 0],
  ])(
    'with %s makes the last good revision stable, through no gate or edit',
    async (_, manifests, mayKeep) => {
      const { world, metric } = await measured([successRate, ...manifests]);
      await world.edit(
        (manifest) => paint(manifest, 'yellow'),
        world.object('Deployment') ? 'Deployment' : 'Rollout',
      );
      await world.untilPhase('Paused');
      await world.promote();
      await world.untilPhase('Healthy');
      await world.advance(seconds);
      const untouched = () => [world.rollout.spec, world.object('Deployment')?.spec, metric.queries];
      const [before, lingering] = [untouched(), world.uids('red')];

      world.always(() => expect(world.status.phase).not.toBe('Paused'));
      const view = await world.command('rollback', { reason: 'INC-42' });
      expect(view).toMatchObject({
        aborted: true,
        rolledBack: true,
        lastCommand: { verb: 'rollback', reason: 'INC-42' },
      });
      await world.advance(120);
      expect([world.traffic(), world.sizes.red], world.story).toEqual([{ red: 100 }, 4]);
      expect(world.sizes.yellow).toBeLessThanOrEqual(mayKeep);
      expect(world.status).toMatchObject({ phase: 'Degraded', abort: true, stableRS: world.hash('red') });
      expect(await outcomesOf(world)).toEqual({ red: 'promoted', yellow: 'rolled-back' });
      expect(untouched()).toEqual(before);
      expect(world.uids('red')).toEqual(expect.arrayContaining(lingering));

      await world.scale(6);
      await world.advance(60);
      expect([world.traffic(), world.sizes.red]).toEqual([{ red: 100 }, 6]);
    },
  );
});

describe('a rollback', () => {
  test('passes over a revision that was aborted, and one that was superseded', async () => {
    const world = await through([]);
    await rejected(world, 'yellow');
    await pausedOn(world, 'green');
    await promoted(world, 'blue');
    expect((await world.view()).rollbackTo).toBe(1);
    await world.command('rollback');
    await world.until(() => servesAlone(world, 'red'));
    const outcomes = { red: 'promoted', yellow: 'aborted', green: 'superseded', blue: 'rolled-back' };
    expect(await outcomesOf(world)).toEqual(outcomes);
  });

  test.each([
    ['no router', basicCanary(GATED)],
    ['a router', istioHosts(GATED)],
  ])("with %s returns past a release that added a label to the Rollout's selector", async (_, manifests) => {
    const world = await World.given(manifests, { drive: 'watch' });
    await world.edit(({ spec }) => {
      spec.selector.matchLabels.tier = 'front';
      spec.template.metadata.labels.tier = 'front';
      paint({ spec }, 'yellow');
    });
    await world.untilPhase('Paused');
    await world.promote();
    await world.advance(120);
    expect(world.status.phase, world.status.message).toBe('Healthy');
    await world.command('rollback');
    await world.until(() => servesAlone(world, 'red'));
  });

  test('in mid-release is an abort, and leaves stable as it is', async () => {
    const world = await through(['yellow']);
    await pausedOn(world, 'blue');
    await world.command('rollback');
    await world.advance(120);
    expect([world.traffic(), world.sizes]).toEqual([{ yellow: 100 }, { red: 0, yellow: 4, blue: 0 }]);
    expect(await outcomesOf(world)).toEqual({ red: 'promoted', yellow: 'promoted', blue: 'aborted' });
  });

  test.each([
    ['a router', istioHosts(GATED)],
    ['no router', basicCanary(GATED)],
    ['blue-green', blueGreen(MANUAL)],
  ])('in mid-release with %s replaces stable too, if it names an older revision', async (_, manifests) => {
    const world = await through(['yellow'], manifests);
    await pausedOn(world, 'blue');
    await world.command('rollback', { toRevision: 1 });
    await world.advance(180);
    expect([world.traffic(), world.sizes]).toEqual([{ red: 100 }, { red: 4, yellow: 0, blue: 0 }]);
    expect(await outcomesOf(world)).toEqual({ red: 'promoted', yellow: 'rolled-back', blue: 'aborted' });
  });

  test.each([
    ['a router', istioHosts(GATED)],
    ['no router', basicCanary(GATED)],
    ['blue-green', blueGreen(MANUAL)],
  ])(
    'with %s leaves the traffic where it is served until the good revision can start',
    async (_, manifests) => {
      const world = await through(['yellow'], manifests);
      world.startsIn('red', 'never');
      await world.command('rollback');
      await world.advance(900);
      expect(world.traffic()).toEqual({ yellow: 100 });
      expect(world.pods('yellow').length).toBeGreaterThanOrEqual(3);
      expect(wordsIn(await world.view())).toContain('ImagePullBackOff');
      world.startsIn('red', 1);
      await world.until(() => servesAlone(world, 'red'));
    },
  );

  test.each([
    ['the Rollout is paused', (world) => world.command('pause')],
    [
      'the spec is invalid',
      (world) => world.edit(({ spec }) => spec.strategy.canary.steps.push({ setWeight: 200 })),
    ],
    ['every pod of the bad revision has crashed', (world) => world.setReady('yellow', false)],
    ['a quota has room for one pod more', (world) => world.embedded.setPodQuota('shop', 5)],
  ])('goes through while %s', async (name, trouble) => {
    const world = await through(['yellow'], name.includes('quota') ? basicCanary(GATED) : undefined);
    world.tolerate.gaps = name.includes('crashed');
    await trouble(world);
    await world.command('rollback');
    await world.advance(300);
    expect([world.traffic(), world.pods('red').length], world.story).toEqual([{ red: 100 }, 4]);
  });
});

describe('a rollback that names no revision never promotes an older one that Git has released again', () => {
  async function again() {
    const { world, metric } = await measured([watching(), ...istioHosts({ ...GATED, ...inBackground })]);
    await promoted(world, 'yellow');
    await world.advance(60);
    await pausedOn(world, 'red');
    neverAbove(world, 'red', 50);
    return { world, metric };
  }

  test('in mid-release', async () => {
    const { world } = await again();
    await send(world, 'rollback');
    await world.advance(120);
    expect(world.status.stableRS).toBe(world.hash('yellow'));
  });

  // As in a pipeline that runs `sluice wait || sluice rollback`.
  test('after its analysis has failed', async () => {
    const { world, metric } = await again();
    metric.value = 0.2;
    await world.untilPhase('Degraded');
    await send(world, 'rollback');
    await world.advance(120);
    expect(world.traffic()).toEqual({ yellow: 100 });
  });
});

describe('a rollback is refused with the revisions that there are, and nothing changes', () => {
  test('after a first deploy', async () => {
    expect(await refusalOf(await through([]), 'rollback')).toMatch(/\b1\b/);
  });

  test.each([
    ['was aborted', 2],
    ['was superseded', 3],
    ['never was', 9],
  ])('to a revision that %s', async (_, toRevision) => {
    const world = await through([]);
    await rejected(world, 'yellow');
    await pausedOn(world, 'green');
    await promoted(world, 'blue');
    await world.advance(60);
    const reason = await refusalOf(world, 'rollback', { toRevision });
    for (const word of [/\b1\b/, /\b2\b/, /\b3\b/, /\b4\b/, /aborted/, /superseded/])
      expect(reason).toMatch(word);
  });

  test('when the last good revision has been deleted', async () => {
    const world = await through(['yellow']);
    world.embedded.remove(refOf(world.replicaSet('red')));
    await world.advance(60);
    expect((await world.view()).rollbackTo).toBeUndefined();
    expect(await refusalOf(world, 'rollback')).toMatch(/\b2\b/);
  });

  test('when it is sent twice, so a repeated request cannot go back two revisions', async () => {
    const world = await through(['yellow', 'blue']);
    await world.command('rollback');
    await world.advance(120);
    expect(await refusalOf(world, 'rollback')).toMatch(/\b1\b/);
    expect(world.traffic()).toEqual({ yellow: 100 });
  });

  test('when a revert in Git is already taking the traffic back from a bad canary', async () => {
    const world = await through(['yellow']);
    await pausedOn(world, 'blue');
    await world.release('yellow');
    await refusalOf(world, 'rollback');
  });

  test('when it is for another revision', async () => {
    const world = await through(['yellow', 'blue']);
    expect(await refusalOf(world, 'rollback', { revision: 2 })).toMatch(/\b3\b/);
  });
});

describe('after a rollback', () => {
  test.each([
    ['a router', istioHosts(GATED)],
    ['no router', basicCanary(GATED)],
    ['blue-green', blueGreen(MANUAL)],
  ])('with %s, reverting Git makes it Healthy and restarts no pod', async (_, manifests) => {
    const world = await rolledBack(manifests);
    world.begin();
    await world.release('red');
    await world.advance(120);
    expect([world.status.phase, world.traffic()]).toEqual(['Healthy', { red: 100 }]);
    expect([world.created, world.stopped]).toEqual([[], []]);
    expect(await world.view()).toMatchObject({ aborted: false, rolledBack: false });
    expect(await refusalOf(world, 'rollback')).toContain('rolled');
  });

  test('a fix in Git runs its gates against the good revision, which a later rollback returns to', async () => {
    const world = await rolledBack();
    neverAbove(world, 'yellow', 0);
    await pausedOn(world, 'blue');
    expect(world.traffic()).toEqual({ red: 50, blue: 50 });
    await world.promote();
    await world.untilPhase('Healthy');
    await world.command('rollback');
    await world.until(() => servesAlone(world, 'red'));
  });

  test.each([
    ['the API', (world) => world.command('retry')],
    ['the plugin', (world) => world.patchStatus({ abort: false })],
  ])('a retry from %s runs every gate, and can make the revision good again', async (_, retry) => {
    const world = await rolledBack(istioHosts({ ...GATED, ...WINDOW }));
    await retry(world);
    await world.advance(600);
    expect([world.status.phase, world.traffic()]).toEqual(['Paused', { red: 50, yellow: 50 }]);
    await world.promote();
    await world.untilPhase('Healthy');
    expect(revisionIn(await world.view(), 'yellow')).toMatchObject({ outcome: 'promoted', good: true });
  });

  test('a blue-green retry waits for its promote, though the pods still linger', async () => {
    const world = await through(
      ['yellow'],
      blueGreen({ ...MANUAL, abortScaleDownDelaySeconds: 600, scaleDownDelaySeconds: 600 }),
    );
    await world.command('rollback');
    await world.until(() => servesAlone(world, 'red'));
    neverAbove(world, 'yellow', 0);
    await world.command('retry');
    await world.advance(120);
    await world.release('red');
    await world.release('yellow');
    await world.advance(120);
    expect(world.status.phase).toBe('Paused');
  });

  test.each([
    ['the steps', ({ spec }) => Object.assign(spec.strategy.canary, { steps: steps(100) })],
    ['the replicas', ({ spec }) => Object.assign(spec, { replicas: 6 })],
    [
      'the strategy',
      ({ spec }) => Object.assign(spec, { strategy: { blueGreen: { activeService: 'web-stable' } } }),
    ],
  ])('an edit to %s does not bring the bad revision back', async (_, change) => {
    const world = await rolledBack();
    neverAbove(world, 'yellow', 0);
    await world.edit(change);
    await world.advance(600);
    expect([world.status.phase, world.sizes.yellow]).toEqual(['Degraded', 0]);
  });

  const wipe = (rollout) => void delete rollout.metadata.annotations['sluice/state'];

  test.each([
    ['its state', wipe, 120],
    ['its state and status', (rollout) => wipe(Object.assign(rollout, { status: {} })), 120],
    ['its state, before any traffic has moved,', wipe, 0],
  ])('the loss of %s does not bring the bad revision back', async (_, lose, seconds) => {
    const world = await through(['yellow']);
    await world.command('rollback');
    await world.advance(seconds);
    world.embedded.edit(world.ref, lose);
    await world.advance(600);
    expect([world.status.phase, world.traffic()], world.story).toEqual(['Degraded', { red: 100 }]);
    expect(await outcomesOf(world)).toEqual({ red: 'promoted', yellow: 'rolled-back' });
  });

  test.each([0, 5, 120])(
    'a second one, %i s later, goes further back if it names the revision',
    async (seconds) => {
      const world = await through(['yellow', 'blue']);
      await world.command('rollback');
      await world.advance(seconds);
      await world.command('rollback', { toRevision: 1 });
      await world.advance(180);
      expect([world.traffic(), world.sizes]).toEqual([{ red: 100 }, { red: 4, yellow: 0, blue: 0 }]);
      expect(await outcomesOf(world)).toMatchObject({ red: 'promoted', blue: 'rolled-back' });
      await refusalOf(world, 'rollback', { toRevision: 3 });
    },
  );
});

describe('an abort', () => {
  test('of a Healthy Rollout is refused, and names rollback', async () => {
    expect(await refusalOf(await through(['yellow']), 'abort')).toContain('rollback');
  });

  test('holds through an edit to the steps', async () => {
    const world = await through([]);
    await rejected(world, 'yellow');
    await world.advance(60);
    neverAbove(world, 'yellow', 0);
    await world.edit(({ spec }) => spec.strategy.canary.steps.unshift({ setWeight: 10 }));
    await world.advance(600);
    expect(world.status.phase).toBe('Degraded');
  });

  test.each([
    [1, 'the API', (world) => world.abort()],
    [9, 'the API', (world) => world.abort()],
    [1, 'the plugin', (world) => world.patchStatus({ abort: true })],
    [9, 'the plugin', (world) => world.patchStatus({ abort: true })],
  ])('%i s after a promotion, from %s, is a rollback', async (seconds, _, abort) => {
    const world = await through([]);
    await pausedOn(world, 'yellow');
    await world.promote();
    await world.until(() => world.status.stableRS === world.hash('yellow'));
    await world.advance(seconds);
    await abort(world);
    await world.advance(120);
    expect([world.traffic(), await outcomesOf(world)]).toEqual([
      { red: 100 },
      { red: 'promoted', yellow: 'rolled-back' },
    ]);
  });
});

describe('undo', () => {
  test('with no window picks the last good revision, and runs the gates', async () => {
    const world = await through([]);
    await rejected(world, 'yellow');
    await promoted(world, 'blue');
    expect((await world.command('undo')).skipping).toBeUndefined();
    await world.untilPhase('Paused');
    expect([colourOf(world.rollout), world.traffic()]).toEqual(['red', { blue: 50, red: 50 }]);
  });

  test('to an aborted revision that it names runs the gates, even inside the window', async () => {
    const world = await through([], istioHosts({ ...GATED, ...WINDOW }));
    await rejected(world, 'yellow');
    await promoted(world, 'blue');
    neverAbove(world, 'yellow', 50);
    await world.command('undo', { toRevision: await numberOf(world, 'yellow') });
    await world.untilPhase('Paused');
  });

  test('that the outage itself has aborted leaves a way back, and no false cure', async () => {
    const { world, metric } = await measured([watching(), ...istioHosts({ ...GATED, ...inBackground })]);
    await promoted(world, 'yellow');
    metric.value = 0.2;
    await world.command('undo');
    await world.untilPhase('Degraded');

    await send(world, 'undo');
    await world.advance(60);
    expect([colourOf(world.rollout), world.status.phase]).not.toEqual(['yellow', 'Healthy']);
    const { status, detail } = await send(world, 'rollback');
    if (status !== 200) {
      expect(detail).toMatch(/promote.*full/);
      await world.promote({ full: true });
    }
    await world.advance(120);
    expect(world.traffic()).toEqual({ red: 100 });
  });
});

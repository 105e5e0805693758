/** Troubles that come together, or at the worst moment. */
import { describe, expect, test } from 'vitest';
import { refOf } from '../../lib/core/kube/kube.ts';
import { routed } from '../core/routers/routed.ts';
import { borrowing, deployment } from '../dropin/deployment.ts';
import { basicCanary, blueGreen, istioHosts, paint, steps } from '../support/builders.ts';
import { bySuccessRate, successRate } from '../support/measurements.ts';
import { World } from '../support/world.ts';
import {
  inBackground,
  measured,
  neverAbove,
  outcomesOf,
  pausedOn,
  promoted,
  rejected,
  send,
  servesAlone,
  watching,
  wordsIn,
} from './moves.ts';
import { refuse, WORDS } from './refusals.ts';

const GATED = { steps: steps(50, 'pause') };
const MANUAL = { autoPromotionEnabled: false };
const WATCHED = { drive: 'watch' } as const;

const lock = (world, resource: string, name?: string) =>
  refuse(world, { resource, name, access: 'writes', status: 403 });
const lockRevision = (world, colour: string) =>
  lock(world, 'replicasets', world.replicaSet(colour).metadata.name);

async function settledOn(colour: string, manifests) {
  const world = await World.given(manifests, WATCHED);
  await promoted(world, colour);
  await world.advance(60);
  return world;
}

describe('a rollback moves the traffic', () => {
  test.each([
    ['a routed canary', istioHosts(GATED)],
    ['blue-green', blueGreen(MANUAL)],
  ])("of %s though the bad revision's ReplicaSet cannot be written", async (_, manifests) => {
    const world = await settledOn('yellow', manifests);
    lockRevision(world, 'yellow');
    await world.command('rollback');
    await world.advance(120);
    expect(world.traffic(), world.story).toEqual({ red: 100 });
    expect(world.status.message).toContain(WORDS);
  });

  test('by the canary leg, though that is meant to keep the rejected pods', async () => {
    const world = await settledOn('yellow', istioHosts({ ...GATED, abortScaleDownDelaySeconds: 0 }));
    lock(world, 'services', 'web-stable');
    await world.command('rollback');
    await world.advance(120);
    expect(world.traffic(), world.story).toEqual({ red: 100 });
  });

  test('of blue-green though the preview Service cannot be written', async () => {
    const world = await settledOn('yellow', blueGreen(MANUAL));
    lock(world, 'services', 'web-preview');
    await world.command('rollback');
    await world.advance(120);
    expect(world.traffic(), world.story).toEqual({ red: 100 });
  });

  test('of blue-green to lingering pods, though no ReplicaSet can be written', async () => {
    const world = await settledOn('yellow', blueGreen({ ...MANUAL, scaleDownDelaySeconds: 120 }));
    const [pods, locked] = [world.uids('red'), lock(world, 'replicasets')];
    await world.command('rollback');
    await world.advance(120);
    expect(world.traffic(), world.story).toEqual({ red: 100 });
    // The deadline that could not be cleared has passed by now.
    await locked.lift();
    await world.advance(70);
    expect(world.uids('red')).toEqual(pods);
  });

  test('or says why not, while ReplicaSets cannot be read', async () => {
    const world = await settledOn('yellow', istioHosts(GATED));
    const refusal = refuse(world, { resource: 'replicasets', access: 'reads', status: 500 });
    const { status, detail } = await send(world, 'rollback');
    await refusal.lift();
    if (status === 200) await world.until(() => servesAlone(world, 'red'));
    else expect(detail).toContain(WORDS);
  });

  test('under a quota that the crashed pods of the bad revision fill', async () => {
    const world = await settledOn('yellow', istioHosts(GATED));
    world.tolerate.gaps = true;
    world.embedded.setPodQuota('shop', 4);
    await world.setReady('yellow', false);
    await world.command('rollback');
    await world.advance(300);
    expect([world.traffic(), world.pods('red').length], world.story).toEqual([{ red: 100 }, 4]);
  });

  test('though the Deployment that lent the template has been deleted', async () => {
    const world = await World.given([deployment(0), ...borrowing(istioHosts())], WATCHED);
    await world.edit((manifest) => paint(manifest, 'yellow'), 'Deployment');
    await world.advance(180);
    await world.remove('Deployment', 'web');
    await world.command('rollback');
    await world.advance(180);
    expect(world.traffic(), world.story).toEqual({ red: 100 });
  });
});

describe('an abort moves the traffic', () => {
  test.each([
    ['the canary Service has been deleted', (world) => world.remove('Service', 'web-canary')],
    [
      "the candidate's ReplicaSet has been deleted",
      (world) => world.embedded.remove(refOf(world.replicaSet('yellow'))),
    ],
    ['the Rollout is paused', (world) => world.command('pause')],
    [
      'the spec is invalid',
      (world) => world.edit(({ spec }) => spec.strategy.canary.steps.push({ setWeight: 200 })),
    ],
    [
      'the spec does not parse',
      (world) => world.edit(({ spec }) => spec.strategy.canary.steps.push({ setWeight: 'half' })),
    ],
    [
      'the state is garbled',
      (world) =>
        world.embedded.edit(world.ref, ({ metadata }) =>
          Object.assign(metadata.annotations, { 'sluice/state': '{"v":1,' }),
        ),
    ],
    ['a quarter of stable has crashed', (world) => world.setReady('red', false, 1)],
  ])('though %s', async (_, trouble) => {
    const world = await World.given(istioHosts(GATED), WATCHED);
    await pausedOn(world, 'yellow');
    world.tolerate.gaps = true;
    await trouble(world);
    await world.advance(5);
    await world.abort();
    await world.advance(60);
    expect(world.traffic(), world.story).toEqual({ red: 100 });
  });

  test.each([
    ['ingresses', 'writes', 'virtualservice/shop/web/primary'],
    ['ingresses', 'reads', 'virtualservice/shop/web/primary'],
  ])('of one router, while the other has its %s refuse %s', async (resource, access, entryPoint) => {
    const world = await World.given(routed('istio-and-nginx', GATED), WATCHED);
    await pausedOn(world, 'yellow');
    refuse(world, { resource, access, status: 403 });
    await world.abort();
    await world.advance(300);
    expect(world.traffic(entryPoint), world.story).toEqual({ red: 100 });
    // The other router still sends it half.
    expect(world.pods('yellow')).toHaveLength(2);
  });

  test('as far as a dynamic stable that cannot grow will carry it, and says why no further', async () => {
    const world = await World.given(istioHosts({ ...GATED, dynamicStableScale: true }), WATCHED);
    await pausedOn(world, 'yellow');
    await world.advance(60);
    const locked = lockRevision(world, 'red');
    await world.abort();
    await world.advance(300);
    expect(world.traffic().red).toBeLessThan(100);
    expect(world.status.message).toContain(WORDS);
    await locked.lift();
    await world.advance(120);
    expect(world.traffic()).toEqual({ red: 100 });
  });

  test('at once, though its route had been refusing writes until just before', async () => {
    const world = await World.given(istioHosts({ steps: steps(25, 'pause', 50, 'pause') }), WATCHED);
    await pausedOn(world, 'yellow');
    const locked = lock(world, 'virtualservices');
    await world.promote();
    await world.until(() => locked.times.length > 8);
    await locked.lift();
    await world.abort();
    await world.advance(2);
    expect(world.traffic(), world.story).toEqual({ red: 100 });
  });
});

describe('a failed analysis aborts', () => {
  test.each([
    ['the Rollout is paused', (world) => world.command('pause')],
    [
      'the spec is invalid',
      (world) => world.edit(({ spec }) => spec.strategy.canary.steps.push({ setWeight: 200 })),
    ],
    ['the canary Service has been deleted', (world) => world.remove('Service', 'web-canary')],
    ["the candidate's ReplicaSet cannot be written", (world) => lockRevision(world, 'yellow')],
    [
      'Experiments cannot be listed',
      (world) => refuse(world, { resource: 'experiments', access: 'reads', status: 500 }),
    ],
    [
      'its template cannot be read',
      (world) => refuse(world, { resource: 'analysistemplates', access: 'reads', status: 500 }),
    ],
  ])('though %s', async (_, trouble) => {
    const { world, metric } = await measured(
      [watching(), ...istioHosts({ ...GATED, ...inBackground })],
      WATCHED,
    );
    await pausedOn(world, 'yellow');
    world.tolerate.gaps = true;
    await trouble(world);
    metric.value = 0.2;
    await world.advance(120);
    expect([world.status.abort, world.traffic()], world.story).toEqual([true, { red: 100 }]);
  });
});

describe('no gate opens', () => {
  test.each([
    ['reads', 'analysisruns'],
    ['writes', 'analysisruns'],
    ['reads', 'analysistemplates'],
  ])('while %s of %s are refused, in a step or in the background', async (access, resource) => {
    for (const options of [
      { steps: steps(25, { analysis: bySuccessRate }) },
      { steps: steps(25, '10s'), ...inBackground },
    ]) {
      const { world } = await measured([successRate, ...istioHosts(options)], WATCHED);
      const refusal = refuse(world, { resource, access, status: 403 });
      await world.release('yellow');
      await world.advance(300);
      expect(world.traffic().yellow ?? 0, world.story).toBeLessThanOrEqual(25);
      expect(world.status.message).toContain(WORDS);
      await refusal.lift();
      await world.until(() => servesAlone(world, 'yellow'));
    }
  });

  test.each(['replicasets', 'pods', 'services', 'virtualservices'])(
    'and nothing is lost, while %s cannot be read at a pause',
    async (resource) => {
      const world = await World.given(istioHosts(GATED), WATCHED);
      await pausedOn(world, 'yellow');
      world.begin();
      const refusal = refuse(world, { resource, access: 'reads', status: 500 });
      await world.step();
      await world.advance(900);
      await refusal.lift();
      await world.advance(120);
      expect([world.status.phase, world.traffic()], world.story).toEqual(['Paused', { red: 50, yellow: 50 }]);
      expect([world.created, world.stopped]).toEqual([[], []]);
    },
  );
});

describe('a verdict', () => {
  const WINDOW = { ...GATED, spec: { rollbackWindow: { revisions: 3 } } };

  test('holds though it could not be written on the ReplicaSet until after the next release', async () => {
    const world = await settledOn('yellow', istioHosts(WINDOW));
    const locked = lockRevision(world, 'yellow');
    await world.command('rollback');
    await world.until(() => servesAlone(world, 'red'));
    await world.release('red');
    await world.advance(60);
    await pausedOn(world, 'blue');
    await world.promote();
    await world.advance(120);
    expect((await send(world, 'rollback', { toRevision: 2 })).status).toBe(409);
    await locked.lift();
    await world.advance(120);
    expect(await outcomesOf(world)).toMatchObject({ yellow: 'rolled-back' });
    neverAbove(world, 'yellow', 50);
    await pausedOn(world, 'yellow');
  });

  test('of good keeps its ReplicaSet from being pruned in favour of rejected ones', async () => {
    const world = await World.given(istioHosts({ ...GATED, spec: { revisionHistoryLimit: 2 } }));
    for (const colour of ['yellow', 'green', 'pink']) await rejected(world, colour);
    await promoted(world, 'blue');
    await world.advance(120);
    await world.command('rollback');
    await world.until(() => servesAlone(world, 'red'));
  });

  test('of rejected stands when a later attempt is superseded', async () => {
    const world = await settledOn('yellow', istioHosts(WINDOW));
    await world.command('rollback');
    await world.command('retry');
    await world.untilPhase('Paused');
    await promoted(world, 'blue');
    neverAbove(world, 'yellow', 50);
    await pausedOn(world, 'yellow');
  });

  test('of good is not earned by a first deploy that never had a pod', async () => {
    const world = new World();
    world.startsIn('red', 'never');
    await world.apply(basicCanary(GATED));
    await world.advance(60);
    await world.release('yellow');
    await world.advance(60);
    if (world.status.phase !== 'Healthy') await world.promote({ full: true });
    await world.untilPhase('Healthy');
    expect((await world.view()).rollbackTo).toBeUndefined();
  });

  test.each([
    ['no router', basicCanary(GATED)],
    ['a router', istioHosts(GATED)],
  ])(
    'of good is earned by a first deploy that serves only once the next has begun, with %s',
    async (_, manifests) => {
      const world = new World();
      world.startsIn('red', 20);
      world.startsIn('yellow', 60);
      await world.apply(manifests);
      await world.advance(5);
      await world.release('yellow');
      await world.untilPhase('Paused');
      await world.promote();
      await world.untilPhase('Healthy');
      await world.command('rollback');
      await world.advance(200);
      expect(world.traffic()).toEqual({ red: 100 });
    },
  );
});

test('a refused write is tried ever less often, and is named by a view between tries', async () => {
  const world = await World.given(istioHosts(GATED), WATCHED);
  const { times } = lock(world, 'replicasets');
  await world.release('yellow');
  await world.advance(200);
  expect([...new Set(times.map((at) => (at - times[0]) / 1000))]).toEqual([0, 1, 3, 7, 15, 31, 63, 123, 183]);
  expect(wordsIn(await world.view())).toContain(WORDS);
});

test('a refusal that lasts costs few requests', async () => {
  const world = await World.given(istioHosts(GATED), WATCHED);
  await pausedOn(world, 'yellow');
  lock(world, 'services');
  await world.abort();
  await world.advance(180);
  const before = world.embedded.requests;
  await world.advance(120);
  // Each minute, a sweep with its watch and one try take about 105, with the lists that look for balancers.
  expect(world.embedded.requests - before).toBeLessThan(2 * 120);
});

test('an abort whose record a webhook drops is not said to be taken', async () => {
  const world = await World.given(istioHosts(GATED));
  await pausedOn(world, 'yellow');
  world.tolerate.errors = true;
  world.embedded.setWebhook(({ kind, metadata }, before) => {
    if (kind === 'Rollout') metadata.annotations = before.metadata.annotations;
  });
  const { status, detail } = await send(world, 'abort');
  expect(status).toBeGreaterThanOrEqual(400);
  expect(detail).toContain('no effect');
});

// A policy may answer 401 or 422, and a webhook whatever it likes.
test.each([401, 404, 409, 422, 429])(
  'an abort gets past a Service whose writes always answer %i',
  async (status) => {
    const world = await World.given(istioHosts(GATED), WATCHED);
    await pausedOn(world, 'yellow');
    refuse(world, { resource: 'services', access: 'writes', status });
    await world.abort();
    await world.advance(70);
    expect([world.traffic(), world.status.phase]).toEqual([{ red: 100 }, 'Degraded']);
    expect(world.status.message).toContain(WORDS);
  },
);

describe.each([
  ['a routed canary', istioHosts(GATED)],
  ['a canary with no router', basicCanary(GATED)],
  ['blue-green', blueGreen(MANUAL)],
])('when %s is rolled back to an image that can no longer be pulled', (_, manifests) => {
  async function stranded() {
    const world = await settledOn('yellow', manifests);
    world.startsIn('red', 'never');
    await world.command('rollback');
    await world.advance(60);
    return world;
  }

  test('the revision that still has all the traffic follows the autoscaler', async () => {
    const world = await stranded();
    await world.scale(12);
    await world.advance(60);
    expect(world.pods('yellow').length, world.story).toBeGreaterThanOrEqual(9);
  });

  test('a full promotion takes the rollback back', async () => {
    const world = await stranded();
    await world.promote({ full: true });
    await world.advance(180);
    expect([world.status.phase, world.sizes], world.story).toEqual(['Healthy', { red: 0, yellow: 4 }]);
  });

  test('a fix can be promoted in full', async () => {
    const world = await stranded();
    await world.release('blue');
    await world.promote({ full: true });
    await world.advance(180);
    expect([world.status.phase, world.traffic()], world.story).toEqual(['Healthy', { blue: 100 }]);
  });
});

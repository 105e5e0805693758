import { describe, expect, test } from 'vitest';
import { basicCanary, blueGreen, steps } from '../support/builders.ts';
import { promoted, send, servesAlone, wordsIn } from '../way-back/moves.ts';
import { CANARY, fleetOf, UNATTENDED } from './fleet.ts';

const STAGING = 'staging/shop/web';

/** Staging waits for a promote. */
const pair = (after = STAGING, staging = {}, prod = {}, options = {}) =>
  fleetOf({ staging, prod: { after, ...prod } }, options);

const edited = (change) => (rollout) => change(rollout.spec.template);
const imaged = (image: string) => edited(({ spec }) => Object.assign(spec.containers[0], { image }));
const withEnv = (value: string) =>
  edited(({ spec }) => Object.assign(spec.containers[0], { env: [{ name: 'REGION', value }] }));

const wipeState = (world, labels = {}) =>
  world.cluster.patch(
    world.ref,
    { metadata: { labels, annotations: { 'sluice/state': null } } },
    { fieldManager: 'kubectl' },
  );

async function promotedBy(world, change) {
  await world.edit(change);
  await world.untilPhase('Paused');
  await world.promote();
  await world.untilPhase('Healthy');
}

function expectHeld(world, words: string | RegExp, sizes: object = { red: 4 }) {
  expect([world.sizes, world.status.phase, world.status.abort]).toEqual([sizes, 'Paused', undefined]);
  expect(world.status.message).toMatch(words);
}

describe('a version', () => {
  test('crosses three waves by itself, each after its time and its bake, by the sweep alone', async () => {
    const fleet = await fleetOf({
      staging: { manifests: UNATTENDED, bake: '10m' },
      eu: { manifests: blueGreen(), after: `${STAGING} for 5m`, bake: '5m' },
      asia: { manifests: basicCanary({ steps: steps(25) }), after: `${STAGING} for 20m` },
      us: { manifests: UNATTENDED, after: 'eu/shop/web, asia/shop/web' },
    });
    const { staging, eu, asia, us } = fleet;
    await fleet.release('yellow');
    await fleet.advance(40 * 60);
    const stableAt = (world) => world.timeOf(/event RolloutCompleted/);
    const waited = (world, upstream) => world.timeOf('create yellow') - stableAt(upstream);
    expect(
      [waited(eu, staging), waited(asia, staging), waited(us, asia)].map((seconds) =>
        Math.floor(seconds / 120),
      ),
    ).toEqual([5, 10, 0]);
    for (const world of [staging, eu, asia, us]) expect(world.traffic()).toEqual({ yellow: 100 });
  });

  test('that arrives downstream first waits there with no pod and no write, and only reads its upstream', async () => {
    const { staging, prod, advance } = await pair();
    await prod.release('yellow');
    await advance(65);
    const writes = [prod.writes, staging.writes];
    await advance(900);
    expectHeld(prod, `upstream ${STAGING} has not served shop/web:yellow`);
    expect([prod.writes, staging.writes]).toEqual(writes);
    await promoted(staging, 'yellow');
    await prod.until(() => prod.traffic().yellow === 25);
  });

  test('is known by its images without their registries, and by none that it leaves as they are', async () => {
    const { staging, prod } = await pair();
    prod.laws.deafen();
    await prod.annotate({ 'sluice/after': undefined });
    await promotedBy(
      prod,
      edited(({ spec }) => spec.containers.push({ name: 'agent', image: 'shop/agent:prod' })),
    );
    await prod.annotate({ 'sluice/after': STAGING });
    await prod.edit(imaged('eu.registry.example:5000/shop/web:yellow'));
    await prod.advance(120);
    expect(prod.status.message).toMatch(/has not served shop\/web:yellow$/);
    await promotedBy(staging, imaged('us.registry.example/shop/web:yellow'));
    await prod.until(() => prod.traffic().yellow === 25);
  });

  test('is its sluice/version where it has one, whatever its images', async () => {
    const { staging, prod } = await pair();
    for (const world of [staging, prod]) world.laws.deafen();
    const versioned = (image, version) => (rollout) => {
      imaged(image)(rollout);
      rollout.spec.template.metadata.annotations = { 'sluice/version': version };
    };
    await prod.edit(versioned('shop/web-prod:yellow', '2.0'));
    await promotedBy(staging, versioned('shop/web-prod:yellow', '1.9'));
    await prod.advance(300);
    expectHeld(prod, 'has not served version 2.0');
    await promotedBy(staging, versioned('shop/web:blue', '2.0'));
    await prod.until(() => prod.traffic().yellow === 25);
  });

  test("is not carried by a change to one cluster's settings, which reads no upstream", async () => {
    const { staging, prod } = await pair();
    await prod.edit(withEnv('eu'));
    staging.requests.length = 0;
    await prod.until(() => prod.status.pauseConditions);
    expect(staging.requests.filter((request) => request.endsWith('/rollouts/web'))).toEqual([]);
  });

  test('still counts once its upstream has moved on, and its ReplicaSet is gone', async () => {
    const { staging, prod } = await pair(`${STAGING} for 5m`);
    await staging.edit(({ spec }) => Object.assign(spec, { revisionHistoryLimit: 0 }));
    for (const colour of ['yellow', 'blue', 'green']) {
      await promoted(staging, colour);
      await staging.advance(300);
    }
    expect(staging.sizes.yellow).toBeUndefined();
    await prod.release('yellow');
    await prod.until(() => prod.traffic().yellow === 25);
  });

  test('does not count if a second overtook it before its time, and the second goes on', async () => {
    const { staging, prod, advance } = await pair(`${STAGING} for 30m`);
    await prod.release('yellow');
    for (const colour of ['yellow', 'blue']) await promoted(staging, colour);
    await advance(3600);
    expectHeld(prod, 'moved on from shop/web:yellow before it was proven');
    await prod.release('blue');
    await prod.until(() => prod.traffic().blue === 25);
    expect(prod.sizes.yellow).toBeUndefined();
  });

  test('that has never had a pod upstream counts only once it has, and has baked', async () => {
    const { staging, prod, release, advance } = await pair(STAGING, { manifests: UNATTENDED, bake: '10m' });
    await staging.edit(({ spec }) => Object.assign(spec, { replicas: 0 }));
    await release('yellow');
    await advance(1200);
    expect(staging.status.phase).toBe('Healthy');
    expectHeld(prod, 'has not served shop/web:yellow');
    // It has no pod until its first is ready.
    staging.tolerate.gaps = true;
    await staging.scale(2);
    await advance(480);
    expectHeld(prod, 'is baking shop/web:yellow');
    await prod.until(() => prod.traffic().yellow === 25);
  });

  test('whose bake was cut short counts only once it has baked again', async () => {
    const { staging, prod, advance } = await pair(STAGING, { bake: '20m' });
    await prod.release('yellow');
    await promoted(staging, 'yellow');
    await staging.release('blue');
    await advance(3600);
    expectHeld(prod, 'has not finished baking shop/web:yellow');
    await staging.release('yellow');
    await advance(900);
    expectHeld(prod, /is baking shop\/web:yellow until 2030/);
    await prod.until(() => prod.traffic().yellow === 25);
  });

  test("keeps its time, and is not rejected, through its upstream's changes of settings", async () => {
    const { staging, prod, advance } = await pair(`${STAGING} for 30m`);
    staging.laws.deafen();
    await prod.release('yellow');
    await promoted(staging, 'yellow');
    const [{ until }] = (await prod.view()).waitingFor;
    await promotedBy(staging, withEnv('a'));
    await staging.edit(withEnv('b'));
    await staging.untilPhase('Paused');
    await staging.abort();
    await advance(120);
    expect((await prod.view()).waitingFor).toMatchObject([{ gate: `wave ${STAGING}`, until }]);
    await prod.until(() => prod.traffic().yellow === 25);
  });

  test('is awaited on a first deploy too, and an upstream that Argo runs can vouch for it', async () => {
    const { staging, prod, advance } = await pair();
    prod.tolerate.gaps = true;
    await prod.remove('Rollout', 'web');
    await prod.until(() => !prod.rollout);
    await wipeState(staging, { 'argo-rollouts.argoproj.io/controller-instance-id': 'argo' });
    const rollout = structuredClone(CANARY.find(({ kind }) => kind === 'Rollout'));
    rollout.metadata.annotations = { 'sluice/after': STAGING };
    imaged('shop/web:yellow')(rollout);
    await prod.apply(rollout);
    await advance(300);
    expectHeld(prod, 'has not served shop/web:yellow', {});
    await prod.release('red');
    await prod.untilPhase('Healthy');
  });
});

describe('a rejection upstream', () => {
  test('holds a release that has no traffic, until a retry there has served', async () => {
    const { staging, prod, release, advance } = await pair();
    await release('yellow');
    await staging.untilPhase('Paused');
    await staging.abort();
    await advance(300);
    expectHeld(prod, `upstream ${STAGING} has rejected shop/web:yellow`);
    await staging.command('retry');
    await staging.untilPhase('Paused');
    await staging.promote();
    await prod.until(() => prod.traffic().yellow === 25);
  });

  test('aborts one that has traffic, rolls back one that is baking, and leaves one that has baked', async () => {
    const fleet = await fleetOf({
      staging: { manifests: UNATTENDED },
      paused: { after: STAGING },
      baking: { manifests: UNATTENDED, after: STAGING, bake: '2h' },
      baked: { manifests: UNATTENDED, after: STAGING },
      further: { after: 'baked/shop/web' },
    });
    await fleet.release('yellow');
    await fleet.advance(1200);
    expect(fleet.further.traffic().yellow).toBe(25);
    await fleet.staging.command('rollback');
    await fleet.advance(300);
    const { paused, baking, baked, further } = fleet;
    expect([paused, baking, baked, further].map((world) => world.traffic())).toEqual([
      { red: 100 },
      { red: 100 },
      { yellow: 100 },
      { red: 100 },
    ]);
    expect(baking.status.message).toContain(
      `it failed while baking: upstream ${STAGING} has rejected shop/web:yellow`,
    );
    expect(further.status.message).toContain('upstream baked/shop/web follows a Rollout that has rejected');
  });

  test('still holds after its upstream has moved on, and does not hold the version before', async () => {
    const { staging, prod, release, advance } = await pair(
      STAGING,
      { manifests: UNATTENDED },
      { manifests: UNATTENDED },
    );
    await release('yellow');
    await prod.until(() => servesAlone(prod, 'yellow') && prod.status.phase === 'Healthy');
    await staging.command('rollback');
    await staging.release('blue');
    await staging.untilPhase('Healthy');
    await prod.release('red');
    await prod.untilPhase('Healthy');
    await advance(120);
    await prod.release('yellow');
    await advance(300);
    expectHeld(prod, 'has rejected shop/web:yellow', { red: 4, yellow: 0 });
  });
});

describe('an upstream', () => {
  test.each(['refuses', 'hangs'] as const)(
    'that %s holds each gain, and no abort or scaling',
    async (down) => {
      const { staging, prod, release, advance } = await pair(STAGING, { manifests: UNATTENDED });
      await release('yellow');
      await prod.until(() => prod.traffic().yellow === 25);
      Object.assign(staging, { down }).tolerate.errors = true;
      await prod.promote();
      await prod.scale(8);
      await advance(300);
      expect([prod.traffic().yellow, prod.sizes.red]).toEqual([25, 8]);
      expect(prod.status.message).toContain(`upstream ${STAGING} cannot be read`);
      const sentAt = prod.clock.now();
      await prod.abort();
      expect([prod.traffic(), prod.clock.now()]).toEqual([{ red: 100 }, sentAt]);
      await prod.command('retry');
      staging.down = undefined;
      await prod.until(() => prod.traffic().yellow === 25);
    },
  );

  test('that is deleted, or never was, reads like one that has another version or fails on one', async () => {
    const { staging, prod, advance } = await pair();
    await prod.release('yellow');
    const told = async () => {
      await advance(65);
      return wordsIn(await prod.view());
    };
    const atRest = await told();
    await staging.release('secret');
    await staging.untilPhase('Paused');
    await staging.command('abort', { reason: 'confidential' });
    expect(await told()).toBe(atRest);
    staging.tolerate.gaps = true;
    await staging.remove('Rollout', 'web');
    await advance(120);
    expect([staging.rollout, await told()]).toEqual([undefined, atRest]);
  });

  test('that has lost its state is still known to be baking', async () => {
    const { staging, prod, advance } = await pair(STAGING, { bake: '30m' });
    await promoted(staging, 'yellow');
    await wipeState(staging);
    await prod.release('yellow');
    await advance(900);
    expectHeld(prod, 'is baking shop/web:yellow');
    await prod.until(() => prod.traffic().yellow === 25);
  });

  test.each([
    ['its promotion', {}, /event RolloutCompleted/],
    ['the end of its bake', { bake: '95s' }, /event BakeCompleted/],
  ])('wakes its follower at %s, through the watch', async (_, settings, line) => {
    const { staging, prod, release } = await pair(
      STAGING,
      settings,
      {},
      { drive: 'watch', runner: { queue: false } },
    );
    await release('yellow');
    await staging.untilPhase('Paused');
    await staging.advance(7);
    await staging.promote();
    await prod.until(() => prod.sizes.yellow);
    expect(prod.timeOf('create yellow') - staging.timeOf(line)).toBeLessThan(1);
  });
});

describe('a wave', () => {
  test('is passed by no promote, and by no edit to the steps, the status or the state', async () => {
    const { prod, advance } = await pair();
    await prod.release('yellow');
    await advance(65);
    for (const trick of [
      () => send(prod, 'promote', { full: true }),
      () => prod.patchStatus({ promoteFull: true, currentStepIndex: 2 }),
      () => prod.edit(({ spec }) => Object.assign(spec.strategy.canary, { steps: [] })),
      () => wipeState(prod),
    ]) {
      await trick();
      await advance(120);
      expect(prod.sizes).toEqual({ red: 4 });
    }
  });

  test.each([
    [
      'an unknown cluster',
      'stagging/shop/web',
      {},
      'is in the cluster "stagging", which is not one that Sluice serves',
    ],
    ['itself', 'prod/shop/web', {}, 'in a cycle'],
    ['one that follows it', STAGING, { after: 'prod/shop/web' }, 'in a cycle'],
    ['no Rollout', 'staging/web', {}, 'cannot have "staging/web"'],
    ['a bad time', `${STAGING} for 2 hours`, {}, 'CLUSTER/NAMESPACE/NAME'],
  ])('that names %s holds its release, says so, and lets it scale', async (_, after, staging, words) => {
    const { prod, advance } = await pair(after, staging);
    await prod.release('yellow');
    await prod.scale(6);
    await advance(180);
    expect([prod.sizes, prod.status.message]).toEqual([{ red: 6 }, expect.stringContaining(words)]);
  });
});

/** A release is bad, and something else is broken too. These run on the embedded cluster and on a real one. */
import { expect, test } from 'vitest';
import { istioHosts, steps } from '../support/builders.ts';
import { colourOf } from '../support/shop.ts';
import type { Witness } from '../support/witness.ts';
import {
  inBackground,
  neverAbove,
  outcomesOf,
  pausedOn,
  promoted,
  rejected,
  revisionIn,
  servesAlone,
  watching,
  wordsIn,
} from './moves.ts';
import { type Refusal, WORDS } from './refusals.ts';

export interface Ground {
  /** A Healthy world, and the metric that its analyses read. */
  given(manifests: object[]): Promise<{ world: Witness; metric: { value: number } }>;
  /** In force once it resolves. */
  refuse(world: Witness, refusal: Refusal): Promise<{ lift(): Promise<void> }>;
  /** Long enough for Sluice to have done whatever it would, a settle time included. */
  awhileSeconds: number;
}

const canary = (options = {}) => istioHosts({ replicas: 2, steps: steps(50, 'pause'), ...options });
const HALVES = { red: 50, yellow: 50 };
const WINDOW = { spec: { rollbackWindow: { revisions: 3 } } };

async function expectNamed(world, kind: string) {
  await world.until(() => world.status.message?.includes(WORDS));
  expect(world.status.message).toContain(kind);
  expect(wordsIn(await world.view())).toContain(WORDS);
}

function verdicts({ given }: Ground) {
  /** Red was good, yellow was aborted, and blue is stable. */
  async function afterThree(options) {
    const { world } = await given(canary(options));
    await rejected(world, 'yellow');
    await promoted(world, 'blue');
    return world;
  }

  test('undo passes over an aborted revision, and returns to the good one through the window', async () => {
    const world = await afterThree(WINDOW);
    const view = await world.view();
    expect(await outcomesOf(world)).toEqual({ red: 'promoted', yellow: 'aborted', blue: 'promoted' });
    expect(revisionIn(view, 'red')).toMatchObject({ revision: view.undoTo, images: ['shop/web:red'] });

    neverAbove(world, 'yellow', 0);
    world.always(() => expect(world.status.phase).not.toBe('Paused'));
    await world.command('undo');
    await world.untilPhase('Healthy');
    expect([colourOf(world.rollout), world.traffic()]).toEqual(['red', { red: 100 }]);
  });

  test('an aborted revision runs every gate when it is applied again, even inside the window', async () => {
    const world = await afterThree(WINDOW);
    neverAbove(world, 'yellow', 50);
    await world.release('yellow');
    await world.untilPhase('Paused', 1);
    expect(world.traffic()).toEqual({ blue: 50, yellow: 50 });
  });

  test('a rollback ends an outage that would fail the analysis of any release', async () => {
    const { world, metric } = await given([watching(), ...canary(inBackground)]);
    await promoted(world, 'yellow');
    metric.value = 0.2;
    const [spec, runs] = [world.rollout.spec, world.all('AnalysisRun').length];
    await world.command('rollback');
    await world.until(() => world.sizes.yellow === 0 && world.status.phase === 'Degraded');
    expect(world.traffic()).toEqual({ red: 100 });
    expect([world.rollout.spec, world.all('AnalysisRun').length]).toEqual([spec, runs]);
  });
}

function refusals({ given, refuse }: Ground) {
  test.each([
    ['ReplicaSet', 'replicasets', (world) => world.replicaSet('yellow').metadata.name],
    ['Service', 'services', () => 'web-canary'],
  ])(
    "an abort takes the traffic back while the canary's %s cannot be written",
    async (kind, resource, nameIn) => {
      const { world } = await given(canary());
      await pausedOn(world, 'yellow');
      const refusal = await refuse(world, { resource, name: nameIn(world), access: 'writes', status: 403 });
      await world.abort();
      await world.until(() => servesAlone(world, 'red'));
      await expectNamed(world, kind);

      await refusal.lift();
      await world.until(() => world.sizes.yellow === 0 && !world.status.message.includes(WORDS));
    },
  );

  test.each([403, 500])('stable follows replicas while its route answers %i', async (status) => {
    const { world } = await given(canary({ replicas: 4 }));
    await refuse(world, { resource: 'virtualservices', name: 'web', access: 'writes', status });
    await world.release('yellow');
    await expectNamed(world, 'VirtualService');
    await world.scale(12);
    await world.until(() => world.behind('web-stable') === 'red/12');
    await expectNamed(world, 'VirtualService');
    expect([world.traffic(), world.status.phase]).toEqual([{ red: 100 }, 'Progressing']);
  });

  test('an abort is recorded and carried out while Experiments cannot be listed', async () => {
    const { world } = await given([watching(), ...canary(inBackground)]);
    await pausedOn(world, 'yellow');
    await refuse(world, { resource: 'experiments', access: 'reads', status: 500 });
    expect(await world.abort()).toMatchObject({ aborted: true });
    await world.until(() => world.sizes.yellow === 0);
    await expectNamed(world, 'Experiment');
    await world.untilPhase('Degraded');
    expect(world.traffic()).toEqual({ red: 100 });
  });

  test('a run that fails aborts its release, though its template has been deleted', async () => {
    const { world, metric } = await given([watching(), ...canary(inBackground)]);
    await pausedOn(world, 'yellow');
    await world.remove('AnalysisTemplate', 'success-rate');
    metric.value = 0.2;
    await world.until(() => world.status.abort && servesAlone(world, 'red'));
    expect(await outcomesOf(world)).toMatchObject({ yellow: 'aborted' });
  });
}

function commands({ given, refuse, awhileSeconds }: Ground) {
  test.each([
    ['the API', (world) => world.abort()],
    ['the plugin', (world) => world.patchStatus({ abort: true })],
  ])('an abort from %s while a promotion settles is a rollback', async (_, abort) => {
    const { world } = await given(canary({ steps: steps(100, 'pause') }));
    await pausedOn(world, 'yellow');
    // The last move is held up, or on a busy machine the abort could miss it.
    const lastMove = await refuse(world, {
      resource: 'virtualservices',
      name: 'web',
      access: 'writes',
      status: 403,
    });
    await world.promote();
    await world.until(
      () => world.status.stableRS === world.hash('yellow') && world.behind('web-stable') === 'yellow/2',
    );
    expect(world.status.phase).toBe('Progressing');

    await abort(world);
    await lastMove.lift();
    await world.until(() => world.status.phase !== 'Progressing');
    expect(world.status.phase).toBe('Degraded');
    await world.until(() => world.sizes.yellow === 0);
    expect(world.traffic()).toEqual({ red: 100 });
    expect([world.status.stableRS, colourOf(world.rollout)]).toEqual([world.hash('red'), 'yellow']);
    expect(await outcomesOf(world)).toEqual({ red: 'promoted', yellow: 'rolled-back' });
  });

  test.each(['promote', 'resume'])('at a gate that is also paused, %s lifts only the pause', async (verb) => {
    const { world } = await given(canary());
    await pausedOn(world, 'yellow');
    await world.command('pause');
    await world.command(verb);
    await world.advance(awhileSeconds);
    expect(world.rollout.spec.paused).toBeFalsy();
    expect([world.status.phase, world.status.currentStepIndex, world.traffic()]).toEqual([
      'Paused',
      1,
      HALVES,
    ]);

    await world.promote();
    await world.until(() => servesAlone(world, 'yellow'));
  });
}

export function worstHour(ground: Ground) {
  verdicts(ground);
  refusals(ground);
  commands(ground);
}

import { describe, expect, test } from 'vitest';
import { basicCanary, blueGreen, istioHosts, steps } from '../support/builders.ts';
import { bySuccessRate, successRate } from '../support/measurements.ts';
import { World } from '../support/world.ts';
import { inBackground, measured, pausedOn, refusalOf, watching, wordsIn } from './moves.ts';
import { refuse } from './refusals.ts';

const TWO_GATES = { steps: steps(25, 'pause', 50, 'pause') };

describe('one promote lifts one hold', () => {
  test('the pause, then an inconclusive analysis, then the gate', async () => {
    const template = watching({ failureCondition: 'result[0] < 0.5' });
    const { world, metric } = await measured([template, ...istioHosts({ ...TWO_GATES, ...inBackground })]);
    await pausedOn(world, 'yellow');
    metric.value = 0.7;
    await world.until(() => world.all('AnalysisRun')[0].status.phase === 'Inconclusive');
    metric.value = 0.99;
    await world.command('pause');
    const seen = [];
    for (let count = 0; count < 3; count++) {
      await world.promote();
      await world.advance(60);
      seen.push([world.traffic().yellow, /inconclusive/i.test(wordsIn(await world.view()))]);
    }
    expect(seen).toEqual([
      [25, true],
      [25, false],
      [50, false],
    ]);
  });

  test('a pause that ran out under a doubt is told of once, though the next step begins late', async () => {
    const template = watching({ failureCondition: 'result[0] < 0.5' });
    const timed = { steps: steps(25, '30s', 50, 'pause'), ...inBackground };
    const { world, metric } = await measured([template, ...istioHosts(timed)]);
    await pausedOn(world, 'yellow');
    metric.value = 0.7;
    await world.advance(60);
    metric.value = 0.99;
    const refusal = refuse(world, { resource: 'analysistemplates', access: 'reads', status: 500 });
    await world.promote();
    await refusal.lift();
    await world.until(() => world.traffic().yellow === 50);
    expect(world.all('Event').filter(({ message }) => message.includes('step 2/4 completed'))).toHaveLength(
      1,
    );
  });

  test('resume passes no gate', async () => {
    const world = await World.given(blueGreen({ autoPromotionEnabled: false }));
    await pausedOn(world, 'yellow');
    await world.command('pause');
    await world.command('resume');
    await world.command('resume').catch(({ message }) => expect(message).toContain('409'));
    await world.advance(120);
    expect([world.status.phase, world.traffic()]).toEqual(['Paused', { red: 100 }]);
  });
});

describe.each([
  ['canary', istioHosts({ steps: steps(25, 'pause', { analysis: bySuccessRate }, 'pause') })],
  ['blue-green', blueGreen({ autoPromotionEnabled: false, postPromotionAnalysis: bySuccessRate })],
])('a full promotion of a %s', (_, manifests) => {
  async function atGate() {
    const { world, metric } = await measured([successRate, ...manifests]);
    await pausedOn(world, 'yellow');
    // A promotion that skips the analysis ends on yellow; one that runs it ends on red.
    metric.value = 0.2;
    return world;
  }

  const MEANWHILE = [
    [
      'an abort and a retry',
      async (world) => {
        await world.abort();
        await world.command('retry');
        await world.advance(60);
      },
    ],
    ['an abort', (world) => world.abort()],
    ['a promote', (world) => world.promote()],
  ] as const;

  test.each([...MEANWHILE, ['a pause', (world) => world.command('pause')]])(
    'that was pinned before %s is refused',
    async (_, meanwhile) => {
      const world = await atGate();
      const { pin } = await world.view();
      await meanwhile(world);
      await refusalOf(world, 'promote', { full: true, pin });
    },
  );

  test('keeps its pin while only time passes and pods are added', async () => {
    const world = await atGate();
    const { pin } = await world.view();
    await world.scale(6);
    await world.advance(600);
    await world.promote({ full: true, pin });
    await world.untilPhase('Healthy');
    expect(world.traffic()).toEqual({ yellow: 100 });
  });

  test.each(MEANWHILE)(
    'from the plugin is dropped if it lands on the status from before %s',
    async (_, meanwhile) => {
      const world = await atGate();
      const behind = refuse(world, { resource: 'rollouts/status', access: 'writes', status: 500 });
      await meanwhile(world);
      await world.patchStatus({ promoteFull: true });
      await behind.lift();
      await world.advance(300);
      expect(world.status.stableRS, world.story).toBe(world.hash('red'));
    },
  );

  test('from the plugin applies on the status of the moment', async () => {
    const world = await atGate();
    await world.patchStatus({ promoteFull: true });
    await world.untilPhase('Healthy');
    expect(world.traffic()).toEqual({ yellow: 100 });
  });
});

describe('a background analysis with no result yet', () => {
  const spec = {
    template: { spec: { restartPolicy: 'Never', containers: [{ name: 'soak', image: 'soak' }] } },
  };
  const soak = { ...successRate, spec: { metrics: [{ name: 'soak', provider: { job: { spec } } }] } };

  async function held(fields = {}) {
    const manifests = basicCanary({ steps: steps(25, 'pause'), ...inBackground, spec: fields });
    const { world } = await measured([soak, ...manifests]);
    await pausedOn(world, 'yellow');
    await world.promote();
    await world.advance(720);
    return world;
  }

  test('holds a canary before stable shrinks, says so, and gives way to a promote', async () => {
    const world = await held();
    expect(world.sizes).toEqual({ red: 3, yellow: 1 });
    expect(world.status.message).toMatch(/analysis/i);
    expect(wordsIn(await world.view())).toMatch(/analysis[\s\S]*promote/i);
    await world.promote();
    await world.advance(60);
    expect([world.status.phase, world.sizes]).toEqual(['Healthy', { red: 0, yellow: 4 }]);
  });

  test('does not use up the progress deadline, which counts from a later scale event', async () => {
    const world = await held({ progressDeadlineSeconds: 600, progressDeadlineAbort: true });
    for (const colour of ['red', 'yellow']) world.startsIn(colour, 'never');
    await world.scale(6);
    await world.advance(590);
    expect(world.status.abort, world.story).toBeFalsy();
    await world.advance(70);
    expect(world.status.abort, world.story).toBe(true);
  });
});

/** What the server tells the page: which commands to offer, why a release stopped, and what became of each step. */
import { describe, expect, test } from 'vitest';
import { explanationOf } from '../../lib/core/view/explanation.ts';
import { Guarded, policy } from '../gates/rig.ts';
import { blueGreen, istioHosts, steps } from '../support/builders.ts';

const provider = { prometheus: { address: 'http://prometheus.example.com', query: 'up' } };
const RATE = {
  name: 'rate',
  interval: '10s',
  count: 100,
  successCondition: 'result[0] >= {{args.least}}',
  provider,
};
const ANALYSIS = { templates: [{ templateName: 'health' }] };

const health = (spec = {}) => ({
  apiVersion: 'argoproj.io/v1alpha1',
  kind: 'AnalysisTemplate',
  metadata: { name: 'health' },
  spec: { args: [{ name: 'least', value: '0.95' }], metrics: [RATE], ...spec },
});

const MEASURED = istioHosts({ steps: steps(25, { analysis: ANALYSIS }, 50, 'pause') });
const PAUSING = istioHosts({ steps: steps(25, 'pause', 50, 'pause') });

async function releasing(manifests, value?: number) {
  const world = await Guarded.serving(manifests, { drive: 'notices' });
  if (value !== undefined) world.metric.value = value;
  await world.release('yellow');
  await world.advance(30);
  return world;
}

const offered = async (world) =>
  (await world.view()).offers.map(({ verb, full }) => (full ? 'full' : verb)).join(' ');
const effectOf = async (world) => (await world.view()).offers.at(-1).effect;
const outcomes = async (world) => (await world.view()).steps.map(({ outcome = '-' }) => outcome).join(' ');

describe('offers', () => {
  test('each is taken at its pin, and a list has none', async () => {
    const world = await releasing(PAUSING);
    async function take(verb, expected) {
      const { offers, pin } = await world.view();
      const { verb: _, effect, ...flags } = offers.findLast((offer) => offer.verb === verb);
      await world.command(verb, { ...flags, pin });
      await world.advance(185);
      expect(await offered(world)).toBe(expected);
    }
    expect(await offered(world)).toBe('abort full promote');
    await world.command('pause');
    expect(await offered(world)).toBe('abort full resume');
    await take('resume', 'abort full promote');
    await take('abort', 'retry');
    await take('retry', 'abort full promote');
    await take('promote', 'abort full promote');
    await take('promote', 'rollback');
    await take('rollback', 'retry');
    const { body } = await world.request('GET', '/clusters/default/namespaces/shop/rollouts');
    expect(JSON.parse(body).rollouts.map(({ name, offers }) => [name, offers])).toEqual([['web', undefined]]);
  });

  test('a restart that is set for later is no pause to end', async () => {
    const world = await releasing([health(), ...MEASURED]);
    const restartAt = new Date(world.clock.now() + 3_600_000).toISOString().replace(/\.\d+/, '');
    await world.edit(({ spec }) => Object.assign(spec, { restartAt }));
    expect((await world.view()).waitingFor.map(({ kind }) => kind)).toEqual(
      expect.arrayContaining(['analysis', 'pause']),
    );
    expect(await offered(world)).toBe('abort full');
  });

  test.each([
    [MEASURED, 'though this step was inconclusive'],
    [istioHosts({ steps: steps(25, 'pause'), analysis: ANALYSIS }), 'is measured again. No step is skipped'],
  ])('a promote at an inconclusive analysis says what it does (%#)', async (manifests, words) => {
    const unsure = { ...RATE, failureCondition: 'result[0] < 0.5' };
    expect(await effectOf(await releasing([health({ metrics: [unsure] }), ...manifests], 0.7))).toContain(
      words,
    );
  });

  test('under a guard there is no promote, and a full one says what still holds it', async () => {
    const world = await Guarded.serving(PAUSING);
    await world.apply(policy({ freeze: { reason: 'INC-42' } }));
    await world.release('yellow');
    expect(await offered(world)).toBe('abort full');
    expect(await effectOf(world)).toContain('still held by freeze production');
  });

  test.each([
    [
      'a bad field',
      (world) => world.edit(({ spec }) => Object.assign(spec.strategy.canary.steps[0], { setWeight: 250 })),
    ],
    [
      'a missing Service',
      (world) => world.edit(({ spec }) => Object.assign(spec.strategy.canary, { canaryService: 'none' })),
    ],
    [
      'a missing template',
      (world) => world.edit(({ spec }) => Object.assign(spec.strategy.canary, { analysis: ANALYSIS })),
    ],
  ])('with %s in mid-release, no promote is offered, or stored for later', async (_, spoil) => {
    const world = await releasing(PAUSING);
    await spoil(world);
    for (const body of [{ full: true }, {}])
      await expect(world.promote(body)).rejects.toThrow(/409.*invalid spec/);
    expect(await offered(world)).toBe('abort');
    await world.apply(PAUSING.at(-1));
    await world.release('yellow');
    await world.advance(185);
    expect(world.traffic().yellow).toBe(25);
  });
});

describe('a stop', () => {
  const trial = { name: 'trial', interval: '10s', count: 100, successCondition: 'result[0] > 2', provider };
  const lenient = { ...trial, name: 'lenient', failureLimit: 100 };
  const template = health({ metrics: [RATE, trial, lenient], dryRun: [{ metricName: 'trial' }] });

  test('has the metric that decided, with its values and condition, and nothing of an earlier attempt', async () => {
    const world = await releasing([template, ...MEASURED], 0.5);
    const first = await world.view();
    const rate = { name: 'rate', successCondition: 'result[0] >= 0.95', thresholds: [0.95] };
    expect(first.stop).toMatchObject({
      by: 'sluice',
      runs: [{ metrics: [{ ...rate, measurements: [{ phase: 'Failed', value: '[0.5]' }] }] }],
    });
    expect(explanationOf(first).details).toEqual([
      expect.stringMatching(/^metric rate.*passes if result\[0\] >= 0.95$/),
    ]);
    expect(await outcomes(world)).toBe('passed stopped - -');

    world.metric.value = 0.99;
    await world.command('retry');
    await world.advance(185);
    const details = explanationOf(await world.view()).reasons.flatMap(({ details }) => details);
    expect(details).toEqual([expect.stringMatching(/^metric lenient/)]);

    await world.command('abort', { reason: 'on second thoughts' });
    await world.advance(5);
    await world.command('pause');
    const second = await world.view();
    expect(second.stop).toMatchObject({ by: 'person', reason: 'on second thoughts', runs: [] });
    expect(explanationOf(second).details).toEqual([]);
  });

  test('while baking has its metric too, and marks no step', async () => {
    const world = await Guarded.serving([
      health(),
      ...istioHosts({ steps: steps(25, 50), analysis: { ...ANALYSIS, startingStep: 1 } }),
    ]);
    await world.annotate({ 'sluice/bake': '30m' });
    await world.release('yellow');
    await world.untilPhase('Healthy');
    world.metric.value = 0.5;
    await world.advance(185);
    expect(await world.view()).toMatchObject({
      rolledBack: true,
      stop: { runs: [{ metrics: [{ name: 'rate' }] }] },
    });
    expect(await outcomes(world)).toBe('passed passed');
  });

  test.each([
    ['result[0] >= 0.9 && 2 > result[0]', [0.9, 2]],
    ['!(result[0] < -1.5)', [-1.5]],
    ['len(result) > 0 && result[0] * 100 > 95', undefined],
  ])('the thresholds of %s are %j', async (successCondition, thresholds) => {
    const world = await releasing([health({ metrics: [{ ...RATE, successCondition }] }), ...MEASURED]);
    expect((await world.view()).runs[0].metrics[0].thresholds).toEqual(thresholds);
  });
});

describe('steps', () => {
  test('those that a first deploy or a person passes over are skipped, and not passed', async () => {
    const world = await Guarded.serving([
      health(),
      ...istioHosts({ steps: steps(25, { analysis: ANALYSIS }, 'pause', 50, 'pause') }),
    ]);
    expect(await outcomes(world)).toBe('skipped skipped skipped skipped skipped');
    await world.release('yellow');
    await world.advance(185);
    await world.promote({ step: 1 });
    expect(await outcomes(world)).toBe('passed skipped - - -');
    await world.promote({ full: true });
    await world.untilPhase('Healthy');
    expect(await outcomes(world)).toBe('passed skipped passed skipped skipped');
    await world.release('blue');
    await world.advance(185);
    expect(await outcomes(world)).toBe('passed - - - -');
  });

  test('a full promotion of blue-green skips its analyses, and not its switch', async () => {
    const world = await releasing([
      health(),
      ...blueGreen({ prePromotionAnalysis: ANALYSIS, postPromotionAnalysis: ANALYSIS }),
    ]);
    await world.promote({ full: true });
    await world.untilPhase('Healthy');
    expect(await outcomes(world)).toBe('passed skipped passed skipped');
  });
});

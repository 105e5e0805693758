import { describe, expect, test } from 'vitest';
import { HASH_LABEL } from '../../../lib/core/kube/keys.ts';
import { inProcessAccess } from '../../../lib/metrics/in-process.ts';
import { check, never, tolerateIdleExperimentLegs } from '../../support/analysis-rig.ts';
import { alb, basicCanary, blueGreen, example, istioHosts, rollout, steps } from '../../support/builders.ts';
import { bySuccessRate, prometheus, successRate } from '../../support/measurements.ts';
import { World } from '../../support/world.ts';

const withMetric = (fields: object) => ({
  ...successRate,
  spec: { metrics: [{ ...successRate.spec.metrics[0], ...fields }] },
});
const analysis = { analysis: bySuccessRate };

async function released(
  manifests: object[],
  { value = 0.99, template = successRate, drive = undefined } = {},
) {
  const source = prometheus(value);
  const world = await World.given([template, ...manifests], { drive, runner: { metrics: source.metrics } });
  expect(world.all('AnalysisRun')).toEqual([]);
  tolerateIdleExperimentLegs(world);
  await world.release('yellow');
  return { world, source };
}

/** Such as `web-yellow-2-1 Failed`. */
const runsOf = (world: World, kind = 'AnalysisRun') =>
  world.all(kind).map(({ metadata, status }) => world.inColours(`${metadata.name} ${status?.phase}`));

describe.each(['notices', 'watch', 'sweep'])('driven by %s', (drive) => {
  test.each([
    [0.99, 'Healthy', { yellow: 100 }, 'Successful', 3],
    [0.5, 'Degraded', { red: 100 }, 'Failed', 2],
  ])('the example, at a success rate of %d, ends %s', async (value, phase, traffic, outcome, queries) => {
    const { world, source } = await released(example('failed-analysis'), { value, drive });
    await world.untilPhase(phase);
    await world.advance(180);
    expect(world.traffic()).toEqual(traffic);
    expect([runsOf(world), source.queries]).toEqual([[`reviews-yellow-2-1 ${outcome}`], queries]);
    expect(world.all('AnalysisRun')[0].spec.args).toEqual([{ name: 'hash', value: world.hash('yellow') }]);
  });
});

describe('canary', () => {
  test('an inconclusive step pauses until a person promotes', async () => {
    const template = withMetric({ failureCondition: 'result[0] < 0.5' });
    const { world } = await released(istioHosts({ steps: steps(25, analysis) }), { value: 0.7, template });
    await world.untilPhase('Paused');
    await world.advance(300);
    expect(world.status.pauseConditions).toMatchObject([{ reason: 'InconclusiveAnalysisRun' }]);
    expect(world.traffic()).toEqual({ red: 75, yellow: 25 });
    await world.promote();
    await world.untilPhase('Healthy');
    expect(world.traffic()).toEqual({ yellow: 100 });
  });

  test('a retry measures afresh, and the abort says why', async () => {
    const { world, source } = await released(basicCanary({ steps: steps(25, analysis) }), { value: 0.5 });
    await world.untilPhase('Degraded');
    expect(world.status.message).toContain('Metric "success-rate" assessed Failed');
    source.value = 1;
    await world.command('retry');
    await world.untilPhase('Healthy');
    expect(runsOf(world)).toEqual(['web-yellow-2-1 Failed', 'web-yellow-2-1.1 Successful']);
  });

  test.each([
    ['an analysis step', istioHosts({ steps: steps(25, analysis) })],
    ['a pre-promotion analysis', blueGreen({ prePromotionAnalysis: bySuccessRate })],
    ['one at weight 0', istioHosts({ steps: steps({ setCanaryScale: { replicas: 1 } }, analysis) })],
    [
      'a background analysis',
      istioHosts({ analysis: { ...bySuccessRate, startingStep: 1 }, steps: steps(25, '1m') }),
    ],
  ])('%s does not measure stable through a Service that has yet to settle', async (_, manifests) => {
    const source = prometheus();
    const world = await World.given([successRate, ...manifests], {
      runner: { metrics: source.metrics },
    });
    await world.advance(60);
    await world.release('yellow');
    await world.until(() =>
      world.all('Service').some(({ spec }) => spec.selector[HASH_LABEL] === world.hash('yellow')),
    );
    await world.advance(8);
    expect(source.queries).toBe(0);
    await world.advance(5);
    expect(source.queries).toBe(1);
  });

  const endless = withMetric({ count: undefined });
  const background = () =>
    istioHosts({ analysis: { ...bySuccessRate, startingStep: 2 }, steps: steps(25, '1m', 50, 'pause') });

  test('a background analysis starts at its step, and aborts a paused release', async () => {
    const { world, source } = await released(background(), { template: endless });
    await world.untilPhase('Paused', 1);
    expect(source.queries).toBe(0);
    await world.untilPhase('Paused', 3);
    await world.advance(60);
    source.value = 0.5;
    await world.advance(11);
    expect([world.status.phase, world.traffic()]).toEqual(['Degraded', { red: 100 }]);
  });

  test.each(['promote', 'abort'])('a background analysis stops measuring after %s', async (verb) => {
    const { world, source } = await released(background(), { template: endless });
    await world.untilPhase('Paused', 3);
    await world.command(verb);
    await world.advance(120);
    const { queries } = source;
    await world.advance(120);
    expect([runsOf(world), source.queries]).toEqual([['web-yellow-2 Successful'], queries]);
  });

  test('a background analysis that has shown nothing yet holds the last step', async () => {
    const template = withMetric({ count: undefined, initialDelay: '5m' });
    const { world } = await released(istioHosts({ ...analysis, steps: steps(25, '10s') }), {
      value: 0.5,
      template,
    });
    await world.untilPhase('Degraded');
    expect(world.status.stableRS).toBe(world.hash('red'));
  });

  test('a third version ends the run of the second, and gets its own', async () => {
    const { world } = await released(istioHosts({ steps: steps(25, analysis) }));
    await world.until(() => world.all('AnalysisRun')[0]?.status);
    await world.release('blue');
    await world.untilPhase('Healthy');
    expect(
      world.all('AnalysisRun').map(({ spec, status }) => [!!spec.terminate, status.metricResults[0].count]),
    ).toEqual([
      [true, 1],
      [false, 3],
    ]);
  });

  test('a run that is deleted is run again', async () => {
    const { world, source } = await released(istioHosts({ steps: steps(25, analysis) }));
    await world.until(() => source.queries === 2);
    const [{ apiVersion, kind, metadata }] = world.all('AnalysisRun');
    world.embedded.remove({ apiVersion, kind, ...metadata }, 'kubectl');
    await world.untilPhase('Healthy');
    expect(source.queries).toBe(5);
  });

  test('a missing template stops a release before any pod is made, until it is there', async () => {
    const { metrics } = prometheus();
    const world = await World.given(istioHosts({ steps: steps(25) }), { runner: { metrics } });
    await world.edit(({ spec }) => {
      spec.strategy.canary.steps.push(analysis);
      spec.template.spec.containers[0].image = 'shop/web:yellow';
    });
    await world.untilPhase('Degraded');
    expect([world.status.message, world.created]).toEqual([
      expect.stringContaining("'success-rate' not found"),
      [],
    ]);
    await world.apply(successRate);
    await world.untilPhase('Healthy');
  });

  test('old runs are deleted beyond the history limit', async () => {
    const spec = { analysis: { successfulRunHistoryLimit: 1 } };
    const { world } = await released(basicCanary({ steps: steps(25, analysis), spec }));
    for (const colour of ['blue', 'green']) {
      await world.untilPhase('Healthy');
      await world.release(colour);
    }
    await world.untilPhase('Healthy');
    await world.advance(60);
    expect(runsOf(world)).toEqual(['web-green-4-1 Successful']);
  });

  test('a provider that hangs delays neither an abort nor another Rollout', async () => {
    const template = { ...successRate, spec: { metrics: [check({}, { timeoutSeconds: 30 })] } };
    const metrics = inProcessAccess(never);
    const manifests = [template, ...istioHosts({ steps: steps(25, analysis) })];
    const world = await World.given(manifests, { drive: 'watch', runner: { metrics } });
    await world.release('yellow');
    await world.until(() => world.all('AnalysisRun').length);
    await world.apply(
      JSON.parse(JSON.stringify(rollout('canary')).replaceAll('"web"', '"other"').replace('red', 'teal')),
    );
    await world.advance(5);
    expect(world.object('Rollout', 'other').status.phase).toBe('Healthy');
    await world.patchStatus({ abort: true });
    await world.advance(1);
    expect(world.traffic()).toEqual({ red: 100 });
  });
});

describe('blue-green', () => {
  test('a failed pre-promotion analysis never switches', async () => {
    const { world } = await released(blueGreen({ prePromotionAnalysis: bySuccessRate }), { value: 0.5 });
    world.always(() => expect(world.traffic()).toEqual({ red: 100 }));
    await world.untilPhase('Degraded');
    expect(runsOf(world)).toEqual(['web-yellow-2-pre Failed']);
  });

  test('a post-promotion analysis that outlasts the delay still switches back to the same pods', async () => {
    const template = withMetric({ count: 20 });
    const { world, source } = await released(blueGreen({ postPromotionAnalysis: bySuccessRate }), {
      template,
    });
    const pods = world.uids('red');
    await world.until(() => source.queries === 15);
    expect(world.traffic()).toEqual({ yellow: 100 });
    source.value = 0.5;
    await world.advance(11);
    expect([world.traffic(), world.uids('red')]).toEqual([{ red: 100 }, pods]);
    await world.advance(60);
    expect(world.sizes).toEqual({ red: 4, yellow: 0 });
  });
});

describe.each([
  ['Istio', istioHosts],
  ['ALB', alb],
])('a weighted experiment behind %s', (_, build) => {
  const templates = [
    { name: 'baseline', specRef: 'stable', weight: 10 },
    { name: 'canary', specRef: 'canary', weight: 20 },
  ];
  const analyses = [{ name: 'rate', templateName: 'success-rate' }];

  async function running(template = withMetric({ count: undefined })) {
    const manifests = build({
      steps: steps({ experiment: { duration: '2m', templates, analyses } }, 'pause'),
    });
    manifests.at(-1).spec.template.spec.containers[0].ports = [{ containerPort: 80 }];
    const { world, source } = await released(manifests, { template });
    await world.until(() => world.traffic().yellow);
    expect(world.timeOf(/^split/) - world.timeOf(/^route web-yellow-2-0-canary/)).toBeGreaterThanOrEqual(10);
    const sets = () => world.all('ReplicaSet').filter((set) => !world.replicaSets.includes(set));
    // Seconds since a route last sent requests to the experiment, at each moment that it is short of a pod.
    let routedAt = world.clock.now();
    let routed = true;
    world.always(() => {
      if (routed) routedAt = world.clock.now();
      const { legs } = [...world.network.routing.entryPoints.values()].find(({ kind }) => kind === 'split');
      routed = legs.some(({ selector, share }) => share > 0 && /-2-0-/.test(selector));
      const services = world.all('Service').filter(({ metadata }) => /-2-0-/.test(metadata.name));
      if (services.length < 2 || sets().some(({ spec }) => spec.replicas === 0))
        expect([routed, world.clock.now() - routedAt >= 30_000]).toEqual([false, true]);
    });
    async function expectWoundUp() {
      await world.advance(120);
      expect(sets().filter(({ metadata, spec }) => /-2-0-/.test(metadata.name) && spec.replicas)).toEqual([]);
      expect(world.all('Service').map(({ metadata }) => metadata.name)).toEqual(['web-stable', 'web-canary']);
      expect(JSON.stringify([world.object('VirtualService')?.spec, world.object('Ingress')])).not.toMatch(
        /-2-0-/,
      );
    }
    return { world, source, sets, expectWoundUp };
  }

  test('takes its share on pods of its own, and drains before they go', async () => {
    const { world, sets, expectWoundUp } = await running();
    await world.advance(30);
    expect(world.traffic()).toEqual({ red: 80, yellow: 20 });
    expect(world.behind('web-stable')).toBe('red/4');
    expect(sets().map(({ metadata }) => metadata.labels[HASH_LABEL])).not.toContain(world.hash('yellow'));
    await world.untilPhase('Paused', 1);
    await expectWoundUp();
    expect(runsOf(world, 'Experiment')).toEqual([expect.stringMatching(/-2-0 Successful/)]);
  });

  test('aborts the release if its analysis fails', async () => {
    const { world, source, expectWoundUp } = await running();
    source.value = 0.5;
    await world.advance(11);
    expect([world.status.phase, world.traffic()]).toEqual(['Degraded', { red: 100 }]);
    await expectWoundUp();
  });

  test.each([
    ['an abort', (world) => world.abort()],
    ['a full promotion', (world) => world.promote({ full: true })],
    ['a rollback', (world) => world.release('red')],
    ['the removal of its step', (world) => world.edit(({ spec }) => spec.strategy.canary.steps.shift())],
  ])('drains after %s', async (_, act) => {
    const { world, expectWoundUp } = await running();
    await act(world);
    await expectWoundUp();
  });
});

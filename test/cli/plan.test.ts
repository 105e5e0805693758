import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { forecastsOf } from '../../lib/cli/plan/forecast.ts';
import { INSTANCE_LABEL, STATE } from '../../lib/core/kube/keys.ts';
import { EmbeddedCluster } from '../../lib/local/embedded/cluster.ts';
import { Store } from '../../lib/local/embedded/store.ts';
import { basicCanary, blueGreen, example, istioHosts, service, steps } from '../support/builders.ts';
import { bySuccessRate, prometheus, successRate } from '../support/measurements.ts';
import { World } from '../support/world.ts';
import { run, sluice, WAYS } from './rig.ts';

async function forecastOf(world: World, stdin: object[], flags = '', cli = sluice) {
  const { code, out, err } = await cli(world, `plan -f - -o json ${flags}`, { stdin });
  expect(err).toBe('');
  const [forecast, ...others] = JSON.parse(out).rollouts;
  expect(others).toEqual([]);
  return { code, ...forecast, texts: forecast.timeline.map(({ text }) => text) };
}

describe.each(WAYS)('$way', ({ cli }) => {
  test('a plan gives the gates, the peak and the least duration, and neither writes nor measures', async () => {
    const source = prometheus(0.5);
    const canary = (colour) =>
      istioHosts({ colour, steps: steps(25, '10m', { analysis: bySuccessRate }, 50, 'pause') });
    const world = await World.given([successRate, ...canary('red')], { runner: { metrics: source.metrics } });
    const { writes } = world;
    const forecast = await forecastOf(world, canary('yellow').slice(-1), '--pod-start 1s', cli);
    expect([world.writes, source.queries, world.sizes]).toEqual([writes, 0, { red: 4 }]);
    expect(forecast).toMatchObject({ code: 0, peakExtraPods: 4, from: { revision: 1 }, to: { revision: 2 } });
    expect(forecast.timeline.flatMap(({ gate }) => gate ?? [])).toEqual(['pause', 'analysis', 'promote']);

    source.value = 1;
    const start = world.clock.now();
    await world.release('yellow');
    await world.untilPhase('Paused', 4);
    await world.promote();
    await world.untilPhase('Healthy');
    expect(forecast.leastSeconds).toBeCloseTo((world.clock.now() - start) / 1000, -0.5);
  });
});

test('a plan starts from a release that is under way', async () => {
  const canary = (colour) => istioHosts({ colour, steps: steps(50, 'pause') });
  const world = await World.given(canary('red'));
  await world.release('yellow');
  await world.untilPhase('Paused');
  const { texts, to } = await forecastOf(world, canary('blue'));
  expect(to).toEqual({ revision: 3, images: ['shop/web:blue'] });
  expect(texts.find((text) => text.startsWith('virtualservice'))).toContain('100% web-stable');
  expect(texts).toContain('revision 2 shrinks from 2 to 0 pods');
});

test("a plan works on a Rollout that has another controller and none of Sluice's state", async () => {
  const world = await World.given(blueGreen());
  const expected = await forecastOf(world, blueGreen({ colour: 'yellow' }));
  const labels = { [INSTANCE_LABEL]: 'argo' };
  world.embedded.edit(world.ref, ({ metadata }) => {
    delete metadata.annotations[STATE];
    metadata.labels = labels;
  });
  const change = blueGreen({ colour: 'yellow' });
  change[2].metadata.labels = labels;
  const { writes } = world;
  expect((await forecastOf(world, change)).texts).toEqual(expected.texts);
  expect(world.writes).toBe(writes);
});

test('a plan plays an experiment and a background analysis that never ends', async () => {
  const endless = structuredClone(successRate);
  delete endless.spec.metrics[0].count;
  const experiment = { duration: '5m', templates: [{ name: 'trial', specRef: 'canary' }] };
  const canary = (colour) => [
    endless,
    ...basicCanary({ colour, analysis: bySuccessRate, steps: steps({ experiment }, 50, '24h') }),
  ];
  const world = await World.given(canary('red'));
  const { code, leastSeconds, timeline } = await forecastOf(world, canary('yellow'));
  expect([code, timeline.flatMap(({ gate }) => gate ?? [])]).toEqual([0, ['experiment', 'pause']]);
  expect(Math.floor(leastSeconds / 60)).toBe(24 * 60 + 5);
});

describe('a check that ends as soon as it starts is shown all the same', () => {
  const once = structuredClone(successRate);
  Object.assign(once.spec.metrics[0], { interval: undefined, count: undefined });

  test.each([
    [
      'the analysis of this step',
      '1 analysis',
      basicCanary,
      { steps: steps(50, { analysis: bySuccessRate }) },
    ],
    ['the pre-promotion analysis', '1 analysis', blueGreen, { prePromotionAnalysis: bySuccessRate }],
    ['the post-promotion analysis', '1 analysis', blueGreen, { postPromotionAnalysis: bySuccessRate }],
    [
      'the background analysis',
      'a background analysis',
      basicCanary,
      { analysis: bySuccessRate, steps: steps(50) },
    ],
  ])('%s', async (check, gates, manifestsOf, options) => {
    const world = await World.given([once, ...manifestsOf(options)]);
    const { out } = await sluice(world, 'plan -f -', {
      stdin: manifestsOf({ ...options, colour: 'yellow' }),
    });
    expect(out.split(check)).toHaveLength(2);
    expect(out).toMatch(new RegExp(`^Gates +${gates}$`, 'm'));
  });
});

test('the plan of a Rollout is the same alone and beside others', async () => {
  async function timelinesOf(manifests: object[]) {
    const change = JSON.parse(JSON.stringify(manifests).replaceAll(':red', ':yellow'));
    const setting = { namespace: 'shop', now: 0, podStartMs: 0, settleSeconds: 10 };
    const forecasts = await forecastsOf({ manifests }, change, setting);
    return forecasts.map(({ timeline }) => timeline.map(({ seconds, kind, pods }) => [seconds, kind, pods]));
  }
  const canary = (index) => renamed(istioHosts({ steps: steps(25, '11s', 50) }), index);
  const slow = renamed(basicCanary({ steps: steps(...Array(15).fill('1s')) }), 3);
  const [alone] = await timelinesOf(canary(1));
  expect((await timelinesOf([...canary(1), ...canary(2), ...slow])).slice(0, 2)).toEqual([alone, alone]);
});

test.each([
  [2, 'Capacity falls from 10 pods to 2.'],
  [10, undefined],
])('a Rollout of %i that takes over from a Deployment of 10 warns: %s', async (replicas, warning) => {
  const { selector, template } = basicCanary()[1].spec;
  const deployment = {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: 'web' },
    spec: { replicas: 10, selector, template },
  };
  const workloadRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web', scaleDown: 'onsuccess' };
  const stdin = [deployment, ...basicCanary({ replicas, spec: { template: undefined, workloadRef } })];
  const { code, out } = await sluice(new World(), 'plan -f -', { stdin });
  expect([code, /Capacity.*?\./.exec(out)?.[0]]).toEqual([0, warning]);
  expect(out).toContain('Deployment web shrinks from 10 to 0 pods');
  expect((await run('lint -', { stdin })).out.includes('has 10 pods; set it to 10')).toBe(replicas < 10);
});

test('a plan leaves out other Rollouts, and kinds that no release uses', async () => {
  const world = await World.given([...blueGreen(), ...example('standby')]);
  const config = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'web' } };
  expect((await forecastOf(world, [config, ...blueGreen({ colour: 'yellow' })])).name).toBe('web');
  const { code, out } = await sluice(world, 'plan -f -', { stdin: [service('spare')] });
  expect([code, out]).toEqual([0, expect.stringContaining('start no release')]);
});

test('a release that would not finish exits 7, and says why', async () => {
  const { code, out } = await sluice(new World(), 'plan -f -', { stdin: blueGreen().slice(1) });
  expect(code).toBe(7);
  expect(out).toMatch(/It would not finish.\n.*Service "shop\/web-active" not found/);
});

test('--from needs no cluster, and the same file twice changes nothing', async () => {
  const { code, out } = await run('plan --from examples/kept-canary.yaml -f examples/kept-canary.yaml');
  expect([code, out]).toEqual([0, expect.stringContaining('No pod or route would change.')]);
});

test('a change of strategy alone keeps all the traffic on the same pods', async () => {
  const { out } = await run(
    'plan --from examples/strategy-canary.yaml -f examples/strategy-blue-green.yaml -o json',
  );
  const { timeline } = JSON.parse(out).rollouts[0];
  expect(new Set(timeline.map(({ traffic, pods }) => `${traffic}% on ${pods}`))).toEqual(
    new Set(['100% on 4']),
  );
});

test('markdown is a table in which an image stays text', async () => {
  const stdin = example('kept-canary', ({ spec }) => {
    spec.template.spec.containers[0].image = 'shop/<b>pay_ments|[x](y)@sha256:0a';
  });
  const { out } = await run('plan --from examples/kept-canary.yaml -f - -o markdown --pod-start 20s', {
    stdin,
  });
  expect(out).toContain(String.raw`shop/\<b\>pay\_ments\|\[x\](y)@&#8203;sha256:0a`);
  await expect(out).toMatchFileSnapshot('screens/markdown.txt');
});

describe('a size past the limits is refused before anything is played', () => {
  const HUGE = 2 ** 31 - 1;
  const { selector, template } = basicCanary()[1].spec;
  const deployment = {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: 'other' },
    spec: { replicas: HUGE, selector, template },
  };
  const experiment = { duration: '5m', templates: [{ name: 'trial', specRef: 'canary', replicas: HUGE }] };
  const twin = (name) => ({ ...basicCanary({ replicas: 6000 })[1], metadata: { name } });

  test.each([
    ['spec.replicas', basicCanary({ replicas: HUGE })],
    ['canary.steps', istioHosts({ steps: steps(...Array(3000).fill(0)) })],
    ['previewReplicaCount', blueGreen({ previewReplicaCount: HUGE })],
    ['setCanaryScale.replicas', istioHosts({ steps: steps({ setCanaryScale: { replicas: HUGE } }) })],
    ['templates[0].replicas', basicCanary({ steps: steps({ experiment }) })],
  ])('%s, by lint too', async (field, stdin) => {
    const linted = await run('lint -', { stdin });
    expect([linted.code, linted.out]).toEqual([1, expect.stringContaining(field)]);
    const planned = await run('plan --from examples/standby.yaml -f -', { stdin });
    expect([planned.code, planned.err]).toEqual([1, expect.stringContaining(field)]);
  });

  test.each([
    ['Deployment/other asks for 2147483647 replicas', [deployment, ...basicCanary()]],
    ['the Rollouts ask for 12000 replicas', [twin('a'), twin('b')]],
  ])('%s', async (cause, stdin) => {
    for (const files of ['--from examples/standby.yaml -f -', '--from - -f examples/standby.yaml']) {
      const { code, err } = await run(`plan ${files}`, { stdin });
      expect([code, err]).toEqual([1, expect.stringContaining(cause)]);
    }
  });
});

test.each([
  ['Rollouts', (count) => Array.from({ length: count }, (_, index) => renamed(blueGreen(), index)).flat()],
  ['steps', (count) => istioHosts({ steps: steps(...Array(count).fill('1m')) })],
  ['replicas', (count) => blueGreen({ replicas: count * 10 })],
])(
  'four times the %s take a plan no more than five times the requests and writes',
  async (_, manifestsOf) => {
    async function workFor(count: number) {
      const [requests, writes] = [
        vi.spyOn(EmbeddedCluster.prototype, 'send'),
        vi.spyOn(Store.prototype, 'commit'),
      ];
      onTestFinished(() => void vi.restoreAllMocks());
      const manifests = manifestsOf(count);
      const change = JSON.parse(JSON.stringify(manifests).replaceAll(':red', ':yellow'));
      const setting = { namespace: 'shop', now: 0, podStartMs: 20_000, settleSeconds: 10 };
      const forecasts = await forecastsOf({ manifests }, change, setting);
      expect(forecasts.filter(({ stuck }) => stuck)).toEqual([]);
      const work = requests.mock.calls.length + writes.mock.calls.length;
      vi.restoreAllMocks();
      return work;
    }
    expect(await workFor(12)).toBeLessThan(5 * (await workFor(3)));
  },
);

function renamed(objects: object[], index: number) {
  return JSON.parse(JSON.stringify(objects).replaceAll('"web', `"web${index}`));
}

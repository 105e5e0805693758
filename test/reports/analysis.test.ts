import { expect, test } from 'vitest';
import { refOf } from '../../lib/core/kube/kube.ts';
import { inProcessAccess } from '../../lib/metrics/in-process.ts';
import { json } from '../support/analysis-rig.ts';
import { basicCanary, blueGreen, steps } from '../support/builders.ts';
import { World } from '../support/world.ts';

const analysis = { templates: [{ templateName: 'gate' }] };
const gate = (metric: object) => ({
  apiVersion: 'argoproj.io/v1alpha1',
  kind: 'AnalysisTemplate',
  metadata: { name: 'gate' },
  spec: { metrics: [{ name: 'gate', ...metric }] },
});

/** Releases behind one analysis step whose provider gives these replies, over and over. */
async function outcomeOf(metric: object, ...replies: object[]) {
  let asked = 0;
  const metrics = inProcessAccess(() => replies[asked++ % replies.length]);
  const keys = { 'api-key': 'key-one', 'app-key': 'key-two' };
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'datadog' }, stringData: keys };
  const manifests = [secret, gate(metric), ...basicCanary({ steps: steps(25, { analysis }) })];
  const world = await World.given(manifests, { runner: { metrics } });
  await world.release('yellow');
  await world.advance(600);
  const promoted = world.status.stableRS === world.hash('yellow');
  return { promoted, run: world.all('AnalysisRun')[0].status.phase, message: world.status.message };
}

test.each([
  ['prePromotionAnalysis', 'Complete', 'yellow'],
  ['prePromotionAnalysis', 'Failed', 'red'],
  ['postPromotionAnalysis', 'Complete', 'yellow'],
  ['postPromotionAnalysis', 'Failed', 'red'],
])('a pod lost during a %s Job is no pass: when the Job is %s, %s is stable', async (slot, type, colour) => {
  const spec = {
    template: { spec: { restartPolicy: 'Never', containers: [{ name: 'test', image: 'smoke' }] } },
  };
  const manifests = [gate({ provider: { job: { spec } } }), ...blueGreen({ replicas: 1, [slot]: analysis })];
  const world = await World.given(manifests, { drive: 'watch', runner: { metrics: inProcessAccess(json) } });
  world.tolerate.gaps = true;
  await world.release('yellow');
  await world.until(() => world.all('Job').length);
  world.startsIn('yellow', 60);
  await world.cluster.delete(refOf(world.pods('yellow')[0]));
  await world.advance(180);
  expect(world.status.stableRS).toBe(world.hash('red'));
  expect(world.traffic()).toEqual(slot === 'prePromotionAnalysis' ? { red: 100 } : { yellow: 100 });

  const status = { conditions: [{ type, status: 'True' }] };
  await world.cluster.patch(refOf(world.all('Job').at(-1)), { status }, { subresource: 'status' });
  await world.advance(120);
  expect([world.status.stableRS, world.traffic()]).toEqual([world.hash(colour), { [colour]: 100 }]);
});

const datadog = {
  successCondition: 'result < 1',
  interval: '10s',
  provider: { datadog: { query: 'errors' } },
};
const high = json({ status: 'ok', series: [{ pointlist: [[0, 5]] }] });

test.each([
  [5, 2, [json('', 500), json('', 500), high]],
  [5, 2, [json('', 500)]],
  [2, 2, [json('', 500), high]],
])(
  'a run with no passing measurement promotes nothing (count %i, limit %i)',
  async (count, failureLimit, replies) => {
    expect(await outcomeOf({ ...datadog, count, failureLimit }, ...replies)).toMatchObject({
      promoted: false,
      run: expect.stringMatching(/Failed|Error/),
    });
  },
);

test.each(['', 'all is well'])('conditions are checked against the plain body "%s"', async (body) => {
  const metric = {
    successCondition: 'result == "never"',
    provider: { web: { url: 'http://a.example.com' } },
  };
  expect(await outcomeOf(metric, { status: 200, body })).toMatchObject({ promoted: false, run: 'Failed' });
});

const noSeries = json({ status: 'success', data: { resultType: 'vector', result: [] } });
const prometheus = { prometheus: { address: 'http://prometheus.example.com', query: 'errors' } };

test('a query with no series says so, and how to choose what that means', async () => {
  expect(
    await outcomeOf({ successCondition: 'result[0] < 1', provider: prometheus }, noSeries),
  ).toMatchObject({
    promoted: false,
    message: expect.stringMatching(/no data returned.*len\(result\) == 0/),
  });
  const successCondition = 'len(result) > 0 && result[0] < 1';
  expect((await outcomeOf({ successCondition, provider: prometheus }, noSeries)).run).toBe('Failed');
});

test.each([
  ['Prometheus', prometheus, 'len(result) == 0 || result[0] < 1', noSeries],
  ['web', { web: { url: 'http://a.example.com' } }, 'len(result) == 0', json([])],
  ['Datadog', datadog.provider, 'default(result, 0) < 1', json({ status: 'ok', series: [] })],
])(
  'an empty result from %s reaches a condition that accepts it',
  async (_, provider, successCondition, reply) => {
    expect(await outcomeOf({ successCondition, provider }, reply)).toMatchObject({
      promoted: true,
      run: 'Successful',
    });
  },
);

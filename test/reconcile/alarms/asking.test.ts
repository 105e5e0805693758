import { describe, expect, test } from 'vitest';
import { refOf } from '../../../lib/core/kube/kube.ts';
import { Guarded, policy } from '../../gates/rig.ts';
import { alarmEvent } from '../../lambda/events.ts';
import { blueGreen, istioHosts, steps } from '../../support/builders.ts';
import { bySuccessRate, successRate } from '../../support/measurements.ts';
import { USER } from '../../support/shop.ts';

const ALARM = { 'sluice/alarms': 'web-5xx' };
const paused = (options = {}) => istioHosts({ annotations: ALARM, steps: steps(25, 'pause'), ...options });
const baking = () => blueGreen({ annotations: { ...ALARM, 'sluice/bake': '30m' } });

const analysed = () => [successRate, ...paused({ analysis: bySuccessRate })];

async function failRun(world) {
  await world.cluster.patch(refOf(world.all('AnalysisRun').at(-1)), { status: { phase: 'Failed' } }, USER);
  await world.settle();
}

/** Counts the calls to CloudWatch, and can make each hang. */
async function releasing(manifests: object[], phase: string, options?) {
  const world = await Guarded.serving(manifests, options);
  await world.release('yellow');
  await world.untilPhase(phase);
  await world.advance(61);
  const { deps } = world.runner;
  const describe = deps.alarms();
  const cloudWatch = { calls: 0, silent: false };
  deps.alarms = () => async (names) => {
    cloudWatch.calls++;
    if (!cloudWatch.silent) return describe(names);
    await world.clock.sleep(3000);
    throw new Error('CloudWatch did not answer');
  };
  return { world, cloudWatch };
}

describe('CloudWatch is not asked, and so delays nothing,', () => {
  test.each([
    ['an abort', (world) => world.abort()],
    ['an abort by an edit to status', (world) => world.patchStatus({ abort: true })],
    ['an analysis that has failed', failRun],
  ])('for %s', async (_, abort) => {
    const { world, cloudWatch } = await releasing(analysed(), 'Paused', { drive: 'notices' });
    const start = world.clock.now();
    cloudWatch.silent = true;
    await abort(world);
    expect([world.traffic(), world.clock.now() - start, cloudWatch.calls]).toEqual([{ red: 100 }, 0, 0]);
  });

  test('for scaling at rest', async () => {
    const { world, cloudWatch } = await releasing(blueGreen({ annotations: ALARM }), 'Healthy', {
      drive: 'notices',
    });
    await world.scale(6);
    await world.advance(600);
    expect([world.sizes.yellow, cloudWatch.calls]).toEqual([6, 0]);
  });
});

test.each([
  ['an abort by an edit to status', (world) => world.patchStatus({ abort: true })],
  ['an analysis that fails', failRun],
])('%s does not wait behind a step that is asking a silent CloudWatch', async (_, end) => {
  const { world, cloudWatch } = await releasing(analysed(), 'Paused', { drive: 'watch' });
  await world.advance(30);
  cloudWatch.silent = true;
  await world.until(() => cloudWatch.calls > 0);
  world.begin();
  await end(world);
  await world.advance(0.5);
  expect(world.traffic()).toEqual({ red: 100 });
  expect(world.story).not.toContain('cannot be read');
});

test('a silent CloudWatch is waited for once in an invocation, which then holds', async () => {
  const { world, cloudWatch } = await releasing(paused(), 'Paused', { drive: 'notices' });
  cloudWatch.silent = true;
  await world.request('POST', '/clusters/default/namespaces/shop/rollouts/web/promote');
  expect([cloudWatch.calls, world.traffic()]).toEqual([1, { red: 75, yellow: 25 }]);
  expect(world.status.message).toBe('alarm web-5xx cannot be read: CloudWatch did not answer');
});

describe('a view', () => {
  test.each([
    [{ 'web-5xx': 'ALARM' }, 'alarm web-5xx is firing'],
    [{ 'web-5xx': undefined }, 'alarm web-5xx does not exist'],
    [{ 'web-5xx': 'denied' }, 'alarm web-5xx cannot be read: not authorized to describe alarms'],
  ])("shows the last step's answer to %o, with no call", async (states, message) => {
    const { world, cloudWatch } = await releasing(paused(), 'Paused');
    await world.abort();
    await world.advance(120);
    Object.assign(world.alarms, states);
    await world.release('blue');
    await world.advance(120);
    cloudWatch.calls = 0;
    expect((await world.view()).waitingFor).toMatchObject([{ gate: 'alarm web-5xx', message }]);
    expect(cloudWatch.calls).toBe(0);
  });

  test('does not show a bake as over while an alarm that no step has seen is firing', async () => {
    const { world } = await releasing(baking(), 'Healthy', { drive: 'notices', runner: { queue: false } });
    world.alarms['web-5xx'] = 'ALARM';
    await world.clock.advance(1800_000);
    expect(await world.view()).toMatchObject({ rolledBack: true });
  });
});

const tell = async (world, event) => {
  const { clusters } = await world.clock.run(world.runner.handlers.tick(event));
  await world.settle();
  return clusters.default.steps;
};

describe.each([
  ['paused', paused, 'Paused'],
  ['baking', baking, 'Healthy'],
  [
    "paused under a policy's alarm",
    () => [policy({ alarms: ['web-5xx'] }), ...paused({ annotations: {} })],
    'Paused',
  ],
])('a release that is %s goes back', (_, manifests, phase) => {
  test("at once on its alarm's event, and is not stepped for another's", async () => {
    const { world } = await releasing(manifests(), phase, { drive: 'notices' });
    world.alarms['web-5xx'] = 'ALARM';
    expect([await tell(world, alarmEvent('web-5')), world.status.phase]).toEqual([0, phase]);
    expect([await tell(world, alarmEvent('web-5xx')), world.status.abort]).toEqual([1, true]);
    expect(world.status.message).toContain('alarm web-5xx fired: 12 errors');
    expect(await tell(world, alarmEvent('web-5xx'))).toBe(0);
  });

  test('within a minute by the sweep alone, at one call a minute', async () => {
    const { world, cloudWatch } = await releasing(manifests(), phase);
    await world.advance(120);
    const { writes } = world;
    cloudWatch.calls = 0;
    await world.advance(600);
    expect([cloudWatch.calls, world.writes - writes]).toEqual([10, 0]);
    world.alarms['web-5xx'] = 'ALARM';
    await world.advance(60);
    expect(world.status.abort).toBe(true);
  });
});

test('an event is only a hint: one that CloudWatch does not bear out aborts nothing', async () => {
  const { world } = await releasing(paused(), 'Paused');
  expect([await tell(world, alarmEvent('web-5xx')), world.status.phase]).toEqual([1, 'Paused']);
});

test.each([
  [{ region: 'us-east-1', account: '111122223333' }, 1],
  [{ region: 'eu-west-1', account: '111122223333' }, 0],
  [{ region: 'us-east-1', account: '444455556666' }, 0],
])('an event wakes a cluster in %o %i times', async (home, steps) => {
  const { world } = await releasing(paused(), 'Paused');
  const cluster = await world.runner.deps.clusters.open('default');
  const { until } = cluster;
  cluster.until = (signal) => Object.assign(until.call(cluster, signal), { home });
  expect(await tell(world, alarmEvent('web-5xx'))).toBe(steps);
});

test('an event with no alarm in it is refused by name', async () => {
  const world = new Guarded({ drive: 'notices' });
  await expect(world.runner.handlers.tick({ ...alarmEvent(''), detail: {} })).rejects.toThrow(/alarmName/);
});

import { describe, expect, test } from 'vitest';
import { dueAt } from '../../../lib/core/analysis/due.ts';
import { INSTANCE_LABEL } from '../../../lib/core/kube/keys.ts';
import { KINDS, ownedBy } from '../../../lib/core/kube/kube.ts';
import { check, json, never, Rig, secretArg } from '../../support/analysis-rig.ts';

const RUN = KINDS.analysisRun;
const every = (count: number | undefined, fields = {}) => check({ count, interval: '30s', ...fields });
const terminate = (rig: Rig) => rig.edit(RUN, 'run', ({ spec }) => Object.assign(spec, { terminate: true }));
const secondsOf = ({ startedAt, metricResults }) =>
  metricResults[0].measurements.map((each) => (Date.parse(each.startedAt) - Date.parse(startedAt)) / 1000);
const at = (path: string, fields = {}) =>
  check({ name: path, ...fields }, { url: `http://a.example.com/${path}` });

describe('limits', () => {
  const unsure = { successCondition: 'result == "up"', failureCondition: 'result == "down"' };
  const streak = { consecutiveSuccessLimit: 2, failureLimit: -1 };
  test.each([
    ['one measurement by default', check(), [true], 'Successful', 1],
    ['a count', every(3), [true], 'Successful', 3],
    ['the first failure by default', every(3), [true, false], 'Failed', 2],
    ['failures up to the limit', every(3, { failureLimit: '2' }), [false, false, true], 'Successful', 3],
    ['failures past the limit', every(5, { failureLimit: 1 }), [false, true, false], 'Failed', 3],
    ['an inconclusive answer', every(3, unsure), ['up', 'odd'], 'Inconclusive', 2],
    ['one that is allowed', every(2, { ...unsure, inconclusiveLimit: 1 }), ['odd', 'up'], 'Successful', 2],
    ['four errors in a row', check(), [500, 500, 500, 500, true], 'Successful', 5],
    ['five errors in a row', check(), [500], 'Error', 5],
    ['errors apart', every(2, { consecutiveErrorLimit: 1 }), [500, true, 500, true], 'Successful', 4],
    ['a streak', every(undefined, streak), [true, false, true, true], 'Successful', 4],
    ['a streak that never comes', every(3, streak), [true, false, true], 'Failed', 3],
    [
      'the same, with a limit',
      every(3, { ...streak, failureLimit: 1 }),
      [true, false, true],
      'Inconclusive',
      3,
    ],
    ['only failures, within the limit', every(2, { failureLimit: 2 }), [false], 'Failed', 2],
  ])('%s', async (_, metric, answers, phase, requests) => {
    const rig = new Rig().answers(...answers).start(metric);
    expect((await rig.finish()).phase).toBe(phase);
    expect(rig.hops).toHaveLength(requests);
  });

  test('the message names the metric and the limit, and events tell the end once', async () => {
    const rig = new Rig().answers(false).start(check());
    await rig.finish();
    await rig.step();
    expect(rig.status.message).toBe('Metric "check" assessed Failed due to failed (1) > failureLimit (0)');
    expect(rig.status.runSummary).toEqual({ count: 1, failed: 1 });
    expect(
      rig
        .all(KINDS.event)
        .map(({ reason }) => reason)
        .sort(),
    ).toEqual(['AnalysisRunFailed', 'MetricFailed']);
  });
});

describe('time', () => {
  test('the delay comes first, an interval counts from the last finish, and an error retries in 10 s', async () => {
    const rig = new Rig().answers(true, 500, true).start(every(3, { initialDelay: '1m' }));
    const { answer } = rig;
    rig.answer = (hop) => rig.clock.sleep(2000).then(() => answer(hop));
    expect(secondsOf(await rig.finish())).toEqual([60, 92, 104, 136]);
  });

  test('a step with nothing due asks nothing and writes nothing, and the sweep knows when to come', async () => {
    const rig = new Rig().start(every(2));
    expect(await rig.step()).toMatchObject({ won: true, writes: 1, wakeInMs: 30_000 });
    await rig.clock.advance(29_000);
    expect(await rig.step()).toMatchObject({ won: false, writes: 0, wakeInMs: 1000 });
    expect(rig.hops).toHaveLength(1);
    expect(dueAt(rig.get(RUN, 'run'), rig.clock.now())).toBe(rig.clock.now() + 1000);
  });

  test('a run is deleted once its time to live has passed', async () => {
    const rig = new Rig().start(check(), {
      ttlStrategy: { secondsAfterCompletion: 5, secondsAfterSuccess: 60 },
    });
    await rig.step();
    await rig.clock.advance(59_000);
    await rig.step();
    expect(rig.status.phase).toBe('Successful');
    expect(await rig.finish()).toBeUndefined();
  });

  test('a provider that hangs gives an Error that says so', async () => {
    const rig = new Rig();
    rig.answer = never;
    expect(await rig.measure(check({}, { timeoutSeconds: 3 }))).toMatchObject({
      phase: 'Error',
      message: 'the provider did not answer within 3 s',
    });
    expect(rig.hops[0].signal.aborted).toBe(true);
  });

  test('it is not blamed for an invocation that had little time, but cannot stall a run for ever', async () => {
    const rig = new Rig().start(check({}, { timeoutSeconds: 600 }));
    rig.answer = never;
    expect(await rig.step({ seconds: 4 })).toMatchObject({ wakeInMs: 0 });
    expect(rig.result.measurements).toBeUndefined();
    await rig.step({ seconds: 40 });
    expect(rig.result.measurements[0].message).toMatch(/within 40 s, which is all the time/);
  });

  test('a failure is recorded at once, though another provider hangs', async () => {
    const rig = new Rig().start([at('slow'), at('bad')]);
    rig.answer = ({ url }) => (url.pathname === '/slow' ? never() : json(false));
    const { phase, message, startedAt, completedAt } = await rig.finish();
    expect([phase, completedAt]).toEqual(['Failed', startedAt]);
    expect(message).toMatch(/"bad"/);
  });
});

describe('any invocation may repeat or overlap', () => {
  test('overlapping invocations count one measurement, and one of them wins', async () => {
    const rig = new Rig().start(every(3));
    const outcomes = await rig.clock.run(Promise.all([rig.invoke(), rig.invoke(), rig.invoke()]));
    expect(rig.result.count).toBe(1);
    expect(outcomes.filter(({ won }) => won)).toHaveLength(1);
    expect(new Set(outcomes.map(({ sequence }) => sequence)).size).toBe(1);
  });

  test('a wake from an earlier state does nothing', async () => {
    const rig = new Rig().start(every(3));
    const { sequence } = await rig.step();
    await rig.clock.advance(30_000);
    expect((await rig.step({ ifSequence: sequence })).won).toBe(true);
    await rig.clock.advance(30_000);
    const stale = await rig.step({ ifSequence: sequence });
    expect([stale.writes, stale.wakeInMs, rig.result.count]).toEqual([0, undefined, 2]);
  });

  test('a measurement that was under way when the run was terminated is no pass', async () => {
    const rig = new Rig().start(check());
    rig.answer = () => {
      terminate(rig);
      return json(true);
    };
    expect((await rig.finish()).phase).toBe('Inconclusive');
  });

  test("another instance's run is left alone", async () => {
    const rig = new Rig().start(check(), {}, { labels: { [INSTANCE_LABEL]: 'blue' } });
    expect((await rig.step()).sequence).toBeUndefined();
    expect(rig.status).toBeUndefined();
    rig.context.instanceId = 'blue';
    expect((await rig.finish()).phase).toBe('Successful');
  });

  test('the owner hears of the end, and not of each measurement', async () => {
    const rig = new Rig();
    const owner = rig.put(KINDS.rollout, 'web', { spec: {} });
    await rig.start(every(3), {}, { ownerReferences: [ownedBy(owner)] }).step();
    await rig.clock.advance(30_000);
    expect((await rig.step()).follow).toEqual([]);
    await rig.clock.advance(30_000);
    expect((await rig.step()).follow).toEqual([{ kind: 'Rollout', namespace: 'shop', name: 'web' }]);
  });
});

describe('several metrics', () => {
  test('a dry run is measured and reported, but decides nothing', async () => {
    const rig = new Rig().start([at('trial-1'), at('real')], { dryRun: [{ metricName: 'trial.*' }] });
    rig.answer = ({ url }) => json(url.pathname === '/real');
    expect(await rig.finish()).toMatchObject({
      phase: 'Successful',
      runSummary: { count: 1, successful: 1 },
      dryRunSummary: { count: 1, failed: 1 },
    });
  });

  test.each([
    ['measured', check({ name: 'trial' }, { url: 'to be decided' })],
    ['judged', at('trial', { successCondition: 'reslt > 1' })],
  ])('nor does one that cannot be %s', async (_, metric) => {
    const rig = new Rig().start([metric, at('real')], { dryRun: [{ metricName: 'trial' }] });
    rig.answer = () => json(true);
    expect(await rig.finish()).toMatchObject({ phase: 'Successful', dryRunSummary: { count: 1, error: 1 } });
  });

  test('one bad metric ends one that would never end', async () => {
    const rig = new Rig().start([at('endless', { interval: '7s' }), at('bad', { initialDelay: '20s' })]);
    rig.answer = ({ url }) => json(url.pathname === '/endless');
    const { phase, metricResults } = await rig.finish();
    expect([phase, metricResults[0].count]).toEqual(['Failed', 3]);
  });

  test.each([
    [[], 10],
    [[{ metricName: 'che', limit: 3 }], 3],
  ])('retention %j keeps %i measurements, and the counts stay whole', async (measurementRetention, kept) => {
    const rig = new Rig().start(every(12), { measurementRetention });
    await rig.finish();
    expect([rig.result.measurements.length, rig.result.count]).toEqual([kept, 12]);
  });
});

test.each([
  ['after a success', true, 'Successful'],
  ['with only errors', 500, 'Inconclusive'],
])('a run terminated %s', async (_, answer, phase) => {
  const rig = new Rig().answers(answer).start(every(undefined));
  await rig.step();
  terminate(rig);
  expect((await rig.finish()).phase).toBe(phase);
});

test.each([
  [{ metrics: [] }, /metrics/],
  [{ metrics: [check({ successCondition: '{{args.x}}' })] }, /failed to resolve \{\{args.x\}\}/],
  [{ metrics: [check({ sucessCondition: 'false' })] }, /sucessCondition/],
  [{ metrics: [check({ count: '{{args.n}}' })], args: [{ name: 'n', value: 'few' }] }, /count.*whole number/],
  [{ metrics: [check({ count: '{{args.n}}' })], args: [secretArg('n')] }, /Secret can be used only/],
  [{ metrics: [check()], dryRun: [{ metricName: 'other' }] }, /didn't match/],
  [undefined, /spec/],
])('an invalid run ends in Error and asks nothing: case %#', async (spec, message) => {
  const rig = new Rig();
  rig.put(RUN, 'run', { spec });
  expect(await rig.finish()).toMatchObject({ phase: 'Error', message: expect.stringMatching(message) });
  expect(rig.hops).toEqual([]);
});

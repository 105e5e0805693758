import { expect, test } from 'vitest';
import { connect } from '../../lib/cluster/client.ts';
import { systemClock } from '../../lib/cluster/clock.ts';
import { KINDS, refOf } from '../../lib/core/kube/kube.ts';
import { embeddedMeter } from '../../lib/lambda/aws/meter.ts';
import { tickHandler } from '../../lib/lambda/tick.ts';
import { paint, rollout } from '../support/builders.ts';
import { busEvent, scheduledEvent, sqsEvent } from './events.ts';
import { Rig, silence } from './rig.ts';

const SUBJECT = { kind: 'Rollout', namespace: 'shop', name: 'web' };
const wakeFor = (cluster, dueAt) =>
  JSON.stringify({ v: 1, do: 'step', cluster, dueAt, subject: SUBJECT, spare: 0 });
const release = (rig) => rig.embedded.edit(refOf(rig.rollout), (object) => paint(object, 'yellow'));

/** Releases yellow, and gives the seconds from then to each later write. */
function delaysAfterRelease(rig) {
  release(rig);
  const [start, delays] = [rig.clock.now(), []];
  rig.embedded.onWrite(() => delays.push((rig.clock.now() - start) / 1000));
  return delays;
}

test.each([
  ['a sweep', scheduledEvent(), { clusters: { lost: { error: expect.any(String) }, prod: { listed: 1 } } }],
  [
    'a batch',
    sqsEvent(wakeFor('lost', 0), wakeFor('prod', 0)),
    { batchItemFailures: [{ itemIdentifier: 'message-0' }] },
  ],
])('in %s, a cluster that never answers delays no other', async (_, event, result) => {
  const lost = connect('lost', { send: ({ signal }) => silence(signal) }, systemClock);
  const rig = await Rig.healthy({ clusters: [lost] });
  const delays = delaysAfterRelease(rig);
  expect(await rig.invoke('tick', event, 90)).toMatchObject(result);
  expect(delays[0]).toBe(0);
  const message = expect.stringMatching(/cluster lost: .*time ran out.*check that the API server is up/);
  expect(rig.logs).toContainEqual(expect.objectContaining({ level: 'ERROR', cluster: 'lost', message }));
});

test('a tick that reaches no cluster fails, counts no sweep, and the next carries on', async () => {
  const rig = await Rig.healthy();
  const sweptAt = () => rig.runner.deps.lastSweep('prod');
  release(rig);
  rig.embedded.intercept = () => ({ status: 429, headers: {}, body: '{"message":"slow down"}' });
  await expect(rig.invoke('tick', scheduledEvent(), 90)).rejects.toThrow(/slow down.*try again later/);
  expect([rig.errors.length, await sweptAt()]).toEqual([1, undefined]);
  rig.embedded.intercept = undefined;
  await rig.invoke('tick', scheduledEvent(), 90);
  expect([rig.status.phase, await sweptAt()]).toEqual(['Progressing', rig.clock.now()]);
});

test('the watch lasts into the next tick, and sees a change at once', async () => {
  const rig = await Rig.healthy();
  const start = rig.clock.now();
  let delays: number[];
  rig.clock.after(65_000, () => {
    delays = delaysAfterRelease(rig);
  });
  await rig.invoke(tickHandler({ ...rig.runner.deps, watchSeconds: 70 }), scheduledEvent(), 90);
  expect(delays[0]).toBeLessThan(1);
  expect(rig.clock.now() - start).toBe(70_000);
});

test.each([
  ['hands most of it to the queue', true, 28],
  ['does it all itself if the queue is down', false, 0],
])('a sweep with much to do %s', async (_, up, queued) => {
  const rig = new Rig();
  for (let index = 0; index < 60; index++)
    rig.embedded.put({
      ...rollout('canary', { replicas: 1 }),
      metadata: { namespace: `n${index}`, name: 'web' },
    });
  const queue = up ? rig.runner.deps.queue : { send: () => Promise.reject(new Error('down')) };
  const { clusters } = await rig.invoke(tickHandler({ ...rig.runner.deps, queue }), scheduledEvent(), 90);
  expect(clusters.prod).toMatchObject({ listed: 60, queued, left: 0 });
  await rig.clock.advance(0);
  expect(rig.embedded.list(KINDS.replicaSet)).toHaveLength(60);
});

test("the metrics that the alarms read are written in CloudWatch's embedded format", async () => {
  const rig = await Rig.healthy();
  const lines = [];
  const meter = embeddedMeter('sluice-prod', rig.clock, (line) => lines.push(JSON.parse(line)));
  const tick = tickHandler({ ...rig.runner.deps, meter });
  await rig.invoke(tick, sqsEvent(wakeFor('prod', rig.clock.now() - 75_000)));
  await rig.invoke(tick, scheduledEvent());
  const Metrics = [{ Name: 'WakeLateSeconds', Unit: 'Seconds' }];
  const CloudWatchMetrics = [{ Namespace: 'Sluice', Dimensions: [['Stack', 'Cluster']], Metrics }];
  const place = { Stack: 'sluice-prod', Cluster: 'prod' };
  expect(lines).toMatchObject([
    { _aws: { Timestamp: rig.clock.now(), CloudWatchMetrics }, ...place, WakeLateSeconds: 75 },
    { ...place, Sweeps: 1, Rollouts: 1, Writes: 0, FailedSteps: 0 },
  ]);
});

test('a notice on the event bus steps its Rollout, and a malformed one names the field', async () => {
  const rig = await Rig.healthy();
  const notice = (detail) => rig.invoke('onManifestChange', busEvent('pipeline', 'Rollout Changed', detail));
  release(rig);
  await expect(notice({ cluster: 'prod', name: 'web' })).rejects.toThrow('detail.namespace');
  await notice({ cluster: 'prod', namespace: 'shop', name: 'web' });
  expect(rig.status.phase).toBe('Progressing');
});

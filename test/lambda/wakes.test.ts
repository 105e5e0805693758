import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { refOf } from '../../lib/core/kube/kube.ts';
import { promoteHandler } from '../../lib/lambda/promote.ts';
import { wakesAfter } from '../../lib/lambda/wakes/chain.ts';
import { wakeOf } from '../../lib/lambda/wakes/wake.ts';
import { paint } from '../support/builders.ts';
import { httpEvent, sqsEvent } from './events.ts';
import { canary, Rig, SHOP } from './rig.ts';

/** Messages outlive an upgrade. This file never changes: a new format gets a new one. */
const STORED = readFileSync(new URL('samples/wakes-v1.jsonl', import.meta.url), 'utf8')
  .trim()
  .split('\n');
const [HAND_OVER, IN_A_CHAIN, SWEEP] = STORED;

async function editedBehindItsBack() {
  const rig = await Rig.healthy();
  rig.embedded.edit(refOf(rig.rollout), (rollout) => paint(rollout, 'yellow'));
  return rig;
}

describe('a stored message of version 1', () => {
  test.each(STORED)('is read in full: %s', (body) => {
    expect(wakeOf(body)).toEqual(JSON.parse(body));
  });

  test.each([HAND_OVER, SWEEP])('still starts a release: %s', async (body) => {
    const rig = await editedBehindItsBack();
    expect(await rig.invoke('tick', sqsEvent(body))).toEqual({ batchItemFailures: [] });
    expect(rig.status.phase).toBe('Progressing');
    expect(Object.keys(rig.sent[0]).sort()).toEqual(
      [...Object.keys(JSON.parse(IN_A_CHAIN)), 'delaySeconds'].sort(),
    );
  });

  test('may have fields of a later release', () => {
    expect(wakeOf(JSON.stringify({ ...JSON.parse(SWEEP), later: true }))).toEqual(JSON.parse(SWEEP));
  });
});

test('a message of an overtaken state ends its chain', async () => {
  const rig = await editedBehindItsBack();
  await rig.invoke('tick', sqsEvent(IN_A_CHAIN.replace('"sequence":7', '"sequence":7000')));
  expect([rig.status.phase, rig.sent]).toEqual(['Healthy', []]);
});

test('only the messages at fault are delivered again, each with its cause in the log', async () => {
  const rig = await editedBehindItsBack();
  const bodies = [
    'hello',
    HAND_OVER.replace('"v":1', '"v":2'),
    HAND_OVER,
    HAND_OVER.replace('"web"', '"../secrets"'),
    HAND_OVER.replace('"prod"', '"gone"'),
    HAND_OVER.replace('"web"', '"deleted"'),
    'null',
  ];
  const { batchItemFailures } = await rig.invoke('tick', sqsEvent(...bodies));
  expect(batchItemFailures).toEqual([0, 1, 3, 4, 6].map((index) => ({ itemIdentifier: `message-${index}` })));
  expect(rig.status.phase).toBe('Progressing');
  for (const cause of ['is not JSON', 'version 2, from a newer Sluice', 'subject.name', 'SLUICE_CLUSTERS'])
    expect(rig.errors).toContainEqual(expect.stringContaining(cause));
});

describe('a pause ends to the second', () => {
  test.each([
    [5, 'the queue alone', {}],
    [40 * 60, 'the queue alone', {}],
    [3600 + 17, 'the queue and the schedule', { schedule: true }],
    [3600 + 17, 'the queue, the schedule and the watch', { schedule: true, watch: true }],
  ])('after %i s, with %s', async (seconds, _, { schedule, watch = false }) => {
    const rig = await Rig.healthy({ watch });
    if (schedule) rig.runner.start();
    await rig.post('manifests', canary('yellow', 25, `${seconds}s`, 'pause'));
    await rig.until(() => rig.status.currentStepIndex === 1);
    rig.sent.length = 0;
    const took = await rig.until(() => rig.status.currentStepIndex === 2, seconds + 120);
    expect(took).toBeGreaterThanOrEqual(seconds);
    expect(took).toBeLessThanOrEqual(seconds + 1);
    expect(rig.sent.length).toBeLessThan(15);
    expect(rig.sent.filter(({ delaySeconds }) => delaySeconds > 900)).toEqual([]);
    await rig.runner.stop();
  });
});

test('a pause that was begun without a queue, as by the CLI, is ended on time by a watching tick', async () => {
  const rig = await Rig.healthy({ watch: true });
  await rig.post('manifests', canary('yellow', 'pause', '20s', 'pause'));
  await rig.clock.advance(1000_000);
  rig.runner.start();
  await rig.clock.advance(5000);
  const withoutQueue = promoteHandler({ ...rig.runner.deps, queue: undefined });
  await rig.invoke(withoutQueue, httpEvent('POST', `${SHOP}/rollouts/web/promote`));
  expect(await rig.until(() => rig.status.currentStepIndex === 2)).toBeOneOf([20, 21]);
  await rig.runner.stop();
});

describe('a release finishes, and its messages stop', () => {
  const timed = canary('yellow', 20, '5s', 40, '5s', 60, '5s', 80, '5s');
  test.each([
    ['delivered once', (seconds) => [seconds], 40],
    ['dropped', () => [], 20],
    ['delivered three times at once', (seconds) => [seconds, seconds, seconds], 100],
    ['delivered three times, apart', (seconds) => [seconds, seconds + 0.5, seconds + 20], 100],
  ])('with every message %s', async (_, deliveries, most) => {
    const rig = await Rig.healthy();
    rig.deliveries = deliveries;
    // The schedule would hide a chain that was cut short.
    if (deliveries(0).length === 0) rig.runner.start();
    await rig.post('manifests', timed);
    await rig.until(() => rig.status.phase === 'Healthy');
    // Longer than any message is delayed.
    await rig.clock.advance(1000_000);
    const count = rig.sent.length;
    await rig.clock.advance(1000_000);
    expect(rig.sent).toHaveLength(count);
    expect(count).toBeLessThan(most);
    expect([rig.status.stableRS, rig.errors]).toEqual([rig.status.currentPodHash, []]);
    await rig.runner.stop();
  });
});

test('without a write, three copies of every message lead to at most 27 more', () => {
  const subject = { kind: 'Rollout', namespace: 'shop', name: 'web' };
  const waits = fc.record({ polling: fc.boolean(), wakeInMs: fc.option(fc.nat(4e6), { nil: undefined }) });
  const property = fc.property(waits, fc.infiniteStream(waits), (first, later) => {
    const after = (wait, won, cause) =>
      wakesAfter(
        { cluster: 'prod', now: 0 },
        { subject, sequence: 1, won, writes: 0, follow: [], ...wait },
        cause,
      );
    const messages = after(first, true);
    for (const { wake } of messages) {
      for (const _ of [1, 2, 3]) messages.push(...after(later.next().value, false, wake));
      if (messages.length > 1 + 27) return false;
    }
    return true;
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});

test('beside a watch, a wait for the cluster is polled later, and a timer is not', () => {
  const subject = { kind: 'Rollout', namespace: 'shop', name: 'web' };
  const outcome = { subject, sequence: 1, won: true, writes: 1, polling: true, follow: [] };
  const delayOf = (watched, wakeInMs) =>
    wakesAfter({ cluster: 'default', now: 0, watched }, { ...outcome, wakeInMs })[0].delaySeconds;
  expect([delayOf(false, 600_000), delayOf(true, 600_000), delayOf(true, 3000)]).toEqual([1, 10, 3]);
});

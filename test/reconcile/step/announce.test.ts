import { setTimeout } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { creation } from '../../../lib/core/kube/write.ts';
import { announce } from '../../../lib/reconcile/step/announce.ts';
import { takeTurns } from '../../../lib/reconcile/step/run-turns.ts';
import { rollout } from '../../support/builders.ts';

test("a step's Events land in the order in which they happened, though the first is the slowest", async () => {
  const reasons = ['RolloutResumed', 'RolloutStepCompleted', 'RolloutPaused'];
  const landed = [];
  const cluster = {
    serverTime: () => 0,
    async create({ reason }) {
      await setTimeout(reason === reasons[0] ? 20 : 0);
      landed.push(reason);
    },
  };
  const context = { cluster, log: { info() {} }, async announce() {} };
  await announce(
    context,
    rollout('canary'),
    reasons.map((reason) => ({ reason, message: reason })),
  );
  expect(landed).toEqual(reasons);
});

test('Events are dated and listed by when they happened, though an earlier step tells of its own last', async () => {
  const landed = [];
  const cluster = { serverTime: () => 9000, create: async (event) => landed.push(event) };
  const context = { cluster, log: { info() {} }, async announce() {} };
  await announce(context, rollout('canary'), [{ reason: 'Second', message: '', at: 5000 }]);
  await announce(context, rollout('canary'), [
    { reason: 'First', message: '', at: 4500 },
    { reason: 'Third', message: '', at: 6000 },
  ]);
  const listed = landed.sort((a, b) => (a.metadata.name < b.metadata.name ? -1 : 1));
  expect(listed.map(({ reason, lastTimestamp }) => `${reason} ${lastTimestamp.slice(-3)}`)).toEqual([
    'First 04Z',
    'Second 05Z',
    'Third 06Z',
  ]);
});

test("an Experiment's Events are dated by their turns, and not by the end of its step", async () => {
  let time = 0;
  const landed = [];
  const experiment = { ...rollout('canary'), kind: 'Experiment' };
  const cluster = {
    serverTime: () => time,
    get: async () => experiment,
    async create(object) {
      if (object.kind === 'Event') landed.push(object.lastTimestamp.slice(-3));
      return object;
    },
  };
  async function turn() {
    time += 1000;
    const write = { ...creation(experiment, 'a turn'), events: [{ reason: 'Turn', message: '' }] };
    return { writes: time < 3000 ? [write] : [] };
  }
  const context = { cluster, clock: { now: () => time }, log: { info() {} }, async announce() {} };
  await takeTurns(context, { kind: 'Experiment' }, { until: 60_000 }, { turn, isNews: () => false });
  expect(landed).toEqual(['01Z', '02Z']);
});

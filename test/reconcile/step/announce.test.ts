import { setTimeout } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { announce } from '../../../lib/reconcile/step/announce.ts';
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

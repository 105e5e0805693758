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

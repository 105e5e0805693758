import { Webhook } from 'standardwebhooks';
import { expect, test } from 'vitest';
import { announced, receiver, SECRET, webhookAt } from './receiver.ts';

test("the specification's library verifies a webhook, and not one that was changed", async () => {
  const hook = await receiver();
  await announced(webhookAt(hook), { message: 'größer als 1', annotations: { private: 'kept out' } });
  const [{ body, headers }] = hook.requests;
  expect(new Webhook(SECRET).verify(body, headers)).toEqual({
    type: 'rollout.aborted',
    timestamp: '2030-01-01T00:00:00.000Z',
    data: {
      cluster: 'prod',
      namespace: 'shop',
      name: 'web',
      revision: 7,
      reason: 'RolloutAborted',
      message: 'größer als 1',
    },
  });
  expect(() => new Webhook(SECRET).verify(body.replace('aborted', 'promoted'), headers)).toThrow();
  expect(headers).toMatchObject({ connection: 'close', 'user-agent': 'sluice' });
});

test.each([
  [503, 2],
  [429, 2],
  [400, 1],
])('a receiver that answers %i is tried %i times, under one id', async (status, tries) => {
  const hook = await receiver((response) => response.writeHead(status).end());
  expect(await announced(webhookAt(hook), {})).toEqual([
    `could not announce to the webhook: it answered ${status}`,
  ]);
  expect(hook.requests).toHaveLength(tries);
  expect(new Set(hook.requests.map(({ headers }) => headers['webhook-id'])).size).toBe(1);
});

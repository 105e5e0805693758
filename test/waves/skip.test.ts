import { expect, test } from 'vitest';
import { ANN, asking, BOB, FREEZE } from '../gates/approvals/rig.ts';
import { policy } from '../gates/rig.ts';
import { fleetOf } from './fleet.ts';

const SKIP = { skipWaves: true, reason: 'fixes INC-42' };

/** Ann has sent yellow to prod alone. */
async function hotfix(rules?: object) {
  const fleet = await fleetOf({ staging: {}, prod: { after: 'staging/shop/web' } });
  async function post(sender: string, verb: string, body: object) {
    const path = `/clusters/prod/namespaces/shop/rollouts/web/${verb}`;
    const reply = await fleet.prod.clock.run(
      fleet.runner.request({ method: 'POST', path, body: JSON.stringify(body), sender }),
    );
    await fleet.advance(180);
    return { status: reply.statusCode, ...JSON.parse(reply.body) };
  }
  if (rules) await fleet.prod.apply(policy(rules));
  await post(ANN, 'image', { images: { '*': 'shop/web:yellow' } });
  return { ...fleet, post };
}

test('a named person skips the waves of one revision, with a reason, and no rejection then stops it', async () => {
  const { staging, prod, post, advance } = await hotfix();
  expect(await post(ANN, 'approve', { skipWaves: true })).toMatchObject({ status: 400 });
  expect(await post(ANN, 'approve', SKIP)).toMatchObject({ status: 200 });
  expect((await prod.view()).lastCommand).toMatchObject({
    verb: 'skip-waves',
    sender: ANN,
    reason: SKIP.reason,
  });
  await staging.release('yellow');
  await advance(65);
  await staging.abort();
  await advance(120);
  expect(prod.traffic().yellow).toBe(25);
  await post(ANN, 'image', { images: { '*': 'shop/web:blue' } });
  expect(prod.sizes.blue).toBeUndefined();
});

test('where a policy lists approvers, it takes one of them who did not send the release', async () => {
  const { prod, post } = await hotfix(asking(0, ANN, BOB));
  for (const sender of [ANN, 'arn:aws:iam::111122223333:user/eve'])
    expect(await post(sender, 'approve', SKIP)).toMatchObject({ status: 403 });
  expect(prod.sizes).toEqual({ red: 4 });
  await post(BOB, 'approve', SKIP);
  expect(prod.traffic().yellow).toBe(25);
});

test.each([
  [SKIP, 'freeze production'],
  [{ override: true, reason: 'fixes INC-42' }, 'wave staging/shop/web'],
])('%j leaves the other gate closed', async (body, gate) => {
  const { prod, post } = await hotfix({ ...asking(0, BOB), ...FREEZE });
  expect(await post(BOB, 'approve', body)).toMatchObject({ status: 200, waitingFor: [{ gate }] });
  expect(prod.sizes).toEqual({ red: 4 });
});

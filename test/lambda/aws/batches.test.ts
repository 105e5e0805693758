import { expect, test } from 'vitest';
import { inBatches } from '../../../lib/lambda/aws/batches.ts';

test('a batch that fails is reported, and the rest are still sent', async () => {
  const entries = Array.from({ length: 255 }, (_, index) => index);
  const sent = [];
  const sending = inBatches(entries, async (batch) => {
    if (batch[0] === 0) throw new Error('throttled');
    sent.push(...batch);
  });
  await expect(sending).rejects.toThrow('throttled');
  expect(sent).toEqual(entries.slice(10));
});

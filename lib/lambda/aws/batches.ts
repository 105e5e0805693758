import { pMapSettled } from 'p-map';

/** SQS and EventBridge both take ten entries in a call. */
const BATCH_SIZE = 10;
const CALLS_AT_ONCE = 10;

/** A batch that fails does not hold back the rest. Throws the first failure. */
export async function inBatches<T>(
  entries: readonly T[],
  send: (batch: T[]) => Promise<void>,
): Promise<void> {
  const batches = Array.from({ length: Math.ceil(entries.length / BATCH_SIZE) }, (_, index) =>
    entries.slice(index * BATCH_SIZE, (index + 1) * BATCH_SIZE),
  );
  const results = await pMapSettled(batches, (batch) => send(batch), { concurrency: CALLS_AT_ONCE });
  const failed = results.find((result) => result.status === 'rejected');
  if (failed) throw failed.reason;
}

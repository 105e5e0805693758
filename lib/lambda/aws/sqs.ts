import { SendMessageBatchCommand, SQSClient } from '@aws-sdk/client-sqs';
import { CLIENT_LIMITS, callAws } from '../../cluster/aws-call.ts';
import type { Queue } from '../deps.ts';
import type { Delayed } from '../wakes/wake.ts';
import { inBatches } from './batches.ts';

const CALL = {
  action: 'send to the wake queue',
  permission: 'sqs:SendMessage',
  ifMissing: 'check SLUICE_QUEUE_URL',
};

export function sqsQueue(QueueUrl: string): Queue {
  const sqs = new SQSClient(CLIENT_LIMITS);
  async function sendBatch(batch: readonly Delayed[], abortSignal: AbortSignal): Promise<void> {
    const Entries = batch.map(({ wake, delaySeconds }, index) => ({
      Id: String(index),
      MessageBody: JSON.stringify(wake),
      DelaySeconds: delaySeconds,
    }));
    const { Failed = [] } = await sqs.send(new SendMessageBatchCommand({ QueueUrl, Entries }), {
      abortSignal,
    });
    // The call succeeds even when its entries do not.
    if (Failed[0]) throw Object.assign(new Error(Failed[0].Message), { name: Failed[0].Code });
  }
  return {
    send: (wakes: readonly Delayed[], signal: AbortSignal): Promise<void> =>
      callAws(CALL, () => inBatches(wakes, (batch) => sendBatch(batch, signal))),
  };
}

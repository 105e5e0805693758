import * as z from 'zod';
import { Refusal } from '../../core/kube/refusal.ts';
import { clusterName, namespaceName, objectName, parsed } from '../names.ts';

const envelope = {
  v: z.literal(1),
  cluster: clusterName,
  /** By the sender's clock. It only measures lateness. */
  dueAt: z.number(),
};

// Not strict: during an upgrade the old code reads the new code's messages.
const wake = z.discriminatedUnion('do', [
  z.object({
    ...envelope,
    do: z.literal('step'),
    subject: z.object({
      kind: z.enum(['Rollout', 'AnalysisRun', 'Experiment']),
      namespace: namespaceName,
      name: objectName,
    }),
    /** The state that the chain belongs to. Without it, any state is stepped. */
    sequence: z.number().optional(),
    /** How many more times the chain may go on from a step that wrote nothing. */
    spare: z.int().nonnegative(),
  }),
  z.object({ ...envelope, do: z.literal('sweep'), namespaces: z.array(namespaceName).min(1) }),
]);

/** A message on the wake queue. */
export type Wake = z.infer<typeof wake>;
export type StepWake = Extract<Wake, { do: 'step' }>;

export interface Delayed {
  wake: Wake;
  delaySeconds: number;
}

export interface QueueEvent {
  Records: { messageId: string; body: string }[];
}

export function wakeOf(body: string): Wake {
  let message: { v?: unknown } | null;
  try {
    message = JSON.parse(body);
  } catch (cause) {
    throw new Refusal(400, 'the queue message is not JSON; only Sluice should send to this queue', { cause });
  }
  if (typeof message?.v === 'number' && message.v > 1) {
    throw new Refusal(
      400,
      `the queue message has version ${message.v}, from a newer Sluice; upgrade this one`,
    );
  }
  return parsed(wake, message, 'the queue message');
}

/** The event in which SQS would deliver these messages. */
export function sqsEventOf(wakes: readonly Wake[]): QueueEvent {
  return { Records: wakes.map((wake, index) => ({ messageId: String(index), body: JSON.stringify(wake) })) };
}

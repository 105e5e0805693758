import type { Context as LambdaContext } from 'aws-lambda';
import { unlessAborted } from '../cluster/abandon.ts';
import type { Clock } from '../cluster/clock.ts';
import { timeLimit } from '../reconcile/time-limit.ts';

/** What a handler uses of Lambda's context. A caller outside Lambda may give none. */
export type Invocation = Partial<Pick<LambdaContext, 'awsRequestId' | 'getRemainingTimeInMillis'>>;

/** Kept back from Lambda's own limit, to queue what is left and to reply. */
const RESERVE_MS = 3000;

/** An apply goes on after API Gateway has given up at 30 s, because to stop would leave a large file half applied. */
export const MANIFESTS_MS = 240_000;

/** When an invocation's requests to a cluster must have ended. */
export function endOf(clock: Clock, invocation: Invocation, atMostMs: number): number {
  const remainingMs = invocation.getRemainingTimeInMillis?.() ?? Number.POSITIVE_INFINITY;
  return clock.now() + Math.min(atMostMs, Math.max(remainingMs - RESERVE_MS, remainingMs / 2));
}

/** Gives up on a receiver at `endAt`, even one that ignores its signal, with an error that says what to do. */
export function sendBy(
  deps: { clock: Clock; signal?: AbortSignal },
  endAt: number,
  send: (signal: AbortSignal) => Promise<void>,
): Promise<void> {
  return withDeadline(deps, endAt, async (signal) => {
    try {
      await unlessAborted(send(signal), signal);
    } catch (cause) {
      if (!signal.aborted) throw cause;
      throw new Error('it did not answer in time; in a VPC, add a NAT gateway or its endpoint', { cause });
    }
  });
}

/** Runs `work` with a signal that aborts at `endAt` by the given clock, or on shutdown. */
export async function withDeadline<T>(
  { clock, signal }: { clock: Clock; signal?: AbortSignal },
  endAt: number,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const limit = timeLimit(clock, endAt, signal);
  try {
    return await work(limit.signal);
  } finally {
    limit.end();
  }
}

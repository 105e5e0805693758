import { setMaxListeners } from 'node:events';
import type { Clock } from '../cluster/clock.ts';

export interface TimeLimit {
  /** Aborts when the time comes, when the parent aborts, or at `end`. */
  signal: AbortSignal;
  /** Resolves when the signal aborts. */
  reached: Promise<void>;
  end(): void;
}

/** For work that is over, so it is never logged. A new error's stack trace costs more than the rest of a limit. */
const ENDED = new DOMException('This operation was aborted', 'AbortError');

/** `AbortSignal.timeout` cannot follow a virtual clock, and `AbortSignal.any` leaks under a long-lived parent. */
export function timeLimit(clock: Clock, until: number, parent?: AbortSignal): TimeLimit {
  const controller = new AbortController();
  const { signal } = controller;
  setMaxListeners(0, signal);
  function stop(reason?: Error): void {
    parent?.removeEventListener('abort', expire);
    if (!signal.aborted) controller.abort(reason);
  }
  const expire = (): void => stop();
  parent?.addEventListener('abort', expire);
  if (parent?.aborted) expire();
  // A longer timer overflows and fires at once.
  const reached = clock.sleep(Math.min(until - clock.now(), 2 ** 31 - 1), signal).then(expire);
  return { signal, reached, end: (): void => stop(ENDED) };
}

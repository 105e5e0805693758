import type { Outcome, Subject } from '../context.ts';

const FIRST_DELAY_MS = 1000;
const LONGEST_DELAY_MS = 16_000;
/** With a queue, a run's timer is only for a wake that was lost. */
const QUEUE_GRACE_MS = 2000;
/** Beside a queue, for what no stream shows: load balancers, templates and Secrets. */
const POLL_MS = 10_000;
/** To a clock that is a little fast, a wait is 1 ms from its end until the server's next second. */
const LEAST_IDLE_MS = 200;

export interface Timer {
  delayMs: number;
  /** The clock gives it work, it is to look at what no stream shows, or it has a status to write. */
  cause: 'due' | 'poll' | 'status';
}

export interface TimerInput {
  hasQueue: boolean;
  /** Steps in a row that failed or wrote nothing. */
  idleSteps: number;
  /** When a status that was left unwritten is due. */
  statusInMs: number;
}

/** When a watch steps a subject again, if no event comes first. With no outcome, the step failed. */
export function timerAfter(subject: Subject, outcome: Outcome | undefined, input: TimerInput): Timer {
  const { hasQueue, idleSteps, statusInMs } = input;
  const backoffMs = Math.min(LONGEST_DELAY_MS, FIRST_DELAY_MS * 2 ** Math.max(0, idleSteps - 1));
  if (!outcome || outcome.wakeInMs === 0) return { delayMs: backoffMs, cause: 'poll' };
  const { wakeInMs = Infinity, polling, deferred } = outcome;
  if (hasQueue && subject.kind !== 'Rollout') return { delayMs: wakeInMs + QUEUE_GRACE_MS, cause: 'due' };
  const timers: Timer[] = [
    { delayMs: Math.max(wakeInMs, idleSteps > 0 ? LEAST_IDLE_MS : 0), cause: 'due' },
    { delayMs: polling ? (hasQueue ? POLL_MS : backoffMs) : Infinity, cause: 'poll' },
    { delayMs: deferred ? Math.max(0, statusInMs) : Infinity, cause: 'status' },
  ];
  return timers.reduce((first, timer) => (timer.delayMs < first.delayMs ? timer : first));
}

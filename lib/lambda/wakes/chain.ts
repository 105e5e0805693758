import type { Outcome, Subject } from '../../reconcile/context.ts';
import type { Delayed, StepWake } from './wake.ts';

/** The longest that SQS delays a message. */
const MAX_DELAY_SECONDS = 900;

/**
 * How many more messages a chain may send without a write. If SQS delivers each message 3 times and every copy sends
 * the next, 10 polls become 59,049. Copies cannot tell each other apart, but only one of them can win a write, and
 * only a write renews this count. So messages stay in proportion to writes.
 */
const SPARE = 2;

/** A watch hears of pods by itself, so beside one, polls are only for load balancers and for a watch that died. */
const FIRST_POLL_SECONDS = { alone: 1, watched: 10 };
/** Sent together when the first poll finds nothing. They reach to the next sweep. */
const LATER_POLL_SECONDS = [2, 5, 10, 20, 35];

/** Two schedules wide, so that a late tick does not miss it. */
const IN_REACH_SECONDS = { from: MAX_DELAY_SECONDS - 120, to: MAX_DELAY_SECONDS };

export interface Origin {
  cluster: string;
  now: number;
  watched?: boolean;
}

function delayed(
  { cluster, now }: Origin,
  step: Pick<StepWake, 'subject' | 'sequence' | 'spare'>,
  delaySeconds: number,
): Delayed {
  return { wake: { v: 1, do: 'step', cluster, dueAt: now + delaySeconds * 1000, ...step }, delaySeconds };
}

/** Hands subjects to another invocation, now. */
export function handOvers(origin: Origin, subjects: readonly Subject[]): Delayed[] {
  return subjects.map((subject) => delayed(origin, { subject, spare: 0 }, 0));
}

export const progressed = ({ won, writes }: Outcome): boolean => won || writes > 0;

/** The messages that follow a step. `cause` is the message that led to it, if one did. */
export function wakesAfter(origin: Origin, outcome: Outcome, cause?: StepWake): Delayed[] {
  const { subject, sequence, wakeInMs, polling } = outcome;
  if (sequence === undefined) return [];
  const dueSeconds =
    wakeInMs === undefined ? Number.POSITIVE_INFINITY : Math.ceil(Math.max(0, wakeInMs) / 1000);
  const after = (seconds: number, spare: number): Delayed =>
    delayed(origin, { subject, sequence, spare }, Math.min(seconds, MAX_DELAY_SECONDS));

  if (progressed(outcome)) {
    const seconds = polling
      ? Math.min(FIRST_POLL_SECONDS[origin.watched ? 'watched' : 'alone'], dueSeconds)
      : dueSeconds;
    return Number.isFinite(seconds) ? [after(seconds, SPARE)] : [];
  }
  if (cause?.sequence === undefined) {
    // A wait that outlasts its chain is picked up by the sweeps that see it come within SQS's reach.
    const inReach = dueSeconds > IN_REACH_SECONDS.from && dueSeconds <= IN_REACH_SECONDS.to;
    return inReach || (dueSeconds === 0 && !cause) ? [after(dueSeconds, 1)] : [];
  }
  if (cause.sequence !== sequence || cause.spare === 0) return [];
  const polls = polling && cause.spare >= SPARE ? LATER_POLL_SECONDS : [];
  return [
    ...polls.filter((seconds) => seconds < dueSeconds).map((seconds) => after(seconds, 0)),
    ...(wakeInMs === undefined ? [] : [after(dueSeconds, Math.min(cause.spare, SPARE) - 1)]),
  ];
}

/**
 * A single wake for a wait that a watching tick came upon, and that ends before the next sweep. Whoever began the
 * wait may have had no queue, like the CLI, or have lost its message.
 */
export function safetyWakes(origin: Origin, outcome: Outcome, withinSeconds: number): Delayed[] {
  const { subject, sequence, wakeInMs } = outcome;
  if (sequence === undefined || !wakeInMs || wakeInMs > withinSeconds * 1000) return [];
  return [delayed(origin, { subject, sequence, spare: 1 }, Math.ceil(wakeInMs / 1000))];
}

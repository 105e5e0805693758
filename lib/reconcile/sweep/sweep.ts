import type { Context, Outcome, Subject } from '../context.ts';
import { Round } from './round.ts';

/** Other invocations, on the same cluster. Each call bounds its own time. */
export interface SweepQueue {
  /** Has each subject stepped now, whatever its sequence. */
  step(subjects: readonly Subject[]): Promise<void>;
  /** Shown the outcome of every step made here, to start its chain of wakes. */
  wake(outcome: Outcome): Promise<void>;
  /** Has `sweep` called with these namespaces. */
  sweep(namespaces: readonly string[]): Promise<void>;
}

export interface SweepOptions {
  /** By `context.clock`. Everything has ended by then. */
  until: number;
  queue?: SweepQueue;
  /** Continues a sweep that could not list the whole cluster at once. */
  namespaces?: readonly string[];
  signal?: AbortSignal;
}

export interface SweepReport {
  /** Rollouts. */
  listed: number;
  steps: number;
  writes: number;
  /** Steps and lists. Each was logged. */
  failed: number;
  /** Subjects handed to the queue. */
  queued: number;
  /** Subjects that wait for the next sweep. */
  left: number;
}

/**
 * Steps every subject that is due or has drifted. With nothing else running, this alone finishes every release.
 * It throws only if it may not act, or cannot list Rollouts.
 */
export async function sweep(context: Context, options: SweepOptions): Promise<SweepReport> {
  const round = new Round(context, options);
  try {
    if (options.namespaces) await sweepEach(context, round, options.namespaces);
    else {
      const { due, timedOut } = await round.survey({ until: round.listUntil() });
      round.dispatch(due);
      if (timedOut) round.continueIn();
    }
  } catch (error) {
    // Aborts that were found before the failure are already under way.
    await round.finish();
    throw error;
  }
  return round.finish();
}

async function sweepEach(
  { clock, log }: Context,
  round: Round,
  namespaces: readonly string[],
): Promise<void> {
  const until = round.listUntil();
  for (const [index, namespace] of namespaces.entries()) {
    const found = await round.survey({ until, namespace }).catch((error) => {
      if (clock.now() < until) throw error;
    });
    round.dispatch(found?.due ?? []);
    if (found && !found.timedOut) continue;
    // The first had the whole time to itself. Sending it on again would make a chain that never ends.
    if (index === 0) log.error('a namespace is too large to list in time', { namespace });
    round.continueIn(namespaces.slice(Math.max(1, index)));
    return;
  }
}

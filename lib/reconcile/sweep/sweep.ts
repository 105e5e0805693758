import type { Context } from '../context.ts';
import type { SweepOptions, SweepReport } from './round.ts';
import { Round } from './round.ts';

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

import { messageOf } from '../cluster/failures.ts';
import type { Edit } from '../core/model/command.ts';
import type { Context, Outcome, Subject } from '../reconcile/context.ts';
import { submit } from './submit.ts';

/**
 * Keeps the reason for an edit as the last command of each Rollout, and steps those. The edit has been made, so a
 * Rollout that cannot take commands costs only a warning.
 */
export async function recordReason(
  context: Context,
  subjects: readonly Subject[],
  edit: Edit,
  until: number,
): Promise<Outcome[]> {
  const outcomes: Outcome[] = [];
  for (const subject of subjects.filter(({ kind }) => kind === 'Rollout')) {
    try {
      if (context.clock.now() >= until) throw new Error('time ran out');
      outcomes.push((await submit(context, subject, edit, { until })).outcome);
    } catch (error) {
      context.log.warn(`the reason was not recorded on ${subject.name}: ${messageOf(error)}`, { ...subject });
    }
  }
  return outcomes;
}

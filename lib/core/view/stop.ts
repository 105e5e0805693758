/** Why a release stopped: only what decided its last attempt. */
import { endedBadly, isFailure } from '../analysis/phase.ts';
import { whyRolledBack } from '../model/cause.ts';
import { recordIn } from '../model/record.ts';
import type { MetricView, RolloutView } from '../model/view.ts';
import type { Plan } from '../plans/plan.ts';

type Stop = NonNullable<RolloutView['stop']>;

const isStopping = (verb: string | undefined): boolean => verb === 'abort' || verb === 'rollback';

/** The state remembers only the latest command, and the record may have been cut short. */
function senderOf({ facts, state }: Plan, at: number): Pick<Stop, 'sender' | 'reason'> {
  const { sender, reason } =
    (state?.command?.at === at && isStopping(state.command.verb) ? state.command : undefined) ??
    recordIn(facts.rollout)?.entries.findLast(
      (entry) => isStopping(entry.verb) && Math.abs(Date.parse(entry.at) - at) < 1000,
    ) ??
    {};
  return { sender, reason };
}

/** A metric that a failure has cut short may read as inconclusive, and decided nothing. */
function decisiveIn(metrics: readonly MetricView[]): MetricView[] {
  const bad = metrics.filter(({ dryRun, phase }) => !dryRun && endedBadly(phase));
  const failed = bad.filter(({ phase }) => isFailure(phase));
  return failed.length > 0 ? failed : bad;
}

export function stopIn(plan: Plan, runs: RolloutView['runs']): Stop | undefined {
  if (!plan.state?.abort) return undefined;
  const { at, cause } = plan.state.abort;
  const time = new Date(at).toISOString();
  if (!cause || (cause.startsWith('rolled back') && !whyRolledBack(cause)))
    return { at: time, by: 'person', ...senderOf(plan, at), runs: [] };
  // An inconclusive run only pauses a release, but for the hook's, which the cause then names.
  const failed = runs.filter(
    ({ current, phase, name, metrics }) =>
      current &&
      (isFailure(phase) ||
        cause.includes(`${name} ended`) ||
        decisiveIn(metrics).some((one) => isFailure(one.phase))),
  );
  return {
    at: time,
    by: 'sluice',
    cause,
    runs: failed.map((run) => ({ ...run, metrics: decisiveIn(run.metrics) })),
  };
}

import { Fault, orFault } from '../../core/analysis/fault.ts';
import { hasEnded } from '../../core/analysis/phase.ts';
import { planEndedRun, planInvalidRun, planRun } from '../../core/analysis/run/plan.ts';
import { tracksOf } from '../../core/analysis/run/spec.ts';
import { hasPassingMeasurement, troubleOf } from '../../core/analysis/run/status.ts';
import type { Turn } from '../../core/analysis/turn.ts';
import type { AnalysisRun } from '../../core/api/analysis.ts';
import type { Instant } from '../../core/kube/kube.ts';
import { describeProblem, problemsOf } from '../../core/validate/validate.ts';
import type { Context, Outcome, Subject } from '../context.ts';
import { takeMeasurements } from './run-measurements.ts';
import { type TurnOptions, takeTurns } from './run-turns.ts';

/** Takes the measurements that are due, and records them with one conditional write. */
export function reconcileRun(context: Context, subject: Subject, options: TurnOptions): Promise<Outcome> {
  async function turn(run: AnalysisRun, now: () => Instant): Promise<Turn> {
    if (hasEnded(run.status?.phase)) return planEndedRun(run, now());
    const [problem] = problemsOf(run);
    const tracks = problem ? new Fault(describeProblem(problem)) : orFault(() => tracksOf(run.spec));
    if (tracks instanceof Fault) return planInvalidRun(run, tracks.message, now());
    const taken = await takeMeasurements(tracks, { context, run, until: options.until, now });
    return planRun(run, tracks, taken, now());
  }
  const isNews = (before: AnalysisRun, after: AnalysisRun): boolean =>
    before.status?.phase !== after.status?.phase ||
    troubleOf(before) !== troubleOf(after) ||
    hasPassingMeasurement(before) !== hasPassingMeasurement(after);
  return takeTurns(context, subject, options, { turn, isNews });
}

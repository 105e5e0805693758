import type { AnalysisRun } from '../api/analysis.ts';
import type { Experiment } from '../api/experiment.ts';
import type { Instant, KubeObject } from '../kube/kube.ts';
import { Fault, orFault } from './fault.ts';
import { HOLD, isMarked } from './marks.ts';
import { hasEnded } from './phase.ts';
import { choresOf, expiryOf, isStopping } from './run/schedule.ts';
import { tracksOf } from './run/spec.ts';

function runDueAt(run: AnalysisRun, now: Instant): Instant | undefined {
  if (hasEnded(run.status?.phase)) return expiryOf(run);
  if (!run.status?.startedAt || isStopping(run)) return now;
  const tracks = orFault(() => tracksOf(run.spec));
  const chores = tracks instanceof Fault ? [] : choresOf(run, tracks, now);
  return chores.length > 0 ? Math.min(...chores.map(({ at }) => at)) : now;
}

/** Its pods and runs are other objects, so it can be passed over only when it has nothing left to wind up. */
function experimentHasWork(experiment: Experiment): boolean {
  const { phase, templateStatuses = [], analysisRuns = [] } = experiment.status ?? {};
  if (!hasEnded(phase) || analysisRuns.some((run) => run.analysisRun && !hasEnded(run.phase))) return true;
  return (
    !isMarked(experiment, HOLD) &&
    templateStatuses.some(({ replicas, serviceName }) => replicas || serviceName)
  );
}

/** When a run or an Experiment next needs a step, judged from that object alone. Never, if undefined. */
export function dueAt(object: KubeObject, now: Instant): Instant | undefined {
  if (object.metadata.deletionTimestamp || !object.spec) return undefined;
  if (object.kind === 'AnalysisRun') return runDueAt(object as AnalysisRun, now);
  return experimentHasWork(object as Experiment) ? now : undefined;
}

export function isDue(object: KubeObject, now: Instant): boolean {
  return (dueAt(object, now) ?? Infinity) <= now;
}

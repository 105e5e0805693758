import type { AnalysisRun } from '../../api/analysis.ts';
import type {
  Experiment,
  ExperimentAnalysis,
  ExperimentRunStatus,
  ExperimentStatus,
  TemplateStatus,
} from '../../api/experiment.ts';
import { type Condition, type Instant, timestampOf } from '../../kube/kube.ts';
import type { ReleaseEvent } from '../../kube/write.ts';
import { Fault, orFault } from '../fault.ts';
import { type Assessment, endedBadly, hasEnded, worstOf } from '../phase.ts';
import { hasPassingMeasurement } from '../run/status.ts';
import { runSpecOf } from '../templates.ts';
import { type ExperimentInput, endOf, newRunOf } from './objects.ts';
import { templateStatusOf } from './templates.ts';

export function runNamed({ runs }: ExperimentInput, name: string | undefined): AnalysisRun | undefined {
  return runs.find(({ metadata }) => metadata.name === name);
}

/** A retried Experiment still has the runs of its earlier tries. */
function freeNameFor({ name }: ExperimentAnalysis, input: ExperimentInput): string {
  const first = `${input.experiment.metadata.name}-${name}`;
  let free = first;
  for (let attempt = 1; runNamed(input, free); attempt++) free = `${first}.${attempt}`;
  return free;
}

function runStatusOf(analysis: ExperimentAnalysis, input: ExperimentInput): ExperimentRunStatus {
  const { name } = analysis;
  const { status, spec } = input.experiment;
  const before = status?.analysisRuns?.find((each) => each.name === name);
  if (before && hasEnded(before.phase)) return before;
  const run = runNamed(input, before?.analysisRun);
  if (run)
    return {
      name,
      analysisRun: run.metadata.name,
      phase: run.status?.phase || 'Pending',
      message: run.status?.message,
    };
  if (hasEnded(status?.phase) || spec.terminate) return { name, analysisRun: '', phase: 'Pending' };
  // The name is recorded before the run is made, so a repeated step makes the same one.
  const analysisRun = status?.availableAt ? before?.analysisRun || freeNameFor(analysis, input) : '';
  const fault = orFault(() =>
    analysisRun
      ? newRunOf(analysis, analysisRun, input)
      : runSpecOf({ templates: [analysis], args: analysis.args }, input.templates),
  );
  if (!(fault instanceof Fault)) return { name, analysisRun, phase: 'Pending' };
  const message = `Failed to create AnalysisRun for analysis '${name}': ${fault.message}`;
  return { name, analysisRun: '', phase: 'Error', message };
}

function troubleOf(
  templates: readonly TemplateStatus[],
  runs: readonly ExperimentRunStatus[],
): Assessment | undefined {
  return worstOf([
    ...templates.flatMap(({ status, message }) =>
      status === 'Failed' || status === 'Error' ? { phase: status, message } : [],
    ),
    ...runs.filter(({ phase }) => endedBadly(phase)).map(({ phase, message }) => ({ phase, message })),
  ]);
}

function assessmentOf(
  input: ExperimentInput,
  templates: readonly TemplateStatus[],
  runs: readonly ExperimentRunStatus[],
  now: Instant,
): Assessment {
  const { experiment, obstacle } = input;
  const trouble = obstacle
    ? { phase: 'Error' as const, message: obstacle.message }
    : troubleOf(templates, runs);
  if (trouble) return trouble;
  const blind = runs.find(({ analysisRun, phase }) => {
    const run = runNamed(input, analysisRun);
    return phase !== 'Successful' && !(run && hasPassingMeasurement(run));
  });
  if (experiment.spec.terminate && !blind) return { phase: 'Successful' };
  if (experiment.spec.terminate)
    return {
      phase: 'Inconclusive',
      message: `Terminated before analysis '${blind?.name}' had a successful measurement`,
    };
  if (!experiment.status?.availableAt) return { phase: 'Pending' };
  const required = runs.filter((_, at) => experiment.spec.analyses?.[at]?.requiredForCompletion);
  // It outlasts its duration rather than pass on an analysis that has shown nothing yet.
  if (blind || required.some(({ phase }) => phase !== 'Successful')) return { phase: 'Running' };
  if (required.length > 0) return { phase: 'Successful', message: 'Required AnalysisRuns completed' };
  const over =
    now >= (endOf(experiment) ?? Infinity) && templates.every(({ status }) => status === 'Running');
  return { phase: over ? 'Successful' : 'Running' };
}

function conditionsOf(
  { experiment, obstacle }: ExperimentInput,
  { phase, message }: Assessment,
  now: Instant,
): Condition[] {
  const subject = `Experiment "${experiment.metadata.name}"`;
  const failed = ['False', 'ExperimentFailed', message ?? `${subject} ended ${phase}.`];
  const [status = '', reason, text] = {
    Pending: ['True', 'ReplicaSetUpdated', `${subject} is progressing.`],
    Running: ['True', 'NewReplicaSetAvailable', `${subject} is running.`],
    Successful: ['False', 'ExperimentCompleted', `${subject} has successfully ran and completed.`],
    Inconclusive: failed,
    Failed: failed,
    Error: failed,
  }[phase];
  const wanted: Condition[] = [
    { type: 'Progressing', status, reason, message: text },
    ...(obstacle?.invalid ? [{ type: 'InvalidSpec', status: 'True', reason: 'InvalidSpec', message }] : []),
  ];
  return wanted.map((condition) => {
    const before = experiment.status?.conditions?.find(({ type }) => type === condition.type);
    if (before && before.reason === condition.reason) return before;
    const since = before?.status === condition.status ? before.lastTransitionTime : timestampOf(now);
    return { ...condition, lastUpdateTime: timestampOf(now), lastTransitionTime: since };
  });
}

export function experimentStatusOf(observed: ExperimentInput, now: Instant): ExperimentStatus {
  const { spec, status: before } = observed.experiment;
  const templates = spec.templates.map((template) => templateStatusOf(template, observed, now));
  const available = templates.every(({ status }) => status === 'Running');
  const availableAt = before?.availableAt ?? (available ? timestampOf(now) : undefined);
  const input = { ...observed, experiment: { ...observed.experiment, status: { ...before, availableAt } } };
  const analysisRuns = spec.analyses?.map((analysis) => runStatusOf(analysis, input));
  if (hasEnded(before?.phase)) return { ...before, templateStatuses: templates, analysisRuns };
  const assessment = assessmentOf(input, templates, analysisRuns ?? [], now);
  const templateStatuses = templates.map(
    (template): TemplateStatus =>
      hasEnded(assessment.phase) && !hasEnded(template.status)
        ? { ...template, status: 'Successful' }
        : template,
  );
  return {
    ...assessment,
    availableAt,
    templateStatuses,
    analysisRuns,
    conditions: conditionsOf(input, assessment, now),
  };
}

export function transitionOf(
  kind: string,
  name: string,
  from: string | undefined,
  to: { phase?: string; message?: string },
): ReleaseEvent[] {
  if (from === to.phase) return [];
  const message = `${kind}${name && ` '${name}'`} transitioned from ${from ?? ''} -> ${to.phase}`;
  const warning = endedBadly(to.phase);
  return [
    { reason: `${kind}${to.phase}`, message: to.message ? `${message}: ${to.message}` : message, warning },
  ];
}

/** A run that waits for the pods has no name yet, and nothing to tell. */
const toldPhaseOf = (run: ExperimentRunStatus | undefined): string | undefined =>
  run?.analysisRun || hasEnded(run?.phase) ? run?.phase : undefined;

/** Causes come first: pods start an Experiment, which starts its runs, and a run's end may end them all. */
export function experimentEvents({ status: before }: Experiment, after: ExperimentStatus): ReleaseEvent[] {
  const templates = (after.templateStatuses ?? []).flatMap(({ name, status: phase, message }) => {
    const from = before?.templateStatuses?.find((each) => each.name === name)?.status;
    return transitionOf('Template', name, from, { phase, message });
  });
  const runs = (after.analysisRuns ?? []).flatMap((run) => {
    const from = toldPhaseOf(before?.analysisRuns?.find(({ name }) => name === run.name));
    return toldPhaseOf(run) ? transitionOf('AnalysisRun', run.name, from, run) : [];
  });
  const own = transitionOf('Experiment', '', before?.phase, after);
  const byRun = hasEnded(after.phase) && after.analysisRuns?.some(({ phase }) => hasEnded(phase));
  return byRun ? [...runs, ...own, ...templates] : [...templates, ...own, ...runs];
}

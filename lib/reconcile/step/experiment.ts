import type { ExperimentInput } from '../../core/analysis/experiment/objects.ts';
import { planExperiment, salvagedSpecOf } from '../../core/analysis/experiment/plan.ts';
import { serviceNameOf } from '../../core/analysis/names.ts';
import { hasEnded } from '../../core/analysis/phase.ts';
import type { Turn } from '../../core/analysis/turn.ts';
import type { AnalysisRun } from '../../core/api/analysis.ts';
import type { Experiment } from '../../core/api/experiment.ts';
import { HASH_LABEL } from '../../core/kube/keys.ts';
import { type Instant, KINDS, type ReplicaSet } from '../../core/kube/kube.ts';
import { describeProblem, problemsOf } from '../../core/validate/validate.ts';
import type { Context, Outcome, Subject } from '../context.ts';
import { controlledBy, observeTemplates } from './check-objects.ts';
import { observeModels } from './model-services.ts';
import { type TurnOptions, takeTurns } from './run-turns.ts';

async function observe(
  { cluster, settleSeconds }: Context,
  experiment: Experiment,
  refusal?: string,
): Promise<ExperimentInput> {
  const { namespace } = experiment.metadata;
  const [problem] = problemsOf(experiment);
  const spec = problem ? salvagedSpecOf(experiment) : experiment.spec;
  const serviceNames = spec.templates.flatMap((template) =>
    template.service ? serviceNameOf(experiment.metadata.name, template) : [],
  );
  const [replicaSets, runs, services, templates, models] = await Promise.all([
    controlledBy<ReplicaSet>(cluster, experiment, KINDS.replicaSet, HASH_LABEL),
    controlledBy<AnalysisRun>(cluster, experiment, KINDS.analysisRun),
    Promise.all(serviceNames.map((name) => cluster.get({ ...KINDS.service, namespace, name }))),
    observeTemplates(cluster, hasEnded(experiment.status?.phase) ? [] : (spec.analyses ?? []), namespace),
    observeModels(cluster, experiment),
  ]);
  const message = problem ? describeProblem(problem) : refusal;
  const obstacle = message === undefined ? undefined : { message, invalid: !!problem };
  return {
    experiment,
    replicaSets,
    runs,
    services: services.flatMap((each) => each ?? []),
    templates,
    models,
    settleSeconds,
    obstacle,
  };
}

export function reconcileExperiment(
  context: Context,
  subject: Subject,
  options: TurnOptions,
): Promise<Outcome> {
  async function turn(experiment: Experiment, now: () => Instant, refusal?: string): Promise<Turn> {
    return planExperiment(await observe(context, experiment, refusal), now());
  }
  // Its pods get traffic as soon as they are available, so its Rollout hears of every change.
  return takeTurns(context, subject, options, { turn, isNews: () => true });
}

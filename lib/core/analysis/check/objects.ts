import type { AnalysisRun } from '../../api/analysis.ts';
import type { Experiment, ExperimentTemplate } from '../../api/experiment.ts';
import type { ExperimentStep } from '../../api/rollout.ts';
import { HASH_LABEL, REVISION, SETTLE_SECONDS } from '../../kube/keys.ts';
import { KINDS, type Labels, type ObjectMeta, ownedBy } from '../../kube/kube.ts';
import { Fault } from '../fault.ts';
import { HOLD, instanceLabelOf, SLOT_LABEL, STEP_LABEL } from '../marks.ts';
import { argumentsOf } from '../rollout-arguments.ts';
import { runSpecOf } from '../templates.ts';
import { nameOf, type Trial, type TrialScene } from './check.ts';

function metadataOf(trial: Trial, scene: TrialScene, labels: Labels, annotations: Labels = {}): ObjectMeta {
  const { rollout, candidate, revision } = scene;
  return {
    name: nameOf(trial, scene),
    namespace: rollout.metadata.namespace,
    labels: { ...labels, ...instanceLabelOf(rollout), [HASH_LABEL]: candidate },
    annotations: { ...annotations, [REVISION]: String(revision) },
    ownerReferences: [ownedBy(rollout)],
  };
}

function experimentTemplateOf(
  step: ExperimentStep['templates'][number],
  scene: TrialScene,
): ExperimentTemplate {
  const hash = step.specRef === 'stable' ? scene.stable : scene.candidate;
  const source = scene.replicaSets.find(({ metadata }) => metadata.labels?.[HASH_LABEL] === hash)?.spec;
  if (!source) throw new Fault(`the ${step.specRef} ReplicaSet does not exist yet`);
  const { labels, annotations } = step.metadata ?? {};
  // The API server has checked the ReplicaSet's operators.
  const selector = step.selector ?? (source.selector as ExperimentTemplate['selector']);
  const pod = source.template.metadata;
  return {
    name: step.name,
    replicas: step.replicas,
    minReadySeconds: source.minReadySeconds,
    selector: { ...selector, matchLabels: { ...selector.matchLabels, ...labels } },
    template: {
      metadata: {
        labels: { ...pod?.labels, ...labels },
        annotations: { ...pod?.annotations, ...annotations },
      },
      spec: source.template.spec,
    },
    service: step.service ?? (step.weight === undefined ? undefined : {}),
  };
}

function experimentOf(trial: Trial, step: ExperimentStep, scene: TrialScene): Experiment {
  const { rollout } = scene;
  const weighted = step.templates.some(({ weight }) => weight !== undefined);
  const settle = rollout.metadata.annotations?.[SETTLE_SECONDS];
  const held = { [HOLD]: 'true', ...(settle && { [SETTLE_SECONDS]: settle }) };
  return {
    ...KINDS.experiment,
    metadata: metadataOf(trial, scene, rollout.metadata.labels ?? {}, weighted ? held : {}),
    spec: {
      ...step,
      progressDeadlineSeconds: rollout.spec.progressDeadlineSeconds,
      templates: step.templates.map((template) => experimentTemplateOf(template, scene)),
      analyses: step.analyses?.map((analysis) => ({ ...analysis, args: argumentsOf(analysis.args, scene) })),
    },
  };
}

/** The object that carries out a trial. Throws a `Fault` if something that it needs is missing. */
export function newObjectOf(trial: Trial, scene: TrialScene): AnalysisRun | Experiment {
  if (trial.slot === 'Experiment') return experimentOf(trial, trial.experiment, scene);
  const { analysis, slot, step = 0 } = trial;
  const labels = {
    ...analysis.analysisRunMetadata?.labels,
    ...scene.rollout.spec.selector?.matchLabels,
    ...(slot === 'Step' && { [STEP_LABEL]: String(step) }),
    [SLOT_LABEL]: slot,
  };
  return {
    ...KINDS.analysisRun,
    metadata: metadataOf(trial, scene, labels, analysis.analysisRunMetadata?.annotations),
    spec: runSpecOf({ ...analysis, args: argumentsOf(analysis.args, scene) }, scene.evidence.templates),
  };
}

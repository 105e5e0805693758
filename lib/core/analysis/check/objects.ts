import type { AnalysisRun } from '../../api/analysis.ts';
import type { Experiment, ExperimentTemplate } from '../../api/experiment.ts';
import type { ExperimentStep } from '../../api/rollout.ts';
import { HASH_LABEL, REVISION, SETTLE_SECONDS, STOP_DELAY_SECONDS } from '../../kube/keys.ts';
import { KINDS, type Labels, type ObjectMeta, ownedBy } from '../../kube/kube.ts';
import { unpaired } from '../../model/template.ts';
import { routedMarkOf } from '../experiment/ports.ts';
import { Fault } from '../fault.ts';
import { HOLD, instanceLabelOf, SLOT_LABEL, STEP_LABEL } from '../marks.ts';
import { argumentsOf } from '../rollout-arguments.ts';
import { runSpecOf } from '../templates.ts';
import { type Check, type CheckInput, nameOf } from './check.ts';

function metadataOf(check: Check, input: CheckInput, labels: Labels, annotations: Labels = {}): ObjectMeta {
  const { rollout, candidate, revision } = input;
  return {
    name: nameOf(check, input),
    namespace: rollout.metadata.namespace,
    labels: { ...labels, ...instanceLabelOf(rollout), [HASH_LABEL]: candidate },
    annotations: { ...annotations, [REVISION]: String(revision) },
    ownerReferences: [ownedBy(rollout)],
  };
}

function experimentTemplateOf(
  step: ExperimentStep['templates'][number],
  input: CheckInput,
): ExperimentTemplate {
  const hash = step.specRef === 'stable' ? input.stable : input.candidate;
  const source = input.replicaSets.find(({ metadata }) => metadata.labels?.[HASH_LABEL] === hash)?.spec;
  if (!source) throw new Fault(`the ${step.specRef} ReplicaSet does not exist yet`);
  const { labels, annotations } = step.metadata ?? {};
  // The API server has checked the ReplicaSet's operators.
  const selector = step.selector ?? (source.selector as ExperimentTemplate['selector']);
  const pod = source.template.metadata;
  return {
    name: step.name,
    replicas: step.replicas,
    // Its duration and analyses start when its pods are available, which must not be before they can get traffic.
    minReadySeconds:
      step.weight && input.warmSeconds
        ? Math.max(source.minReadySeconds ?? 0, input.warmSeconds)
        : source.minReadySeconds,
    selector: { ...selector, matchLabels: { ...selector.matchLabels, ...labels } },
    template: {
      metadata: {
        labels: { ...unpaired(pod?.labels), ...labels },
        annotations: { ...pod?.annotations, ...annotations },
      },
      spec: source.template.spec,
    },
    service: step.service ?? (step.weight === undefined ? undefined : {}),
  };
}

function experimentOf(check: Check, step: ExperimentStep, input: CheckInput): Experiment {
  const { rollout } = input;
  const weighted = step.templates.some(({ weight }) => weight !== undefined);
  const settle = rollout.metadata.annotations?.[SETTLE_SECONDS];
  const held = {
    [HOLD]: 'true',
    ...routedMarkOf(step, rollout.spec.strategy.canary),
    ...(settle && { [SETTLE_SECONDS]: settle }),
  };
  const stop = rollout.metadata.annotations?.[STOP_DELAY_SECONDS];
  const marks = { ...(weighted && held), ...(stop && { [STOP_DELAY_SECONDS]: stop }) };
  return {
    ...KINDS.experiment,
    metadata: metadataOf(check, input, rollout.metadata.labels ?? {}, marks),
    spec: {
      ...step,
      progressDeadlineSeconds:
        rollout.spec.progressDeadlineSeconds &&
        rollout.spec.progressDeadlineSeconds + (weighted ? (input.warmSeconds ?? 0) : 0),
      templates: step.templates.map((template) => experimentTemplateOf(template, input)),
      analyses: step.analyses?.map((analysis) => ({ ...analysis, args: argumentsOf(analysis.args, input) })),
    },
  };
}

/** The object that carries out a check. Throws a `Fault` if something that it needs is missing. */
export function newObjectOf(check: Check, input: CheckInput): AnalysisRun | Experiment {
  if (check.slot === 'Experiment') return experimentOf(check, check.experiment, input);
  const { analysis, slot, step = 0 } = check;
  const labels = {
    ...analysis.analysisRunMetadata?.labels,
    ...input.rollout.spec.selector?.matchLabels,
    ...(slot === 'Step' && { [STEP_LABEL]: String(step) }),
    [SLOT_LABEL]: slot,
  };
  return {
    ...KINDS.analysisRun,
    metadata: metadataOf(check, input, labels, analysis.analysisRunMetadata?.annotations),
    spec: runSpecOf({ ...analysis, args: argumentsOf(analysis.args, input) }, input.checkObjects.templates),
  };
}

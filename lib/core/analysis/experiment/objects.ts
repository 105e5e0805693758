import type { AnalysisRun, AnalysisTemplate } from '../../api/analysis.ts';
import type { Experiment, ExperimentAnalysis, ExperimentTemplate } from '../../api/experiment.ts';
import { secondsOf } from '../../kube/duration.ts';
import { HASH_LABEL } from '../../kube/keys.ts';
import {
  type Hash,
  type Instant,
  instantOf,
  KINDS,
  type KubeObject,
  type Labels,
  type ObjectMeta,
  ownedBy,
  type ReplicaSet,
  timestampOf,
} from '../../kube/kube.ts';
import { hashOf } from '../../model/template.ts';
import { EXPERIMENT_HASH, EXPERIMENT_NAME, EXPERIMENT_TEMPLATE, instanceLabelOf } from '../marks.ts';
import { serviceNameOf } from '../names.ts';
import { fill } from '../placeholders.ts';
import { runSpecOf } from '../templates.ts';
import { balancerSettingsOf, type Modelled, portsOf } from './ports.ts';

export interface ExperimentInput extends Modelled {
  /** Those that it controls. */
  replicaSets: readonly ReplicaSet[];
  runs: readonly AnalysisRun[];
  /** Those with the names that its templates want, whoever owns them. */
  services: readonly KubeObject[];
  templates: readonly AnalysisTemplate[];
  /** How long proxies take to learn of a new Service, unless the Experiment says otherwise. */
  settleSeconds: number;
  /** Why it cannot go on: its spec is invalid, or the API server refused one of its objects. */
  obstacle?: { message: string; invalid: boolean };
}

function annotationsOf(experiment: Experiment, template: ExperimentTemplate): Labels {
  return { [EXPERIMENT_NAME]: experiment.metadata.name, [EXPERIMENT_TEMPLATE]: template.name };
}

function childOf(experiment: Experiment, name: string, labels?: Labels, annotations?: Labels): ObjectMeta {
  const { namespace } = experiment.metadata;
  return { name, namespace, labels, annotations, ownerReferences: [ownedBy(experiment)] };
}

export function replicaSetFor({ replicaSets }: ExperimentInput, template: string): ReplicaSet | undefined {
  return replicaSets.find(({ metadata }) => metadata.annotations?.[EXPERIMENT_TEMPLATE] === template);
}

/** Created empty. Its hash is its own, so no Service of a Rollout with the same template selects its pods. */
export function newReplicaSetOf(experiment: Experiment, template: ExperimentTemplate): ReplicaSet {
  const annotations = annotationsOf(experiment, template);
  const hash = hashOf({ ...template.template, metadata: { ...template.template.metadata, annotations } });
  const labels = { ...template.template.metadata?.labels, [HASH_LABEL]: hash, [EXPERIMENT_HASH]: hash };
  return {
    ...KINDS.replicaSet,
    metadata: childOf(experiment, `${experiment.metadata.name}-${template.name}`, labels, annotations),
    spec: {
      replicas: 0,
      minReadySeconds: template.minReadySeconds,
      selector: {
        ...template.selector,
        matchLabels: { ...template.selector.matchLabels, [HASH_LABEL]: hash },
      },
      template: { ...template.template, metadata: { ...template.template.metadata, labels } },
    },
  };
}

export function hashFor(input: ExperimentInput, template: string): Hash | undefined {
  return replicaSetFor(input, template)?.metadata.labels?.[HASH_LABEL];
}

export function newServiceOf(
  input: ExperimentInput,
  template: ExperimentTemplate,
  replicaSet: ReplicaSet,
): KubeObject {
  const { experiment } = input;
  const name = serviceNameOf(experiment.metadata.name, template);
  const { annotations, ...settings } = balancerSettingsOf(input, template);
  return {
    ...KINDS.service,
    metadata: childOf(experiment, name, undefined, {
      ...annotations,
      ...annotationsOf(experiment, template),
    }),
    spec: {
      ...settings,
      selector: replicaSet.spec.template.metadata?.labels,
      ports: portsOf(input, template),
    },
  };
}

/** When its duration is over. Never, until it is available or if it has none. */
export function endOf({ spec, status }: Experiment): Instant | undefined {
  const availableAt = instantOf(status?.availableAt);
  const seconds = spec.duration ? secondsOf(spec.duration) : undefined;
  return availableAt === undefined || seconds === undefined ? undefined : availableAt + seconds * 1000;
}

function variablesOf(input: ExperimentInput): Map<string, string | undefined> {
  const end = endOf(input.experiment);
  return new Map([
    ['experiment.availableAt', input.experiment.status?.availableAt],
    ['experiment.finishedAt', end === undefined ? undefined : timestampOf(end)],
    ...input.experiment.spec.templates.flatMap(({ name }): [string, string | undefined][] => [
      [`templates.${name}.podTemplateHash`, hashFor(input, name)],
      [`templates.${name}.replicaset.name`, replicaSetFor(input, name)?.metadata.name],
    ]),
  ]);
}

/** Throws a `Fault` if a template is missing or an argument cannot be resolved. */
export function newRunOf(analysis: ExperimentAnalysis, name: string, input: ExperimentInput): AnalysisRun {
  const { experiment } = input;
  const { dryRun, measurementRetention, analysisRunMetadata: extra } = experiment.spec;
  const variables = variablesOf(input);
  const args = analysis.args?.map((arg) => ({
    ...arg,
    value: arg.value && fill(arg.value, (key) => variables.get(key)),
  }));
  return {
    ...KINDS.analysisRun,
    metadata: childOf(
      experiment,
      name,
      { ...extra?.labels, ...instanceLabelOf(experiment) },
      extra?.annotations,
    ),
    spec: runSpecOf({ templates: [analysis], args, dryRun, measurementRetention }, input.templates),
  };
}

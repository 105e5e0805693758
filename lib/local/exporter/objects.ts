/** The gauges that Argo's controller exports about objects. Dashboards and alerts depend on every name and label. */
import { Gauge, Registry } from 'prom-client';
import { Fault, orFault } from '../../core/analysis/fault.ts';
import { tracksOf } from '../../core/analysis/run/spec.ts';
import type { AnalysisRun, AnalysisTemplate, Metric } from '../../core/api/analysis.ts';
import type { Experiment } from '../../core/api/experiment.ts';
import type { Rollout } from '../../core/api/rollout.ts';
import type { KubeObject, Labels } from '../../core/kube/kube.ts';
import { listOf } from '../../core/kube/metadata.ts';

/** Each gauge's help, and its labels beside `namespace` and `name`. */
const GAUGES = {
  rollout_info: ['One for each Rollout.', 'strategy', 'traffic_router', 'phase'],
  rollout_phase: ['Whether a Rollout is in a phase.', 'strategy', 'phase'],
  rollout_info_replicas_available: ["A Rollout's pods that are available."],
  rollout_info_replicas_unavailable: ["A Rollout's pods that are not available."],
  rollout_info_replicas_desired: ["The pods that a Rollout's spec asks for."],
  rollout_info_replicas_updated: ["A Rollout's pods of the latest template."],
  analysis_run_info: ['One for each AnalysisRun.', 'phase'],
  analysis_run_phase: ['Whether a run is in a phase.', 'phase'],
  analysis_run_metric_type: ['One for each metric of a run.', 'metric', 'type'],
  analysis_run_metric_phase: ["Whether a run's metric is in a phase.", 'metric', 'type', 'dry_run', 'phase'],
  analysis_template_info: ['One for each AnalysisTemplate.'],
  analysis_template_metric_info: ['One for each metric of a template.', 'metric', 'type'],
  experiment_info: ['One for each Experiment.', 'phase'],
  experiment_phase: ['Whether an Experiment is in a phase.', 'phase'],
} as const;

type Sample = [gauge: keyof typeof GAUGES, value: number, labels?: Labels];

/** By the reason of the Progressing condition. With any other it is Progressing. */
const PHASES = new Map([
  ['NewReplicaSetAvailable', 'Completed'],
  ['RolloutPaused', 'Paused'],
  ['ReplicaSetCreateError', 'Error'],
  ['ProgressDeadlineExceeded', 'Timeout'],
  ['RolloutAborted', 'Abort'],
  // Argo has no such reasons, and an alert on Error should hear of them.
  ['RouteContested', 'Error'],
  ['RouteHasNoPods', 'Error'],
  ['StableRevisionLost', 'Error'],
]);
const ROLLOUT_PHASES = ['Progressing', ...new Set(PHASES.values())];
const RUN_PHASES = ['Pending', 'Running', 'Successful', 'Failed', 'Error', 'Inconclusive'];
/** Of several, the last counts. Argo's label is empty for any other router. */
const ROUTERS = [
  ['alb', 'ALB'],
  ['istio', 'Istio'],
  ['nginx', 'Nginx'],
  ['smi', 'SMI'],
] as const;

const phaseSamples = (
  gauge: Sample[0],
  phases: readonly string[],
  present: string,
  labels?: Labels,
): Sample[] => phases.map((phase) => [gauge, Number(phase === present), { ...labels, phase }]);

function ofRollout({ spec, status = {} }: Rollout): Sample[] {
  const { blueGreen, canary } = spec?.strategy ?? {};
  const strategy = blueGreen ? 'blueGreen' : canary ? 'canary' : 'none';
  const [, router = ''] = ROUTERS.findLast(([key]) => !blueGreen && canary?.trafficRouting?.[key]) ?? [];
  const conditions = new Map(listOf(status.conditions).map(({ type, reason }) => [type, reason]));
  const phase = conditions.has('InvalidSpec')
    ? 'InvalidSpec'
    : (PHASES.get(conditions.get('Progressing') ?? '') ?? 'Progressing');
  const { replicas = 0, availableReplicas = 0, updatedReplicas = 0 } = status;
  return [
    ['rollout_info', 1, { strategy, traffic_router: router, phase }],
    ...phaseSamples('rollout_phase', ROLLOUT_PHASES, phase, { strategy }),
    ['rollout_info_replicas_available', availableReplicas],
    ['rollout_info_replicas_unavailable', replicas - availableReplicas],
    ['rollout_info_replicas_desired', spec?.replicas ?? 1],
    ['rollout_info_replicas_updated', updatedReplicas],
  ];
}

/** The type is the provider's key with a capital, as in `CloudWatch`. */
function labelsOf({ name, provider }: Metric): Labels {
  const [key = ''] = Object.keys(provider ?? {});
  return { metric: name, type: key.charAt(0).toUpperCase() + key.slice(1) };
}

function ofRun({ spec, status }: AnalysisRun): Sample[] {
  const tracks = orFault(() => tracksOf(spec));
  return [
    ['analysis_run_info', 1, { phase: status?.phase ?? '' }],
    ...phaseSamples('analysis_run_phase', RUN_PHASES, status?.phase || 'Pending'),
    ...(tracks instanceof Fault ? [] : tracks).flatMap(({ metric, dryRun }): Sample[] => {
      const phase =
        listOf(status?.metricResults).find(({ name }) => name === metric.name)?.phase || 'Pending';
      const labels = labelsOf(metric);
      return [
        ['analysis_run_metric_type', 1, labels],
        ...phaseSamples('analysis_run_metric_phase', RUN_PHASES, phase, { ...labels, dry_run: `${dryRun}` }),
      ];
    }),
  ];
}

const ofTemplate = ({ spec }: AnalysisTemplate): Sample[] => [
  ['analysis_template_info', 1],
  ...listOf(spec?.metrics).map((metric): Sample => ['analysis_template_metric_info', 1, labelsOf(metric)]),
];

const ofExperiment = ({ status }: Experiment): Sample[] => [
  ['experiment_info', 1, { phase: status?.phase ?? '' }],
  ...phaseSamples('experiment_phase', RUN_PHASES, status?.phase || 'Pending'),
];

function samplesOf(object: KubeObject): Sample[] {
  if (object.kind === 'Rollout') return ofRollout(object as Rollout);
  if (object.kind === 'AnalysisRun') return ofRun(object as AnalysisRun);
  return object.kind === 'Experiment'
    ? ofExperiment(object as Experiment)
    : ofTemplate(object as AnalysisTemplate);
}

/** The CRDs take any shape, and one team's object must not cost every team its alerts. So `skip` hears of a bad one. */
export function gaugesOf(objects: readonly KubeObject[], skip: (object: KubeObject) => void): Registry {
  const registry = new Registry();
  const gauges = new Map(
    Object.entries(GAUGES).map(([name, [help, ...labels]]) => [
      name,
      new Gauge<string>({ name, help, labelNames: ['namespace', 'name', ...labels], registers: [registry] }),
    ]),
  );
  for (const object of objects) {
    const { namespace = '', name } = object.metadata;
    try {
      for (const [gauge, value, labels = {}] of samplesOf(object)) {
        // The client escapes only text.
        const texts = Object.entries(labels).map(([key, label]) => [key, String(label)]);
        gauges.get(gauge)?.set({ namespace, name, ...Object.fromEntries(texts) }, value);
      }
    } catch {
      skip(object);
    }
  }
  return registry;
}

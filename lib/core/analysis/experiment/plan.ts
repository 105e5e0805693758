import type { Experiment, ExperimentSpec } from '../../api/experiment.ts';
import { DEADLINE, SETTLE_SECONDS, STOP_DELAY_SECONDS } from '../../kube/keys.ts';
import { controllerOf, type Instant, instantOf, type ReplicaSet, timestampOf } from '../../kube/kube.ts';
import { creation, removal, update, type Write } from '../../kube/write.ts';
import { numberIn } from '../../model/revision.ts';
import { delayedCreation } from '../../model/template-hooks.ts';
import { cancelled, HOLD, isMarked } from '../marks.ts';
import { hasEnded } from '../phase.ts';
import { statusWrites, type Turn } from '../turn.ts';
import {
  type ExperimentInput,
  endOf,
  newReplicaSetOf,
  newRunOf,
  newServiceOf,
  replicaSetFor,
} from './objects.ts';
import { experimentEvents, experimentStatusOf, runNamed } from './status.ts';
import { progressDeadlineOf, serviceFor, settledAtOf, wantsService } from './templates.ts';

const DEFAULT_SCALE_DOWN_DELAY_SECONDS = 30;

function deadlineOf({ metadata }: ReplicaSet): Instant | undefined {
  return instantOf(metadata.annotations?.[DEADLINE]);
}

function resized(
  replicaSet: ReplicaSet,
  replicas: number,
  deadline: Instant | undefined,
  reason: string,
): Write {
  const { metadata, spec } = replicaSet;
  const { [DEADLINE]: _, ...annotations } = metadata.annotations ?? {};
  if (deadline !== undefined) annotations[DEADLINE] = timestampOf(deadline);
  const write = update(
    { ...replicaSet, metadata: { ...metadata, annotations }, spec: { ...spec, replicas } },
    reason,
  );
  const from = spec.replicas ?? 0;
  const message = `Scaled ${replicas > from ? 'up' : 'down'} ReplicaSet ${metadata.name} from ${from} to ${replicas}`;
  return from === replicas ? write : { ...write, events: [{ reason: 'ScalingReplicaSet', message }] };
}

const stopSecondsOf = ({ experiment, settleSeconds }: ExperimentInput): number =>
  numberIn(experiment, STOP_DELAY_SECONDS) ?? numberIn(experiment, SETTLE_SECONDS) ?? settleSeconds;

function setUp(input: ExperimentInput): Write[] {
  const { experiment } = input;
  const pods = experiment.spec.templates.flatMap((template): Write[] => {
    const replicaSet = replicaSetFor(input, template.name);
    if (!replicaSet) {
      const seconds = wantsService(input, template) ? stopSecondsOf(input) : 0;
      return [delayedCreation(newReplicaSetOf(experiment, template), seconds, `template ${template.name}`)];
    }
    const { replicas = 1 } = template;
    const sized = replicaSet.spec.replicas === replicas && deadlineOf(replicaSet) === undefined;
    const served = !wantsService(input, template) || serviceFor(input, template).service;
    return [
      ...(sized ? [] : [resized(replicaSet, replicas, undefined, 'the experiment runs')]),
      ...(served ? [] : [creation(newServiceOf(input, template, replicaSet), `template ${template.name}`)]),
    ];
  });
  const runs = (experiment.spec.analyses ?? []).flatMap((analysis, at) => {
    const { analysisRun: name, phase } = experiment.status?.analysisRuns?.[at] ?? {};
    if (!name || hasEnded(phase) || runNamed(input, name)) return [];
    return creation(newRunOf(analysis, name, input), `analysis ${analysis.name}`);
  });
  return [...pods, ...runs];
}

function windUp({ experiment, replicaSets, services }: ExperimentInput, now: Instant): Write[] {
  if (isMarked(experiment, HOLD)) return [];
  const delay = experiment.spec.scaleDownDelaySeconds ?? DEFAULT_SCALE_DOWN_DELAY_SECONDS;
  const pods = replicaSets.flatMap((replicaSet) => {
    const size = replicaSet.spec.replicas ?? 0;
    const deadline = deadlineOf(replicaSet);
    // An empty one is marked too: that fails the write of a stalled invocation that would still grow it.
    if (deadline === undefined && (delay === 0 || size === 0))
      return resized(replicaSet, 0, now, 'the experiment is over');
    // Rounded up, since only whole seconds are stored.
    if (deadline === undefined) return resized(replicaSet, size, now + (delay + 1) * 1000, 'draining');
    return size > 0 && now >= deadline ? resized(replicaSet, 0, deadline, 'drained') : [];
  });
  if (replicaSets.some(({ spec }) => spec.replicas)) return pods;
  const own = services.filter(
    (each) => controllerOf(each)?.uid === experiment.metadata.uid && !each.metadata.deletionTimestamp,
  );
  return [...pods, ...own.map((service) => removal(service, 'its pods are gone'))];
}

/** Those of an ended Experiment, and those left by a try before a retry. */
function cancellations({ experiment: { status }, runs }: ExperimentInput): Write[] {
  const wanted = hasEnded(status?.phase)
    ? []
    : (status?.analysisRuns ?? []).map(({ analysisRun }) => analysisRun);
  return runs
    .filter(
      (run) => !wanted.includes(run.metadata.name) && !run.spec.terminate && !hasEnded(run.status?.phase),
    )
    .map((run) => update(cancelled(run), 'no longer needed'));
}

function timesOf(input: ExperimentInput): (Instant | undefined)[] {
  const { experiment, replicaSets, services } = input;
  if (hasEnded(experiment.status?.phase))
    return replicaSets.filter(({ spec }) => spec.replicas).map(deadlineOf);
  const starting =
    experiment.status?.templateStatuses?.filter(({ status }) => status === 'Progressing') ?? [];
  return [
    endOf(experiment),
    ...services.map((service) => settledAtOf(input, service)),
    ...starting.map((template) => progressDeadlineOf(experiment, template)),
  ];
}

function awaitsPods({ experiment, replicaSets }: ExperimentInput): boolean {
  if (hasEnded(experiment.status?.phase))
    return replicaSets.some(({ spec, status }) => !spec.replicas && status?.replicas);
  return !!experiment.status?.templateStatuses?.some(({ status }) => status === 'Progressing');
}

/** Stands in for a spec that cannot be trusted: enough to wind up what the status says was made. */
export function salvagedSpecOf({ status }: Experiment): ExperimentSpec {
  const templates = (status?.templateStatuses ?? []).map(({ name, serviceName }) => ({
    name,
    selector: {},
    template: {},
    service: serviceName ? { name: serviceName } : undefined,
  }));
  return { templates };
}

export function planExperiment(observed: ExperimentInput, now: Instant): Turn {
  const spec = observed.obstacle?.invalid ? salvagedSpecOf(observed.experiment) : observed.experiment.spec;
  const status = experimentStatusOf({ ...observed, experiment: { ...observed.experiment, spec } }, now);
  const experiment: Experiment = { ...observed.experiment, spec, status };
  const input = { ...observed, experiment };
  const times = timesOf(input).filter((at): at is Instant => at !== undefined && at > now);
  return {
    writes: [
      ...statusWrites(observed.experiment, status, experimentEvents(observed.experiment, status)),
      ...cancellations(input),
      ...(hasEnded(status.phase) ? windUp(input, now) : setUp(input)),
    ],
    wakeAt: times.length > 0 ? Math.min(...times) : undefined,
    polling: awaitsPods(input),
  };
}

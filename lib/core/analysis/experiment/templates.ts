import type { Experiment, ExperimentTemplate, TemplateStatus } from '../../api/experiment.ts';
import { SETTLE_SECONDS } from '../../kube/keys.ts';
import { controllerOf, type Instant, instantOf, type KubeObject, timestampOf } from '../../kube/kube.ts';
import { HOLD, isMarked } from '../marks.ts';
import { serviceNameOf } from '../names.ts';
import { hasEnded } from '../phase.ts';
import { type ExperimentInput, hashFor, replicaSetFor } from './objects.ts';
import { portsOf } from './ports.ts';

const DEFAULT_PROGRESS_DEADLINE_SECONDS = 600;
const COUNTS = ['replicas', 'readyReplicas', 'availableReplicas'] as const;

type Standing = Pick<TemplateStatus, 'status' | 'message'>;

/** The Service with the name that the template wants, and whether it is this Experiment's. */
export function serviceFor(
  { experiment, services }: ExperimentInput,
  template: ExperimentTemplate,
): { service?: KubeObject; own: boolean } {
  const name = serviceNameOf(experiment.metadata.name, template);
  const service = services.find(({ metadata }) => metadata.name === name);
  return { service, own: !!service && controllerOf(service)?.uid === experiment.metadata.uid };
}

export function wantsService(input: ExperimentInput, template: ExperimentTemplate): boolean {
  return !!template.service && portsOf(input, template).length > 0;
}

/** When a Service may be given weight. A proxy that heard of the weight first would have nowhere to send requests. */
export function settledAtOf({ experiment, settleSeconds }: ExperimentInput, service?: KubeObject): Instant {
  const seconds = Number(experiment.metadata.annotations?.[SETTLE_SECONDS] ?? settleSeconds);
  const createdAt = instantOf(service?.metadata.creationTimestamp);
  return createdAt && seconds > 0 && isMarked(experiment, HOLD) ? createdAt + (seconds + 1) * 1000 : 0;
}

export function progressDeadlineOf({ spec }: Experiment, { lastTransitionTime }: TemplateStatus): Instant {
  const seconds = spec.progressDeadlineSeconds ?? DEFAULT_PROGRESS_DEADLINE_SECONDS;
  return (instantOf(lastTransitionTime) ?? 0) + (seconds + 1) * 1000;
}

function standingOf(
  template: ExperimentTemplate,
  seen: TemplateStatus,
  input: ExperimentInput,
  now: Instant,
): Standing {
  const { experiment } = input;
  const { name, replicas = 1 } = template;
  const { service, own } = serviceFor(input, template);
  const portless =
    template.service && !wantsService(input, template)
      ? `Template '${name}' declares no containerPort, so it has no Service`
      : undefined;
  if (portless && isMarked(experiment, HOLD)) return { status: 'Error', message: portless };
  // An earlier Experiment gives the name up once it has drained. Nothing else will.
  const taken =
    wantsService(input, template) && service && !own
      ? `Service ${service.metadata.name} already exists`
      : undefined;
  if (service && taken && controllerOf(service)?.kind !== 'Experiment')
    return { status: 'Error', message: `Failed to create Service for template '${name}': ${taken}` };
  if (hashFor(input, name) && seen.availableReplicas >= replicas && (own || !wantsService(input, template)))
    return { status: now < settledAtOf(input, service) ? 'Progressing' : 'Running', message: portless };
  if (now < progressDeadlineOf(experiment, seen)) return { status: 'Progressing', message: taken };
  const seconds = experiment.spec.progressDeadlineSeconds ?? DEFAULT_PROGRESS_DEADLINE_SECONDS;
  return {
    status: 'Failed',
    message: `Template '${name}' exceeded its progressDeadlineSeconds (${seconds})`,
  };
}

export function templateStatusOf(
  template: ExperimentTemplate,
  input: ExperimentInput,
  now: Instant,
): TemplateStatus {
  const { name } = template;
  const { status } = input.experiment;
  const before = status?.templateStatuses?.find((each) => each.name === name);
  const replicaSet = replicaSetFor(input, name);
  const { service, own } = serviceFor(input, template);
  const size = replicaSet?.spec.replicas ?? 0;
  // Pods that are asked for count too, so that 0 means that nothing is left to wind up.
  const replicas = Math.max(size, replicaSet?.status?.replicas ?? 0);
  const counts = {
    replicas,
    updatedReplicas: replicas,
    readyReplicas: replicaSet?.status?.readyReplicas ?? 0,
    availableReplicas: Math.min(size, replicaSet?.status?.availableReplicas ?? 0),
  };
  const moved = COUNTS.some((count) => before?.[count] !== counts[count]);
  const seen: TemplateStatus = {
    name,
    ...counts,
    lastTransitionTime: (moved ? undefined : before?.lastTransitionTime) ?? timestampOf(now),
    serviceName: own ? service?.metadata.name : undefined,
    podTemplateHash: own ? hashFor(input, name) : undefined,
  };
  if (hasEnded(before?.status) || hasEnded(status?.phase))
    return { ...seen, status: before?.status, message: before?.message };
  return { ...seen, ...standingOf(template, seen, input, now) };
}

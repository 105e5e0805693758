import {
  DEADLINE,
  DESIRED_REPLICAS,
  DRAIN_TO,
  EPOCH,
  HASH_LABEL,
  OUTCOME,
  REVISION,
  STABLE_AT,
} from '../kube/keys.ts';
import {
  controllerOf,
  type Hash,
  type Instant,
  instantOf,
  type KubeObject,
  type Pod,
  type ReplicaSet,
} from '../kube/kube.ts';
import { OUTCOMES, type Verdict } from './verdict.ts';

export interface Deadline {
  at: Instant;
  /** The size that it was set for. */
  to: number;
}

/** A ReplicaSet, with its pods counted one by one: its own status lags. */
export interface Revision {
  hash: Hash;
  number: number;
  replicaSet: ReplicaSet;
  pods: readonly Pod[];
  size: number;
  /** The Rollout's replicas when it was last sized. */
  sizedFor?: number;
  /** Pods that are not terminating. No count exceeds `size`, for the excess is about to go. */
  created: number;
  /** Its controller has yet to remove pods, and may be removing them now. */
  surplus: boolean;
  /** Its pods could not be read, so the counts are from its status, which lags. */
  unseen?: boolean;
  ready: number;
  available: number;
  /** When the next ready pod will have been ready for long enough. */
  availableAt?: Instant;
  /** When a pod last became ready. */
  readyAt: Instant;
  /** Since when its longest-suffering pod has not been ready. */
  unreadySince?: Instant;
  /** What keeps a pod from being ready. */
  problem?: string;
  /** A pod has a problem that waiting does not cure. */
  failing: boolean;
  /** Why its pods cannot be created. */
  failure?: { message: string; quota: boolean };
  deadline?: Deadline;
  epoch: number;
  /** As its ReplicaSet records it. The state may know a later one. */
  verdict?: Verdict;
}

export function numberIn(object: KubeObject, annotation: string): number | undefined {
  const text = object.metadata.annotations?.[annotation] ?? '';
  return /^\d{1,15}$/.test(text) ? Number(text) : undefined;
}

export const isRunning = ({ metadata, status }: Pod): boolean =>
  !metadata.deletionTimestamp && status?.phase !== 'Failed' && status?.phase !== 'Succeeded';

export function readinessOf({ metadata, status }: Pod): { ready: boolean; since: Instant } {
  const condition = status?.conditions?.find(({ type }) => type === 'Ready');
  const since = instantOf(condition?.lastTransitionTime) ?? instantOf(metadata.creationTimestamp) ?? 0;
  return { ready: condition?.status === 'True', since };
}

/** A pod's readiness gates for load balancers, by the name of their TargetGroupBinding, and whether each has passed. */
export function gatesOf({ spec, status }: Pod): Map<string, boolean> {
  const { readinessGates = [] } = (spec ?? {}) as { readinessGates?: { conditionType: string }[] };
  const types = readinessGates
    .map(({ conditionType }) => conditionType)
    .filter((type) => type.startsWith('target-health.'));
  const hasPassed = (gate: string): boolean =>
    status?.conditions?.some(({ type, status }) => type === gate && status === 'True') === true;
  return new Map(types.map((type) => [type.slice(type.indexOf('/') + 1), hasPassed(type)]));
}

/**
 * Only a readiness gate keeps it from being ready, so it may be a healthy target of another Service's balancer. When a
 * canary Service returns to stable, all of stable's pods are so for a minute, while they serve every request.
 */
export const isGated = (pod: Pod): boolean =>
  [...gatesOf(pod).values()].includes(false) &&
  pod.status?.conditions?.some(({ type, status }) => type === 'ContainersReady' && status === 'True') ===
    true;

/** Its containers became ready again after its gates had passed. The balancer had dropped it, so they prove nothing. */
export function hasRecovered({ status }: Pod): boolean {
  const timesOf = (prefix: string): Instant[] =>
    (status?.conditions ?? []).flatMap(({ type, lastTransitionTime }) =>
      type.startsWith(prefix) ? (instantOf(lastTransitionTime) ?? []) : [],
    );
  const [upAt = 0] = timesOf('ContainersReady');
  return timesOf('target-health.').some((at) => at < upAt);
}

/** When a pod counts as available. Undefined unless it is ready. */
export function availableFrom(pod: Pod, minReadySeconds: number): Instant | undefined {
  const { ready, since } = readinessOf(pod);
  if (!ready) return undefined;
  // The kubelet's clock may run ahead, and it rounds the time down.
  return minReadySeconds === 0 ? 0 : since + (minReadySeconds + 1) * 1000;
}

const STARTING = ['ContainerCreating', 'PodInitializing'];

const wordsOf = ({ reason, message }: { reason?: string; message?: string }): string =>
  [reason, message].filter(Boolean).join(': ');

export function problemOf({ status }: Pod): { text: string; failing: boolean } | undefined {
  const { initContainerStatuses = [], containerStatuses = [], conditions } = status ?? {};
  const faults = [...initContainerStatuses, ...containerStatuses].flatMap((container) => {
    const { waiting, terminated } = container.state ?? {};
    const where = initContainerStatuses.includes(container) ? `init container ${container.name}: ` : '';
    // A container that crashes is terminated for a moment before it waits.
    if (terminated?.exitCode)
      return `${where}${terminated.reason ?? 'Error'}: exit code ${terminated.exitCode}`;
    return waiting?.reason && !STARTING.includes(waiting.reason) ? where + wordsOf(waiting) : [];
  });
  if (faults[0]) return { text: faults[0], failing: true };
  const unscheduled = conditions?.find(({ type, status }) => type === 'PodScheduled' && status === 'False');
  return unscheduled && { text: wordsOf(unscheduled), failing: false };
}

function failureOf({ status }: ReplicaSet): Revision['failure'] {
  const failure = status?.conditions?.find(
    ({ type, status }) => type === 'ReplicaFailure' && status === 'True',
  );
  const message = failure?.message ?? failure?.reason ?? '';
  return failure && { message, quota: /exceeded quota/i.test(message) };
}

const earliest = (times: readonly Instant[]): Instant | undefined =>
  times.length > 0 ? times.reduce((a, b) => Math.min(a, b)) : undefined;

export function revisionOf(replicaSet: ReplicaSet, allPods: readonly Pod[], now: Instant): Revision {
  const { uid, name, labels, annotations } = replicaSet.metadata;
  const { minReadySeconds = 0 } = replicaSet.spec;
  const size = replicaSet.spec.replicas ?? 1;
  const pods = allPods.filter((pod) => controllerOf(pod)?.uid === uid);
  const running = pods.filter(isRunning);
  const unready = running.filter((pod) => !readinessOf(pod).ready);
  const problems = unready.flatMap((pod) => problemOf(pod) ?? []);
  const times = running.flatMap((pod) => availableFrom(pod, minReadySeconds) ?? []);
  const deadlineAt = instantOf(annotations?.[DEADLINE]);
  // An adopted ReplicaSet may have no hash. No selector can name it, so it can only drain.
  const hash = labels?.[HASH_LABEL] ?? name;
  const outcome = OUTCOMES.find((one) => one === annotations?.[OUTCOME]);
  return {
    hash,
    number: numberIn(replicaSet, REVISION) ?? 0,
    replicaSet,
    pods,
    size,
    sizedFor: numberIn(replicaSet, DESIRED_REPLICAS),
    created: Math.min(size, running.length),
    surplus: running.length > size,
    ready: Math.min(size, times.length),
    available: Math.min(size, times.filter((at) => at <= now).length),
    availableAt: earliest(times.filter((at) => at > now)),
    readyAt: running
      .map(readinessOf)
      .reduce((latest, { ready, since }) => (ready ? Math.max(latest, since) : latest), 0),
    unreadySince: earliest(unready.map((pod) => readinessOf(pod).since)),
    problem: problems[0]?.text,
    failing: problems.some(({ failing }) => failing),
    failure: running.length < size ? failureOf(replicaSet) : undefined,
    deadline:
      deadlineAt === undefined ? undefined : { at: deadlineAt, to: numberIn(replicaSet, DRAIN_TO) ?? 0 },
    epoch: numberIn(replicaSet, EPOCH) ?? 0,
    verdict: outcome && { hash, outcome, stableAt: numberIn(replicaSet, STABLE_AT) },
  };
}

/** The size at which a revision keeps the pods that it has. Only a fall in the Rollout's replicas lowers it. */
export const keptSize = (revision: Revision | undefined, replicas: number): number =>
  !revision
    ? 0
    : (revision.sizedFor ?? Infinity) > replicas || replicas === 0
      ? Math.min(revision.size, replicas)
      : revision.size;

export const withHash = (revisions: readonly Revision[], hash: string | undefined): Revision | undefined =>
  revisions.find((revision) => revision.hash === hash);

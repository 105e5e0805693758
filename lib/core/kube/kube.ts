/** Milliseconds since 1970. In core it is always the API server's clock. */
export type Instant = number;

/** The value of a revision's `rollouts-pod-template-hash` label. */
export type Hash = string;

export type Labels = Record<string, string>;

export interface Kind {
  apiVersion: string;
  kind: string;
}

export interface ObjectRef extends Kind {
  /** Absent for a cluster-scoped kind. */
  namespace?: string;
  name: string;
}

export interface OwnerReference extends Kind {
  name: string;
  uid: string;
  controller?: boolean;
  blockOwnerDeletion?: boolean;
}

export interface ManagedFields {
  manager?: string;
  operation?: string;
  subresource?: string;
  time?: string;
  fieldsV1?: Record<string, unknown>;
}

export interface ObjectMeta {
  name: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  labels?: Labels;
  annotations?: Labels;
  finalizers?: string[];
  ownerReferences?: OwnerReference[];
  managedFields?: ManagedFields[];
}

/** Objects are raw JSON. Types name only the fields that Sluice reads; every other field passes through. */
export interface KubeObject extends Kind {
  metadata: ObjectMeta;
  spec?: unknown;
  status?: unknown;
}

export interface Condition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
  lastUpdateTime?: string;
  lastTransitionTime?: string;
}

export interface LabelSelector {
  matchLabels?: Labels;
  matchExpressions?: { key: string; operator: string; values?: string[] }[];
}

export interface PodTemplate {
  metadata?: { labels?: Labels; annotations?: Labels; [field: string]: unknown };
  spec?: {
    containers?: { name: string; image?: string }[];
    initContainers?: { name: string; image?: string }[];
    [field: string]: unknown;
  };
}

export interface ReplicaSet extends KubeObject {
  spec: { replicas?: number; minReadySeconds?: number; selector: LabelSelector; template: PodTemplate };
  status?: {
    replicas?: number;
    readyReplicas?: number;
    availableReplicas?: number;
    observedGeneration?: number;
    conditions?: Condition[];
  };
}

interface ContainerStatus {
  name: string;
  state?: {
    waiting?: { reason?: string; message?: string };
    terminated?: { reason?: string; exitCode?: number };
  };
}

export interface Pod extends KubeObject {
  status?: {
    phase?: string;
    podIP?: string;
    conditions?: Condition[];
    initContainerStatuses?: ContainerStatus[];
    containerStatuses?: ContainerStatus[];
  };
}

export interface Service extends KubeObject {
  spec: { selector?: Labels; ports?: { name?: string; port: number; targetPort?: number | string }[] };
}

const ARGO = 'argoproj.io/v1alpha1';

export const KINDS = {
  rollout: { apiVersion: ARGO, kind: 'Rollout' },
  analysisRun: { apiVersion: ARGO, kind: 'AnalysisRun' },
  analysisTemplate: { apiVersion: ARGO, kind: 'AnalysisTemplate' },
  clusterAnalysisTemplate: { apiVersion: ARGO, kind: 'ClusterAnalysisTemplate' },
  experiment: { apiVersion: ARGO, kind: 'Experiment' },
  replicaSet: { apiVersion: 'apps/v1', kind: 'ReplicaSet' },
  deployment: { apiVersion: 'apps/v1', kind: 'Deployment' },
  pod: { apiVersion: 'v1', kind: 'Pod' },
  service: { apiVersion: 'v1', kind: 'Service' },
  secret: { apiVersion: 'v1', kind: 'Secret' },
  event: { apiVersion: 'v1', kind: 'Event' },
  job: { apiVersion: 'batch/v1', kind: 'Job' },
} as const satisfies Record<string, Kind>;

export function refOf({ apiVersion, kind, metadata }: KubeObject): ObjectRef {
  return { apiVersion, kind, namespace: metadata.namespace, name: metadata.name };
}

/** Names an object whichever version of its API was asked for. */
export function keyOf({ apiVersion, kind, namespace = '', name }: ObjectRef): string {
  return `${apiVersion.slice(0, apiVersion.indexOf('/') + 1)}${kind}/${namespace}/${name}`;
}

export function controllerOf({ metadata }: KubeObject): OwnerReference | undefined {
  return metadata.ownerReferences?.find((owner) => owner.controller);
}

/** The reference that makes `owner` the controller of another object. */
export function ownedBy({ apiVersion, kind, metadata }: KubeObject): OwnerReference {
  const { name, uid = '' } = metadata;
  return { apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true };
}

/** RFC 3339 in whole seconds, as Kubernetes writes times. */
export function timestampOf(at: Instant): string {
  return `${new Date(at).toISOString().slice(0, 19)}Z`;
}

export function instantOf(timestamp: string | null | undefined): Instant | undefined {
  const at = Date.parse(timestamp ?? '');
  return Number.isNaN(at) ? undefined : at;
}

/** A selector in the form that list requests and the scale subresource take. */
export function selectorText({ matchLabels = {}, matchExpressions = [] }: LabelSelector): string {
  const equalities = Object.entries(matchLabels).map(([key, value]) => ({ key, text: `${key}=${value}` }));
  const expressions = matchExpressions.map(({ key, operator, values = [] }) => {
    if (operator === 'Exists') return { key, text: key };
    if (operator === 'DoesNotExist') return { key, text: `!${key}` };
    return { key, text: `${key} ${operator.toLowerCase()} (${values.toSorted().join(',')})` };
  });
  return [...equalities, ...expressions]
    .sort((a, b) => (a.key < b.key ? -1 : 1))
    .map(({ text }) => text)
    .join(',');
}

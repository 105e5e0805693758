import type { KubeObject, LabelSelector, Pod, ReplicaSet } from '../../core/kube/kube.ts';
import { readySince } from './kubelet.ts';
import { Rejection } from './rejection.ts';
import { selects } from './selectors.ts';
import type { Store } from './store.ts';

interface Budget extends KubeObject {
  spec?: {
    selector?: LabelSelector;
    minAvailable?: number | string;
    maxUnavailable?: number | string;
    unhealthyPodEvictionPolicy?: string;
  };
}

const covers = ({ spec }: Budget, pod: Pod): boolean =>
  spec?.selector !== undefined && selects(spec.selector, pod.metadata.labels);

const isHealthy = (pod: Pod): boolean => !pod.metadata.deletionTimestamp && readySince(pod) !== undefined;

function controllerIn(store: Store, object: KubeObject | undefined): ReplicaSet | undefined {
  return store.withUid(object?.metadata.ownerReferences?.find(({ controller }) => controller)?.uid);
}

/** Kubernetes looks through a ReplicaSet to its Deployment, but not to its Rollout: there, every revision adds up. */
function expectedOf(store: Store, pods: readonly Pod[]): number {
  const workloads = pods.map((pod) => {
    const replicaSet = controllerIn(store, pod);
    const owner = controllerIn(store, replicaSet);
    return owner?.kind === 'Deployment' ? owner : replicaSet;
  });
  return [...new Set(workloads)].reduce((sum, workload) => sum + (workload?.spec.replicas ?? 0), 0);
}

function neededOf({ spec: { minAvailable = 0, maxUnavailable } = {} }: Budget, expected: number): number {
  const podsOf = (limit: number | string): number =>
    typeof limit === 'number' ? limit : Math.ceil((Number.parseInt(limit, 10) * expected) / 100);
  return maxUnavailable === undefined ? podsOf(minAvailable) : Math.max(0, expected - podsOf(maxUnavailable));
}

/** Throws if a PodDisruptionBudget forbids the eviction. Budgets are worked out on demand, so they have no status. */
export function checkBudgets(store: Store, pod: Pod): void {
  const { namespace, deletionTimestamp } = pod.metadata;
  if (deletionTimestamp || pod.status?.phase !== 'Running') return;
  const [budget, another] = store
    .slots('policy/poddisruptionbudgets', namespace)
    .map(({ object }) => object as Budget)
    .filter((each) => covers(each, pod));
  if (!budget) return;
  if (another) throw new Rejection(500, 'This pod has more than one PodDisruptionBudget');
  if (!isHealthy(pod) && budget.spec?.unhealthyPodEvictionPolicy === 'AlwaysAllow') return;
  const pods = store
    .slots('/pods', namespace)
    .map(({ object }) => object as Pod)
    .filter((each) => covers(budget, each));
  const needed = neededOf(budget, expectedOf(store, pods));
  if (pods.filter((each) => each !== pod && isHealthy(each)).length >= needed) return;
  throw new Rejection(429, "Cannot evict pod as it would violate the pod's disruption budget.");
}

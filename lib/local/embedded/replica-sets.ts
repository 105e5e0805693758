import type { Condition, KubeObject, OwnerReference, Pod, ReplicaSet } from '../../core/kube/kube.ts';
import { readySince } from './kubelet.ts';
import type { Registry } from './registry.ts';
import type { Change } from './store.ts';
import { CONTROLLER, type Settings, type Work } from './work.ts';

export function controlledBy({
  apiVersion,
  kind,
  metadata: { name, uid = '' },
}: KubeObject): OwnerReference[] {
  return [{ apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true }];
}

const isActive = ({ metadata, status }: Pod): boolean =>
  !metadata.deletionTimestamp && status?.phase !== 'Failed' && status?.phase !== 'Succeeded';

/** Those not started go first, then the unready, then the last to become ready, then the newest. */
function removalOrder(oldestFirst: readonly Pod[]): Pod[] {
  const rank = (pod: Pod): number =>
    Number(pod.status?.phase === 'Running') + Number(readySince(pod) !== undefined);
  const readyAt = (pod: Pod): number => Date.parse(readySince(pod) ?? '') || 0;
  const born = (pod: Pod): number => Date.parse(pod.metadata.creationTimestamp ?? '') || 0;
  return oldestFirst
    .toReversed()
    .sort((a, b) => rank(a) - rank(b) || readyAt(b) - readyAt(a) || born(b) - born(a));
}

/** Keeps the pods that each ReplicaSet owns at its size. It adopts no orphans. */
export class ReplicaSets {
  readonly #registry: Registry;
  readonly #work: Work;
  readonly #settings: Settings;
  /** The ReplicaSets that a quota holds back, by uid, with the condition that says so. */
  readonly #blocked = new Map<string, Condition>();
  /** The number of the latest status written for each uid, so that a slower, older one cannot replace it. */
  readonly #reported = new Map<string, number>();
  #reports = 0;

  constructor(registry: Registry, work: Work, settings: Settings) {
    this.#registry = registry;
    this.#work = work;
    this.#settings = settings;
  }

  seeReplicaSet({ after, actor, subresource }: Change): void {
    if (after && !(actor === CONTROLLER && subresource === 'status')) this.#enqueue(after.metadata.uid);
  }

  seePod({ before, after }: Change): void {
    for (const { uid, controller } of (before ?? after)?.metadata.ownerReferences ?? []) {
      if (controller) this.#enqueue(uid);
    }
    if (!after) this.retryBlocked();
  }

  retryBlocked(): void {
    for (const uid of this.#blocked.keys()) this.#enqueue(uid);
  }

  #enqueue(uid = ''): void {
    this.#work.once(uid, this.#settings.controllerLagMs, () => this.#sync(uid));
  }

  #sync(uid: string): void {
    const replicaSet = this.#registry.store.withUid<ReplicaSet>(uid);
    if (replicaSet?.kind !== 'ReplicaSet') {
      this.#blocked.delete(uid);
      return;
    }
    const pods = this.#activePods(uid);
    const missing = replicaSet.metadata.deletionTimestamp ? 0 : (replicaSet.spec.replicas ?? 1) - pods.length;
    const room = this.#roomIn(replicaSet.metadata.namespace);
    for (let made = 0; made < Math.min(missing, room); made++) this.#createPod(replicaSet);
    for (const { metadata } of missing < 0 ? removalOrder(pods).slice(0, -missing) : []) {
      // A hook on an earlier deletion may have changed it.
      const pod = this.#registry.store.withUid(metadata.uid);
      if (pod) this.#registry.delete(pod, {}, { actor: CONTROLLER });
    }
    if (missing <= room) this.#blocked.delete(uid);
    else if (!this.#blocked.has(uid)) this.#blocked.set(uid, this.#quotaFailure(replicaSet));
    this.#report(uid, this.#statusOf(replicaSet, missing === 0 ? pods : this.#activePods(uid)));
  }

  #activePods(uid: string): Pod[] {
    return this.#registry.store.dependents<Pod>(uid, 'Pod').filter(isActive);
  }

  #quotaIn(namespace: string | undefined): number {
    const limits = this.#registry.store.slots('/resourcequotas', namespace).flatMap(({ object }) => {
      const hard = (object.spec as { hard?: Record<string, string | number> } | undefined)?.hard;
      return [hard?.pods ?? [], hard?.['count/pods'] ?? []].flat().map(Number);
    });
    return Math.min(...limits);
  }

  /** A terminating pod still counts against a quota. */
  #roomIn(namespace: string | undefined): number {
    const quota = this.#quotaIn(namespace);
    if (!Number.isFinite(quota)) return quota;
    return Math.max(0, quota - this.#registry.store.slots('/pods', namespace).length);
  }

  #quotaFailure({ metadata: { name, namespace } }: ReplicaSet): Condition {
    const limit = this.#quotaIn(namespace);
    return {
      type: 'ReplicaFailure',
      status: 'True',
      reason: 'FailedCreate',
      message: `pods "${name}-" is forbidden: exceeded quota: pods, requested: pods=1, used: pods=${limit}, limited: pods=${limit}`,
      lastTransitionTime: this.#registry.time.timestamp(),
    };
  }

  /** The template is already defaulted and valid, so this goes straight to the store. */
  #createPod(replicaSet: ReplicaSet): void {
    const { store, time } = this.#registry;
    const { name, namespace } = replicaSet.metadata;
    const { metadata: template, spec } = replicaSet.spec.template;
    const metadata = {
      name: this.#registry.newName('/pods', namespace, `${name}-`),
      namespace,
      uid: this.#registry.newUid(),
      resourceVersion: '',
      creationTimestamp: time.timestamp(),
      labels: template?.labels,
      annotations: template?.annotations,
      ownerReferences: controlledBy(replicaSet),
    };
    const after = { apiVersion: 'v1', kind: 'Pod', metadata, spec, status: { phase: 'Pending' } };
    const admitted = { ...after, spec: this.#registry.podWebhook?.(after) ?? spec };
    store.commit({ actor: CONTROLLER, after: admitted, at: time.now() });
  }

  #statusOf({ metadata: { uid = '', generation }, spec }: ReplicaSet, pods: readonly Pod[]): object {
    const now = this.#registry.time.now();
    const minReadyMs = (spec.minReadySeconds ?? 0) * 1000;
    const ready = pods.map(readySince).filter((since) => since !== undefined);
    const ahead = minReadyMs
      ? ready.map((since) => Date.parse(since) + minReadyMs).filter((at) => at > now)
      : [];
    if (ahead.length > 0) {
      const next = Math.min(...ahead);
      this.#work.once(`${uid} ${next}`, next - now, () => this.#enqueue(uid));
    }
    const failure = this.#blocked.get(uid);
    const available = ready.length - ahead.length;
    // Kubernetes leaves out a count of zero, apart from the first.
    return {
      replicas: pods.length,
      ...(ready.length > 0 && { readyReplicas: ready.length }),
      ...(available > 0 && { availableReplicas: available }),
      observedGeneration: generation,
      ...(failure && { conditions: [failure] }),
    };
  }

  #report(uid: string, status: object): void {
    const number = ++this.#reports;
    this.#work.after(this.#settings.statusLagMs, () => {
      const replicaSet = this.#registry.store.withUid(uid);
      if (!replicaSet || number < (this.#reported.get(uid) ?? 0)) return;
      this.#reported.set(uid, number);
      this.#registry.setStatus(replicaSet, status, CONTROLLER);
    });
  }
}

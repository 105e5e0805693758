import type { KubeObject } from '../../core/kube/kube.ts';
import { syncDeployment } from './deployments.ts';
import { copyOf } from './json.ts';
import { Kubelet } from './kubelet.ts';
import { FOREGROUND, type Registry } from './registry.ts';
import { ReplicaSets } from './replica-sets.ts';
import type { Change, Logged } from './store.ts';
import { CONTROLLER, type Settings, type Work } from './work.ts';

const isWaiting = (object: KubeObject | undefined): boolean =>
  !!object?.metadata.deletionTimestamp && !!object.metadata.finalizers?.includes(FOREGROUND);

/** Tells each controller of the writes that concern it, and collects garbage. */
export class Controllers {
  readonly kubelet: Kubelet;
  readonly #replicaSets: ReplicaSets;
  readonly #registry: Registry;
  readonly #work: Work;
  readonly #settings: Settings;
  /** Only an owner known to be gone counts as gone, because a loaded snapshot leaves many out. */
  readonly #gone = new Set<string | undefined>();

  constructor(registry: Registry, work: Work, settings: Settings) {
    this.kubelet = new Kubelet(registry, work, settings);
    this.#replicaSets = new ReplicaSets(registry, work, settings);
    this.#registry = registry;
    this.#work = work;
    this.#settings = settings;
  }

  see({ resource, change }: Logged): void {
    const { uid = '', ownerReferences = [] } = ((change.after ?? change.before) as KubeObject).metadata;
    if (resource === '/pods') {
      this.kubelet.see(change);
      this.#replicaSets.seePod(change);
    } else if (resource === 'apps/replicasets') {
      this.#replicaSets.seeReplicaSet(change);
      for (const owner of ownerReferences)
        if (owner.kind === 'Deployment') this.#enqueueDeployment(owner.uid);
    } else if (resource === 'apps/deployments') this.#enqueueDeployment(uid);
    else if (resource === '/resourcequotas') this.#replicaSets.retryBlocked();
    this.#collect(change);
    if (isWaiting(change.after)) this.#enqueueForeground(uid);
    if (!change.after) for (const owner of ownerReferences) this.#enqueueForeground(owner.uid);
  }

  #enqueueDeployment(uid: string): void {
    this.#work.once(`roll ${uid}`, this.#settings.controllerLagMs, () => syncDeployment(this.#registry, uid));
  }

  /** A foreground deletion removes the dependents first, while their owner stays, marked as deleted. */
  #enqueueForeground(uid: string): void {
    const { store } = this.#registry;
    if (!isWaiting(store.withUid(uid))) return;
    this.#work.once(`foreground ${uid}`, this.#settings.controllerLagMs, () => {
      for (const dependent of store.dependents(uid)) {
        const propagationPolicy =
          store.dependents(dependent.metadata.uid).length > 0 ? 'Foreground' : undefined;
        this.#registry.delete(dependent, { propagationPolicy }, { actor: CONTROLLER });
      }
      const owner = store.withUid(uid);
      if (!owner || store.dependents(uid).length > 0) return;
      const released = copyOf(owner);
      released.metadata.finalizers = released.metadata.finalizers?.filter((name) => name !== FOREGROUND);
      this.#registry.update(owner, released, { actor: CONTROLLER });
    });
  }

  #collect({ before, after }: Change): void {
    if (!after) this.#gone.add(before?.metadata.uid);
    for (const suspect of after ? [after] : this.#registry.store.dependents(before?.metadata.uid)) {
      if (!this.#isGarbage(suspect)) continue;
      this.#work.after(this.#settings.controllerLagMs, () => {
        const object = this.#registry.store.withUid(suspect.metadata.uid);
        if (object && this.#isGarbage(object)) this.#registry.delete(object, {}, { actor: CONTROLLER });
      });
    }
  }

  #isGarbage({ metadata }: KubeObject): boolean {
    return !metadata.deletionTimestamp && !!metadata.ownerReferences?.every(({ uid }) => this.#gone.has(uid));
  }
}

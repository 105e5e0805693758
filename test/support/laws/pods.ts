import { serves } from '../../../lib/local/traffic/network.ts';
import { ownerOf, sizeOf } from './objects.ts';

/** Law 1: "Count the pods: ReplicaSet status lags." */
export class Pods {
  /** By owner's uid, then name: when each pod became ready, and when it stopped serving. */
  readonly #spans = new Map<string, Map<string, { from: number; until?: number }>>();
  /** By ReplicaSet's uid: until when it was refused pods. */
  readonly #refusedUntil = new Map<string, number>();

  see({ type, object, at, by }) {
    const owner = ownerOf(object)?.uid ?? '';
    const spans = this.#spans.get(owner) ?? new Map();
    this.#spans.set(owner, spans);
    const known = spans.get(object.metadata.name);
    if (type !== 'DELETED' && serves(object)) {
      const since = object.status.conditions.find(({ type }) => type === 'Ready').lastTransitionTime;
      spans.set(object.metadata.name, { from: since ? Date.parse(since) : at });
    } else if (by === 'sluice' || (by === 'kube-controller-manager' && known?.until === undefined)) {
      // Sluice's own doing, which no stall excuses.
      spans.delete(object.metadata.name);
    } else if (known) known.until ??= at;
  }

  seeReplicaSet({ metadata: { uid }, status }, at: number) {
    const refused = status?.conditions?.some(({ type }) => type === 'ReplicaFailure');
    if (refused) this.#refusedUntil.set(uid, Infinity);
    else if (this.#refusedUntil.get(uid) === Infinity) this.#refusedUntil.set(uid, at);
  }

  wasRefusedPods({ metadata }, since: number) {
    return this.#refusedUntil.get(metadata.uid) >= since;
  }

  /** Those that serve now, and were available by then. */
  readyAt(set, at: number) {
    const spans = [...(this.#spans.get(set.metadata.uid)?.values() ?? [])];
    return spans.filter(({ from, until }) => !until && from + (set.spec.minReadySeconds ?? 0) * 1000 <= at)
      .length;
  }

  /** With the pods that were lost from `since` on. Those beyond the size are about to be removed. */
  availableOf(set, now: number, since = Infinity) {
    const readyBy = set.spec.minReadySeconds ? now - set.spec.minReadySeconds * 1000 : Infinity;
    let count = 0;
    for (const { from, until = Infinity } of this.#spans.get(set.metadata.uid)?.values() ?? []) {
      if (from <= readyBy && until >= since) count++;
    }
    return Math.min(count, sizeOf(set));
  }
}

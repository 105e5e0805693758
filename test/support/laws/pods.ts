import { serves } from '../../../lib/local/traffic/network.ts';
import { ownerOf, sizeOf } from './objects.ts';

/** Law 1: "Count the pods: ReplicaSet status lags." */
export class Pods {
  /** By owner's uid, then name: when each pod became ready, and when it stopped serving. */
  readonly #spans = new Map<string, Map<string, { from: number; until?: number }>>();
  /** By owner's uid, then name: when each pod was last not ready, and whether it said why it could not start. */
  readonly #waits = new Map<string, Map<string, { from: number; until?: number; stuck: boolean }>>();
  /** By ReplicaSet's uid: until when it was refused pods. */
  readonly #refusedUntil = new Map<string, number>();

  see({ type, object, at, by }) {
    const owner = ownerOf(object)?.uid ?? '';
    const spans = this.#spans.get(owner) ?? new Map();
    this.#spans.set(owner, spans);
    this.#seeWait(
      owner,
      object,
      at,
      type === 'DELETED' || object.metadata.deletionTimestamp || serves(object),
    );
    const known = spans.get(object.metadata.name);
    if (type !== 'DELETED' && serves(object)) {
      const since = object.status.conditions.find(({ type }) => type === 'Ready').lastTransitionTime;
      spans.set(object.metadata.name, { from: since ? Date.parse(since) : at });
    } else if ((by === 'sluice' || by === 'kube-controller-manager') && known?.until === undefined) {
      // Sluice's own doing, which no stall excuses.
      spans.delete(object.metadata.name);
    } else if (known) known.until ??= at;
  }

  #seeWait(owner: string, { metadata: { name }, status }, at: number, over: unknown) {
    const waits = this.#waits.get(owner) ?? new Map();
    this.#waits.set(owner, waits);
    const known = waits.get(name);
    const stuck = status?.containerStatuses?.some(({ state }) => state?.waiting) ?? false;
    if (!over) waits.set(name, { from: known && !known.until ? known.from : at, stuck });
    else if (known) known.until ??= at;
  }

  /** At some time from `since` on, a pod could not start, or had not been ready since `overdue`. */
  hadSickPod({ metadata }, since: number, overdue: number) {
    const waits = [...(this.#waits.get(metadata.uid)?.values() ?? [])];
    return waits.some(({ from, until = Infinity, stuck }) => until >= since && (stuck || from <= overdue));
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

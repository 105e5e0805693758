import { pluralOf } from '../../cluster/paths.ts';
import type { Instant, Kind, KubeObject, ObjectRef } from '../../core/kube/kube.ts';

/** One write. Without `before` it is a creation, and without `after` a removal. */
export interface Change {
  /** The field manager. */
  actor: string;
  before?: KubeObject;
  after?: KubeObject;
  at: Instant;
  subresource?: string;
}

export interface Logged {
  version: number;
  resource: string;
  change: Change;
}

/** The place of one object. Each write puts a new object there; none is ever changed. */
export interface Slot {
  object: KubeObject;
  json: string | undefined;
}

interface Shelf {
  slots: Map<string, Slot>;
  sorted: Slot[] | undefined;
}

/** How many writes a watch may fall behind before it gets a 410. */
const HISTORY = 2000;

const resources = new Map<string, Map<string, string>>();

/** Names a kind whichever version of its API is used, such as `apps/replicasets` or `/pods`. */
export function resourceOf({ apiVersion, kind }: Kind): string {
  const byKind = ensure(resources, apiVersion, () => new Map());
  return ensure(byKind, kind, () => `${apiVersion.split('/').at(-2) ?? ''}/${pluralOf(kind)}`);
}

function ensure<K, V>(map: Map<K, V>, key: K, make: () => V): V {
  let value = map.get(key);
  if (value === undefined) {
    value = make();
    map.set(key, value);
  }
  return value;
}

export function jsonOf(slot: Slot, apiVersion: string = slot.object.apiVersion): string {
  if (apiVersion !== slot.object.apiVersion) return JSON.stringify({ ...slot.object, apiVersion });
  slot.json ??= JSON.stringify(slot.object);
  return slot.json;
}

function sortedOf(shelf: Shelf | undefined): Slot[] {
  if (!shelf) return [];
  shelf.sorted ??= [...shelf.slots.values()].sort((a, b) =>
    a.object.metadata.name < b.object.metadata.name ? -1 : 1,
  );
  return shelf.sorted;
}

/** The embedded cluster's etcd: objects, their versions, and the recent writes. */
export class Store {
  version = 1;
  /** The oldest version that a watch can start from. */
  horizon = 0;
  history: Logged[] = [];
  readonly listeners = new Set<(logged: Logged) => void>();
  readonly #shelves = new Map<string, Map<string, Shelf>>();
  readonly #byUid = new Map<string, Slot>();
  readonly #byOwner = new Map<string, Set<Slot>>();

  slot(resource: string, namespace: string | undefined, name: string): Slot | undefined {
    return this.#shelves
      .get(resource)
      ?.get(namespace ?? '')
      ?.slots.get(name);
  }

  find<T extends KubeObject>(ref: ObjectRef): T | undefined {
    return this.slot(resourceOf(ref), ref.namespace, ref.name)?.object as T | undefined;
  }

  withUid<T extends KubeObject>(uid: string | undefined): T | undefined {
    return this.#byUid.get(uid ?? '')?.object as T | undefined;
  }

  /** By namespace and name, as etcd lists them. */
  slots(resource: string, namespace?: string): readonly Slot[] {
    const shelves = this.#shelves.get(resource);
    if (namespace) return sortedOf(shelves?.get(namespace));
    return [...(shelves?.keys() ?? [])].sort().flatMap((name) => sortedOf(shelves?.get(name)));
  }

  /** In the order that they gained this owner. */
  dependents<T extends KubeObject>(uid: string | undefined, kind?: string): T[] {
    const found: T[] = [];
    for (const { object } of this.#byOwner.get(uid ?? '') ?? []) {
      if (!kind || object.kind === kind) found.push(object as T);
    }
    return found;
  }

  /** Takes over `after`, and gives it the next version. */
  commit(change: Change): void {
    const { before, after } = change;
    const version = ++this.version;
    if (after) {
      after.metadata.resourceVersion = String(version);
      this.place(after);
    } else if (before) this.#remove(before);
    const logged = { version, resource: resourceOf((after ?? before) as KubeObject), change };
    if (this.history.push(logged) >= 2 * HISTORY) this.compact(HISTORY);
    for (const listener of this.listeners) listener(logged);
  }

  /** Forgets all but the latest writes. */
  compact(keep = 0): void {
    this.history = keep ? this.history.slice(-keep) : [];
    this.horizon = (this.history[0]?.version ?? this.version + 1) - 1;
  }

  /** Stores an object as it is, and tells nobody. */
  place(object: KubeObject): void {
    const { name, uid = '', ownerReferences } = object.metadata;
    const shelf = this.#shelfOf(object);
    const slot = ensure(shelf.slots, name, () => {
      shelf.sorted = undefined;
      return { object, json: undefined };
    });
    const previous = slot.object.metadata;
    if (previous.uid !== uid) this.#byUid.delete(previous.uid ?? '');
    for (const owner of previous.ownerReferences ?? []) {
      if (!ownerReferences?.some((kept) => kept.uid === owner.uid))
        this.#byOwner.get(owner.uid)?.delete(slot);
    }
    for (const owner of ownerReferences ?? []) ensure(this.#byOwner, owner.uid, () => new Set()).add(slot);
    this.#byUid.set(uid, slot);
    slot.object = object;
    slot.json = undefined;
  }

  #remove(object: KubeObject): void {
    const { name, uid = '', ownerReferences = [] } = object.metadata;
    const shelf = this.#shelfOf(object);
    const slot = shelf.slots.get(name) as Slot;
    for (const owner of ownerReferences) this.#byOwner.get(owner.uid)?.delete(slot);
    this.#byUid.delete(uid);
    shelf.slots.delete(name);
    shelf.sorted = undefined;
  }

  #shelfOf(object: KubeObject): Shelf {
    const shelves = ensure(this.#shelves, resourceOf(object), () => new Map());
    return ensure(shelves, object.metadata.namespace ?? '', () => ({ slots: new Map(), sorted: undefined }));
  }
}

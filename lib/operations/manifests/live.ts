import type { Cluster } from '../../cluster/cluster.ts';
import { type KubeObject, keyOf, type ObjectRef, refOf } from '../../core/kube/kube.ts';

/** From this many objects of one kind, a list costs less than asking for each. */
const WORTH_A_LIST = 20;

const collectionOf = (ref: ObjectRef): string => keyOf({ ...ref, name: '' });

/** Objects as they were when a request began. Each is read once. */
export class LiveObjects {
  readonly #cluster: Cluster;
  readonly #objects = new Map<string, Promise<KubeObject | undefined>>();
  readonly #lists = new Map<string, Promise<Map<string, KubeObject> | undefined>>();

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  /** Says what will be asked for. */
  expect(refs: readonly ObjectRef[]): void {
    const counts = new Map<string, number>();
    for (const ref of refs) {
      const count = (counts.get(collectionOf(ref)) ?? 0) + 1;
      counts.set(collectionOf(ref), count);
      if (count === WORTH_A_LIST && !this.#lists.has(collectionOf(ref)))
        this.#lists.set(collectionOf(ref), this.#listOf(ref));
    }
  }

  async get(ref: ObjectRef): Promise<KubeObject | undefined> {
    const list = await this.#lists.get(collectionOf(ref));
    if (list) return list.get(keyOf(ref));
    const object = this.#objects.get(keyOf(ref)) ?? this.#cluster.get(ref);
    this.#objects.set(keyOf(ref), object);
    return object;
  }

  /** Undefined if it fails: someone who may not list may still get, and any other failure will come again. */
  async #listOf({ apiVersion, kind, namespace }: ObjectRef): Promise<Map<string, KubeObject> | undefined> {
    const objects = await this.#cluster.list({ apiVersion, kind, namespace }).catch(() => undefined);
    return objects && new Map(objects.map((object) => [keyOf(refOf(object)), object]));
  }
}

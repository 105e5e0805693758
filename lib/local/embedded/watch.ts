import type { KubeObject } from '../../core/kube/kube.ts';
import type { Registry } from './registry.ts';
import { Rejection } from './rejection.ts';
import { type Filter, filterOf } from './selectors.ts';
import type { Logged } from './store.ts';
import type { ResourcePath } from './target.ts';

const BOOKMARK_MS = 60_000;

/** One open watch. It queues lines from the moment it is made. */
export class Watch {
  readonly #registry: Registry;
  readonly #target: ResourcePath;
  readonly #passes: Filter;
  readonly #queue: string[] = [];
  readonly #listener = (logged: Logged): void => this.#see(logged);
  #wake: (() => void) | undefined;
  #cancelBookmark: (() => void) | undefined;
  #cancelTimeout: (() => void) | undefined;
  #ended = false;

  constructor(registry: Registry, target: ResourcePath) {
    const { store, time } = registry;
    this.#registry = registry;
    this.#target = target;
    this.#passes = filterOf(target.resource, target.query);
    const from = Number(target.query.get('resourceVersion'));
    if (from && from < store.horizon)
      throw new Rejection(410, `too old resource version: ${from} (${store.horizon})`);
    if (from) for (const logged of store.history.filter(({ version }) => version > from)) this.#see(logged);
    else {
      for (const { object } of store.slots(target.resource, target.namespace)) {
        if (this.#shows(object)) this.#push('ADDED', object);
      }
    }
    store.listeners.add(this.#listener);
    const seconds = Number(target.query.get('timeoutSeconds'));
    if (seconds) this.#cancelTimeout = time.after(seconds * 1000, () => this.end());
  }

  async *lines(): AsyncIterable<string> {
    while (!this.#ended || this.#queue.length > 0) {
      if (this.#queue.length > 0) yield* this.#queue.splice(0);
      else {
        await new Promise<void>((resolve) => {
          this.#wake = resolve;
        });
      }
    }
  }

  end(): void {
    this.#ended = true;
    this.#registry.store.listeners.delete(this.#listener);
    this.#cancelBookmark?.();
    this.#cancelTimeout?.();
    this.#wake?.();
  }

  #shows(object: KubeObject | undefined): object is KubeObject {
    const { namespace } = this.#target;
    return (
      object !== undefined && (!namespace || object.metadata.namespace === namespace) && this.#passes(object)
    );
  }

  #see({ version, resource, change: { before, after } }: Logged): void {
    const watched = resource === this.#target.resource;
    if (watched && this.#shows(after)) this.#push(this.#shows(before) ? 'MODIFIED' : 'ADDED', after);
    else if (watched && this.#shows(before)) {
      this.#push('DELETED', {
        ...before,
        metadata: { ...before.metadata, resourceVersion: String(version) },
      });
    } else this.#bookmarkLater();
  }

  /** Only a watch that has fallen behind gets one, so a quiet cluster leaves the clock idle. */
  #bookmarkLater(): void {
    if (this.#cancelBookmark || this.#target.query.get('allowWatchBookmarks') !== 'true') return;
    this.#cancelBookmark = this.#registry.time.after(BOOKMARK_MS, () => {
      this.#cancelBookmark = undefined;
      this.#push('BOOKMARK', { metadata: { resourceVersion: String(this.#registry.store.version) } });
    });
  }

  #push(type: string, object: object): void {
    this.#queue.push(JSON.stringify({ type, object: { ...object, apiVersion: this.#target.apiVersion } }));
    this.#wake?.();
  }
}

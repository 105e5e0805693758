import { HASH_LABEL } from '../../core/kube/keys.ts';
import type { Instant, KubeObject, Pod } from '../../core/kube/kube.ts';
import { idOf } from './entry-points.ts';
import { isRoute, type Routing, routingOf, type Selector, selects } from './routing.ts';

/** One write to the cluster. The object is kept, so it must not be edited afterwards. */
export interface Change {
  type: 'ADDED' | 'MODIFIED' | 'DELETED';
  object: KubeObject;
  at: Instant;
}

const NO_ROUTING = routingOf([]);

/** Pods that no Rollout made, such as a Deployment's, count as one revision. */
export const revisionOf = ({ metadata }: KubeObject): string => metadata.labels?.[HASH_LABEL] ?? 'other';

/** A pod is taken to fail its requests from the moment it is told to stop. */
export const serves = ({ metadata, status }: Pod): boolean =>
  !metadata.deletionTimestamp &&
  (status?.conditions ?? []).some(({ type, status }) => type === 'Ready' && status === 'True');

/** The serving pods as they are, and the routes as they are and were. */
export class Network {
  readonly #routes = new Map<string, KubeObject>();
  readonly #pods = new Map<string, Pod>();
  readonly #history: { at: Instant; routing: Routing }[] = [];
  readonly #memoryMs: number;

  /** Routes that were replaced more than `memoryMs` before the latest change are forgotten. */
  constructor(memoryMs = Number.POSITIVE_INFINITY) {
    this.#memoryMs = memoryMs;
  }

  see({ type, object, at }: Change): void {
    if (object.kind === 'Pod') {
      if (type !== 'DELETED' && serves(object as Pod)) this.#pods.set(idOf(object), object as Pod);
      else this.#pods.delete(idOf(object));
    } else if (isRoute(object)) {
      if (type === 'DELETED') this.#routes.delete(idOf(object));
      else this.#routes.set(idOf(object), object);
      this.#history.push({ at, routing: routingOf([...this.#routes.values()]) });
      while ((this.#history[1]?.at ?? at) < at - this.#memoryMs) this.#history.shift();
    }
  }

  get routing(): Routing {
    return this.#history.at(-1)?.routing ?? NO_ROUTING;
  }

  routingAt(at: Instant): Routing {
    return this.#history.findLast((entry) => entry.at <= at)?.routing ?? NO_ROUTING;
  }

  /** Every routing that held at some moment from `from` on, oldest first. */
  routingsSince(from: Instant): Routing[] {
    const first = this.#history.findLastIndex(({ at }) => at <= from);
    return this.#history.slice(Math.max(0, first)).map(({ routing }) => routing);
  }

  podsBehind(selector: Selector): Pod[] {
    const pods: Pod[] = [];
    for (const pod of this.#pods.values()) {
      if (selects(selector, pod.metadata.namespace, pod.metadata.labels)) pods.push(pod);
    }
    return pods;
  }
}

import { EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Cluster } from '../lib/cluster/cluster.ts';
import type { Rollout } from '../lib/core/api/rollout.ts';
import { KINDS, type Kind, type KubeObject, type ReplicaSet } from '../lib/core/kube/kube.ts';
import { ROUTE_KINDS } from '../lib/core/routers/kinds.ts';

const WATCHED = [KINDS.rollout, KINDS.replicaSet, KINDS.service, ROUTE_KINDS.virtualService];
const PATIENCE_MS = 300_000;
/** Longer than a minute, in which a sweep would have done what a watch missed. */
const SILENCE_MS = 75_000;

export interface Change {
  object: KubeObject;
  before?: KubeObject;
  at: number;
}

/** The API server's clock too, since it runs on this machine. */
export const now = (): number => performance.timeOrigin + performance.now();

export function isResize({ object, before }: Change): boolean {
  const sizeOf = (each?: KubeObject): number => (each as ReplicaSet | undefined)?.spec.replicas ?? 0;
  return object.kind === 'ReplicaSet' && sizeOf(object) !== sizeOf(before);
}

/** Watches one namespace from outside, so that every contender is timed by the same instrument. */
export class Observer {
  readonly #objects = new Map<string, KubeObject>();
  readonly #events = new EventEmitter().setMaxListeners(0);
  readonly #stop = new AbortController();
  #lastAt = now();
  #failure: Error | undefined;

  static async of(cluster: Cluster, namespace: string): Promise<Observer> {
    const observer = new Observer();
    await Promise.all(WATCHED.map((kind) => observer.#start(cluster, kind, namespace)));
    return observer;
  }

  rollout(name: string): Rollout | undefined {
    return this.#objects.get(`Rollout/${name}`) as Rollout | undefined;
  }

  replicaSets(): ReplicaSet[] {
    return [...this.#objects.values()].filter(({ kind }) => kind === 'ReplicaSet') as ReplicaSet[];
  }

  /** Returns what ends the listening. */
  onChange(listener: (change: Change) => void): () => void {
    this.#events.on('change', listener);
    return (): void => void this.#events.off('change', listener);
  }

  /** The first change from now on that matches. */
  next(what: string, matches: (change: Change) => boolean): Promise<Change> {
    return new Promise((resolve, reject) => {
      const end = (): void => {
        clearTimeout(timer);
        clearTimeout(silence);
        this.#events.off('change', look).off('failed', fail);
      };
      const fail = (cause: Error): void => {
        end();
        reject(new Error(`gave up waiting until ${what}: ${cause.message}`, { cause }));
      };
      const look = (change: Change): void => {
        silence.refresh();
        if (!matches(change)) return;
        end();
        resolve(change);
      };
      const timer = setTimeout(() => fail(new Error('timed out')), PATIENCE_MS).unref();
      const silence = setTimeout(() => fail(new Error('nothing changes any more')), SILENCE_MS).unref();
      this.#events.on('change', look).on('failed', fail);
      if (this.#failure) fail(this.#failure);
    });
  }

  async until(what: string, holds: () => boolean): Promise<void> {
    if (!holds()) await this.next(what, holds);
  }

  /** Its status, once that is of this generation of its spec. */
  statusOf(name: string, generation: number): NonNullable<Rollout['status']> {
    const status = this.rollout(name)?.status;
    return status && Number(status.observedGeneration) >= generation ? status : {};
  }

  isHealthy(name: string, generation: number): boolean {
    const { phase, stableRS, currentPodHash } = this.statusOf(name, generation);
    return phase === 'Healthy' && stableRS === currentPodHash;
  }

  healthy(generations: ReadonlyMap<string, number>): Promise<void> {
    return this.until('the Rollouts are Healthy', () =>
      [...generations].every((each) => this.isHealthy(...each)),
    );
  }

  paused(generations: ReadonlyMap<string, number>): Promise<void> {
    return this.until('the Rollouts are paused', () =>
      [...generations].every((each) => this.statusOf(...each).pauseConditions?.length),
    );
  }

  /** Until no more than this many ReplicaSets want pods. */
  drained(serving: number): Promise<void> {
    const sized = (): number => this.replicaSets().filter(({ spec }) => spec.replicas).length;
    return this.until('the old revisions are scaled down', () => sized() <= serving);
  }

  /** Until nothing has changed for this long. */
  async quiet(ms: number): Promise<void> {
    const giveUpAt = now() + PATIENCE_MS;
    while (now() < this.#lastAt + ms) {
      if (now() > giveUpAt) throw new Error('the contender never stops writing');
      await sleep(this.#lastAt + ms - now());
    }
  }

  /** Ends every wait with this error. */
  fail(error: Error): void {
    this.#failure = error;
    this.#events.emit('failed', error);
  }

  stop(): void {
    this.#stop.abort();
  }

  async #start(cluster: Cluster, kind: Kind, namespace: string): Promise<void> {
    const query = { ...kind, namespace };
    let version = '';
    for await (const page of cluster.pages(query)) version = page.resourceVersion;
    const follow = async (): Promise<void> => {
      // A server closes the watch of a client that falls behind. It resumes where it was.
      while (!this.#stop.signal.aborted) {
        for await (const event of cluster.until(this.#stop.signal).watch(query, version)) {
          if (event.type === 'ERROR') throw new Error(event.message);
          if (event.type === 'BOOKMARK') continue;
          version = event.object.metadata.resourceVersion ?? version;
          this.#see(event.object, event.type === 'DELETED');
        }
      }
    };
    follow().catch((error) => this.fail(error));
  }

  #see(object: KubeObject, deleted: boolean): void {
    const key = `${object.kind}/${object.metadata.name}`;
    const before = this.#objects.get(key);
    if (deleted) this.#objects.delete(key);
    else this.#objects.set(key, object);
    this.#lastAt = now();
    this.#events.emit('change', { object, before, at: this.#lastAt });
  }
}

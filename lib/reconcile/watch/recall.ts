import type { Cluster, Query } from '../../cluster/cluster.ts';
import type { KubeObject, ObjectRef } from '../../core/kube/kube.ts';
import { isConfig } from '../../core/model/config.ts';
import type { Recall, Subject } from '../context.ts';
import { intercept } from '../intercept.ts';
import type { Memory } from './memory.ts';
import type { Question } from './recollection.ts';

/** One Rollout's use of the watch's memory, from step to step. */
export class RolloutRecall implements Recall {
  left?: KubeObject;
  polled = false;
  statusDueAt?: number;
  readonly #memory: Memory;
  readonly #subject: Subject;
  /** Nothing from before this moment is recalled. */
  #since = Infinity;
  /** Present while reads may be answered from memory. */
  #span?: { ageMs: number; currentAt: number; resized?: boolean };
  /** Of each ReplicaSet by uid, as these steps last read or wrote it. */
  readonly #generations = new Map<string | undefined, number | undefined>();

  constructor(memory: Memory, subject: Subject) {
    this.#memory = memory;
    this.#subject = subject;
  }

  distrust(): void {
    this.#since = this.#memory.moment();
  }

  release(): void {
    this.#memory.release(this.#subject);
  }

  async within<T>(ageMs: number, read: () => Promise<T>): Promise<{ value: T; currentAt: number }> {
    const span = { ageMs, currentAt: Infinity, resized: false };
    this.#span = span;
    const value = await read().finally(() => {
      this.#span = undefined;
    });
    if (!span.resized || span.currentAt === Infinity) return { value, currentAt: span.currentAt };
    // Another step takes a ReplicaSet from 3 pods to 1 to 4. If the pods' stream is late, 2 that have gone would count.
    this.distrust();
    return this.within(ageMs, read);
  }

  /** The same cluster, as this Rollout's steps are to see it. */
  over(cluster: Cluster): Cluster {
    const memory = this.#memory;
    const writing = intercept(cluster, {
      sending: () => {
        const sentAt = memory.moment();
        return (object, made): void => {
          this.#noteGeneration(object);
          memory.wrote(object, made ? sentAt : undefined);
        };
      },
    });
    const get = async <T extends KubeObject>(ref: ObjectRef): Promise<{ objects: T[] }> => {
      const object = await cluster.get<T>(ref);
      return { objects: object ? [object] : [] };
    };
    const list = async <T extends KubeObject>(query: Query): Promise<{ objects: T[]; version?: string }> => {
      const pages = [];
      for await (const page of cluster.pages<T>(query)) pages.push(page);
      return { objects: pages.flatMap(({ items }) => items), version: pages[0]?.resourceVersion };
    };
    return {
      ...writing,
      // A step that makes no request has no reply to take the time from.
      serverTime: () => cluster.serverTime({ running: true }),
      until: (signal) => this.over(cluster.until(signal)),
      get: async <T extends KubeObject>(ref: ObjectRef) => (await this.#answer<T>(ref, () => get(ref)))[0],
      list: <T extends KubeObject>(query: Query) => this.#answer<T>(query, () => list(query)),
    };
  }

  async #answer<T extends KubeObject>(
    question: Question,
    read: () => Promise<{ objects: T[]; version?: string }>,
  ): Promise<T[]> {
    const span = this.#span;
    if (!span || isConfig(question)) return (await read()).objects;
    const horizon = Math.max(this.#since, this.#memory.moment() - span.ageMs);
    const recalled = this.#memory.recall(this.#subject, question, horizon);
    const objects = (recalled?.objects as T[]) ?? (await this.#memory.learn(this.#subject, question, read));
    span.currentAt = Math.min(span.currentAt, recalled?.currentAt ?? Infinity);
    for (const object of objects) if (this.#noteGeneration(object)) span.resized = true;
    return objects;
  }

  /** Returns whether it is a ReplicaSet that had another. */
  #noteGeneration({ kind, metadata: { uid, generation } }: KubeObject): boolean {
    if (kind !== 'ReplicaSet') return false;
    const last = this.#generations.get(uid) ?? generation;
    this.#generations.set(uid, generation);
    return last !== generation;
  }
}

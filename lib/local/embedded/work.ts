import type { Time } from './time.ts';

/** How slow the cluster is. Tests may change these at any moment. */
export interface Settings {
  /** From a pod's creation until it is ready, unless its image has a time of its own. */
  startMs: number;
  /** From the end of a deleted pod's `preStop` sleep until it is gone. */
  terminateMs: number;
  /** How stale a ReplicaSet's status is. */
  statusLagMs: number;
  /** How long controllers take to notice a change. */
  controllerLagMs: number;
}

export const CONTROLLER = 'kube-controller-manager';

/** The controllers' queue. Their work starts only once the write that caused it is complete. */
export class Work {
  readonly #time: Time;
  readonly #queue: (() => void)[] = [];
  readonly #waiting = new Set<string>();
  #busy = false;

  constructor(time: Time) {
    this.#time = time;
  }

  /** Does something, and then whatever follows from it without delay. */
  run<T>(action: () => T): T {
    if (this.#busy) return action();
    this.#busy = true;
    try {
      const result = action();
      for (let job = this.#queue.shift(); job; job = this.#queue.shift()) job();
      return result;
    } finally {
      this.#busy = false;
    }
  }

  after(ms: number, job: () => void): void {
    if (ms > 0) this.#time.after(ms, () => this.run(job));
    else this.#queue.push(job);
  }

  /** Like `after`, unless a job with this key is already waiting. */
  once(key: string, ms: number, job: () => void): void {
    if (this.#waiting.has(key)) return;
    this.#waiting.add(key);
    this.after(ms, () => {
      this.#waiting.delete(key);
      job();
    });
  }
}

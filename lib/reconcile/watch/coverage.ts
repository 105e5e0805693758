import type { Query } from '../../cluster/cluster.ts';
import type { LabelSelector } from '../../core/kube/kube.ts';
import { selectorIn, unmetKeys } from '../../core/kube/selector.ts';
import type { Recollection } from './recollection.ts';

/** A quiet stream reaches no mark, and the oldest are the first to be of no use. */
const MOST_MARKS = 64;

/**
 * How far one stream can be believed. A stream that is late looks like one with nothing to tell, so its silence
 * proves nothing. But it is in order: once it reaches a version that the server gave at 10:00:00, it has told of
 * everything before 10:00:00.
 */
export class Coverage {
  /** The version that it has reached. */
  reached: number;
  /** Nothing that happened before this moment is still to come. */
  currentAt = 0;
  readonly #from: number;
  readonly #openedAt: number;
  readonly #selector: LabelSelector;
  #marks: { version: number; askedAt: number }[] = [];

  constructor({ labelSelector = '' }: Query, from: number, openedAt: number) {
    this.reached = from;
    this.#from = from;
    this.#openedAt = openedAt;
    this.#selector = selectorIn(labelSelector) ?? {};
  }

  /** No change can have fallen between the read and the stream's start. */
  follows({ askedAt, floor = 0 }: Recollection): boolean {
    return askedAt > this.#openedAt || floor >= this.#from;
  }

  /** It tells of each of these objects. */
  shows({ objects }: Recollection): boolean {
    return objects.every(({ metadata }) => unmetKeys(this.#selector, metadata.labels ?? {}).length === 0);
  }

  /** The server had got no further than `version` at the moment `askedAt`. */
  mark(version: number, askedAt: number): void {
    this.#marks = [...this.#marks.slice(1 - MOST_MARKS), { version, askedAt }];
    this.reach(this.reached);
  }

  reach(version: number): void {
    this.reached = version;
    for (const mark of this.#marks)
      if (mark.version <= version) this.currentAt = Math.max(this.currentAt, mark.askedAt);
    this.#marks = this.#marks.filter((mark) => mark.version > version);
  }
}

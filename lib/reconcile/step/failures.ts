/** What a write's failure means: read again, try once more, or give it up for now. */
import { ApiError } from '../../cluster/cluster.ts';
import { digestOf } from '../../core/kube/digest.ts';
import { keyOf } from '../../core/kube/kube.ts';
import type { Write } from '../../core/kube/write.ts';
import { type Failure, refusalKeyOf } from '../../core/model/refusals.ts';
import { type Applied, isRefused, noEffectOf } from './apply.ts';

/** A webhook that hangs takes 10 s to fail. Two of those would use up the invocation. */
const SLOW_MS = 2000;

/** What a write changes, whatever it is conditional on. */
function gistOf(write: Write): string {
  if (write.op === 'patch') return digestOf([keyOf(write.ref), write.ops.filter(({ op }) => op !== 'test')]);
  if (write.op !== 'update') return `${write.op} ${keyOf(write.ref)}`;
  const { labels, annotations, finalizers, ownerReferences } = write.body.metadata;
  return digestOf([
    keyOf(write.ref),
    { ...write.body, metadata: [labels, annotations, finalizers, ownerReferences], status: undefined },
  ]);
}

/** One invocation's failed writes. */
export class Failures {
  readonly all: Failure[] = [];
  /** One of them was not a refusal, but a fault of the server's. */
  faulted = false;
  readonly #tries = new Map<string, number>();
  #landed: readonly Write[] = [];

  /** `known` tells whether a write has been refused before. */
  note(
    { failed, landed }: Applied,
    { tookMs, known }: { tookMs: number; known(write: Write): boolean },
    at: number,
  ): void {
    this.#landed = landed.filter((write) => !('subresource' in write));
    for (const { write, error } of failed) {
      if (!(error instanceof ApiError)) throw error;
      // After a true conflict the write is planned from a newer version. The very same one again and again is up
      // against a webhook that answers 409, or a name that another owner's object has taken.
      const key = error.conflict ? digestOf(write) : refusalKeyOf(write);
      const tries = (this.#tries.get(key) ?? 0) + 1;
      this.#tries.set(key, tries);
      // After a 5xx or a timeout the write may have landed, and only a read can tell.
      const refused = isRefused({ write, error });
      if (error.conflict ? tries < 3 : !refused && tries < 2 && tookMs <= SLOW_MS && !known(write)) continue;
      if (this.all.some((one) => refusalKeyOf(one.write) === refusalKeyOf(write))) continue;
      this.all.push({ write, message: error.message, at });
      this.faulted ||= !error.conflict && !refused;
    }
  }

  /** A write that has just landed and is wanted again had no effect. Returns whether there was one. */
  noteRepeats(writes: readonly Write[], at: number): boolean {
    const isRepeat = (write: Write): boolean =>
      this.#landed.some(
        (one) =>
          one.ref.name === write.ref.name && one.reason === write.reason && gistOf(one) === gistOf(write),
      );
    const repeats = writes.filter(isRepeat);
    this.#landed = [];
    this.all.push(...repeats.map((write) => ({ write, message: noEffectOf(write), at })));
    return repeats.length > 0;
  }
}

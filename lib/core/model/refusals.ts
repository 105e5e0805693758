/** A write that the server turns down is remembered, so that it backs off and everyone can see why. */
import * as z from 'zod';
import { digestOf } from '../kube/digest.ts';
import { type Instant, type KubeObject, keyOf, refOf } from '../kube/kube.ts';
import { testedGenerationOf } from '../kube/patch.ts';
import type { Write } from '../kube/write.ts';

export const refusal = z.object({
  key: z.string(),
  /** A digest, to tell which object is stuck. */
  object: z.string(),
  /** The object's, if the write tested it. Once its spec has changed, it is not stuck. */
  generation: z.number().optional(),
  message: z.string(),
  /** How often, and when last. */
  count: z.int().min(1),
  at: z.number(),
});

export type StoredRefusal = z.infer<typeof refusal>;

/** A write that failed in this invocation. */
export interface Failure {
  write: Write;
  message: string;
  at: Instant;
  /** It is not of a write that the plan asks for, but of an Event, or of a run's or an Experiment's own step. */
  aside?: boolean;
}

/** The state itself could not be written, so this one cannot be remembered. */
export const isOfState = ({ write }: Failure): boolean =>
  write.ref.kind === 'Rollout' && !('subresource' in write);

export const isAside = ({ aside }: Failure): boolean => aside === true;

/** A plan that does not want a write cannot tell when its failure is over. It is shown until two sweeps have not met it. */
const SHOWN_MS = 120_000;
export const ASIDE = 'aside';
const KEPT = 16;
const MESSAGE_LENGTH = 600;
const LONGEST_BACKOFF_MS = 60_000;
/** A server that words each refusal anew then costs two writes a minute. */
const NEW_CAUSE_MS = 30_000;
/** One that is still wanted has been tried again by then. */
const FORGET_MS = 10 * 60_000;
/** Three seconds of refusals are a policy, not a blip. */
const STUCK_COUNT = 3;

/**
 * With the reason in it, a policy that refuses a weight of 80 does not delay the abort's write of 0. Pods, runs and
 * deletions are many, and share a key.
 */
export function refusalKeyOf(write: Write): string {
  const { ref, op, reason } = write;
  if ('subresource' in write) return 'status';
  return digestOf(
    ['Pod', 'AnalysisRun', 'Experiment'].includes(ref.kind) || op === 'delete'
      ? [ref.kind, op]
      : [keyOf(ref), reason],
  );
}

export const retryAtOf = ({ at, count }: StoredRefusal): Instant =>
  at + Math.min(LONGEST_BACKOFF_MS, 1000 * 2 ** (count - 1));

export function remembered(
  refusals: readonly StoredRefusal[] = [],
  now: Instant,
): StoredRefusal[] | undefined {
  const recent = refusals.filter(({ at }) => now - at < FORGET_MS);
  return recent.length > 0 ? recent : undefined;
}

const entryOf = ({ write, message, at, aside }: Failure, count: number): StoredRefusal => ({
  key: aside ? ASIDE : refusalKeyOf(write),
  object: digestOf(keyOf(write.ref)),
  generation: testedGenerationOf(write),
  message: message.slice(0, MESSAGE_LENGTH),
  count,
  at,
});

export function withFailures(
  stored: readonly StoredRefusal[] | undefined,
  failures: readonly Failure[],
  now: Instant,
): StoredRefusal[] | undefined {
  let refusals = remembered(stored, now);
  for (const failure of failures) {
    const { write, at } = failure;
    const { key, message } = entryOf(failure, 1);
    const last = refusals?.find((one) => one.key === key);
    // A disruption budget says no until the next pod is ready, which is the moment to ask again: no backoff.
    // So its refusal is stored again only to give a new cause.
    const known = write.op === 'evict' && last && (last.message === message || at - last.at < NEW_CAUSE_MS);
    if (known || (last && last.at >= at)) continue;
    const others = (refusals ?? []).filter(
      (one) => one !== last && (refusals?.length !== KEPT || now - one.at < 2 * LONGEST_BACKOFF_MS),
    );
    // If 17 took turns at 16 places, none would ever back off. The last is tried in each step, but causes none.
    if (others.length < KEPT) refusals = [entryOf(failure, (last?.count ?? 0) + 1), ...others];
  }
  return refusals;
}

/** What is known against each write. */
export class Refusals {
  readonly #stored: readonly StoredRefusal[];
  readonly #failed: ReadonlySet<string>;
  readonly #now: Instant;

  constructor(stored: readonly StoredRefusal[] | undefined, failures: readonly Failure[], now: Instant) {
    const fresh = failures.map((failure) => entryOf(failure, 1));
    this.#stored = [...(stored ?? []), ...fresh];
    this.#failed = new Set(fresh.map(({ key }) => key));
    this.#now = now;
  }

  of(write: Write): StoredRefusal | undefined {
    const key = this.#stored.length > 0 && refusalKeyOf(write);
    return this.#stored.find((one) => one.key === key);
  }

  /** One that the state has no room for is known only once a step has met it. Status would gain and lose it in each. */
  shownOf(write: Write): StoredRefusal | undefined {
    const known = this.of(write);
    return known && this.#stored.indexOf(known) < KEPT ? known : undefined;
  }

  get asides(): { message: string; until: Instant }[] {
    const shown = this.#stored.filter(({ key, at }) => key === ASIDE && at + SHOWN_MS > this.#now);
    return shown.map(({ message, at }) => ({ message, until: at + SHOWN_MS }));
  }

  /** It has not failed in this invocation, and is not backing off. */
  allows(write: Write): boolean {
    if (this.#failed.size > 0 && this.#failed.has(refusalKeyOf(write))) return false;
    const known = write.op === 'evict' ? undefined : this.of(write);
    return !known || retryAtOf(known) <= this.#now;
  }

  concern(ref: Write['ref']): boolean {
    return this.#stored.some(({ object }) => object === digestOf(keyOf(ref)));
  }

  /** Pods cannot be patched. To go around that drops requests, so this invocation must have seen it for itself. */
  get arePodsStuck(): boolean {
    const key = this.#failed.size > 0 ? digestOf(['Pod', 'patch']) : '';
    return this.#failed.has(key) && this.#stored.some((one) => one.key === key && one.count >= STUCK_COUNT);
  }

  /** The way back goes around it, until it is tried again. */
  isStuck(object: KubeObject): boolean {
    return this.#lasting(object).some((one) => retryAtOf(one) > this.#now);
  }

  /** Why an object was lately stuck, and when that may next change. */
  causeAt(object: KubeObject, since: Instant): { message: string; until: Instant } | undefined {
    const known = this.#lasting(object).find(({ at }) => at >= since && at + SHOWN_MS > this.#now);
    if (!known) return undefined;
    const retryAt = retryAtOf(known);
    return { message: known.message, until: retryAt > this.#now ? retryAt : known.at + SHOWN_MS };
  }

  #lasting(object: KubeObject): StoredRefusal[] {
    return this.#stored.filter(
      (one) =>
        one.count >= STUCK_COUNT &&
        one.object === digestOf(keyOf(refOf(object))) &&
        (one.generation === undefined || one.generation === object.metadata.generation),
    );
  }
}

/**
 * How far a step believes the watch's memory. Memory of any age may show that there is nothing to do, for a change
 * that it lacks will prompt another step. A command's record, and status that announces nothing, may be written from
 * it too, as both are conditional on the Rollout. Every other write rests on what is known to be recent.
 */
import type { Rollout } from '../../core/api/rollout.ts';
import { sameData } from '../../core/kube/digest.ts';
import { STATE } from '../../core/kube/keys.ts';
import type { KubeObject } from '../../core/kube/kube.ts';
import { editsIn, positionOf } from '../../core/model/projection.ts';
import { storedIn } from '../../core/model/state.ts';
import { plan } from '../../core/plan.ts';
import type { Plan } from '../../core/plans/plan.ts';
import type { Snapshot } from '../../core/snapshot/snapshot.ts';
import type { Context } from '../context.ts';
import { FRESH_MS, observe, type Reading } from './observe.ts';

/** It leaves a step half of the time for which a read is fresh. */
export const RECENT_MS = FRESH_MS / 2;

const versionOf = (object: KubeObject | undefined): string | undefined => object?.metadata.resourceVersion;

/** Nothing has been written since to what the earlier snapshot could write to. */
export function hasSameObjects(earlier: Snapshot, later: Snapshot): boolean {
  const versionsOf = ({ replicaSets, objects }: Snapshot): unknown =>
    [...replicaSets, ...objects.values()].map(versionOf).sort();
  return sameData(versionsOf(earlier), versionsOf(later));
}

/** Only its status differs, by a client's edit. */
function isEdited(left: KubeObject | undefined, rollout: Rollout): boolean {
  const gistOf = ({ metadata: { uid, generation, labels, annotations } }: KubeObject): unknown => [
    uid,
    generation,
    labels,
    annotations?.[STATE],
  ];
  const { state } = storedIn(rollout);
  return Boolean(left && state && sameData(gistOf(left), gistOf(rollout)) && editsIn(rollout.status, state));
}

export class Recalling {
  /** The latest snapshot is not known to be recent. */
  aged = false;
  readonly #context: Context;
  readonly #reading: Reading;
  #ageMs: number;
  #begun = false;

  constructor(context: Context, reading: Reading) {
    this.#context = context;
    this.#reading = reading;
    this.#ageMs = context.recall?.polled ? RECENT_MS : Infinity;
  }

  /** From the next observation on. */
  requireRecent(): void {
    this.#ageMs = RECENT_MS;
  }

  async observe(rollout: Rollout): Promise<Snapshot> {
    const { recall } = this.#context;
    // Whoever changed the Rollout may have changed anything else first, and the streams keep no order between them.
    if (!this.#begun && versionOf(recall?.left) !== versionOf(rollout)) recall?.distrust();
    this.#begun = true;
    return this.#recalled(rollout);
  }

  /** The plan that records a command in status, if it can be made from memory. It moves nothing. */
  async recordingOf(rollout: Rollout): Promise<{ snapshot: Snapshot; plan: Plan } | undefined> {
    const { recall, cluster } = this.#context;
    if (this.#begun || !isEdited(recall?.left, rollout)) return undefined;
    const snapshot = { ...(await this.#recalled(rollout)), stale: true };
    const early = plan(snapshot, cluster.serverTime());
    const [before, after] = [storedIn(rollout).state, early.state];
    // To drop a command, to choose a revision to go back to, or to begin an attempt takes a fresh read.
    const taken =
      before &&
      !early.opening &&
      after?.stable === before.stable &&
      !sameData(positionOf(before), positionOf(after));
    const sound = taken && this.#reading.unread.size === 0 && early.writes[0]?.ref.kind === 'Rollout';
    return sound ? { snapshot, plan: { ...early, writes: early.writes.slice(0, 1) } } : undefined;
  }

  async #recalled(rollout: Rollout): Promise<Snapshot> {
    const { recall, clock } = this.#context;
    const read = (): Promise<Snapshot> => observe(this.#context, rollout, this.#reading);
    if (!recall) return read();
    // The memory has them too, and knows their age.
    this.#reading.leads = undefined;
    const askedAt = clock.now();
    const { value, currentAt } = await recall.within(this.#ageMs, read);
    this.aged = currentAt < askedAt - RECENT_MS;
    if (!this.aged) this.#reading.countedAt = Math.min(this.#reading.countedAt, currentAt);
    return value;
  }
}

/** Repeats observe, plan and apply for one Rollout, while that makes progress and there is time. */

import { ApiError } from '../../cluster/cluster.ts';
import { messageOf } from '../../cluster/failures.ts';
import type { Rollout } from '../../core/api/rollout.ts';
import { sameData } from '../../core/kube/digest.ts';
import { INSTANCE_LABEL } from '../../core/kube/keys.ts';
import { KINDS, type KubeObject } from '../../core/kube/kube.ts';
import { Refusal } from '../../core/kube/refusal.ts';
import type { Write } from '../../core/kube/write.ts';
import type { Command } from '../../core/model/command.ts';
import { type Failure, isAside } from '../../core/model/refusals.ts';
import { storedIn } from '../../core/model/state.ts';
import { plan } from '../../core/plan.ts';
import type { Plan } from '../../core/plans/plan.ts';
import type { Snapshot } from '../../core/snapshot/snapshot.ts';
import { differsInDetail } from '../../core/status/detail.ts';
import { withAlarms } from '../alarms/asking.ts';
import type { Context, Outcome, Subject } from '../context.ts';
import { subjectKey, subjectOf } from '../subjects.ts';
import { withUpstreams } from '../waves/upstreams.ts';
import { type Applied, applyWrites } from './apply.ts';
import { Failures } from './failures.ts';
import { lacksFor } from './lacks.ts';
import { FRESH_MS, folded, type Reading } from './observe.ts';
import { Outbox } from './outbox.ts';
import { hasSameObjects, Recalling } from './recalling.ts';
import { Verifying } from './verifying.ts';

/** A step that loses this often in a row is racing another, which will finish the work. A command keeps trying. */
const MAX_CONFLICTS = 12;
/** A safeguard: no release needs this many rounds without waiting once. */
const MAX_ROUNDS = 100;

const isOfStatus = (write: Write): boolean => 'subresource' in write;
/** A later status puts an earlier one right, but cannot take back what it announced. */
const isRevocable = (write: Write): boolean => isOfStatus(write) && !write.events?.length;

export const sequenceOf = (rollout: KubeObject): number => storedIn(rollout).state?.seq ?? 0;

export class Stepper {
  /** The latest plan. */
  plan?: Plan;
  readonly #context: Context;
  readonly #subject: Subject;
  readonly #until: number;
  readonly #outbox: Outbox;
  readonly #follow = new Map<string, Subject>();
  readonly #failures = new Failures();
  /** A read that has failed is not made again: one that hangs would take its 10 s in every round. */
  readonly #reading: Reading = { unread: new Map(), countedAt: 0 };
  readonly #verifying: Verifying;
  readonly #recalling: Recalling;
  /** Until it is recorded. */
  #command?: Command;
  #rollout?: Rollout;
  #snapshot?: Snapshot;
  /** The Rollout is known to have been unchanged after everything else was read. */
  #confirmed = false;
  /** Asked once in an invocation, for each generation of the spec. */
  readonly #lacks = new Map<number | undefined, readonly string[] | undefined>();
  #writes = 0;
  #won = false;
  #unfinished = false;
  #deferred = false;

  constructor(context: Context, subject: Subject, until: number) {
    this.#context = context;
    this.#subject = subject;
    this.#until = until;
    this.#outbox = new Outbox(context);
    this.#verifying = new Verifying(context, this.#reading);
    this.#recalling = new Recalling(context, this.#reading);
  }

  /** Undefined if it is gone, or is another controller's. */
  async read(known?: KubeObject): Promise<Rollout | undefined> {
    const { namespace, name } = this.#subject;
    const rollout = known ?? (await this.#context.cluster.get({ ...KINDS.rollout, namespace, name }));
    const ours =
      (rollout?.metadata.labels?.[INSTANCE_LABEL] || undefined) === (this.#context.instanceId || undefined);
    this.#rollout = ours ? (rollout as Rollout | undefined) : undefined;
    return this.#rollout;
  }

  /** Returns whether the command, if there is one, is now recorded. Once it is, a failure only leaves work undone. */
  async run(sent?: Command): Promise<boolean> {
    this.#command = sent;
    this.#reading.commanded ||= sent !== undefined;
    this.#reading.hurried ||= sent?.verb === 'abort' || sent?.verb === 'rollback';
    await this.#rounds().catch((error) => {
      if (!sent || this.#command || !(error instanceof ApiError)) throw error;
      this.#context.log.warn(`a step failed, and will be taken again: ${error.message}`, {
        ...this.#subject,
      });
      this.#unfinished = true;
    });
    return this.#command === undefined;
  }

  async #rounds(): Promise<void> {
    const { clock, cluster, recall } = this.#context;
    let conflicts = 0;
    let projected = false;
    this.#unfinished = false;
    await this.#recordAhead();
    for (let round = 0; ; ) {
      const observed = await this.#observed();
      if (!observed) break;
      const planOf = (seen: Snapshot): Plan =>
        plan(
          { ...seen, failures: this.#failures.all, lacks: this.#lacks.get(seen.rollout.metadata.generation) },
          cluster.serverTime(),
          this.#command,
        );
      const hoped = planOf(this.#verifying.informed(observed));
      // The answer may have taken 5 s, by when the pods need counting again.
      if (await this.#surveyed(hoped)) continue;
      const verified = await this.#verifying.verified(observed, hoped);
      const snapshot = verified ? { ...observed, pods: verified.pods } : observed;
      this.plan = verified ? planOf(verified) : hoped;
      if (this.#failures.noteRepeats(this.plan.writes, cluster.serverTime()))
        this.plan = planOf(verified ?? this.#verifying.informed(observed));
      if (this.plan.commanded === false) this.#command = undefined;
      if (snapshot.stale && !this.plan.commanded) {
        this.#snapshot = undefined;
        continue;
      }
      // A CRD that prunes a field of status would have its write repeated.
      if (this.plan.writes.every((write) => projected && isOfStatus(write))) break;
      if (this.#recalling.aged && !this.plan.writes.every(isRevocable)) {
        this.#snapshot = undefined;
        this.#recalling.requireRecent();
        continue;
      }
      this.#deferred = this.#defers(this.plan);
      if (this.#deferred) break;
      if (round === MAX_ROUNDS)
        throw new Error(`the step does not come to rest: ${this.plan.writes[0]?.reason}`);
      const outraced = conflicts >= MAX_CONFLICTS * (this.#command ? 5 : 1);
      this.#unfinished = outraced || (round + conflicts > 0 && clock.now() >= this.#until);
      if (this.#unfinished) break;
      this.#outbox.sendIfSlow(snapshot.rollout);
      const startedAt = clock.now();
      const applied = await this.#apply(snapshot, this.plan);
      const progressed = applied.landed.length > 0;
      if (this.plan.commanded && progressed) this.#command = undefined;
      conflicts = progressed ? 0 : conflicts + 1;
      round += Number(progressed);
      await this.#absorb(snapshot, applied, clock.now() - startedAt);
      projected = applied.landed.some(isOfStatus);
    }
    if (recall) recall.left = this.#rollout;
  }

  /** Records a command in status while the rest is read, so that an abort is the state and then the route. */
  async #recordAhead(): Promise<void> {
    const rollout = this.#rollout;
    const early = rollout && (await this.#recalling.recordingOf(rollout));
    if (!early) return;
    const [applied, seen] = await Promise.all([
      applyWrites(this.#context, early.plan.writes, {
        ...this.#subject,
        revision: early.plan.state?.revision,
      }),
      this.#recalling.observe(rollout),
    ]);
    this.#count(applied, seen);
    const next = applied.landed.length > 0 ? folded(seen, applied.written) : undefined;
    if (!next) return this.#forget();
    // What is as it was before the state was written cannot belong to a later stage.
    await this.#take(next, hasSameObjects(early.snapshot, seen));
  }

  #defers({ writes, facts, status }: Plan): boolean {
    const { recall, clock } = this.#context;
    const patient = clock.now() < (recall?.statusDueAt ?? 0);
    const sound = this.#failures.all.length + this.#reading.unread.size === 0;
    return patient && sound && writes.every(isOfStatus) && differsInDetail(facts.rollout.status, status());
  }

  /** Whether it has just asked what the analyses lack, as an attempt begins or waits to. */
  async #surveyed({ opening, facts, writes }: Plan): Promise<boolean> {
    const { generation } = facts.rollout.metadata;
    if (!opening || this.#lacks.has(generation)) return false;
    // One that is held already has its writes first, so that stable's size never waits for the answer (law 8).
    if (storedIn(facts.rollout).state?.lacks && !writes.every(isOfStatus)) return false;
    this.#lacks.set(generation, await lacksFor(this.#context, facts));
    return true;
  }

  async #observed(): Promise<Snapshot | undefined> {
    const { clock } = this.#context;
    if (this.#snapshot && !this.#snapshot.stale && clock.now() - this.#reading.countedAt > FRESH_MS)
      await this.#forget();
    while (!this.#snapshot && this.#rollout)
      await this.#take(await this.#recalling.observe(this.#rollout), false);
    return this.#snapshot;
  }

  async #take(seen: Snapshot, confirmed: boolean): Promise<void> {
    const alarmed = await withAlarms(this.#context, seen, this.#reading);
    if (!alarmed) return this.#forget();
    this.#snapshot = await withUpstreams(this.#context, alarmed, this.#reading);
    this.#confirmed = confirmed;
  }

  /** Analyses change the state every 2 s, and a full read from far away takes 3 s: a command could never win. */
  async #catchUp(snapshot: Snapshot): Promise<void> {
    const rollout = await this.read();
    const asked = ({ spec }: Rollout): object => ({ ...spec, replicas: undefined });
    // A borrowed template is not in the spec, but a change to it shows in the state.
    const same =
      rollout &&
      sameData(asked(rollout), asked(snapshot.rollout)) &&
      storedIn(rollout).state?.candidate === this.plan?.state?.candidate;
    this.#snapshot = same ? { ...snapshot, rollout, stale: true } : undefined;
  }

  async #forget(): Promise<void> {
    this.#snapshot = undefined;
    await this.read();
    this.#context.recall?.distrust();
  }

  /**
   * Routes read after the Rollout may already belong to a later stage, and a write planned from the earlier one
   * would pass its version check. A write to the Rollout proves that it has not moved on; so does reading it again.
   */
  async #apply(snapshot: Snapshot, { writes, state }: Plan): Promise<Applied> {
    if (!this.#confirmed && writes[0]?.ref.kind !== 'Rollout') {
      const { resourceVersion } = (await this.read())?.metadata ?? {};
      if (resourceVersion !== snapshot.rollout.metadata.resourceVersion) {
        this.#snapshot = undefined;
        this.#context.recall?.distrust();
        return { written: [], landed: [], events: [], failed: [] };
      }
    }
    // In epoch 4 the create of a ReplicaSet stalls for 40 s. Epoch 5, an abort, stamps what exists, which is not that
    // one. If this step then grew it from 0 to 10, no stamp would stop the write. So it reads the Rollout again first.
    this.#confirmed = !writes.some(({ op, unfenced }) => op === 'create' || unfenced);
    return applyWrites(this.#context, writes, { ...this.#subject, revision: state?.revision });
  }

  async #absorb(snapshot: Snapshot, applied: Applied, tookMs: number): Promise<void> {
    const { written, landed } = applied;
    const [failure] = applied.failed;
    this.#count(applied, snapshot);
    if (!this.#snapshot) return;

    // A command's edit to a borrowed template is a write of its own, and is not tried twice.
    if (failure && failure.write === this.plan?.commandWrite)
      throw new Refusal(
        409,
        `the command was not applied; send it again with a new key: ${messageOf(failure.error)}`,
      );
    const known = (write: Write): boolean => this.plan?.situation?.refusals.of(write) !== undefined;
    this.#failures.note(applied, { tookMs, known }, this.#context.cluster.serverTime());
    if (failure && landed.length === 0 && this.plan?.commanded) return this.#catchUp(snapshot);
    const next =
      failure || snapshot.stale || written.length < landed.length ? undefined : folded(snapshot, written);
    if (!next) return this.#forget();
    this.#snapshot = next;
  }

  #count({ written, landed, events }: Applied, snapshot: Snapshot): void {
    this.#writes += landed.length;
    this.#outbox.add(events);
    for (const object of written) this.#note(object, snapshot);
    this.#outbox.sendIfSlow(this.#rollout ?? snapshot.rollout);
  }

  #note(object: KubeObject, snapshot: Snapshot): void {
    if (object.kind === 'Rollout') {
      this.#won ||= sequenceOf(object) !== sequenceOf(snapshot.rollout);
      this.#rollout = object as Rollout;
    } else if (object.kind === 'AnalysisRun' || object.kind === 'Experiment') {
      const subject = subjectOf(object.kind, object);
      this.#follow.set(subjectKey(subject), subject);
    }
  }

  /** Tells of what has been written so far, even if the step has failed since. */
  async announce(): Promise<void> {
    const rollout = this.#rollout ?? this.plan?.facts.rollout;
    const failure = rollout && (await this.#outbox.flush(rollout));
    if (failure && !this.#failures.all.some(isAside)) await this.report(failure);
  }

  /** Has status tell of a failure that is not the plan's own. This cannot itself fail. */
  async report(failure: Failure): Promise<void> {
    this.#failures.all.push({ ...failure, aside: true });
    await this.run().catch(() => undefined);
    await this.announce();
  }

  get outcome(): Outcome {
    const { wakeAt, polling = false } = this.plan ?? {};
    const waitMs =
      wakeAt === undefined ? undefined : Math.max(1, wakeAt - this.#context.cluster.serverTime());
    return {
      subject: this.#subject,
      sequence: this.#rollout && sequenceOf(this.#rollout),
      won: this.#won,
      writes: this.#writes,
      wakeInMs: this.#rollout && (this.#unfinished ? 0 : waitMs),
      faulted: this.#failures.faulted || this.#reading.unread.size > 0,
      polling: polling && this.#rollout !== undefined,
      deferred: this.#deferred || undefined,
      follow: [...this.#follow.values()],
    };
  }
}

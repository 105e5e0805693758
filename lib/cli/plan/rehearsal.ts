import { connect } from '../../cluster/client.ts';
import type { ApiReply, ApiRequest } from '../../cluster/transport.ts';
import { isDue } from '../../core/analysis/due.ts';
import { SLOT_LABEL } from '../../core/analysis/marks.ts';
import type { AnalysisRun } from '../../core/api/analysis.ts';
import type { Experiment } from '../../core/api/experiment.ts';
import { POLICY } from '../../core/api/policy.ts';
import type { Rollout } from '../../core/api/rollout.ts';
import { AFTER, INSTANCE_LABEL } from '../../core/kube/keys.ts';
import { controllerOf, KINDS, type KubeObject, type ReplicaSet, refOf } from '../../core/kube/kube.ts';
import type { RolloutView } from '../../core/model/view.ts';
import { workloadOf } from '../../core/snapshot/spec.ts';
import { silentLog } from '../../lambda/log.ts';
import { EmbeddedCluster } from '../../local/embedded/cluster.ts';
import { VirtualClock } from '../../local/virtual-clock.ts';
import { applyManifests } from '../../operations/manifests/manifests.ts';
import { submit } from '../../operations/submit.ts';
import { viewOf } from '../../operations/view.ts';
import type { Context, Subject } from '../../reconcile/context.ts';
import { reconcile } from '../../reconcile/step/reconcile.ts';
import { subjectOf } from '../../reconcile/subjects.ts';
import { awaitsPerson } from '../verdict.ts';
import { MOST_BYTES_READ, tooLong } from './limits.ts';
import { isPassing, makePassing, passingAccess } from './passing.ts';
import { CHECKS, type Frame, unendingIn } from './timeline.ts';

export interface Setting {
  namespace: string;
  now: number;
  podStartMs: number;
  settleSeconds: number;
}

/** Far more than any release needs. It bounds one that never comes to rest. */
const MOST_ROUNDS = 20_000;
/** A release that wakes this often with nothing to write is stuck, as when one of its writes is always refused. */
const MOST_IDLE_WAKES = 10;
const STEP_MS = 60_000;

/** Writes that move no pod and no route, and start no check. */
const BOOKKEEPING = /\/namespaces\/[^/]+\/(events|rollouts|analysisruns\/|experiments\/)/;

function sizeOf({ kind, metadata, spec }: KubeObject): NonNullable<Frame['workload']> {
  return {
    title: `${kind} ${metadata.name}`,
    size: (spec as { replicas?: number } | undefined)?.replicas ?? 0,
  };
}

function slotOf({ kind, metadata }: KubeObject): keyof typeof CHECKS {
  const slot = kind === 'Experiment' ? kind : (metadata.labels?.[SLOT_LABEL] ?? '');
  return Object.hasOwn(CHECKS, slot) ? (slot as keyof typeof CHECKS) : 'Step';
}

/**
 * The real step on the embedded cluster and a virtual clock. It has no way to reach another cluster. The clock stands
 * still during a step, so that no Rollout's steps take time from another's.
 */
export class Rehearsal {
  readonly clock: VirtualClock;
  readonly embedded: EmbeddedCluster;
  /** Called after each of Sluice's moves, and with `true` whenever nothing more can happen at this instant. */
  onChange: (still: boolean, rollouts: readonly KubeObject[]) => Promise<void> = async () => {};
  readonly #setting: Setting;
  readonly #context: Context;
  readonly #wakes = new Map<string | undefined, { at: number; idle: number }>();
  #writes = 0;
  #bytesRead = 0;
  #applying = false;
  /** The Rollout that is being stepped. Looking at all 100 after each write of each would cost 100 times as much. */
  #stepped?: KubeObject;

  constructor(setting: Setting) {
    // Stored times are in whole seconds, so from a fraction of one the same plan would differ from run to run.
    const clock = new VirtualClock(Math.ceil(setting.now / 1000) * 1000);
    const embedded = new EmbeddedCluster({ clock, startMs: setting.podStartMs, terminateMs: 0 });
    embedded.onWrite(() => void this.#writes++);
    const send = async (request: ApiRequest): Promise<ApiReply> => {
      const reply = await embedded.send(request);
      this.#bytesRead += reply.body.length;
      if (request.method !== 'GET' && !BOOKKEEPING.test(request.path) && !this.#applying)
        await this.onChange(false, this.#stepped ? [this.#stepped] : this.rollouts());
      return reply;
    };
    const cluster = connect('plan', { send, lines: (request) => embedded.lines(request) }, clock);
    const { settleSeconds } = setting;
    this.#context = {
      cluster,
      clock,
      log: silentLog,
      settleSeconds,
      metrics: passingAccess,
      alarms: async (names) => new Map(names.map((name) => [name, { state: 'OK' }])),
      announce: async () => {},
    };
    this.#setting = setting;
    this.clock = clock;
    this.embedded = embedded;
  }

  /** The context of whichever controller the object is labelled for, be that Argo. */
  contextFor(object: KubeObject | undefined): Context {
    return { ...this.#context, instanceId: object?.metadata.labels?.[INSTANCE_LABEL] };
  }

  /** Counts as one change: half of a file, such as a new route under the old spec, says nothing of traffic. */
  async apply(context: Context, manifests: Uint8Array): Promise<void> {
    this.#applying = true;
    await applyManifests(context, this.#setting.namespace, manifests, { ownRights: true });
    this.#applying = false;
    await this.onChange(false, this.rollouts());
  }

  rollouts(): KubeObject[] {
    return this.embedded.list(KINDS.rollout, this.#setting.namespace);
  }

  workloadSizes(): Map<string, number> {
    const workloads = [KINDS.deployment, KINDS.replicaSet].flatMap((kind) =>
      this.embedded.list(kind, this.#setting.namespace),
    );
    return new Map(workloads.map(sizeOf).map(({ title, size }) => [title, size]));
  }

  async frameOf(rollout: KubeObject): Promise<Frame> {
    const { namespace } = this.#setting;
    const view = await viewOf(this.contextFor(rollout), subjectOf('Rollout', rollout));
    const { uid } = rollout.metadata;
    const experiments = this.embedded
      .list(KINDS.experiment, namespace)
      .filter((each) => controllerOf(each)?.uid === uid);
    const owners = [uid, ...experiments.map(({ metadata }) => metadata.uid)];
    const replicaSets = this.embedded
      .list<ReplicaSet>(KINDS.replicaSet, namespace)
      .filter((each) => owners.includes(controllerOf(each)?.uid));
    const runs = this.embedded
      .list(KINDS.analysisRun, namespace)
      .filter((each) => controllerOf(each)?.uid === uid);
    const ref = workloadOf(rollout as Rollout);
    const workload = ref && this.embedded.get(ref);
    return {
      view,
      workload: workload && sizeOf(workload),
      checks: new Map([...runs, ...experiments].map((each) => [each.metadata.name, slotOf(each)])),
      sizes: new Map(replicaSets.map(({ metadata, spec }) => [metadata.name, spec.replicas ?? 1])),
    };
  }

  /** Steps everything until nothing more can happen at this instant. Returns when the clock next brings work. */
  async settle(): Promise<number> {
    for (let round = 0; round < MOST_ROUNDS; round++) {
      const writes = this.#writes;
      let wakeAt = Infinity;
      for (const object of [...this.rollouts(), ...this.#runs()]) {
        if (this.#bytesRead > MOST_BYTES_READ) throw tooLong();
        this.#stepped = object.kind === 'Rollout' ? object : undefined;
        const subject = subjectOf(object.kind as Subject['kind'], object);
        const before = this.#writes;
        const { wakeInMs = Infinity } = await reconcile(this.contextFor(object), subject, this.#limit());
        const at = this.clock.now() + wakeInMs;
        if (!this.#isStuck(object, at, this.#writes !== before)) wakeAt = Math.min(wakeAt, at);
        this.clock.advanceSync(0);
      }
      if (this.#writes === writes) return Math.min(wakeAt, this.clock.nextAt() ?? Infinity);
    }
    throw new Error(
      'the plan never stops writing, which is a bug in Sluice; please report it with the manifests',
    );
  }

  /** Plays on until every Rollout is at rest or stuck, giving each promote as soon as it is awaited. */
  async play(): Promise<void> {
    for (let round = 0; round < MOST_ROUNDS; round++) {
      const wakeAt = await this.settle();
      await this.onChange(true, this.rollouts());
      if ((await this.#lift()) || (await this.#promote(round))) continue;
      if (wakeAt === Infinity) return;
      this.#pass(Math.max(1, wakeAt - this.clock.now()));
    }
    throw new Error(`the release has not ended after ${MOST_ROUNDS} waits, which is as far as a plan goes`);
  }

  /** Counts only the wakes that an object asked for itself, so that a busy neighbour cannot make it look stuck. */
  #isStuck({ metadata: { uid } }: KubeObject, wakeAt: number, wrote: boolean): boolean {
    const last = this.#wakes.get(uid);
    const woken = last !== undefined && last.at <= this.clock.now();
    const idle = wrote ? 0 : (last?.idle ?? 0) + Number(woken);
    this.#wakes.set(uid, { at: wakeAt, idle });
    return idle >= MOST_IDLE_WAKES;
  }

  /**
   * With no lag, a ReplicaSet is counted again for each pod that turns ready: 10,000 times 10,000. This lag is too
   * small to move the clock, but puts the count behind all the pods of that instant.
   */
  #pass(ms: number): void {
    this.embedded.settings.controllerLagMs = Number.MIN_VALUE;
    this.clock.advanceSync(ms);
    this.embedded.settings.controllerLagMs = 0;
  }

  /**
   * Once the gates that end by the clock have done so, those that wait for the world outside are taken to open. The engine
   * has no way past one, so the copy loses what sets them.
   */
  async #lift(): Promise<boolean> {
    const policies = this.embedded.list(POLICY);
    const followers = this.rollouts().filter(({ metadata }) => metadata.annotations?.[AFTER]);
    if (policies.length + followers.length === 0) return false;
    const views = await Promise.all(
      this.rollouts().map((one) => viewOf(this.contextFor(one), subjectOf('Rollout', one))),
    );
    const isStalled = (view: RolloutView): boolean =>
      unendingIn(view).length > 0 && !view.waitingFor.some(({ gate, until }) => gate && until);
    if (!views.some(isStalled)) return false;
    for (const policy of policies) await this.#context.cluster.delete(refOf(policy));
    for (const rollout of followers)
      this.embedded.edit(refOf(rollout), ({ metadata }) => void delete metadata.annotations?.[AFTER]);
    return true;
  }

  async #promote(round: number): Promise<boolean> {
    let promoted = false;
    for (const rollout of this.rollouts()) {
      const [context, subject] = [this.contextFor(rollout), subjectOf('Rollout', rollout)];
      if (!awaitsPerson(await viewOf(context, subject))) continue;
      this.#stepped = rollout;
      const key = `plan-${this.#writes}-${round}`;
      await submit(context, subject, { verb: 'promote', key, sender: 'plan' }, this.#limit());
      promoted = true;
    }
    return promoted;
  }

  /** Those with work now or later. */
  #runs(): KubeObject[] {
    const { namespace } = this.#setting;
    const unfinished = (run: AnalysisRun | Experiment): boolean => isDue(run, Number.MAX_SAFE_INTEGER);
    const runs = this.embedded.list<AnalysisRun>(KINDS.analysisRun, namespace).filter(unfinished);
    for (const run of runs) if (!isPassing(run)) this.embedded.edit(refOf(run), makePassing);
    return [...this.embedded.list<Experiment>(KINDS.experiment, namespace), ...runs];
  }

  #limit(): { until: number } {
    return { until: this.clock.now() + STEP_MS };
  }
}

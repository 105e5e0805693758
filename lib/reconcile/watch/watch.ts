import type { Query } from '../../cluster/cluster.ts';
import { hasEnded } from '../../core/analysis/phase.ts';
import type { AnalysisRun } from '../../core/api/analysis.ts';
import type { Experiment } from '../../core/api/experiment.ts';
import { APPROVAL, approvalSpec, POLICY, type ReleasePolicy } from '../../core/api/policy.ts';
import type { Rollout } from '../../core/api/rollout.ts';
import { HASH_LABEL } from '../../core/kube/keys.ts';
import { KINDS, type Kind, type KubeObject, type Pod } from '../../core/kube/kube.ts';
import { Refusal } from '../../core/kube/refusal.ts';
import { rulesIn } from '../../core/model/policy.ts';
import { gatesOf, isRunning, problemOf, readinessOf } from '../../core/model/revision.ts';
import type { Context, Subject } from '../context.ts';
import { ownerOf, queriesOf, queryKey, subjectOf } from '../subjects.ts';
import type { SweepOptions, SweepReport } from '../sweep/round.ts';
import { Round } from '../sweep/round.ts';
import { type Attention, type Survey, safeAttentionOf } from '../sweep/survey.ts';
import { type TimeLimit, timeLimit } from '../time-limit.ts';
import type { Followers } from '../waves/followers.ts';
import { Dependents } from './dependents.ts';
import { Guarded } from './guarded.ts';
import { Inbox } from './inbox.ts';
import { Memory, type Remembered, type Room } from './memory.ts';
import { currentVersion, follow, type Stream } from './stream.ts';

export interface WatchOptions extends Omit<SweepOptions, 'namespaces'> {
  /** When the streams close. Steps under way may go on to `until`. */
  watchUntil: number;
  followers?: Followers;
  room?: Room;
}

/**
 * Sweeps, then steps whatever changes until `watchUntil`. The streams open as soon as the lists end, while the
 * sweep's own steps still run. Nothing outlives the call.
 */
export function watch(context: Context, options: WatchOptions): Promise<SweepReport> {
  return new Watcher(context, options).run();
}

interface Source {
  query: Query;
  see(object: KubeObject, deleted: boolean, remembered: Remembered): void;
}

const listsApprovers = (policy: ReleasePolicy): boolean => rulesIn(policy).spec?.approvals !== undefined;

/** A pod that is starting reads as one that is not there: its ReplicaSet tells of it. */
function healthOf(object: KubeObject | undefined): string {
  const pod = object as Pod | undefined;
  if (!pod || !isRunning(pod)) return '';
  return [readinessOf(pod).ready || '', problemOf(pod)?.text, ...gatesOf(pod).values()].join('');
}

class Watcher {
  readonly #context: Context;
  /** For the streams, which end before the steps do. */
  readonly #watching: Context;
  readonly #options: WatchOptions;
  readonly #limit: TimeLimit;
  readonly #inbox: Inbox;
  readonly #memory: Memory;
  readonly #round: Round;
  readonly #dependents = new Dependents();
  readonly #guarded = new Guarded();
  readonly #streams = new Map<string, Promise<void>>();
  #relisting: Promise<void> = Promise.resolve();
  #relistWaits = false;
  /** Some policy has listed approvers, so approvals are worth a stream. */
  #signed = false;

  constructor(context: Context, options: WatchOptions) {
    const until = Math.min(options.watchUntil, options.until);
    this.#context = context;
    this.#options = options;
    this.#limit = timeLimit(context.clock, until, options.signal);
    this.#watching = { ...context, cluster: context.cluster.until(this.#limit.signal) };
    const listed = ({ kind }: Query, version: string): void => {
      if (kind === KINDS.pod.kind) this.#open(this.#podSource(), version);
    };
    this.#memory = new Memory(context.clock, listed, options.room);
    this.#inbox = new Inbox(context, {
      add: (subject, lane): void => this.#round.pool.add(subject, lane, true),
      memory: this.#memory,
      hasQueue: options.queue !== undefined,
      until,
    });
    this.#round = new Round(context, options, this.#inbox);
  }

  async run(): Promise<SweepReport> {
    try {
      const { due, versions, timedOut } = await this.#survey(this.#round.listUntil());
      // Before any step reads, so that no change falls between that read and the start of a stream.
      await Promise.all(this.#sources().map((source) => this.#openFrom(source, versions)));
      this.#round.dispatch(due);
      if (timedOut) this.#round.continueIn();
      await this.#limit.reached;
    } catch (error) {
      await this.#finish();
      throw error;
    }
    return this.#finish();
  }

  async #finish(): Promise<SweepReport> {
    this.#limit.end();
    this.#inbox.close();
    await Promise.all([...this.#streams.values(), this.#relisting]);
    return this.#round.finish();
  }

  #survey(until: number): Promise<Survey> {
    return this.#round.survey({
      until,
      rollout: (rollout, attention): void => {
        this.#dependents.link(rollout, attention);
        this.#link(rollout, attention);
        this.#inbox.forget(subjectOf('Rollout', rollout));
      },
      policy: (policy): void => {
        this.#guarded.touchedBy(policy);
        this.#signed ||= listsApprovers(policy);
      },
      everyLiveRun: !this.#options.queue,
    });
  }

  #sources(): Source[] {
    const queries = queriesOf(this.#context.instanceId);
    const owned = (object: KubeObject): void => this.#wake(ownerOf(object), object);
    return [
      {
        query: queries.rollouts,
        see: (object, deleted): void => this.#seeRollout(object as Rollout, deleted),
      },
      ...[queries.runs, queries.experiments].map(
        (query): Source => ({
          query,
          see: (object, deleted): void => this.#seeRun(object as AnalysisRun | Experiment, deleted),
        }),
      ),
      { query: queries.replicaSets, see: owned },
      { query: queries.jobs, see: owned },
      { query: POLICY, see: (object): void => this.#seePolicy(object as ReleasePolicy) },
      ...(this.#signed ? [this.#approvalSource()] : []),
      ...[...this.#dependents.kinds.values()].map((kind) => this.#routeSource(kind)),
    ];
  }

  #routeSource(query: Query): Source {
    const see = (object: KubeObject): void => {
      for (const subject of this.#dependents.of(object)) this.#inbox.deliver(subject, object, 'edited');
    };
    return { query, see };
  }

  /** Opened by the first step, so that a cluster at rest costs no stream of pods. */
  #podSource(): Source {
    const see: Source['see'] = (pod, deleted, { before, readers }) => {
      if (healthOf(before) !== healthOf(deleted ? undefined : pod))
        for (const reader of readers) this.#wake(reader, pod);
    };
    return { query: { ...KINDS.pod, labelSelector: HASH_LABEL }, see };
  }

  #approvalSource(): Source {
    const see = (approval: KubeObject): void => {
      const named = approvalSpec.safeParse(approval.spec).data?.rollout;
      if (named) this.#wake({ kind: 'Rollout', namespace: named.namespace, name: named.name }, approval);
    };
    return { query: APPROVAL, see };
  }

  async #openFrom(source: Source, versions: Survey['versions']): Promise<void> {
    const key = queryKey(source.query);
    try {
      const version = versions.has(key)
        ? versions.get(key)
        : await currentVersion(this.#watching, source.query);
      if (version !== undefined) this.#open(source, version);
    } catch {
      // The stream asks again, and reports what is wrong.
      this.#open(source, undefined);
    }
  }

  /** A stream with no version finds its own, and then steps `behind`, whose reads may be older than that. */
  #open(source: Source, version: string | undefined, behind?: () => Subject[]): void {
    const key = queryKey(source.query);
    if (this.#streams.has(key) || this.#limit.signal.aborted) return;
    let first = behind;
    const missed = (): void => {
      if (first) for (const subject of first()) this.#round.pool.add(subject, 'edited');
      else this.#relist();
      first = undefined;
    };
    const { query } = source;
    const stream: Stream<KubeObject> = {
      query,
      missed,
      from: (from) => this.#memory.follow(query, from),
      see: (object, deleted) => source.see(object, deleted, this.#memory.see(query, object, deleted)),
    };
    this.#streams.set(key, follow(this.#watching, stream, version, this.#limit.signal));
  }

  #openLate(kinds: Iterable<Kind>): void {
    for (const kind of kinds)
      this.#open(this.#routeSource(kind), undefined, () => this.#dependents.ofKind(kind));
  }

  /** When every stream breaks at once, as when an API server restarts, they share their lists. */
  #relist(): void {
    if (this.#relistWaits) return;
    this.#relistWaits = true;
    this.#relisting = this.#relisting.then(async () => {
      this.#relistWaits = false;
      if (this.#limit.signal.aborted) return;
      try {
        const { due } = await this.#survey(Math.min(this.#round.listUntil(), this.#options.watchUntil));
        this.#openLate(this.#dependents.kinds.values());
        this.#round.dispatch(due);
      } catch (error) {
        if (!this.#limit.signal.aborted) this.#context.log.error('list failed', { error: String(error) });
        // Argo has started since the watch began.
        if (error instanceof Refusal) this.#limit.end();
      }
    });
  }

  #link(rollout: KubeObject, attention: Attention): void {
    const subject = subjectOf('Rollout', rollout);
    const wake = (): void => {
      if (!this.#limit.signal.aborted) this.#round.pool.add(subject, 'edited');
    };
    this.#guarded.see(rollout, attention);
    this.#options.followers?.link(
      this.#context.cluster.name,
      rollout,
      attention.kind === 'resting' ? undefined : wake,
    );
  }

  #seeRollout(rollout: Rollout, deleted: boolean): void {
    const subject = subjectOf('Rollout', rollout);
    this.#options.followers?.tell(this.#context.cluster.name, rollout, deleted);
    if (deleted) {
      this.#dependents.unlink(subject);
      this.#guarded.forget(subject);
      this.#inbox.forget(subject);
      return;
    }
    const attention = safeAttentionOf(rollout);
    this.#link(rollout, attention);
    this.#inbox.deliver(subject, rollout, attention.kind === 'urgent' ? 'urgent' : 'edited', true);
    this.#openLate(this.#dependents.link(rollout, attention));
  }

  #seePolicy(policy: ReleasePolicy): void {
    for (const subject of this.#guarded.touchedBy(policy)) this.#wake(subject, policy);
    if (listsApprovers(policy)) this.#open(this.#approvalSource(), undefined, () => this.#guarded.all());
  }

  #seeRun(run: AnalysisRun | Experiment, deleted: boolean): void {
    const isExperiment = run.kind === 'Experiment';
    const over = deleted || hasEnded(run.status?.phase);
    if (!over)
      this.#inbox.deliver(subjectOf(isExperiment ? 'Experiment' : 'AnalysisRun', run), run, 'edited');
    // A measurement tells the owner nothing, but an Experiment's pods get traffic while it runs.
    if (over || isExperiment) this.#wake(ownerOf(run), run);
  }

  #wake(subject: Subject | undefined, changed: KubeObject): void {
    if (!subject || (subject.kind === 'Rollout' && !this.#dependents.has(subject))) return;
    this.#inbox.deliver(subject, changed, 'edited');
  }
}

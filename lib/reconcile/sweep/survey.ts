import type { ApiError, Query } from '../../cluster/cluster.ts';
import { messageOf } from '../../cluster/failures.ts';
import { isDue } from '../../core/analysis/due.ts';
import { hasEnded } from '../../core/analysis/phase.ts';
import type { AnalysisRun } from '../../core/api/analysis.ts';
import type { Experiment } from '../../core/api/experiment.ts';
import { POLICY, type ReleasePolicy } from '../../core/api/policy.ts';
import type { Rollout } from '../../core/api/rollout.ts';
import { controllerOf, type KubeObject, type ReplicaSet } from '../../core/kube/kube.ts';
import { Refusal } from '../../core/kube/refusal.ts';
import type { Asked } from '../../core/model/guard.ts';
import { matchedPartOf } from '../../core/model/policy.ts';
import { attentionOf, markOf, policyMarkOf } from '../../core/rest.ts';
import { binds, doubtOf } from '../argo-guard.ts';
import type { Context, LogFields, Subject } from '../context.ts';
import { readPolicies } from '../policies.ts';
import { queriesOf, queryKey, subjectKey, subjectOf } from '../subjects.ts';
import { timeLimit } from '../time-limit.ts';
import { ConfigChecks } from './config.ts';
import { DriftChecks } from './drift.ts';

export type Attention = ReturnType<typeof attentionOf>;

export interface SurveyOptions {
  until: number;
  signal?: AbortSignal;
  namespace?: string;
  /** Called as soon as its page arrives: an abort does not wait for the other lists. */
  urgent(subject: Subject): void;
  /** Told first of all why it is unknown whether Argo is running, if it is. */
  doubt?(error: ApiError | undefined): void;
  /** Shown each Rollout before its page is dropped. */
  rollout?(rollout: Rollout, attention: Attention): void;
  policy?(policy: ReleasePolicy): void;
  /** Counts a run as due until it ends, for a caller that keeps the timers. */
  everyLiveRun?: boolean;
}

export interface Survey {
  /** Due or drifted. */
  due: Subject[];
  /** By `queryKey`, where each finished list ended. Undefined for a kind that the cluster does not have. */
  versions: Map<string, string | undefined>;
  listed: number;
  failed: number;
  timedOut: boolean;
}

/** Lists everything once, a page at a time, and finds what needs a step. It writes nothing. */
export async function survey(context: Context, options: SurveyOptions): Promise<Survey> {
  const limit = timeLimit(context.clock, options.until, options.signal);
  const surveyor = new Surveyor(
    { ...context, cluster: context.cluster.until(limit.signal) },
    options,
    limit.signal,
  );
  try {
    await surveyor.run();
  } catch (error) {
    // With no Rollout listed in all that time, the cluster is not large but unreachable.
    if (!limit.signal.aborted || (surveyor.listed === 0 && !options.signal?.aborted)) throw error;
  } finally {
    surveyor.timedOut = limit.signal.aborted;
    limit.end();
  }
  const { due, versions, listed, failed, timedOut } = surveyor;
  return { due: [...due.values()], versions, listed, failed, timedOut };
}

/** A fault in one Rollout must not end the sweep. Its step will report it. */
export function safeAttentionOf(rollout: KubeObject): Attention {
  try {
    return attentionOf(rollout);
  } catch {
    return { kind: 'due' };
  }
}

interface Resting extends Omit<Extract<Attention, { kind: 'resting' }>, 'routes'> {
  /** Only what a policy goes by. */
  rollout: KubeObject;
  uid: string;
  awaits: string[];
}

class Surveyor {
  readonly due = new Map<string, Subject>();
  readonly versions = new Map<string, string | undefined>();
  listed = 0;
  failed = 0;
  timedOut = false;
  readonly #context: Context;
  readonly #options: SurveyOptions;
  readonly #signal: AbortSignal;
  readonly #checks = new DriftChecks((subject) => this.#flag(subject));
  readonly #config = new ConfigChecks();
  readonly #resting: Resting[] = [];
  /** By the uid of their controller. */
  readonly #marks = new Map<string, number>();
  /** Logged only if Rollouts could be listed: a cluster that is down is one error. */
  readonly #errors: LogFields[] = [];
  readonly #liveRuns = new Set<string>();

  constructor(context: Context, options: SurveyOptions, signal: AbortSignal) {
    this.#context = context;
    this.#options = options;
    this.#signal = signal;
  }

  async run(): Promise<void> {
    const queries = queriesOf(this.#context.instanceId, this.#options.namespace);
    const permit = doubtOf(this.#context).then((doubt) => {
      if (binds(doubt)) this.#report('Lease', doubt);
      this.#options.doubt?.(doubt);
    });
    const marks = this.#tryFold<ReplicaSet>(queries.replicaSets, (each) => this.#seeReplicaSet(each));
    const reading = this.#policies();
    const runs = Promise.all([
      this.#tryFold<AnalysisRun>(queries.runs, (each) => this.#seeRun('AnalysisRun', each), permit),
      this.#tryFold<Experiment>(queries.experiments, (each) => this.#seeRun('Experiment', each), permit),
    ]);
    await Promise.all([
      permit,
      this.#fold<Rollout>(queries.rollouts, (each) => this.#seeRollout(each), permit),
    ]);
    const reconfigured = this.#config.drifted(this.#context, this.#signal);
    await Promise.all(
      [...this.#checks.kinds.values()].map(async (kind) => {
        const query = { ...kind, namespace: this.#options.namespace };
        if (await this.#tryFold(query, (each) => this.#checks.see(each))) this.#checks.endOf(kind);
      }),
    );
    for (const subject of await reconfigured) this.#flag(subject);
    const [haveMarks, haveRuns, policies] = [await marks, (await runs).every(Boolean), await reading];
    const now = this.#context.cluster.serverTime();
    for (const fields of this.#errors) this.#context.log.error('list failed', fields);
    for (const { rollout, uid, mark, awaits, releasing, policies: was } of this.#resting) {
      const subject = subjectOf('Rollout', rollout);
      if (policies.failure ? releasing : policyMarkOf({ rollout, policies }, releasing, now) !== was)
        this.#flag(subject);
      if (haveMarks && (this.#marks.get(uid) ?? 0) !== mark) this.#flag(subject);
      if (haveRuns && awaits.some((key) => !this.#liveRuns.has(key))) this.#flag(subject);
    }
  }

  async #policies(): Promise<Asked<ReleasePolicy[]>> {
    try {
      const { items, version } = await readPolicies(this.#context.cluster);
      this.versions.set(queryKey(POLICY), version);
      for (const policy of items) this.#options.policy?.(policy);
      return { value: items };
    } catch (error) {
      if (!this.#signal.aborted) this.#report(POLICY.kind, error);
      return { failure: messageOf(error) };
    }
  }

  #report(kind: string, error: unknown): void {
    this.failed++;
    this.#errors.push({ kind, error: String(error) });
  }

  #flag(subject: Subject): void {
    this.due.set(subjectKey(subject), subject);
  }

  #seeRollout(rollout: Rollout): void {
    this.listed++;
    const subject = subjectOf('Rollout', rollout);
    const attention = safeAttentionOf(rollout);
    this.#options.rollout?.(rollout, attention);
    if (attention.kind === 'urgent') this.#options.urgent(subject);
    else if (attention.kind === 'due') this.#flag(subject);
    else {
      try {
        const { routes, ...marks } = attention;
        this.#checks.expect(rollout, routes);
        this.#config.expect(rollout);
        const { uid = '' } = rollout.metadata;
        this.#resting.push({
          ...marks,
          rollout: matchedPartOf(rollout),
          uid,
          awaits: runsAwaitedBy(rollout),
        });
      } catch {
        this.#flag(subject);
      }
    }
  }

  #seeReplicaSet(replicaSet: ReplicaSet): void {
    const uid = controllerOf(replicaSet)?.uid;
    if (uid) this.#marks.set(uid, (this.#marks.get(uid) ?? 0) + markOf(replicaSet));
  }

  #seeRun(kind: 'AnalysisRun' | 'Experiment', run: AnalysisRun | Experiment): void {
    const subject = subjectOf(kind, run);
    const live = !hasEnded(run.status?.phase);
    if (live) this.#liveRuns.add(subjectKey(subject));
    try {
      if ((live && this.#options.everyLiveRun) || isDue(run, this.#context.cluster.serverTime()))
        this.#flag(subject);
    } catch {
      this.#flag(subject);
    }
  }

  async #fold<T extends KubeObject>(
    query: Query,
    see: (object: T) => void,
    permit?: Promise<void>,
  ): Promise<void> {
    let version: string | undefined;
    for await (const page of this.#context.cluster.pages<T>(query)) {
      await permit;
      for (const object of page.items) see(object);
      version = page.resourceVersion;
    }
    this.versions.set(queryKey(query), version);
  }

  /** Without one of these lists some drift goes unseen, but what is due can still be stepped. */
  async #tryFold<T extends KubeObject>(
    query: Query,
    see: (object: T) => void,
    permit?: Promise<void>,
  ): Promise<boolean> {
    try {
      await this.#fold(query, see, permit);
      return true;
    } catch (error) {
      if (this.#signal.aborted || error instanceof Refusal) return false;
      this.#report(query.kind, error);
      return false;
    }
  }
}

/** The runs that a Rollout's status shows as under way. A paused Rollout can rest while one of them ends. */
function runsAwaitedBy({ status = {}, metadata: { namespace = '' } }: Rollout): string[] {
  const { canary = {}, blueGreen = {} } = status;
  const runs = [
    canary.currentBackgroundAnalysisRunStatus,
    canary.currentStepAnalysisRunStatus,
    blueGreen.prePromotionAnalysisRunStatus,
    blueGreen.postPromotionAnalysisRunStatus,
  ];
  return runs.flatMap((run) =>
    run?.name && !hasEnded(run.status)
      ? [subjectKey({ kind: 'AnalysisRun', namespace, name: run.name })]
      : [],
  );
}

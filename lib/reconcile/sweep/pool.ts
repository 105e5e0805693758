import type { ApiError } from '../../cluster/cluster.ts';
import type { KubeObject } from '../../core/kube/kube.ts';
import { guardedBy } from '../argo-guard.ts';
import type { Context, Outcome, Subject } from '../context.ts';
import { reconcile } from '../step/reconcile.ts';
import { subjectKey } from '../subjects.ts';
import { type TimeLimit, timeLimit } from '../time-limit.ts';

/**
 * Each lane has slots of its own, so an abort never waits behind a backlog, nor a Rollout behind a slow metrics
 * provider. A subject that is waiting moves up to an earlier lane, never down.
 */
const LANES = ['urgent', 'edited', 'swept', 'measuring'] as const;
export type Lane = (typeof LANES)[number];

const SLOTS = 16;
/** A measurement may wait 30 s for its provider. */
const CAP_MS: Record<Subject['kind'], number> = { Rollout: 20_000, Experiment: 20_000, AnalysisRun: 45_000 };
/** A step is asked to stop at this share of its time, and is cut off at the end. */
const SOFT_SHARE = 0.85;
const LEAST_MS = 500;
/** While an abort is under way no other step begins, for at most this long, and at most half of the time. */
const GIVE_WAY_MS = 250;

export interface Tally {
  steps: number;
  writes: number;
  failed: number;
}

export interface PoolHooks {
  /** With `heard`, only the hooks themselves have asked for this step. */
  begin?(subject: Subject, heard: boolean): { context: Context; known?: KubeObject };
  /** With no outcome if the step failed. Returns the outcome that the queue is to go on from, if it is. */
  end(subject: Subject, outcome?: Outcome): Outcome | undefined;
}

interface Task {
  subject: Subject;
  lane: Lane;
  heard: boolean;
}

const byLane = <T>(initial: () => T): Record<Lane, T> => ({
  urgent: initial(),
  edited: initial(),
  swept: initial(),
  measuring: initial(),
});

/** Steps subjects side by side, each at most once at a time. One that is asked for twice while it waits steps once. */
export class Pool {
  readonly tally: Tally = { steps: 0, writes: 0, failed: 0 };
  /** Why it is unknown whether Argo is running, while it is. */
  doubt?: ApiError;
  readonly #context: Context;
  readonly #until: number;
  readonly #hooks: PoolHooks;
  readonly #limit: TimeLimit;
  readonly #tasks = new Map<string, Task>();
  readonly #lanes = byLane(() => new Set<string>());
  readonly #busy = byLane(() => 0);
  readonly #running = new Map<string, Promise<void>>();
  #giveWayUntil = 0;
  /** Present while steps that are not urgent are held back. */
  #held?: TimeLimit;

  constructor(context: Context, options: { until: number; signal?: AbortSignal }, hooks: PoolHooks) {
    this.#context = context;
    this.#until = options.until;
    this.#hooks = hooks;
    this.#limit = timeLimit(context.clock, options.until, options.signal);
  }

  add(subject: Subject, wanted: Lane, heard = false): void {
    const key = subjectKey(subject);
    const lane = subject.kind === 'AnalysisRun' ? 'measuring' : wanted;
    const waiting = this.#tasks.get(key);
    if (waiting) waiting.heard &&= heard;
    if (waiting && LANES.indexOf(waiting.lane) <= LANES.indexOf(lane)) return;
    if (waiting) this.#lanes[waiting.lane].delete(key);
    this.#tasks.set(key, { subject, lane, heard: waiting?.heard ?? heard });
    this.#lanes[lane].add(key);
    this.#fill();
  }

  /** Works until nothing waits or time is up, and returns the subjects that were not reached. */
  async finish(): Promise<Subject[]> {
    while (this.#running.size > 0 || this.#held)
      await Promise.all([...this.#running.values(), this.#held?.reached]);
    this.#limit.end();
    return LANES.flatMap((lane) =>
      [...this.#lanes[lane]].flatMap((key) => this.#tasks.get(key)?.subject ?? []),
    );
  }

  #fill(): void {
    if (this.#limit.signal.aborted || this.#until - this.#context.clock.now() < LEAST_MS) return;
    for (const lane of LANES) {
      if (lane === 'edited' && this.#holdsBack()) return;
      for (const key of this.#lanes[lane]) {
        if (this.#busy[lane] >= SLOTS) break;
        const task = this.#tasks.get(key);
        if (task && !this.#running.has(key)) this.#start(key, task);
      }
    }
  }

  /** Others give way to an abort, and to a server that has asked for a pause. */
  #holdsBack(): boolean {
    const { clock, cluster } = this.#context;
    const until = Math.max(this.#busy.urgent > 0 ? this.#giveWayUntil : 0, cluster.busyUntil());
    if (until <= clock.now() || this.#tasks.size === 0) {
      this.#held?.end();
      return false;
    }
    if (this.#held) return true;
    this.#held = timeLimit(clock, until, this.#limit.signal);
    void this.#held.reached.then(() => {
      this.#held = undefined;
      this.#fill();
    });
    return true;
  }

  #start(key: string, { subject, lane, heard }: Task): void {
    const now = this.#context.clock.now();
    if (lane === 'urgent' && now >= this.#giveWayUntil + GIVE_WAY_MS) this.#giveWayUntil = now + GIVE_WAY_MS;
    this.#tasks.delete(key);
    this.#lanes[lane].delete(key);
    this.#busy[lane]++;
    const done = this.#step(subject, heard).then((outcome) => {
      this.#busy[lane]--;
      this.#running.delete(key);
      this.#hooks.end(subject, outcome);
      const next = lane === 'swept' ? lane : 'edited';
      for (const other of outcome?.follow ?? []) this.add(other, next);
      // One that ran out of time and wrote nothing would only do the same again.
      if (outcome?.wakeInMs === 0 && outcome.writes > 0) this.add(subject, lane);
      this.#fill();
    });
    this.#running.set(key, done);
  }

  async #step(subject: Subject, heard: boolean): Promise<Outcome | undefined> {
    const { clock, log } = this.#context;
    const now = clock.now();
    const allowedMs = Math.min(CAP_MS[subject.kind], this.#until - now);
    const limit = timeLimit(clock, now + allowedMs, this.#limit.signal);
    this.tally.steps++;
    try {
      const { context, known } = this.#hooks.begin?.(subject, heard) ?? { context: this.#context };
      // A step that is cut off may run on, but can no longer write.
      const bounded = { ...context, cluster: context.cluster.until(limit.signal) };
      const until = now + allowedMs * SOFT_SHARE;
      const step = this.doubt
        ? reconcile(guardedBy({ ...bounded, recall: undefined }, Promise.resolve(this.doubt)), subject, {
            until,
          })
        : reconcile(bounded, subject, { until, known });
      const outcome = await Promise.race([step, limit.reached]);
      if (!outcome) throw new Error(`cut off after ${clock.now() - now} ms`);
      this.tally.writes += outcome.writes;
      if (outcome.faulted) this.tally.failed++;
      return outcome;
    } catch (error) {
      // The end of the tick, or of the process, is no fault of the step's, and the next tick takes it up.
      if (this.#limit.signal.aborted || (allowedMs < CAP_MS[subject.kind] && limit.signal.aborted)) {
        log.warn('step cut off by the end of the tick', { ...subject });
        return undefined;
      }
      this.tally.failed++;
      log.error('step failed', { ...subject, error: String(error) });
      return undefined;
    } finally {
      limit.end();
    }
  }
}

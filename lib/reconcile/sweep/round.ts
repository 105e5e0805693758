import { hash } from 'node:crypto';
import type { Context, Outcome, Subject } from '../context.ts';
import { subjectKey } from '../subjects.ts';
import { Pool, type PoolHooks } from './pool.ts';
import { type Survey, type SurveyOptions, survey } from './survey.ts';

/** Up to this many steps are quicker and cheaper here than in invocations of their own. */
const MOST_INLINE = 32;
/** The lists get this share of the time, so that what they found can still be stepped. */
const LIST_SHARE = 0.7;
/** Kept back for handing unfinished work to the queue. */
const HANDOVER_MS = 2000;
const NAMESPACES_PER_MESSAGE = 100;

/** Other invocations, on the same cluster. Each call bounds its own time. */
export interface SweepQueue {
  /** Has each subject stepped now, whatever its sequence. */
  step(subjects: readonly Subject[]): Promise<void>;
  /** Shown the outcome of each step whose next is not made here, to start its chain of wakes. */
  wake(outcome: Outcome): Promise<void>;
  /** Has `sweep` called with these namespaces. */
  sweep(namespaces: readonly string[]): Promise<void>;
}

export interface SweepOptions {
  /** By `context.clock`. Everything has ended by then. */
  until: number;
  queue?: SweepQueue;
  /** Continues a sweep that could not list the whole cluster at once. */
  namespaces?: readonly string[];
  signal?: AbortSignal;
}

export interface SweepReport {
  /** Rollouts. */
  listed: number;
  steps: number;
  writes: number;
  /** Steps and lists. Each was logged. */
  failed: number;
  /** Subjects handed to the queue. */
  queued: number;
  /** Subjects that wait for the next sweep. */
  left: number;
}

type Extras = Pick<SurveyOptions, 'rollout' | 'policy' | 'everyLiveRun'>;

/** One invocation's work on one cluster: what it lists, what it steps and what it hands to the queue. */
export class Round {
  readonly pool: Pool;
  readonly #context: Context;
  readonly #options: SweepOptions;
  readonly #workUntil: number;
  readonly #sending = new Set<Promise<void>>();
  readonly #counts = { listed: 0, failed: 0, queued: 0, left: 0 };

  constructor(context: Context, options: SweepOptions, hooks?: PoolHooks) {
    const { until, queue, signal } = options;
    this.#context = context;
    this.#options = options;
    this.#workUntil = until - (queue ? Math.min(HANDOVER_MS, (until - context.clock.now()) / 10) : 0);
    const end = (subject: Subject, outcome?: Outcome): undefined => {
      const owed = hooks ? hooks.end(subject, outcome) : outcome;
      if (owed) this.#send((to) => to.wake(owed));
    };
    this.pool = new Pool(context, { until: this.#workUntil, signal }, { begin: hooks?.begin, end });
  }

  /** The time by which lists that start now must end. */
  listUntil(): number {
    const now = this.#context.clock.now();
    return now + (this.#workUntil - now) * LIST_SHARE;
  }

  async survey(options: Extras & { until: number; namespace?: string }): Promise<Survey> {
    const urgent = (subject: Subject): void => this.pool.add(subject, 'urgent');
    const doubt: SurveyOptions['doubt'] = (error) => {
      this.pool.doubt = error;
    };
    const found = await survey(this.#context, { ...options, signal: this.#options.signal, urgent, doubt });
    this.#counts.listed += found.listed;
    this.#counts.failed += found.failed;
    return found;
  }

  /** In an order that changes with the time, so that if time runs out it is not the same ones that wait. */
  dispatch(due: readonly Subject[]): void {
    const seed = this.#context.clock.now();
    const shuffled = due
      .map((subject) => ({ subject, rank: hash('sha256', `${seed}/${subjectKey(subject)}`) }))
      .sort((a, b) => (a.rank < b.rank ? -1 : 1))
      .map(({ subject }) => subject);
    const stepHere = (subjects: readonly Subject[]): void => {
      for (const subject of subjects) this.pool.add(subject, 'swept');
    };
    const rest = this.#options.queue ? shuffled.splice(MOST_INLINE) : [];
    stepHere(shuffled);
    this.#handOver(rest, stepHere);
  }

  /** Lists that are too long for one invocation are made again, a namespace at a time, by others. */
  continueIn(namespaces?: readonly string[]): void {
    const { cluster, log } = this.#context;
    if (this.#options.signal?.aborted) return;
    const level = this.#options.queue ? 'warn' : 'error';
    log[level]('the lists did not end in time', { continued: level === 'warn' });
    this.#send(async (queue) => {
      const names =
        namespaces ??
        (await cluster.list({ apiVersion: 'v1', kind: 'Namespace' })).map(({ metadata }) => metadata.name);
      for (let from = 0; from < names.length; from += NAMESPACES_PER_MESSAGE) {
        await queue.sweep(names.slice(from, from + NAMESPACES_PER_MESSAGE));
      }
    });
  }

  async finish(): Promise<SweepReport> {
    // A refused fan-out comes back to the pool.
    await Promise.all(this.#sending);
    const left = await this.pool.finish();
    const leave = (subjects: readonly Subject[]): void => {
      this.#counts.left += subjects.length;
    };
    if (this.#options.queue && !this.#options.signal?.aborted) this.#handOver(left, leave);
    else leave(left);
    await Promise.all(this.#sending);
    const { tally } = this.pool;
    return { ...this.#counts, ...tally, failed: this.#counts.failed + tally.failed };
  }

  #handOver(subjects: readonly Subject[], otherwise: (subjects: readonly Subject[]) => void): void {
    if (subjects.length === 0) return;
    this.#send(
      async (queue) => {
        await queue.step(subjects);
        this.#counts.queued += subjects.length;
      },
      () => otherwise(subjects),
    );
  }

  /** The queue only makes things prompt, so no step waits for it and its failure fails nothing. */
  #send(send: (queue: SweepQueue) => Promise<void>, failed?: () => void): void {
    const { queue } = this.#options;
    if (!queue) return;
    const sending = send(queue)
      .catch((error) => {
        this.#context.log.warn('could not hand work to the queue', { error: String(error) });
        failed?.();
      })
      .finally(() => this.#sending.delete(sending));
    this.#sending.add(sending);
  }
}

import { isFailure } from '../../core/analysis/phase.ts';
import type { AnalysisRun } from '../../core/api/analysis.ts';
import type { KubeObject } from '../../core/kube/kube.ts';
import { isReleasing, storedIn } from '../../core/model/state.ts';
import type { Context, Outcome, Subject } from '../context.ts';
import { intercept } from '../intercept.ts';
import { subjectKey } from '../subjects.ts';
import type { Lane, PoolHooks } from '../sweep/pool.ts';
import { Echoes, type Sighting, sightingOf } from './echoes.ts';
import type { Memory } from './memory.ts';
import { RolloutRecall } from './recall.ts';
import { type Timer, timerAfter } from './timer.ts';

/** Echoes arrive within moments of a step. One that is later than this costs a step that writes nothing. */
const LINGER_MS = 10_000;
/** How late a detail of status may be. */
const STATUS_DELAY_MS = 1000;

interface Entry {
  /** Of the step that is running, or of the last one if it succeeded. */
  echoes?: Echoes;
  /** Present while a step runs: what arrived meanwhile, to be judged when it ends. */
  arrived?: { sighting: Sighting; lane: Lane }[];
  /** The subject itself, as last delivered. If it has changed since, that event is on its way. */
  known?: KubeObject;
  timer?: AbortController;
  /** Why the timer has asked for the next step, if it has. */
  rang?: Timer['cause'];
  hurry?: AbortController;
  /** Steps in a row that failed or wrote nothing. */
  idleSteps: number;
  /** A Rollout's. */
  recall?: RolloutRecall;
  /** A step has written, and the queue has yet to start the chain of wakes that follows. */
  owesWake?: boolean;
}

export interface InboxOptions {
  add(subject: Subject, lane: Lane): void;
  memory: Memory;
  hasQueue: boolean;
  until: number;
}

/** Decides which events and timers deserve a step. It remembers only subjects that are active. */
export class Inbox implements PoolHooks {
  readonly #context: Context;
  readonly #options: InboxOptions;
  readonly #entries = new Map<string, Entry>();
  /** When each finished entry may be forgotten, earliest first. */
  readonly #expiry = new Map<string, number>();
  #closed = false;

  constructor(context: Context, options: InboxOptions) {
    this.#context = context;
    this.#options = options;
  }

  /** `object` changed, and `subject` depends on it or, with `isSubject`, is it. */
  deliver(subject: Subject, object: KubeObject, wanted: Lane, isSubject = false): void {
    // A failed analysis is an abort.
    const lane =
      isFailure((object as AnalysisRun).status?.phase) && object.kind !== 'Pod' ? 'urgent' : wanted;
    const sighting = sightingOf(object);
    const key = subjectKey(subject);
    const isEcho = this.#isEcho(subject, sighting);
    const entry = isEcho ? this.#entries.get(key) : this.#hold(key);
    if (entry && isSubject) entry.known = object;
    if (!entry || isEcho) return;
    if (lane === 'urgent') entry.hurry?.abort();
    if (entry.arrived) entry.arrived.push({ sighting, lane });
    else this.#options.add(subject, lane);
  }

  /** The subject is gone, or its stream has a gap, so what was delivered of it is no use. */
  forget(subject: Subject): void {
    const entry = this.#entries.get(subjectKey(subject));
    if (entry) entry.known = undefined;
    if (entry?.recall) entry.recall.left = undefined;
  }

  readonly begin = (subject: Subject, heard: boolean): { context: Context; known?: KubeObject } => {
    const entry = this.#hold(subjectKey(subject));
    const { known: delivered, echoes: last } = entry;
    const recall = subject.kind === 'Rollout' ? this.#recallFor(subject, entry, heard) : undefined;
    const latest = delivered && (last?.isLatest(sightingOf(delivered)) ?? true) ? delivered : undefined;
    // A reply tells the server's time, which alone says that a wait is over.
    const known =
      entry.rang === 'due' || entry.rang === 'poll'
        ? undefined
        : (latest ?? (heard ? recall?.left : undefined));
    const echoes = new Echoes();
    if (known) echoes.read(known);
    entry.timer?.abort();
    const hurry = new AbortController();
    Object.assign(entry, { echoes, arrived: [], known, timer: undefined, rang: undefined, hurry });
    const cluster = intercept(recall?.over(this.#context.cluster) ?? this.#context.cluster, echoes);
    return { context: { ...this.#context, cluster, recall, hurry: hurry.signal }, known };
  };

  end(subject: Subject, outcome?: Outcome): Outcome | undefined {
    const key = subjectKey(subject);
    const entry = this.#hold(key);
    const { arrived = [] } = entry;
    entry.arrived = undefined;
    // What a failed step read was not acted on.
    if (!outcome) Object.assign(entry, { echoes: undefined, known: undefined });
    if (!outcome || outcome.faulted) this.#dropRecall(entry);
    if (entry.recall && !outcome?.deferred) entry.recall.statusDueAt = undefined;
    entry.idleSteps = outcome?.writes ? 0 : entry.idleSteps + 1;
    const owed = outcome && { ...outcome, won: outcome.won || entry.owesWake === true };
    const now = this.#context.clock.now();
    const statusInMs = (entry.recall?.statusDueAt ?? 0) - now;
    const timer = timerAfter(subject, outcome, { ...this.#options, idleSteps: entry.idleSteps, statusInMs });
    const isInTime = !this.#closed && now + timer.delayMs < this.#options.until;
    // A Rollout's next step needs fewest reads here. The queue has it only once this watch has ended.
    const isKept = isInTime && subject.kind === 'Rollout';
    entry.owesWake = isKept && (entry.owesWake || Boolean(outcome?.writes));
    const news = arrived.filter(({ sighting }) => !entry.echoes?.covers(sighting));
    if (news.length > 0) {
      // Once: the first request starts a step, so a second would queue another behind it.
      this.#options.add(subject, news.some(({ lane }) => lane === 'urgent') ? 'urgent' : 'edited');
    } else if (isInTime) this.#wakeIn(timer, subject, entry);
    else this.#release(key);
    return isKept ? undefined : owed;
  }

  close(): void {
    this.#closed = true;
    for (const { timer } of this.#entries.values()) timer?.abort();
  }

  #isEcho(subject: Subject, sighting: Sighting): boolean {
    const entry = this.#entries.get(subjectKey(subject));
    return !entry?.arrived && (entry?.echoes?.covers(sighting) ?? false);
  }

  #recallFor(subject: Subject, entry: Entry, heard: boolean): RolloutRecall {
    entry.recall ??= new RolloutRecall(this.#options.memory, subject);
    const { recall } = entry;
    if (!heard) recall.distrust();
    recall.polled = entry.rang === 'poll';
    recall.statusDueAt ??= this.#context.clock.now() + STATUS_DELAY_MS;
    if (recall.statusDueAt >= this.#options.until) recall.statusDueAt = 0;
    return recall;
  }

  #dropRecall(entry: Entry): void {
    entry.recall?.release();
    entry.recall = undefined;
  }

  #wakeIn({ delayMs, cause }: Timer, subject: Subject, entry: Entry): void {
    const timer = new AbortController();
    entry.timer = timer;
    void this.#context.clock.sleep(delayMs, timer.signal).then(() => {
      if (timer.signal.aborted) return;
      entry.rang = cause;
      this.#options.add(subject, 'edited');
    });
  }

  #hold(key: string): Entry {
    const entry = this.#entries.get(key) ?? { idleSteps: 0 };
    this.#entries.set(key, entry);
    this.#expiry.delete(key);
    return entry;
  }

  #release(key: string): void {
    const now = this.#context.clock.now();
    this.#expiry.set(key, now + LINGER_MS);
    for (const [old, at] of this.#expiry) {
      if (at > now) break;
      this.#expiry.delete(old);
      const entry = this.#entries.get(old);
      // A paused release may be promoted or aborted at any moment.
      const state = entry?.recall?.left && storedIn(entry.recall.left).state;
      if (state && isReleasing(state)) continue;
      entry?.recall?.release();
      this.#entries.delete(old);
    }
  }
}

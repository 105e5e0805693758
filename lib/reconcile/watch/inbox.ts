import { isFailure } from '../../core/analysis/phase.ts';
import type { AnalysisRun } from '../../core/api/analysis.ts';
import type { KubeObject } from '../../core/kube/kube.ts';
import type { Context, Outcome, Subject } from '../context.ts';
import { intercept } from '../intercept.ts';
import { subjectKey } from '../subjects.ts';
import type { Lane, PoolHooks } from '../sweep/pool.ts';
import { Echoes, type Sighting, sightingOf } from './echoes.ts';

/** Echoes arrive within moments of a step. One that is later than this costs a step that writes nothing. */
const LINGER_MS = 10_000;
const FIRST_DELAY_MS = 1000;
const LONGEST_DELAY_MS = 16_000;
/** With a queue, the timer is only for a wake that was lost. */
const QUEUE_GRACE_MS = 2000;

interface Entry {
  /** Of the step that is running, or of the last one if it succeeded. */
  echoes?: Echoes;
  /** Present while a step runs: what arrived meanwhile, to be judged when it ends. */
  arrived?: { sighting: Sighting; lane: Lane }[];
  /** The subject itself, as last delivered. If it has changed since, that event is on its way. */
  known?: KubeObject;
  timer?: AbortController;
  hurry?: AbortController;
  /** Steps in a row that failed or wrote nothing. */
  idleSteps: number;
}

export interface InboxOptions {
  add(subject: Subject, lane: Lane): void;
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
  deliver(subject: Subject, object: KubeObject, lane: Lane, isSubject = false): void {
    const sighting = sightingOf(object);
    const key = subjectKey(subject);
    const isEcho = this.#isEcho(subject, sighting);
    const entry = isEcho ? this.#entries.get(key) : this.#hold(key);
    if (entry && isSubject) entry.known = object;
    if (!entry || isEcho) return;
    if (lane === 'urgent' || isFailure((object as AnalysisRun).status?.phase)) entry.hurry?.abort();
    if (entry.arrived) entry.arrived.push({ sighting, lane });
    else this.#options.add(subject, lane);
  }

  /** The subject is gone, or its stream has a gap, so what was delivered of it is no use. */
  forget(subject: Subject): void {
    const entry = this.#entries.get(subjectKey(subject));
    if (entry) entry.known = undefined;
  }

  readonly begin = (subject: Subject): { context: Context; known?: KubeObject } => {
    const entry = this.#hold(subjectKey(subject));
    const { known: delivered, echoes: last } = entry;
    const known = delivered && (last?.isLatest(sightingOf(delivered)) ?? true) ? delivered : undefined;
    const echoes = new Echoes();
    if (known) echoes.read(known);
    entry.timer?.abort();
    const hurry = new AbortController();
    Object.assign(entry, { echoes, arrived: [], known, timer: undefined, hurry });
    const cluster = intercept(this.#context.cluster, echoes);
    return { context: { ...this.#context, cluster, hurry: hurry.signal }, known };
  };

  end(subject: Subject, outcome?: Outcome): void {
    const key = subjectKey(subject);
    const entry = this.#hold(key);
    const { arrived = [] } = entry;
    entry.arrived = undefined;
    // What a failed step read was not acted on.
    if (!outcome) Object.assign(entry, { echoes: undefined, known: undefined });
    entry.idleSteps = outcome?.writes ? 0 : entry.idleSteps + 1;
    const news = arrived.filter(({ sighting }) => !entry.echoes?.covers(sighting));
    if (news.length > 0) {
      // Once: the first request starts a step, so a second would queue another behind it.
      this.#options.add(subject, news.some(({ lane }) => lane === 'urgent') ? 'urgent' : 'edited');
      return;
    }
    const delayMs = this.#delayAfter(outcome, entry.idleSteps);
    if (!this.#closed && this.#context.clock.now() + delayMs < this.#options.until)
      this.#wakeIn(delayMs, subject, entry);
    else this.#release(key);
  }

  close(): void {
    this.#closed = true;
    for (const { timer } of this.#entries.values()) timer?.abort();
  }

  #isEcho(subject: Subject, sighting: Sighting): boolean {
    const entry = this.#entries.get(subjectKey(subject));
    return !entry?.arrived && (entry?.echoes?.covers(sighting) ?? false);
  }

  #delayAfter(outcome: Outcome | undefined, idleSteps: number): number {
    const backoffMs = Math.min(LONGEST_DELAY_MS, FIRST_DELAY_MS * 2 ** Math.max(0, idleSteps - 1));
    if (!outcome || outcome.wakeInMs === 0) return backoffMs;
    const { wakeInMs = Number.POSITIVE_INFINITY, polling } = outcome;
    if (this.#options.hasQueue) return wakeInMs + QUEUE_GRACE_MS;
    // Pods and load balancers are not watched.
    return polling ? Math.min(wakeInMs, backoffMs) : wakeInMs;
  }

  #wakeIn(delayMs: number, subject: Subject, entry: Entry): void {
    const timer = new AbortController();
    entry.timer = timer;
    void this.#context.clock.sleep(delayMs, timer.signal).then(() => {
      if (!timer.signal.aborted) this.#options.add(subject, 'edited');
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
      this.#entries.delete(old);
    }
  }
}

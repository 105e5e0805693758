/** The counters and histograms that Argo's controller exports about its own work, since this process began. */
import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { Rollout } from '../../core/api/rollout.ts';
import { type Instant, instantOf, type KubeObject } from '../../core/kube/kube.ts';
import type { Announcement, Subject } from '../../reconcile/context.ts';
import { subjectKey, subjectOf } from '../../reconcile/subjects.ts';

const PREFIXES = { Rollout: 'rollout', AnalysisRun: 'analysis_run', Experiment: 'experiment' } as const;
/** All buckets are Argo's, in seconds: a query may name one by its `le`. */
const STEP_BUCKETS = [0.01, 0.15, 0.25, 0.5, 1];

/** What has been counted of one object. */
interface Counted {
  /** Each removes a series. */
  removals: Map<string, () => void>;
  finishedAt?: string;
}

export class Activity {
  readonly registry = new Registry();
  readonly #since: Instant;
  readonly #counted = new Map<string, Counted>();
  readonly #steps = new Map(
    Object.entries(PREFIXES).map(([kind, prefix]) => {
      const labelNames = ['namespace', 'name'];
      const help = `The seconds that a step of one ${kind} took.`;
      const times = this.#histogram(`${prefix}_reconcile`, help, STEP_BUCKETS, labelNames);
      const errors = this.#counter(`${prefix}_reconcile_error`, `The steps of one ${kind} that failed.`);
      return [kind, { times, errors }];
    }),
  );
  readonly #events = this.#counter('rollout_events_total', "A Rollout's Events.", ['type', 'reason']);
  readonly #whole = this.#histogram(
    'rollout_duration_seconds',
    'How long releases took.',
    [30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 14400, 28800],
  );
  readonly #moving = this.#histogram(
    'rollout_progression_duration_seconds',
    'How long releases took, less their waits for a person.',
    [30, 60, 120, 300, 600, 900, 1800, 3600],
  );
  readonly #paused = this.#histogram(
    'rollout_manual_pause_duration_seconds',
    'How long releases waited for a person.',
    [0, 60, 300, 600, 1800, 3600, 7200, 14400, 28800],
  );

  constructor(since: Instant) {
    this.#since = since;
    const help = 'When this process began, in seconds since 1970.';
    new Gauge({ name: 'process_start_time_seconds', help, registers: [this.registry] }).set(since / 1000);
  }

  #histogram(name: string, help: string, buckets: number[], labelNames = ['status']): Histogram {
    return new Histogram({ name, help, buckets, labelNames, registers: [this.registry] });
  }

  #counter(name: string, help: string, more: string[] = []): Counter {
    return new Counter({
      name,
      help,
      labelNames: ['namespace', 'name', ...more],
      registers: [this.registry],
    });
  }

  #countedOf(subject: Subject): Counted {
    const counted = this.#counted.get(subjectKey(subject)) ?? { removals: new Map() };
    this.#counted.set(subjectKey(subject), counted);
    return counted;
  }

  stepped(subject: Subject, seconds: number, failed: boolean): void {
    const { kind, namespace, name } = subject;
    const labels = { namespace, name };
    const { times, errors } = this.#steps.get(kind) ?? {};
    times?.observe(labels, seconds);
    // Adding 0 makes the series, so that `increase()` sees the first failure.
    errors?.inc(labels, Number(failed));
    this.#countedOf(subject).removals.set('steps', () => {
      times?.remove(labels);
      errors?.remove(labels);
    });
  }

  announced({ subject, reason, warning, outside }: Announcement): void {
    const { kind, namespace, name } = subject;
    if (kind !== 'Rollout' || outside) return;
    const labels = { namespace, name, type: warning ? 'Warning' : 'Normal', reason };
    this.#events.inc(labels);
    this.#countedOf(subject).removals.set(`${labels.type} ${reason}`, () => this.#events.remove(labels));
  }

  /** Counts a release once, at the first write that shows its end. */
  wrote(object: KubeObject): void {
    const duration = object.kind === 'Rollout' ? (object as Rollout).status?.duration : undefined;
    const { rolloutStartedAt, finishedAt, completionStatus } = duration ?? {};
    const [start, end] = [instantOf(rolloutStartedAt), instantOf(finishedAt)];
    if (!completionStatus || start === undefined || end === undefined || end < this.#since) return;
    const counted = this.#countedOf(subjectOf('Rollout', object));
    if (counted.finishedAt === finishedAt) return;
    counted.finishedAt = finishedAt;
    const paused = Number(duration?.totalManualPauseDurationSeconds) || 0;
    const [status, seconds] = [String(completionStatus), (end - start) / 1000];
    this.#whole.observe({ status }, seconds);
    this.#moving.observe({ status }, seconds - paused);
    this.#paused.observe({ status }, paused);
  }

  /** Every release makes new runs, so the series of objects that are gone would grow without end. */
  keepOnly(objects: readonly KubeObject[]): void {
    const live = new Set(
      objects.map((object) => subjectKey(subjectOf(object.kind as Subject['kind'], object))),
    );
    for (const [key, { removals }] of this.#counted) {
      if (live.has(key)) continue;
      for (const remove of removals.values()) remove();
      this.#counted.delete(key);
    }
  }
}

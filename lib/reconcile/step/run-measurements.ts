import { unlessAborted } from '../../cluster/abandon.ts';
import { timeoutSecondsOf } from '../../core/analysis/limits.ts';
import { hasEnded } from '../../core/analysis/phase.ts';
import { type Chore, choresOf, isStopping, type Reading } from '../../core/analysis/run/schedule.ts';
import type { Track } from '../../core/analysis/run/spec.ts';
import { statusAfter } from '../../core/analysis/run/status.ts';
import type { AnalysisRun, Measurement } from '../../core/api/analysis.ts';
import { type Instant, timestampOf } from '../../core/kube/kube.ts';
import type { Context } from '../context.ts';
import { timeLimit } from '../time-limit.ts';

/** A provider that an invocation could give less than this is not blamed: a later one asks again. */
const FAIR_WAIT_MS = 10_000;

interface Sitting {
  context: Context;
  run: AnalysisRun;
  until: number;
  now(): Instant;
}

/** Undefined if it was given up through no fault of the provider's. */
async function readingOf(
  chore: Chore,
  sitting: Sitting,
  unwanted: AbortSignal,
): Promise<Reading | undefined> {
  const { context, run, until, now } = sitting;
  const { cluster, clock, metrics: access } = context;
  const { metric } = chore.track;
  const { measure } = await access.providers();
  const timeoutMs = timeoutSecondsOf(metric) * 1000;
  const allowedMs = Math.min(timeoutMs, until - clock.now());
  const { signal, end } = timeLimit(clock, clock.now() + allowedMs, unwanted);
  const namespace = run.metadata.namespace ?? '';
  try {
    const reading = await unlessAborted(
      measure(chore, run, { access, cluster, namespace, now: now(), signal }),
      signal,
    );
    if (!signal.aborted) return reading;
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    end();
  }
  if (unwanted.aborted || metric.provider.job || allowedMs < Math.min(timeoutMs, FAIR_WAIT_MS))
    return undefined;
  const why = allowedMs < timeoutMs ? ', which is all the time that the invocation had' : '';
  return {
    phase: 'Error',
    message: `the provider did not answer within ${Math.round(allowedMs / 1000)} s${why}`,
  };
}

/** The measurements that are due, by metric name. They are taken side by side. */
export async function takeMeasurements(
  tracks: readonly Track[],
  sitting: Sitting,
): Promise<Map<string, Measurement>> {
  const { context, run, until, now } = sitting;
  const startedAt = now();
  const taken = new Map<string, Measurement>();
  const due = choresOf(run, tracks, startedAt).filter(({ at }) => at <= startedAt);
  if (due.length === 0) return taken;
  const rest = timeLimit(context.clock, until + FAIR_WAIT_MS);
  async function take(chore: Chore): Promise<void> {
    const reading = await readingOf(chore, sitting, rest.signal);
    const { open, track } = chore;
    if (!reading || (reading.phase === open?.phase && reading.message === open.message)) return;
    taken.set(track.metric.name, {
      ...reading,
      metadata: reading.metadata ?? open?.metadata,
      startedAt: open?.startedAt ?? timestampOf(startedAt),
      finishedAt: hasEnded(reading.phase) ? timestampOf(now()) : undefined,
    });
    // A bad version is not left serving while a slower provider makes up its mind.
    if (!isStopping(run) && isStopping({ ...run, status: statusAfter(run, tracks, taken, now()) }))
      rest.end();
  }
  await Promise.all(due.map(take)).finally(rest.end);
  return taken;
}

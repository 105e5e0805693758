import type { AnalysisRun, Measurement, MetricResult } from '../../api/analysis.ts';
import { secondsOf } from '../../kube/duration.ts';
import { type Instant, instantOf } from '../../kube/kube.ts';
import { endedBadly, hasEnded } from '../phase.ts';
import type { Track } from './spec.ts';

const ERROR_RETRY_SECONDS = 10;
/** Times are stored in whole seconds, so a shorter interval would be no interval. */
const SHORTEST_INTERVAL_SECONDS = 1;

/** The next thing to do for a metric. */
export interface Chore {
  track: Track;
  at: Instant;
  /** Which measurement this is, counting from 1. */
  nth: number;
  /** A Job's measurement that is still going. */
  open?: Measurement;
}

/** A measurement, but for its times. */
export type Reading = Pick<Measurement, 'phase' | 'message' | 'value' | 'metadata'>;

export function resultOf({ status }: AnalysisRun, metric: string): MetricResult | undefined {
  return status?.metricResults?.find(({ name }) => name === metric);
}

export function openMeasurementOf(result: MetricResult | undefined): Measurement | undefined {
  const last = result?.measurements?.at(-1);
  return last && !hasEnded(last.phase) ? last : undefined;
}

export function nextNumberOf(result: MetricResult | undefined): number {
  return (result?.count ?? 0) + (result?.error ?? 0) + 1;
}

/** One bad metric ends the rest. */
export function isStopping({ spec, status }: AnalysisRun): boolean {
  return (
    !!spec.terminate || !!status?.metricResults?.some(({ phase, dryRun }) => !dryRun && endedBadly(phase))
  );
}

function nextStartOf({ metric }: Track, last: Measurement | undefined, startedAt: Instant): Instant {
  if (!last) return startedAt + (secondsOf(metric.initialDelay ?? 0) ?? 0) * 1000;
  const interval = Math.max(SHORTEST_INTERVAL_SECONDS, secondsOf(metric.interval ?? 0) ?? 0);
  return (instantOf(last.finishedAt) ?? 0) + (last.phase === 'Error' ? ERROR_RETRY_SECONDS : interval) * 1000;
}

export function choresOf(run: AnalysisRun, tracks: readonly Track[], now: Instant): Chore[] {
  const stopping = isStopping(run);
  const startedAt = instantOf(run.status?.startedAt) ?? now;
  return tracks.flatMap((track) => {
    const result = resultOf(run, track.metric.name);
    const open = openMeasurementOf(result);
    if (hasEnded(result?.phase) || (stopping && !open)) return [];
    const at = open ? now : nextStartOf(track, result?.measurements?.at(-1), startedAt);
    return { track, at, open, nth: nextNumberOf(result) };
  });
}

/** When an ended run is to be deleted. */
export function expiryOf({ spec, status }: AnalysisRun): Instant | undefined {
  // A run that ended as invalid may have no spec at all.
  const ttl = spec?.ttlStrategy;
  const seconds =
    (status?.phase === 'Successful' ? ttl?.secondsAfterSuccess : undefined) ??
    (status?.phase === 'Failed' ? ttl?.secondsAfterFailure : undefined) ??
    ttl?.secondsAfterCompletion;
  const completedAt = instantOf(status?.completedAt);
  // The stored time was rounded down, so one more second keeps it for at least as long as was asked.
  return seconds === undefined || completedAt === undefined ? undefined : completedAt + (seconds + 1) * 1000;
}

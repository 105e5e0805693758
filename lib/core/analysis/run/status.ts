import type {
  AnalysisRun,
  AnalysisRunStatus,
  Measurement,
  MetricResult,
  RunSummary,
} from '../../api/analysis.ts';
import { type Instant, timestampOf } from '../../kube/kube.ts';
import type { ReleaseEvent } from '../../kube/write.ts';
import { REFUSED } from '../marks.ts';
import { assessMetric, counterOf, withMeasurement } from '../metric-result.ts';
import { type Assessment, endedBadly, hasEnded, isFailure, worstOf } from '../phase.ts';
import { resultOf } from './schedule.ts';
import type { Track } from './spec.ts';

/** Shared among a run's metrics: about a third of what the API server stores of one object. */
const MAX_HISTORY_LENGTH = 2 ** 19;
const MAX_QUERY_LENGTH = 2048;

interface Standing extends Assessment {
  track: Track;
  result: MetricResult;
}

function firstResultOf({ metric, dryRun }: Track): MetricResult {
  const { prometheus, newRelic } = metric.provider;
  const query = (prometheus ?? newRelic)?.query?.slice(0, MAX_QUERY_LENGTH);
  const metadata = query
    ? { [prometheus ? 'ResolvedPrometheusQuery' : 'ResolvedNewRelicQuery']: query }
    : undefined;
  return { name: metric.name, phase: 'Running', dryRun: dryRun || undefined, metadata };
}

function settled({ result, phase, message, track }: Standing): MetricResult {
  if (phase === result.phase) return result;
  const last = result.measurements?.at(-1)?.message;
  return {
    ...result,
    phase,
    message: track.dryRun && message ? `Metric assessed ${phase} due to ${message}` : last,
  };
}

function summaryOf(standings: readonly Standing[]): RunSummary {
  const summary: RunSummary = { count: standings.length || undefined };
  for (const counter of standings.flatMap(({ phase }) => counterOf(phase) ?? []))
    summary[counter] = (summary[counter] ?? 0) + 1;
  return summary;
}

function conclusionOf(standings: readonly Standing[], run: AnalysisRun): Assessment {
  const worst = worstOf(standings);
  if (!worst || !endedBadly(worst.phase))
    return { phase: 'Successful', message: run.spec.terminate ? 'Run Terminated' : undefined };
  const detail = worst.result.measurements?.at(-1)?.message;
  const cause = `Metric "${worst.result.name}" assessed ${worst.phase} due to ${worst.message}`;
  return { phase: worst.phase, message: detail ? `${cause}: "Error Message: ${detail}"` : cause };
}

/** The status once these measurements, by metric name, are counted. */
export function statusAfter(
  run: AnalysisRun,
  tracks: readonly Track[],
  taken: ReadonlyMap<string, Measurement>,
  now: Instant,
): AnalysisRunStatus {
  const unstopped = tracks.map((track): Standing => {
    const before = resultOf(run, track.metric.name) ?? firstResultOf(track);
    const measurement = taken.get(track.metric.name);
    const room = MAX_HISTORY_LENGTH / tracks.length;
    const result = measurement ? withMeasurement(before, measurement, track, room) : before;
    return { track, result, ...assessMetric(result, track, false) };
  });
  const causes = unstopped.filter(({ track, phase }) => !track.dryRun && endedBadly(phase));
  const stopping = !!run.spec.terminate || causes.length > 0;
  const standings = unstopped.map(({ track, result }) => ({
    track,
    result,
    ...assessMetric(result, track, stopping),
  }));
  const binding = standings.filter(({ track }) => !track.dryRun);
  const ended = standings.every(({ phase }) => hasEnded(phase));
  return {
    // Causes come first, so that the message names one of them and not a metric that they cut short.
    ...(ended ? conclusionOf([...causes, ...binding], run) : { phase: 'Running' }),
    metricResults: standings.map(settled),
    startedAt: run.status?.startedAt ?? [...taken.values()][0]?.startedAt ?? timestampOf(now),
    completedAt: ended ? timestampOf(now) : undefined,
    runSummary: summaryOf(binding),
    dryRunSummary: summaryOf(standings.filter(({ track }) => track.dryRun)),
  };
}

export function invalidStatusOf({ status }: AnalysisRun, problem: string, now: Instant): AnalysisRunStatus {
  return {
    ...status,
    phase: 'Error',
    message: `Analysis spec invalid: ${problem}`,
    completedAt: timestampOf(now),
  };
}

export function runEvents(run: AnalysisRun, status: AnalysisRunStatus): ReleaseEvent[] {
  const metrics = (status.metricResults ?? [])
    .filter(({ name, phase }) => hasEnded(phase) && !hasEnded(resultOf(run, name)?.phase))
    .map(({ name, phase }) => ({
      reason: `Metric${phase}`,
      message: `Metric '${name}' Completed. Result: ${phase}`,
      warning: isFailure(phase),
    }));
  const { phase } = status;
  const end = {
    reason: `AnalysisRun${phase}`,
    message: `Analysis Completed. Result: ${phase}`,
    warning: isFailure(phase),
  };
  return hasEnded(phase) ? [...metrics, end] : metrics;
}

/** Every metric that counts has passed at least once. */
export function hasPassingMeasurement({ status }: AnalysisRun): boolean {
  return (
    status?.phase === 'Successful' ||
    !!status?.metricResults?.every(({ dryRun, successful }) => dryRun || successful)
  );
}

/**
 * Why a metric that has yet to end cannot be measured, such as a Secret that cannot be read, or followed, such as a
 * Job that the API server fails to delete.
 */
export const troubleOf = ({ status }: AnalysisRun): string | undefined =>
  status?.metricResults?.flatMap(({ phase, measurements }) => {
    const last = measurements?.at(-1);
    const refused = last?.metadata?.[REFUSED] && !hasEnded(phase) && !hasEnded(status.phase);
    return (last && (refused || !hasEnded(last.phase)) && last.message) || [];
  })[0];

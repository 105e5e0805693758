import type { Measurement, MetricResult } from '../api/analysis.ts';
import { type Limits, limitsOf } from './limits.ts';
import { type Assessment, hasEnded } from './phase.ts';
import { openMeasurementOf } from './run/schedule.ts';
import type { Track } from './run/spec.ts';

const COUNTERS = {
  Successful: 'successful',
  Failed: 'failed',
  Inconclusive: 'inconclusive',
  Error: 'error',
} as const;

export function counterOf(phase: string): (typeof COUNTERS)[keyof typeof COUNTERS] | undefined {
  return Object.entries(COUNTERS).find(([each]) => each === phase)?.[1];
}

/** The newest that fit. An object that outgrew the API server's limit could never be written again. */
function retained(measurements: readonly Measurement[], limit: number, maxLength: number): Measurement[] {
  let room = maxLength;
  return measurements
    .slice(-limit)
    .reverse()
    .filter((measurement, age) => {
      room -= JSON.stringify(measurement).length;
      return age === 0 || room >= 0;
    })
    .reverse();
}

export function withMeasurement(
  result: MetricResult,
  measurement: Measurement,
  { retention }: Track,
  maxLength: number,
): MetricResult {
  const earlier = result.measurements?.slice(0, openMeasurementOf(result) ? -1 : undefined) ?? [];
  const measurements = retained([...earlier, measurement], retention, maxLength);
  const counter = counterOf(measurement.phase);
  if (!counter) return { ...result, measurements };
  const errored = counter === 'error';
  return {
    ...result,
    measurements,
    [counter]: (result[counter] ?? 0) + 1,
    count: errored ? result.count : (result.count ?? 0) + 1,
    consecutiveError: errored ? (result.consecutiveError ?? 0) + 1 : undefined,
    consecutiveSuccess: counter === 'successful' ? (result.consecutiveSuccess ?? 0) + 1 : undefined,
  };
}

function trippedLimitOf(result: MetricResult, limits: Limits): Assessment | undefined {
  const { failed = 0, inconclusive = 0, consecutiveError = 0 } = result;
  if (failed > limits.failures)
    return { phase: 'Failed', message: `failed (${failed}) > failureLimit (${limits.failures})` };
  if (consecutiveError > limits.consecutiveErrors) {
    const message = `consecutiveErrors (${consecutiveError}) > consecutiveErrorLimit (${limits.consecutiveErrors})`;
    return { phase: 'Error', message };
  }
  if (inconclusive > limits.inconclusives) {
    const message = `inconclusive (${inconclusive}) > inconclusiveLimit (${limits.inconclusives})`;
    return { phase: 'Inconclusive', message };
  }
  return undefined;
}

const NO_SUCCESS = 'no successful measurement';

/** Where a metric stands. The message is the cause, to follow "due to". */
export function assessMetric(result: MetricResult, { metric }: Track, stopping: boolean): Assessment {
  if (openMeasurementOf(result)) return { phase: 'Running' };
  const limits = limitsOf(metric);
  const tripped = trippedLimitOf(result, limits);
  if (tripped) return tripped;
  const { count = 0, successful = 0, failed = 0, consecutiveSuccess = 0 } = result;
  const streak = limits.consecutiveSuccesses;
  if (streak > 0 && consecutiveSuccess >= streak) return { phase: 'Successful' };
  if (count < limits.count) {
    if (!stopping && !hasEnded(result.phase)) return { phase: 'Running' };
    return successful > 0 ? { phase: 'Successful' } : { phase: 'Inconclusive', message: NO_SUCCESS };
  }
  if (streak > 0) {
    const message = `consecutiveSuccess (${consecutiveSuccess}) < consecutiveSuccessLimit (${streak})`;
    return { phase: limits.failures === Infinity ? 'Failed' : 'Inconclusive', message };
  }
  // Staying within the limits is not enough: they may be as high as the count.
  if (successful === 0) return { phase: failed > 0 ? 'Failed' : 'Inconclusive', message: NO_SUCCESS };
  return { phase: 'Successful' };
}

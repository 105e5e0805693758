import type { Metric } from '../api/analysis.ts';
import { secondsOf } from '../kube/duration.ts';

/** A metric's counts, with their defaults. One that is not a number yet is NaN. */
export interface Limits {
  /** Infinite for a metric that runs until it is stopped. */
  count: number;
  /** Infinite if switched off. */
  failures: number;
  inconclusives: number;
  consecutiveErrors: number;
  /** 0 if switched off. */
  consecutiveSuccesses: number;
}

export function wholeNumberOf(value: string | number | undefined, fallback: number): number {
  if (value === undefined || value === '') return fallback;
  return /^[+-]?\d+$/.test(String(value).trim()) ? Number(value) : Number.NaN;
}

export function limitsOf(metric: Metric): Limits {
  const count = wholeNumberOf(metric.count, 0);
  const failures = wholeNumberOf(metric.failureLimit, 0);
  const uncounted = metric.interval ? Infinity : 1;
  return {
    count: count === 0 ? uncounted : count,
    failures: failures === -1 ? Infinity : failures,
    inconclusives: wholeNumberOf(metric.inconclusiveLimit, 0),
    consecutiveErrors: wholeNumberOf(metric.consecutiveErrorLimit, 4),
    consecutiveSuccesses: wholeNumberOf(metric.consecutiveSuccessLimit, 0),
  };
}

/** How long a provider has to answer. */
export function timeoutSecondsOf({ provider }: Metric): number {
  const { prometheus, web, datadog, newRelic, graphite } = provider;
  if (web) return web.timeoutSeconds || 10;
  if (datadog) return secondsOf(datadog.requestTimeout ?? '') || 10;
  if (graphite) return 10;
  // New Relic keeps the query's own timeout, and needs a moment more to say so.
  if (newRelic) return Math.max(30, (newRelic.timeout ?? 0) + 5);
  return prometheus?.timeout || 30;
}

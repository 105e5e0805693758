import { limitsOf } from '../../core/analysis/limits.ts';
import type { AnalysisRun, Metric } from '../../core/api/analysis.ts';
import type { MetricAccess } from '../../metrics/access.ts';
import { inProcessAccess } from '../../metrics/in-process.ts';

const PASSING_URL = 'http://assumed.plan.invalid/';

const answering = inProcessAccess(() => ({ status: 200, body: 'true' }));

/** Answers every measurement in this process, so that a plan never queries a real provider. */
export const passingAccess: MetricAccess = {
  ...answering,
  // The copy of the cluster has no Secret and no grant.
  providers: async () => ({
    ...(await answering.providers()),
    lacksOf: async () => [],
  }),
};

export function isPassing({ spec }: AnalysisRun): boolean {
  return spec.metrics.every(({ provider }) => provider.web?.url === PASSING_URL);
}

/** Edits a run so that every measurement passes, while it takes as long as the real one would. */
export function makePassing({ spec }: AnalysisRun): void {
  spec.metrics = spec.metrics.map(passingMetric);
  spec.args = spec.args?.map(({ name, value }) => ({ name, value: value ?? '' }));
}

function passingMetric(metric: Metric): Metric {
  const { name, interval, initialDelay, count, consecutiveSuccessLimit } = metric;
  const limits = limitsOf(metric);
  // One that would run until it is stopped holds nothing up, and need not be measured all through a day's pause.
  const endless = limits.count === Infinity && limits.consecutiveSuccesses === 0;
  const timing = endless ? {} : { interval, count, consecutiveSuccessLimit };
  return { name, initialDelay, ...timing, provider: { web: { url: PASSING_URL } } };
}

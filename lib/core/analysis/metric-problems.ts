import type { Metric } from '../api/analysis.ts';
import { type Problem, under, when } from '../kube/problem.ts';
import { durationProblems, expressionProblems } from './field-problems.ts';
import { CONDITIONS } from './judge.ts';
import { limitsOf, wholeNumberOf } from './limits.ts';
import { hasPlaceholder } from './placeholders.ts';
import { providerKindProblems, providerProblems } from './provider-problems.ts';

const LOWEST = [
  ['count', 0],
  ['failureLimit', -1],
  ['inconclusiveLimit', 0],
  ['consecutiveErrorLimit', 0],
  ['consecutiveSuccessLimit', 0],
] as const;

/** A limit that waits for an argument is NaN, so no comparison with it finds a problem. */
function limitProblems(metric: Metric): Problem[] {
  const { failures, inconclusives, consecutiveSuccesses } = limitsOf(metric);
  const count = wholeNumberOf(metric.count, 0);
  const needed = (failures === Infinity ? 0 : failures) + consecutiveSuccesses;
  return [
    ...LOWEST.flatMap(([field, lowest]) => {
      const valid = hasPlaceholder(metric[field]) || wholeNumberOf(metric[field], 0) >= lowest;
      return when(!valid, [field], `must be a whole number, ${lowest} or more`);
    }),
    ...when(
      failures === Infinity && consecutiveSuccesses === 0,
      ['failureLimit'],
      'failureLimit and consecutiveSuccessLimit cannot both be disabled',
      'set one of them',
    ),
    ...when(
      count > 0 && count < needed,
      ['count'],
      `must be >= failureLimit + consecutiveSuccessLimit (${needed})`,
    ),
    ...when(count > 0 && count < inconclusives, ['count'], 'must be >= inconclusiveLimit'),
    ...when(count > 1 && !metric.interval, ['interval'], 'must be specified when count > 1'),
  ];
}

/** What makes every measurement an Error. */
export function measuringProblems(metric: Metric): Problem[] {
  return [
    // A Job is judged by how it ends, so its conditions are never read.
    ...(metric.provider?.job ? [] : CONDITIONS).flatMap((field) =>
      expressionProblems(metric[field], [field], ['result']),
    ),
    ...under(['provider'], providerProblems(metric.provider ?? {})),
  ];
}

/**
 * What a schema cannot see in a metric. Paths start at the metric; a field may still hold `{{args.x}}`. A dry run's
 * errors decide nothing, so they keep no release from running.
 */
export function metricProblems(metric: Metric, dryRun: boolean): Problem[] {
  return [
    ...limitProblems(metric),
    ...durationProblems(metric.interval, ['interval']),
    ...durationProblems(metric.initialDelay, ['initialDelay']),
    ...(dryRun
      ? under(['provider'], providerKindProblems(metric.provider ?? {}))
      : measuringProblems(metric)),
  ];
}

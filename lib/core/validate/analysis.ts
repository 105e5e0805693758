import { orFault } from '../analysis/fault.ts';
import { CONDITIONS } from '../analysis/judge.ts';
import { measuringProblems, metricProblems } from '../analysis/metric-problems.ts';
import { patternOf } from '../analysis/pattern.ts';
import type { AnalysisTemplateSpec, Metric } from '../api/analysis.ts';
import type { ExperimentSpec } from '../api/experiment.ts';
import { type Problem, repeatedNames, under, when } from '../kube/problem.ts';
import { podProblems } from './pods.ts';

const isDryRun = ({ name }: Metric, rules: AnalysisTemplateSpec['dryRun'] = []): boolean =>
  rules.some(({ metricName }) => orFault(() => patternOf(metricName).matcher(name).find()) === true);

/** For the spec of a template or of a run. */
export function analysisProblems({
  metrics = [],
  templates = [],
  args = [],
  dryRun,
}: AnalysisTemplateSpec): Problem[] {
  return [
    ...when(
      metrics.length + templates.length === 0,
      ['metrics'],
      'is empty',
      'add a metric, or name other templates',
    ),
    ...repeatedNames(['metrics'], metrics),
    ...metrics.flatMap((metric, index) =>
      under(['metrics', index], metricProblems(metric, isDryRun(metric, dryRun))),
    ),
    ...args.flatMap(({ value, valueFrom }, index) =>
      when(
        value !== undefined && valueFrom?.secretKeyRef,
        ['args', index],
        'has both value and valueFrom',
        'remove one',
      ),
    ),
  ];
}

/** In a spec with no problem, only a dry run's metric can have one in measuring. */
export function analysisWarnings({ metrics = [] }: AnalysisTemplateSpec): Problem[] {
  return metrics.flatMap((metric, index) =>
    under(
      ['metrics', index],
      [
        ...measuringProblems(metric),
        ...CONDITIONS.flatMap((field) =>
          when(
            metric.provider.job && metric[field],
            [field],
            'has no effect, as a Job is judged by how it ends',
            'remove it',
          ),
        ),
      ],
    ),
  );
}

export function experimentProblems({
  templates,
  analyses,
  progressDeadlineSeconds = 600,
}: ExperimentSpec): Problem[] {
  return [
    ...repeatedNames(['templates'], templates),
    ...repeatedNames(['analyses'], analyses),
    ...templates.flatMap(({ selector, template, minReadySeconds = 0 }, index) =>
      under(
        ['templates', index],
        [
          ...podProblems(selector, template),
          ...when(
            minReadySeconds > progressDeadlineSeconds,
            ['minReadySeconds'],
            `is above progressDeadlineSeconds (${progressDeadlineSeconds})`,
            'lower it, or allow more time',
          ),
        ],
      ),
    ),
  ];
}

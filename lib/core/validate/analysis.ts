import { CONDITIONS } from '../analysis/judge.ts';
import { metricProblems } from '../analysis/metric-problems.ts';
import type { AnalysisTemplateSpec } from '../api/analysis.ts';
import type { ExperimentSpec } from '../api/experiment.ts';
import { type Problem, repeatedNames, under, when } from '../kube/problem.ts';
import { podProblems } from './pods.ts';

/** For the spec of a template or of a run. */
export function analysisProblems({
  metrics = [],
  templates = [],
  args = [],
}: AnalysisTemplateSpec): Problem[] {
  return [
    ...when(
      metrics.length + templates.length === 0,
      ['metrics'],
      'is empty',
      'add a metric, or name other templates',
    ),
    ...repeatedNames(['metrics'], metrics),
    ...metrics.flatMap((metric, index) => under(['metrics', index], metricProblems(metric))),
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

export function analysisWarnings({ metrics = [] }: AnalysisTemplateSpec): Problem[] {
  return metrics.flatMap((metric, index) =>
    CONDITIONS.flatMap((field) =>
      when(
        metric.provider.job && metric[field],
        ['metrics', index, field],
        'has no effect, as a Job is judged by how it ends',
        'remove it',
      ),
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

import type { AnalysisRunSpec, Metric } from '../../api/analysis.ts';
import { describeProblem } from '../../kube/problem.ts';
import { argumentLookup, resolveMetric, secretsUsedBy } from '../arguments.ts';
import { Fault } from '../fault.ts';
import { metricProblems } from '../metric-problems.ts';
import { patternOf } from '../pattern.ts';

const DEFAULT_RETENTION = 10;
const MAX_METRICS = 100;

/** One metric of a run, and how its measurements are treated. */
export interface Track {
  /** With every argument in place but Secrets. */
  metric: Metric;
  /** As the template wrote it. */
  source: Metric;
  dryRun: boolean;
  retention: number;
}

/** Each rule's name is a pattern, and is not anchored. A rule that matches nothing is a slip, so it is refused. */
function rulesByMetric<Rule extends { metricName: string }>(
  field: string,
  rules: readonly Rule[] = [],
  names: readonly string[],
): Map<string, Rule> {
  const matched = new Map<string, Rule>();
  for (const [at, rule] of rules.entries()) {
    const pattern = patternOf(rule.metricName);
    const hits = names.filter((name) => pattern.matcher(name).find());
    if (hits.length === 0) throw new Fault(`${field}[${at}]: Rule didn't match any metric name(s)`);
    for (const name of hits) matched.set(name, rule);
  }
  return matched;
}

/** Throws a `Fault` if the run cannot be carried out as written. */
export function tracksOf(spec: AnalysisRunSpec): Track[] {
  const sources = spec.metrics ?? [];
  if (sources.length === 0) throw new Fault('no metrics specified');
  if (sources.length > MAX_METRICS) throw new Fault(`more than ${MAX_METRICS} metrics`);
  const lookup = argumentLookup(spec.args);
  const pairs = sources.map((source) => ({ source, metric: resolveMetric(source, lookup) }));
  const names = pairs.map(({ metric }) => metric.name);
  const dryRuns = rulesByMetric('dryRun', spec.dryRun, names);
  const retentions = rulesByMetric('measurementRetention', spec.measurementRetention, names);
  return pairs.map(({ source, metric }, at) => {
    const { name } = metric;
    if (names.indexOf(name) !== at) throw new Fault(`two metrics have the same name '${name}'`);
    // The rest of a metric is planned from and shown in status, where no Secret is read.
    const schedule = { ...source, provider: {}, successCondition: '', failureCondition: '' };
    if (secretsUsedBy(schedule, spec.args).size > 0)
      throw new Fault(`metric "${name}": a Secret can be used only in its provider and its conditions`);
    const [problem] = metricProblems(metric, dryRuns.has(name));
    if (problem) throw new Fault(`metric "${name}": ${describeProblem(problem)}`);
    return {
      source,
      metric,
      dryRun: dryRuns.has(name),
      retention: retentions.get(name)?.limit || DEFAULT_RETENTION,
    };
  });
}

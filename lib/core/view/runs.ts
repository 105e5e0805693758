/** Analyses and experiments, as they are shown. */
import { argumentLookup, resolveMetric } from '../analysis/arguments.ts';
import { checksOf, nameOf, namesInStatus } from '../analysis/check/check.ts';
import { parseExpression } from '../analysis/expression/parse.ts';
import type { Tree } from '../analysis/expression/tree.ts';
import { Fault, orFault } from '../analysis/fault.ts';
import type { AnalysisRun } from '../api/analysis.ts';
import type { Experiment } from '../api/experiment.ts';
import { judgedHookOf } from '../gates/before-release.ts';
import { REVISION } from '../kube/keys.ts';
import { instantOf } from '../kube/kube.ts';
import { numberIn } from '../model/revision.ts';
import type { MetricView, RolloutView } from '../model/view.ts';
import type { Plan } from '../plans/plan.ts';
import { checkInputOf } from '../release/checks.ts';
import { timeOf } from './time.ts';

type RunView = RolloutView['runs'][number];
type Conditions = Pick<MetricView, 'successCondition' | 'failureCondition' | 'thresholds'>;

const COMPARISONS = ['<', '<=', '>', '>='];

function numberAt(tree: Tree): number | undefined {
  if (tree.kind === 'unary' && tree.operator === '-') {
    const number = numberAt(tree.operand);
    return number && -number;
  }
  return tree.kind === 'literal' && typeof tree.value === 'number' ? tree.value : undefined;
}

/** The result or an item of it, and so on the same scale as the values. */
function isValue(tree: Tree): boolean {
  if (tree.kind === 'member') return numberAt(tree.key) !== undefined && isValue(tree.owner);
  return tree.kind === 'name' && tree.name === 'result';
}

function thresholdsIn(tree: Tree): number[] {
  if (tree.kind === 'unary') return thresholdsIn(tree.operand);
  if (tree.kind !== 'binary') return [];
  const { operator, left, right } = tree;
  if (!COMPARISONS.includes(operator)) return [...thresholdsIn(left), ...thresholdsIn(right)];
  const bound = isValue(left) ? numberAt(right) : isValue(right) ? numberAt(left) : undefined;
  return bound !== undefined && Number.isFinite(bound) ? [bound] : [];
}

/** By metric. A Secret's placeholder stays as it is. */
function conditionsIn({ spec }: AnalysisRun): Map<string, Conditions> {
  const lookup = argumentLookup(spec.args);
  const entries = (spec.metrics ?? []).map(({ name, successCondition, failureCondition }) => {
    const source = { name, successCondition, failureCondition, provider: {} };
    const resolved = orFault(() => resolveMetric(source, lookup));
    const metric = resolved instanceof Fault ? source : resolved;
    const thresholds = [metric.successCondition, metric.failureCondition].flatMap((condition) => {
      const expression = condition ? orFault(() => parseExpression(condition, ['result'])) : undefined;
      return !expression || expression instanceof Fault ? [] : thresholdsIn(expression.tree);
    });
    const conditions = {
      successCondition: metric.successCondition || undefined,
      failureCondition: metric.failureCondition || undefined,
      thresholds: thresholds.length > 0 ? [...new Set(thresholds)] : undefined,
    };
    return [metric.name, conditions] as const;
  });
  return new Map(entries);
}

function metricViews(run: AnalysisRun, withConditions: boolean): MetricView[] {
  const results = run.status?.metricResults ?? [];
  const conditions = withConditions && results.length > 0 ? conditionsIn(run) : undefined;
  return results.map(({ name, phase, dryRun, measurements = [] }) => ({
    name,
    phase,
    dryRun: dryRun || undefined,
    ...conditions?.get(name),
    measurements: measurements.map(({ phase, value, message, finishedAt, startedAt }) => ({
      phase,
      value,
      message,
      at: timeOf(instantOf(finishedAt ?? startedAt)),
    })),
  }));
}

/** The names of the runs that the present attempt goes by. With no spec to name them, the last status does. */
function currentNamesIn({ facts, state }: Plan): (string | undefined)[] {
  if (!state || !facts.resolved.spec) return namesInStatus(facts.rollout);
  const input = checkInputOf(facts, state);
  return checksOf(input.rollout).map((check) =>
    check.slot === 'BeforeRelease'
      ? judgedHookOf(input, state)?.verdict.name
      : nameOf({ ...check, attempt: state.attempts[check.slot === 'Background' ? 1 : 0] }, input),
  );
}

/** Newest revision first. A `brief` view has conditions only for the runs that may have stopped the release. */
export function runViews(plan: Plan, brief: boolean): RunView[] {
  const { runs, experiments } = plan.facts.checkObjects;
  if (runs.length + experiments.length === 0) return [];
  const names = currentNamesIn(plan);
  function runView(run: AnalysisRun | Experiment): RunView {
    const current = names.includes(run.metadata.name);
    return {
      name: run.metadata.name,
      kind: run.kind === 'Experiment' ? 'Experiment' : 'AnalysisRun',
      revision: numberIn(run, REVISION) ?? 0,
      current,
      phase: run.status?.phase || 'Pending',
      message: run.status?.message || undefined,
      metrics: metricViews(run as AnalysisRun, !brief || (current && plan.state?.abort !== undefined)),
    };
  }
  return [...runs, ...experiments].map(runView).sort((a, b) => b.revision - a.revision);
}

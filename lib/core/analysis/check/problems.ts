import type { Argument } from '../../api/analysis.ts';
import type { Rollout, RolloutArgument } from '../../api/rollout.ts';
import { BEFORE_RELEASE } from '../../kube/keys.ts';
import { fieldOf } from '../../kube/problem.ts';
import { Fault, orFault } from '../fault.ts';
import { limitsOf } from '../limits.ts';
import { argumentsOf } from '../rollout-arguments.ts';
import { tracksOf } from '../run/spec.ts';
import { type RunOrder, runSpecOf } from '../templates.ts';
import { type Check, type CheckObjects, checksOf } from './check.ts';

/** An argument whose value is not known before the check starts stays a placeholder, which passes every check. */
function foreseen(args: readonly RolloutArgument[] = [], rollout: Rollout): Argument[] {
  return args.flatMap((arg) => {
    const { podTemplateHashValue, fieldRef } = arg.valueFrom ?? {};
    const later =
      podTemplateHashValue || fieldRef?.fieldPath.startsWith('status') || arg.value?.includes('{{');
    if (later) return { name: arg.name, value: `{{args.${arg.name}}}` };
    return argumentsOf([arg], { rollout, stable: '', candidate: '' });
  });
}

/** The runs that a check will ask for, and whether it waits for each to end. */
export function ordersOf(check: Check, rollout: Rollout): (RunOrder & { mustEnd: boolean })[] {
  if (check.slot !== 'Experiment') {
    const { analysis, slot } = check;
    return [{ ...analysis, args: foreseen(analysis.args, rollout), mustEnd: slot !== 'Background' }];
  }
  const { analyses = [], dryRun } = check.experiment;
  return analyses.map((ref) => ({
    templates: [ref],
    args: foreseen(ref.args, rollout),
    dryRun,
    mustEnd: !!ref.requiredForCompletion,
  }));
}

function tryCheck(check: Check, rollout: Rollout, { templates }: CheckObjects): void {
  for (const order of ordersOf(check, rollout)) {
    for (const { metric } of tracksOf(runSpecOf(order, templates))) {
      const { count, consecutiveSuccesses } = limitsOf(metric);
      if (order.mustEnd && count === Infinity && consecutiveSuccesses === 0)
        throw new Fault(`metric "${metric.name}" runs indefinitely; give it a count`);
    }
  }
}

function pathOf({ slot, step }: Check): string {
  if (slot === 'BeforeRelease') return fieldOf(['metadata', 'annotations', BEFORE_RELEASE]);
  const field = {
    Step: `canary.steps[${step}].analysis`,
    Experiment: `canary.steps[${step}].experiment.analyses`,
    Background: 'canary.analysis',
    PrePromotion: 'blueGreen.prePromotionAnalysis',
    PostPromotion: 'blueGreen.postPromotionAnalysis',
  }[slot];
  return `spec.strategy.${field}`;
}

/** Why a check could not run, found before any pod is made for the release. */
export function checkProblems(rollout: Rollout, checkObjects: CheckObjects): string[] {
  return checksOf(rollout).flatMap((check) => {
    const fault = orFault(() => tryCheck(check, rollout, checkObjects));
    return fault instanceof Fault ? `${pathOf(check)}: ${fault.message}` : [];
  });
}

import type { Argument } from '../../api/analysis.ts';
import type { Rollout, RolloutArgument } from '../../api/rollout.ts';
import { Fault, orFault } from '../fault.ts';
import { limitsOf } from '../limits.ts';
import { argumentsOf } from '../rollout-arguments.ts';
import { tracksOf } from '../run/spec.ts';
import { type RunOrder, runSpecOf } from '../templates.ts';
import { type Evidence, type Trial, trialsOf } from './check.ts';

/** An argument whose value is not known before the trial starts stays a placeholder, which passes every check. */
function foreseen(args: readonly RolloutArgument[] = [], rollout: Rollout): Argument[] {
  return args.flatMap((arg) => {
    const { podTemplateHashValue, fieldRef } = arg.valueFrom ?? {};
    const later =
      podTemplateHashValue || fieldRef?.fieldPath.startsWith('status') || arg.value?.includes('{{');
    if (later) return { name: arg.name, value: `{{args.${arg.name}}}` };
    return argumentsOf([arg], { rollout, stable: '', candidate: '' });
  });
}

/** The runs that a trial will ask for, and whether it waits for each to end. */
export function ordersOf(trial: Trial, rollout: Rollout): (RunOrder & { mustEnd: boolean })[] {
  if (trial.slot !== 'Experiment') {
    const { analysis, slot } = trial;
    return [{ ...analysis, args: foreseen(analysis.args, rollout), mustEnd: slot !== 'Background' }];
  }
  const { analyses = [], dryRun } = trial.experiment;
  return analyses.map((ref) => ({
    templates: [ref],
    args: foreseen(ref.args, rollout),
    dryRun,
    mustEnd: !!ref.requiredForCompletion,
  }));
}

function checkTrial(trial: Trial, rollout: Rollout, { templates }: Evidence): void {
  for (const order of ordersOf(trial, rollout)) {
    for (const { metric } of tracksOf(runSpecOf(order, templates))) {
      const { count, consecutiveSuccesses } = limitsOf(metric);
      if (order.mustEnd && count === Infinity && consecutiveSuccesses === 0)
        throw new Fault(`metric "${metric.name}" runs indefinitely; give it a count`);
    }
  }
}

function pathOf({ slot, step }: Trial): string {
  return {
    Step: `canary.steps[${step}].analysis`,
    Experiment: `canary.steps[${step}].experiment.analyses`,
    Background: 'canary.analysis',
    PrePromotion: 'blueGreen.prePromotionAnalysis',
    PostPromotion: 'blueGreen.postPromotionAnalysis',
  }[slot];
}

/** Why a trial could not run, found before any pod is made for the release. */
export function trialProblems(rollout: Rollout, evidence: Evidence): string[] {
  return trialsOf(rollout).flatMap((trial) => {
    const fault = orFault(() => checkTrial(trial, rollout, evidence));
    return fault instanceof Fault ? `spec.strategy.${pathOf(trial)}: ${fault.message}` : [];
  });
}

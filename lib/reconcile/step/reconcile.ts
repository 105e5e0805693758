import type { KubeObject } from '../../core/kube/kube.ts';
import type { Context, Outcome, Subject } from '../context.ts';
import { reconcileExperiment } from './experiment.ts';
import { reconcileRun } from './run.ts';
import { Stepper, sequenceOf } from './stepper.ts';

export interface StepOptions {
  /** By the context's clock. No further round of writes begins after it. */
  until: number;
  /** Nothing is done unless the stored state is this one. */
  ifSequence?: number;
  /** The subject as a watch has just delivered it, which saves a read. */
  known?: KubeObject;
}

async function take(context: Context, subject: Subject, options: StepOptions): Promise<Outcome> {
  if (subject.kind === 'AnalysisRun') return reconcileRun(context, subject, options);
  if (subject.kind === 'Experiment') return reconcileExperiment(context, subject, options);
  const stepper = new Stepper(context, subject, options.until);
  const rollout = await stepper.read(options.known);
  if (!rollout || (options.ifSequence !== undefined && options.ifSequence !== sequenceOf(rollout)))
    return stepper.outcome;
  try {
    await stepper.run();
  } finally {
    await stepper.announce();
  }
  return stepper.outcome;
}

/** Steps a Rollout, an AnalysisRun or an Experiment until it has to wait. */
export async function reconcile(context: Context, subject: Subject, options: StepOptions): Promise<Outcome> {
  const { clock, stepped } = context;
  const startedAt = clock.now();
  let outcome: Outcome | undefined;
  try {
    outcome = await take(context, subject, options);
    return outcome;
  } finally {
    stepped?.(subject, (clock.now() - startedAt) / 1000, !outcome || outcome.faulted === true);
  }
}

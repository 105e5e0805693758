import { Refusal } from '../core/kube/refusal.ts';
import type { Command } from '../core/model/command.ts';
import { storedIn } from '../core/model/state.ts';
import type { RolloutView } from '../core/model/view.ts';
import { viewIn } from '../core/view/view.ts';
import type { Context, Outcome } from '../reconcile/context.ts';
import { Stepper } from '../reconcile/step/stepper.ts';
import { type Named, notFound } from './view.ts';

/** A view shows the step that the next write will store, so a command pinned to it may be ahead of the state. */
const mayBeEarly = (command: Command, error: unknown): boolean =>
  error instanceof Refusal &&
  error.status === 409 &&
  (command.pin ?? (command.verb === 'promote' ? (command.step ?? command.revision) : undefined)) !==
    undefined;

/** Records a command, at most once for its key, and carries it out as far as can be done now. */
export async function submit(
  context: Context,
  named: Named,
  sent: Command,
  { until }: { until: number },
): Promise<{ outcome: Outcome; view: RolloutView }> {
  const { namespace, name } = named;
  const stepper = new Stepper(context, { kind: 'Rollout', namespace, name }, until);
  const rollout = await stepper.read();
  if (!rollout) throw notFound(context, named);
  const command = { ...sent, beforeAbort: !storedIn(rollout).state?.abort && !rollout.status?.abort };
  try {
    const recorded = await stepper.run(command).catch(async (error) => {
      if (!mayBeEarly(command, error)) throw error;
      await stepper.run();
      return stepper.run(command);
    });
    if (!recorded || !stepper.plan) {
      throw new Refusal(
        503,
        `${namespace}/${name} kept changing, so the ${command.verb} was not recorded; send it again`,
      );
    }
    return { outcome: stepper.outcome, view: viewIn(stepper.plan) };
  } finally {
    await stepper.announce();
  }
}

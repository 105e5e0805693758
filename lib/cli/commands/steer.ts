import { Refusal } from '../../core/kube/refusal.ts';
import type { RolloutView } from '../../core/model/view.ts';
import { revisionText } from '../../core/view/explanation.ts';
import type { Client } from '../client/client.ts';
import { EXIT } from '../exit.ts';
import { follow } from '../follow.ts';
import type { Steering } from '../options.ts';
import type { Shell } from '../shell.ts';
import { standingOf } from '../show/progress.ts';
import { resultLine } from '../show/result.ts';
import { type Output, show, tell } from '../terminal/data.ts';

type Terms = Pick<Steering, 'revision' | 'pin' | 'reason'>;

interface PromoteOptions extends Steering, Output {
  step?: number;
  full?: boolean;
}

const DONE = { retry: 'retried', pause: 'paused', resume: 'resumed' } as const;
/** A restart is set for the next second. */
const RESTART_BEGINS_MS = 5000;

export const termsOf = ({ revision, pin, reason }: Terms): Terms => ({ revision, pin, reason });

/** For a command that prints what it is about to do: it applies there, or where the flags say, or not at all. */
export function pinnedTo(shown: RolloutView, { revision, pin, reason }: Terms): Terms {
  return {
    revision: revision ?? (shown.revision || undefined),
    pin: pin ?? (shown.pin || undefined),
    reason,
  };
}

export async function promote(shell: Shell, name: string, options: PromoteOptions): Promise<number> {
  const client = await shell.open(options);
  const rollout = { namespace: client.namespace, name };
  const shown = await client.view(rollout);
  const { step, full } = options;
  // Otherwise the flags name another moment, and the refusal says how.
  const there =
    (options.revision ?? shown.revision) === shown.revision &&
    (options.pin ?? shown.pin) === shown.pin &&
    (step ?? shown.step) === shown.step;
  if (there) tell(shell.terminal, options, [intentionOf(shown, full)]);

  const view = await client
    .send(rollout, { verb: 'promote', step, full, ...pinnedTo(shown, options) })
    .catch((error) => {
      throw error instanceof Refusal && error.message.includes('is not paused')
        ? unpaused(shown, error)
        : error;
    });
  const lifted = !full && isHeld(shown) && !isHeld(view);
  return report(shell, client, options, lifted ? 'resumed' : 'promoted', view);
}

const isHeld = ({ waitingFor }: RolloutView): boolean => waitingFor.some(({ kind }) => kind === 'unpause');

function intentionOf(view: RolloutView, full: boolean | undefined): string {
  const { namespace, name, revision, step, steps } = view;
  const what = `${namespace}/${name} ${revisionText(view, revision)}`;
  if (!full && isHeld(view)) return `Resuming ${what}. A promote lifts one hold, so this passes no gate.`;
  const gate = step === undefined ? undefined : steps[step];
  const at = gate ? ` at step ${step}/${steps.length} (${gate.text})` : '';
  return `Promoting ${what}${at}${full ? ', in full' : ''}.`;
}

/** The refusal, with the flags that would do what the API's fields do. */
function unpaused(view: RolloutView, cause: Refusal): Error {
  const gate = view.step === undefined ? undefined : view.steps[view.step];
  const skip = gate ? `skip "${gate.text}" with --step ${view.step}, ` : '';
  return new Error(
    `${view.namespace}/${view.name} is not paused (${standingOf(view)})\n` +
      `Wait until it is, ${skip}or skip every gate with --full.`,
    { cause },
  );
}

/** Returns once the restart has begun: until then the Rollout is Healthy, and a `wait` would end at once. */
export async function restart(shell: Shell, name: string, options: Steering & Output): Promise<number> {
  const client = await shell.open(options);
  const rollout = { namespace: client.namespace, name };
  let view = await client.send(rollout, { verb: 'restart', ...termsOf(options) });
  const until = shell.clock.now() + RESTART_BEGINS_MS;
  for await ({ view } of follow(shell, client, rollout, { stepping: true, until })) {
    if (!view.waitingFor.some(({ kind, since }) => kind === 'pause' && !since)) break;
  }
  return report(shell, client, options, 'restarting', view);
}

export function sending(
  verb: keyof typeof DONE,
): (shell: Shell, name: string, options: Steering & Output) => Promise<number> {
  return async (shell: Shell, name: string, options: Steering & Output): Promise<number> => {
    const client = await shell.open(options);
    const view = await client.send({ namespace: client.namespace, name }, { verb, ...termsOf(options) });
    return report(shell, client, options, DONE[verb], view);
  };
}

export function report(
  { terminal }: Shell,
  client: Client,
  options: Output,
  done: string,
  view: RolloutView,
  text: string = standingOf(view),
): number {
  show(terminal, options, { ...view, target: client.target }, [resultLine(client, done, text)]);
  return EXIT.ok;
}

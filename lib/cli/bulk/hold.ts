/** `pause` and `resume` in bulk. */
import { revisionText } from '../../core/view/explanation.ts';
import { pinnedTo } from '../commands/steer.ts';
import type { Shell } from '../shell.ts';
import { standingOf } from '../show/progress.ts';
import { runBulk } from './bulk.ts';
import type { Item, Outcome } from './items.ts';
import { type Found, itemOf, type Selection, selected, withChosen } from './rollouts.ts';

type Verb = 'pause' | 'resume';

function holdOf(verb: Verb, found: Found, options: Selection): Item {
  const { client, view } = found;
  const { namespace, name, revision, paused = false, lastCommand } = view;
  if (paused === (verb === 'pause'))
    return itemOf(found, {
      result: 'already done',
      message: paused ? 'it is paused' : 'it is not paused by hand',
    });
  // The pause that a resume lifts may be someone else's.
  const { sender, reason } = paused && lastCommand?.verb === 'pause' ? lastCommand : {};
  const whose = sender ? `, which ${sender} paused${reason ? `: ${reason}` : ''}` : '';
  return {
    ...itemOf(found, { result: 'planned', message: `${verb} ${revisionText(view, revision)}${whose}` }),
    send: async (): Promise<Outcome> => ({
      result: 'done',
      message: standingOf(await client.send({ namespace, name }, { verb, ...pinnedTo(view, options) })),
    }),
  };
}

export function holdAll(
  shell: Shell,
  verb: Verb,
  name: string | undefined,
  options: Selection,
): Promise<number> {
  return withChosen(shell, options, (fleet) =>
    runBulk(shell, fleet, options, {
      ...selected(fleet, name, options, (all) => all.map((found) => holdOf(verb, found, options))),
      joint: false,
    }),
  );
}

import type { RolloutView } from '../../core/model/view.ts';
import { addressed } from '../../core/view/address.ts';
import { commandOf, revisionText, stableOf, wayPastStableOf } from '../../core/view/explanation.ts';
import { isRejected, outcomeOf } from '../../core/view/labels.ts';
import type { Steering } from '../options.ts';
import type { Shell } from '../shell.ts';
import type { RevisionView } from '../show/marks.ts';
import { standingOf } from '../show/progress.ts';
import { type Output, tell } from '../terminal/data.ts';
import { pinnedTo, report } from './steer.ts';

interface UndoOptions extends Steering, Output {
  toRevision?: number;
}

export async function undo(shell: Shell, name: string, options: UndoOptions): Promise<number> {
  const client = await shell.open(options);
  const rollout = { namespace: client.namespace, name };
  const say = (text: string | undefined): void =>
    tell(shell.terminal, options, text ? [addressed(text, client.address)] : []);
  const shown = await client.view(rollout);
  const { toRevision = shown.undoTo } = options;
  const picked = shown.revisions.find(({ revision }) => revision === toRevision);
  if (picked) {
    const verdict = isRejected(picked) ? `, which was ${outcomeOf(picked)}` : '';
    say(`Undoing ${rollout.namespace}/${name} to ${revisionText(shown, toRevision)}${verdict}.`);
  }

  const view = await client.send(rollout, { verb: 'undo', toRevision, ...pinnedTo(shown, options) });
  const current = view.revisions.find(({ revision }) => revision === view.revision);
  // The reply may be from before the step that follows the edit, and its phase would be the undone revision's.
  if (!picked || current?.hash !== picked.hash)
    return report(
      shell,
      client,
      options,
      'recorded',
      view,
      'the spec is edited, and its release is yet to begin',
    );

  const images = picked.images.join(', ');
  if (picked.revision === shown.revision)
    return report(shell, client, options, 'unchanged', view, `the spec already asks for ${images}`);
  // If stable is the trouble, "Healthy" would read as a cure.
  if (picked.role === 'stable') {
    say(wayPastStableOf(view));
    const text = `the spec asks for ${images} again, which is stable already; nothing older is released`;
    return report(shell, client, options, 'back to stable', view, text);
  }
  say(gatesText(view, picked));
  return report(shell, client, options, 'undoing', view, `${standingOf(view)}; it releases ${images}`);
}

function gatesText(view: RolloutView, { good }: RevisionView): string {
  if (view.skipping || stableOf(view)?.revision === view.revision) return 'It skips the gates.';
  const gates = 'An undo is a release: it runs the gates, and an analysis can abort it.';
  if (!good) return `${gates} Only a good revision can skip them, with rollback.`;
  // The undo has given the revision a new number.
  return `${gates} To return at once, with no gate, run \`${commandOf('rollback', view)} --to-revision ${view.revision}\`.`;
}

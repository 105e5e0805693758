import { revisionText } from '../../core/view/explanation.ts';
import type { Steering } from '../options.ts';
import type { Shell } from '../shell.ts';
import { type Output, tell } from '../terminal/data.ts';
import { pinnedTo, report } from './steer.ts';

interface ApproveOptions extends Steering, Output {
  override?: boolean;
  template?: string;
}

export async function approve(shell: Shell, name: string, options: ApproveOptions): Promise<number> {
  const { override } = options;
  if (override && !options.reason?.trim())
    throw new Error('--override needs --reason: say why this revision cannot wait');
  const client = await shell.open(options);
  const rollout = { namespace: client.namespace, name };
  const shown = await client.view(rollout);
  const terms = { ...pinnedTo(shown, options), template: options.template ?? shown.template };
  // Otherwise the flags name another release, and the refusal says how.
  if (terms.revision === shown.revision && terms.template === shown.template) {
    const what = `${rollout.namespace}/${name} ${revisionText(shown, shown.revision)}`;
    const as = shown.caller ? `, as ${shown.caller.name}` : '';
    const deed = override ? `Letting ${what} past freezes and windows` : `Approving ${what}`;
    tell(shell.terminal, options, [`${deed}${as}.`]);
  }
  const view = await client.send(rollout, { verb: 'approve', override, ...terms });
  return report(shell, client, options, override ? 'overridden' : 'approved', view);
}

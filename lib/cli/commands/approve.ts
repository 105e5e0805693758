import { revisionText } from '../../core/view/explanation.ts';
import type { Steering } from '../options.ts';
import type { Shell } from '../shell.ts';
import { type Output, tell } from '../terminal/data.ts';
import { pinnedTo, report } from './steer.ts';

interface ApproveOptions extends Steering, Output {
  override?: boolean;
  skipWaves?: boolean;
  template?: string;
}

export async function approve(shell: Shell, name: string, options: ApproveOptions): Promise<number> {
  const { override, skipWaves } = options;
  const passed = skipWaves ? 'its waves' : override && 'freezes and windows';
  if (passed && !options.reason?.trim())
    throw new Error(
      `${skipWaves ? '--skip-waves' : '--override'} needs --reason: say why this revision cannot wait`,
    );
  const client = await shell.open(options);
  const rollout = { namespace: client.namespace, name };
  const shown = await client.view(rollout);
  const terms = { ...pinnedTo(shown, options), template: options.template ?? shown.template };
  // Otherwise the flags name another release, and the refusal says how.
  if (terms.revision === shown.revision && terms.template === shown.template) {
    const what = `${rollout.namespace}/${name} ${revisionText(shown, shown.revision)}`;
    const as = shown.caller ? `, as ${shown.caller.name}` : '';
    const deed = passed ? `Letting ${what} past ${passed}` : `Approving ${what}`;
    tell(shell.terminal, options, [`${deed}${as}.`]);
  }
  const view = await client.send(rollout, { verb: 'approve', override, skipWaves, ...terms });
  return report(shell, client, options, passed ? 'overridden' : 'approved', view);
}

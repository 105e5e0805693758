import { targetText } from '../../core/view/address.ts';
import { type HandoverOptions, release as releaseOne } from '../../operations/handover.ts';
import { contextFor } from '../../operations/instance.ts';
import { openContext, senderOn } from '../client/open.ts';
import { EXIT } from '../exit.ts';
import type { Connection } from '../options.ts';
import type { Shell } from '../shell.ts';
import { cautionLines, handoverLines } from '../show/handover.ts';
import { recordLines } from '../show/record.ts';
import { type Output, show } from '../terminal/data.ts';

export async function release(
  shell: Shell,
  name: string,
  options: Connection & Output & HandoverOptions & { to?: string },
): Promise<number> {
  const { context, namespace, address } = await openContext(options, shell);
  const target = targetText(address);
  const { dryRun, reason } = options;
  const sender = dryRun ? undefined : await senderOn(context.cluster);
  const handover = await releaseOne(
    await contextFor(context, { namespace, name }),
    { namespace, name },
    { dryRun, argoId: options.to, sender, reason },
  );
  const record = handover.record ? [...recordLines(handover.record).slice(1), ''] : [];
  show(shell.terminal, options, { rollouts: [handover], target }, [
    ...record,
    ...handoverLines([handover], 'Argo', target),
  ]);
  shell.terminal.note(cautionLines([handover]));
  return handover.outcome === 'refused' ? EXIT.failed : EXIT.ok;
}

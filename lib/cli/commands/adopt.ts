import { messageOf } from '../../cluster/failures.ts';
import { targetText } from '../../core/view/address.ts';
import { metricAccess } from '../../metrics/access.ts';
import { adoptable, adopt as adoptOne, type HandoverOptions } from '../../operations/handover.ts';
import { contextFor, contextIn } from '../../operations/instance.ts';
import { refuseBesideArgo } from '../../reconcile/argo-guard.ts';
import { openContext, senderOn } from '../client/open.ts';
import { EXIT } from '../exit.ts';
import { failureOf, warningOf } from '../failure.ts';
import type { Connection } from '../options.ts';
import type { Shell } from '../shell.ts';
import { cautionLines, handoverLines } from '../show/handover.ts';
import { type Output, show } from '../terminal/data.ts';

export async function adopt(
  shell: Shell,
  name: string | undefined,
  options: Connection & Output & HandoverOptions,
): Promise<number> {
  const { terminal, env } = shell;
  if (!name && !options.dryRun) {
    terminal.note(failureOf('name the Rollout to adopt, or add --dry-run to list those that can move', env));
    return EXIT.usage;
  }
  const { context: opened, namespace, address } = await openContext(options, shell);
  // A move goes only to an id that the person gave, and never to one that another team's Rollout bears.
  const known = await (name && !options.dryRun ? contextFor(opened, { namespace, name }) : contextIn(opened));
  // What a release will need is judged as on Lambda, which has none of this machine's credentials.
  const context = { ...known, metrics: metricAccess(env, 'lambda') };
  const target = targetText(address);
  if (options.dryRun)
    await refuseBesideArgo(context).catch((error) => terminal.note([warningOf(messageOf(error))]));
  const rollouts = name
    ? [
        await adoptOne(
          context,
          { namespace, name },
          { ...options, sender: options.dryRun ? undefined : await senderOn(context.cluster) },
        ),
      ]
    : await adoptable(context, options.namespace);
  show(
    terminal,
    options,
    { rollouts, target },
    rollouts.length > 0 ? handoverLines(rollouts, 'Sluice', target) : [`No Rollouts on ${target}.`],
  );
  terminal.note(cautionLines(rollouts));
  // A list has done its job whatever it found.
  return name && rollouts[0]?.outcome === 'refused' ? EXIT.failed : EXIT.ok;
}

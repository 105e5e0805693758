import { type Command, InvalidArgumentError, Option } from 'commander';
import type { FreezeOptions } from '../commands/freeze.ts';
import {
  durationMs,
  examples,
  isFleet,
  objectName,
  outputOption,
  reasonOption,
  withKubeconfig,
} from '../options.ts';
import type { Shell } from '../shell.ts';
import { inBulk } from './bulk.ts';
import type { Lazy } from './lazy.ts';

function onFreeze(program: Command, name: string): Command {
  return inBulk(withKubeconfig(program.command(name)))
    .argument('[policy]', 'the ReleasePolicy (else one named after the namespaces and labels)', objectName)
    .option('-n, --namespace <names>', 'only these namespaces (else all); repeatable', namespaces)
    .option('-l, --selector <key=value>', 'only Rollouts with these labels; repeatable', labels)
    .addOption(new Option('-A, --all-namespaces').conflicts('namespace').hideHelp())
    .addOption(new Option('--api <url>').hideHelp())
    .addOption(new Option('--cluster <name>').hideHelp())
    .addOption(reasonOption('say why'))
    .addOption(outputOption());
}

const acting =
  (verb: 'freeze' | 'thaw') =>
  async (shell: Shell, name: string | undefined, options: FreezeOptions): Promise<number> =>
    isFleet({ ...options, namespace: undefined })
      ? (await import('../bulk/freeze.ts'))[`${verb}All`](shell, name, options)
      : (await import('../commands/freeze.ts'))[verb](shell, name, options);

export function addPolicies(program: Command, lazy: Lazy): void {
  onFreeze(program, 'freeze')
    .summary('stop releases, in a cluster or a part of it')
    .description(
      'Hold every release where it is, and start no new one. Abort, rollback and scaling go on. ' +
        'It writes a ReleasePolicy with your own rights, so it needs a kubeconfig.',
    )
    .addOption(new Option('--for <duration>', 'end by itself after this long').argParser(durationMs))
    .addOption(
      new Option('--until <time>', 'end by itself then, as in 2030-01-07T08:00:00Z').conflicts('for'),
    )
    .addHelpText(
      'after',
      examples(
        'sluice freeze --reason INC-42',
        "sluice freeze -n shop -l tier=web --for 2h --reason 'the sale'",
        'sluice freeze --all-clusters --reason INC-42',
      ),
    )
    .action(lazy(async () => acting('freeze')));

  onFreeze(program, 'thaw')
    .summary('end a freeze')
    .description(
      'End a freeze, chosen by its policy or by the flags that made it. With neither, end the only one that freeze made, ' +
        "or else the whole cluster's. It names any other freeze that still holds.",
    )
    .addHelpText(
      'after',
      examples(
        'sluice thaw',
        'sluice thaw -n shop -l tier=web',
        'sluice thaw production',
        'sluice thaw --all-clusters',
      ),
    )
    .action(lazy(async () => acting('thaw')));
}

function namespaces(text: string, earlier: readonly string[] = []): string[] {
  return [...new Set([...earlier, ...text.split(',').map(objectName)])].sort();
}

function labels(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const all = { ...earlier };
  for (const pair of text.split(',')) {
    const [, key, value = ''] = /^([^=!\s]+)==?([^=\s]*)$/.exec(pair) ?? [];
    if (!key) throw new InvalidArgumentError('Write KEY=VALUE, such as tier=web.');
    if (Object.hasOwn(all, key) && all[key] !== value)
      throw new InvalidArgumentError(`No Rollout has two values of ${key}; make a freeze for each.`);
    all[key] = value;
  }
  return all;
}

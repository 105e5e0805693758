import { type Command, InvalidArgumentError, Option } from 'commander';
import type { LabelSelector } from '../../core/kube/kube.ts';
import { selectorIn } from '../../core/kube/selector.ts';
import type { RetreatOptions } from '../bulk/retreat.ts';
import { isFleet, outputOption, rolloutName, withConnection, withSteering } from '../options.ts';
import type { Shell } from '../shell.ts';
import type { Lazy } from './lazy.ts';
import { acrossFleet } from './seeing.ts';

type Verb = 'abort' | 'rollback' | 'pause' | 'resume';
type One = (shell: Shell, name: string, options: RetreatOptions) => Promise<number>;

/** Each cluster has its own values of these. */
const FOR_ONE = { revision: '--revision', pin: '--pin', toRevision: '--to-revision' };

const isBulk = (options: RetreatOptions): boolean =>
  isFleet(options) || Boolean(options.selector ?? options.allNamespaces ?? options.bad);

export const inBulk = (command: Command): Command =>
  acrossFleet(command).option('-y, --yes', 'act on several without asking');

export const badOption = (): Option =>
  new Option(
    '--bad <version>',
    'on several, act only where this image or sluice/version is (else the newest); repeatable',
  ).argParser(versions);

function refuseMisuse(command: Command): void {
  const options = command.opts<RetreatOptions>();
  if (command.args.length === 0 && !options.selector)
    command.error("error: missing required argument 'name'; or choose Rollouts by label, with -l");
  for (const [key, flag] of Object.entries(FOR_ONE)) {
    if (key in options && isBulk(options))
      command.error(
        `error: ${flag} is for one Rollout in one cluster; a command to several pins what it shows`,
      );
  }
}

/** A command to one Rollout, which flags can widen to several. `load` gives the code for one. */
export function onRollouts(program: Command, lazy: Lazy, verb: Verb, load: () => Promise<One>): Command {
  async function act(shell: Shell, name: string | undefined, options: RetreatOptions): Promise<number> {
    if (name !== undefined && !isBulk(options)) return (await load())(shell, name, options);
    return verb === 'pause' || verb === 'resume'
      ? (await import('../bulk/hold.ts')).holdAll(shell, verb, name, options)
      : (await import('../bulk/retreat.ts')).retreatAll(shell, verb, name, options);
  }
  return inBulk(withSteering(withConnection(program.command(verb))))
    .argument('[name]', 'the Rollout; it may be left out with -l', rolloutName)
    .option(
      '-l, --selector <labels>',
      'every Rollout with these labels, as for kubectl; repeatable',
      selector,
    )
    .addOption(new Option('-A, --all-namespaces', 'look in every namespace').conflicts('namespace'))
    .addOption(outputOption())
    .hook('preAction', refuseMisuse)
    .action(lazy(async () => act));
}

/** `-l "$UNSET"` must not come to mean every Rollout. */
function selector(text: string, earlier?: LabelSelector): LabelSelector {
  const usual = text
    .trim()
    .replace(/\s*(,|==|!=|=)\s*/g, '$1')
    .replaceAll('==', '=')
    .replace(/!=([\w.-]*)/g, ' notin ($1)');
  const terms = selectorIn(usual)?.matchExpressions ?? [];
  if (terms.length > 0) return { matchExpressions: [...(earlier?.matchExpressions ?? []), ...terms] };
  throw new InvalidArgumentError("Write a selector such as tier=web, or 'tier in (web,api),!legacy'.");
}

function versions(text: string, earlier: readonly string[][] = []): string[][] {
  const words = text.split(',').map((word) => word.trim());
  if (words.every(Boolean)) return [...earlier, words];
  throw new InvalidArgumentError('Give an image, several with commas between, or a sluice/version.');
}

import { type Command, InvalidArgumentError } from 'commander';
import { examples, objectName, outputOption, reasonOption, rolloutName, withKubeconfig } from '../options.ts';
import type { Lazy } from './lazy.ts';

function withMove(command: Command): Command {
  command
    .optionsGroup('Connection:')
    .option('-n, --namespace <name>', "the namespace (else the context's, or default)", objectName);
  return withKubeconfig(command)
    .option('--instance-id <id>', "Sluice's instance id (else SLUICE_INSTANCE_ID)", labelValue)
    .option('--dry-run', 'change nothing, and say what would stop the move')
    .addOption(reasonOption())
    .addOption(outputOption());
}

export function addMigration(program: Command, lazy: Lazy): void {
  withMove(program.command('adopt'))
    .summary('take a Healthy Rollout over from Argo')
    .description(
      'Take a Healthy Rollout over from Argo, with no pod restarted. With --dry-run and no name, list which Rollouts can move: those of the whole cluster, unless -n names a namespace.',
    )
    .argument('[name]', 'the Rollout', rolloutName)
    .addHelpText('after', examples('sluice adopt --dry-run', 'sluice adopt web -n shop --instance-id sluice'))
    .action(lazy(async () => (await import('../commands/adopt.ts')).adopt));

  withMove(program.command('release'))
    .summary('hand a Healthy Rollout back to Argo')
    .description("Hand a Healthy Rollout back to Argo, with no pod restarted, and take off Sluice's marks.")
    .argument('<name>', 'the Rollout', rolloutName)
    .option('--to <id>', "the instance id of Argo's controller, if it has one", labelValue)
    .addHelpText('after', examples('sluice release web -n shop --instance-id sluice'))
    .action(lazy(async () => (await import('../commands/release.ts')).release));
}

function labelValue(text: string): string {
  if (/^[a-z\d]([\w.-]{0,61}[a-z\d])?$/i.test(text)) return text;
  throw new InvalidArgumentError('An instance id has up to 63 letters, digits, "-", "_" and ".".');
}

import { type Command, InvalidArgumentError, Option } from 'commander';
import {
  examples,
  outputOption,
  reasonOption,
  repeated,
  timeoutOption,
  wholeNumber,
  withConnection,
  withSteering,
} from '../options.ts';
import { badOption, onRollouts } from './bulk.ts';
import type { Lazy } from './lazy.ts';
import { onRollout } from './seeing.ts';

const HOLDS = [
  ['pause', 'hold a release where it is', 'Hold a release where it is, until it is resumed.'],
  ['resume', 'lift a pause that was set by hand', 'Lift the hold that pause set. It passes no gate.'],
] as const;

const steering = (program: Command, name: string, summary: string): Command =>
  withSteering(onRollout(program, name, summary));

export function addSteering(program: Command, lazy: Lazy): void {
  addChanges(program, lazy);

  steering(program, 'promote', 'let a release past its gate')
    .description(
      'Lift one hold: a pause set by hand, else an inconclusive background analysis, else the gate. It is pinned to what it prints, and refused if the release has moved on.',
    )
    .option('--full', 'skip every remaining step and analysis')
    .option(
      '--step <n>',
      'act only at this step, as get shows it; skips a step that is not a pause',
      wholeNumber(0),
    )
    .addHelpText(
      'after',
      examples('sluice promote web', 'sluice promote web --revision 7 --step 2', 'sluice promote web --full'),
    )
    .action(lazy(async () => (await import('../commands/steer.ts')).promote));

  steering(program, 'approve', 'approve a release that a policy holds')
    .description(
      'Approve a release, in the name that IAM or the cluster knows you by. A policy must list you, and you must not have sent the release. It is pinned to the pod template that it prints.',
    )
    .option('--override', 'instead, let this one revision past freezes and windows; needs --reason')
    .addOption(
      new Option('--skip-waves', 'instead, let this one revision past its waves; needs --reason').conflicts(
        'override',
      ),
    )
    .option('--template <sha256>', 'act only on this pod template, from get -o json', sha256)
    .addHelpText(
      'after',
      examples(
        "sluice approve web -n shop --revision 7 --reason 'CHG-1234'",
        "sluice approve web -n shop --revision 7 --override --reason 'fixes INC-42'",
      ),
    )
    .action(lazy(async () => (await import('../commands/approve.ts')).approve));

  onRollouts(program, lazy, 'abort', async () => (await import('../commands/abort.ts')).abort)
    .summary('send all traffic back to the stable revision')
    .description('Send all traffic back to the stable revision. It succeeds only once the traffic has moved.')
    .addOption(badOption())
    .addOption(timeoutOption('5m'))
    .addHelpText(
      'after',
      examples(
        'sluice abort web -n shop',
        'sluice abort web --context production   # without the functions',
        'sluice abort -l team=shop -A --all-clusters',
      ),
    );

  onRollouts(program, lazy, 'rollback', async () => (await import('../commands/abort.ts')).rollback)
    .summary('make the last good revision stable again, at once')
    .description(
      'Make the last good revision stable again. It runs no gate and edits no spec, so the Rollout reads as aborted until the spec is reverted or fixed. It succeeds only once the traffic has moved.',
    )
    .option('--to-revision <n>', 'the good revision to return to (else the last one)', wholeNumber(1))
    .addOption(badOption())
    .addOption(timeoutOption('5m'))
    .addHelpText(
      'after',
      examples(
        "sluice rollback web -n shop --reason 'errors at checkout'",
        'sluice rollback web --to-revision 5',
        'sluice rollback web --all-clusters --bad shop/web:blue --yes',
      ),
    );

  steering(program, 'retry', 'start an aborted release again')
    .description('Start an aborted release again, from its first step.')
    .addHelpText('after', examples('sluice retry web -n shop'))
    .action(lazy(async () => (await import('../commands/steer.ts')).sending('retry')));

  for (const [verb, summary, description] of HOLDS) {
    onRollouts(program, lazy, verb, async () => (await import('../commands/steer.ts')).sending(verb))
      .summary(summary)
      .description(description)
      .addHelpText(
        'after',
        examples(`sluice ${verb} web -n shop`, `sluice ${verb} -l tier=web -A --all-clusters`),
      );
  }

  steering(program, 'restart', 'replace every pod')
    .description('Replace every pod, within its disruption budgets, without making a new revision.')
    .addHelpText('after', examples('sluice restart web && sluice wait web'))
    .action(lazy(async () => (await import('../commands/steer.ts')).restart));

  steering(program, 'undo', 'release an earlier revision again')
    .description(
      "Put an earlier revision's pod template back in the Rollout, and so release it again, through its gates. In an emergency, use rollback.",
    )
    .option('--to-revision <n>', 'the revision to return to (else the last good one)', wholeNumber(1))
    .addHelpText('after', examples('sluice undo web', 'sluice undo web --to-revision 5'))
    .action(lazy(async () => (await import('../commands/undo.ts')).undo));
}

function addChanges(program: Command, lazy: Lazy): void {
  withConnection(program.command('apply'))
    .summary('validate manifests, apply them and start the release')
    .description(
      'Validate manifests, apply them and start the release. If any is invalid, none is applied. ' +
        'On a kubeconfig it applies any kind, with your own rights. The API takes only the kinds that a release uses.',
    )
    .requiredOption('-f, --filename <file>', 'the manifests: a file, a folder or -; repeatable', repeated)
    .option('--dry-run', 'validate against the cluster, and change nothing')
    .option('--skip-other-kinds', 'leave out the kinds that no release uses, such as ConfigMaps')
    .addOption(reasonOption())
    .addOption(outputOption())
    .addHelpText(
      'after',
      examples('sluice apply -f rollout.yaml -n shop', 'helm template web ./chart | sluice apply -f -'),
    )
    .action(lazy(async () => (await import('../commands/apply.ts')).apply));

  const set = program.command('set').description('release a new image (set image)');
  onRollout(set, 'image', 'release a new image')
    .description('Change the image of one or more containers, and so start a release.')
    .argument('<container=image...>', 'the container may be *, for all of them', imagePair)
    .addOption(reasonOption())
    .addHelpText(
      'after',
      examples('sluice set image web web=shop/web:yellow', "sluice set image web '*=shop/web:yellow'"),
    )
    .action(lazy(async () => (await import('../commands/apply.ts')).setImage));
}

function sha256(text: string): string {
  if (/^[0-9a-f]{64}$/.test(text)) return text;
  throw new InvalidArgumentError('Give all 64 digits of "template" in get -o json.');
}

function imagePair(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const [, container, image] = /^([^=\s]+)=(\S+)$/.exec(text) ?? [];
  if (!container || !image)
    throw new InvalidArgumentError('Write CONTAINER=IMAGE, such as web=shop/web:yellow.');
  return { ...earlier, [container]: image };
}

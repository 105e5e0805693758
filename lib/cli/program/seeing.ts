import { type Command, Option } from 'commander';
import {
  allClustersOption,
  durationMs,
  examples,
  outputOption,
  repeated,
  rolloutName,
  timeoutOption,
  wholeNumber,
  withConnection,
} from '../options.ts';
import type { Lazy } from './lazy.ts';

const WAIT_CODES = `
Exit codes:
  0 healthy      3 aborted       5 awaiting promotion    7 degraded
  1 error        4 superseded    6 timed out
A release that was rolled back counts as aborted.`;

/** A command about one Rollout. */
export function onRollout(parent: Command, name: string, summary: string): Command {
  return withConnection(parent.command(name))
    .summary(summary)
    .argument('<name>', 'the Rollout', rolloutName)
    .addOption(outputOption());
}

export function acrossFleet(command: Command): Command {
  return command
    .addOption(allClustersOption())
    .addOption(
      new Option(
        '--cluster-timeout <duration>',
        'call one of several clusters slow after this long (else 8s)',
      ).argParser(durationMs),
    );
}

export function addSeeing(program: Command, lazy: Lazy): void {
  acrossFleet(withConnection(program.command('list')))
    .summary('list Rollouts')
    .description('List Rollouts, with their phase, traffic and pods.')
    .option('-A, --all-namespaces', 'list every namespace')
    .addOption(outputOption())
    .addHelpText(
      'after',
      examples('sluice list -n shop', 'sluice list -A -o json', 'sluice list -n shop --all-clusters'),
    )
    .action(lazy(async () => (await import('../commands/list.ts')).list));

  acrossFleet(onRollout(program, 'get', "show a Rollout's steps, traffic, pods and analysis"))
    .description("Show a Rollout's steps, traffic, revisions, pods and analysis. It only reads.")
    .option('-w, --watch', 'keep showing it as it changes')
    .addHelpText(
      'after',
      examples('sluice get web --watch', 'sluice get web -n shop -o yaml', 'sluice get web --all-clusters'),
    )
    .action(lazy(async () => (await import('../commands/get.ts')).get));

  onRollout(program, 'explain', 'say what a release waits for, and what would unblock it')
    .description('Say in plain words what a release waits for, since when, and what would unblock it.')
    .addHelpText('after', examples('sluice explain web -n shop'))
    .action(lazy(async () => (await import('../commands/get.ts')).explain));

  onRollout(program, 'history', 'show who released what, and how it went')
    .description(
      'List the revisions that a Rollout keeps, and its record: who sent each release and each command, why, what each gate answered, and how it ended.',
    )
    .addHelpText('after', examples('sluice history web', 'sluice history web -o json'))
    .action(lazy(async () => (await import('../commands/list.ts')).history));

  withConnection(program.command('dashboard'))
    .summary('watch and steer releases in a browser')
    .description('Serve the dashboard on loopback. It shows every namespace, unless -n names one.')
    .addOption(allClustersOption())
    .option('--port <port>', 'the port to listen on; 0 for any free one', wholeNumber(0, 65_535), 3100)
    .addHelpText(
      'after',
      examples(
        'sluice dashboard',
        'sluice dashboard -n shop --context production',
        'sluice dashboard --all-clusters',
      ),
    )
    .action(lazy(async () => (await import('../commands/dashboard.ts')).dashboard));

  addPlan(program, lazy);
  addWait(program, lazy);
}

function addPlan(program: Command, lazy: Lazy): void {
  acrossFleet(withConnection(program.command('plan')))
    .summary('play a change forward, and print what it would do')
    .description(
      'Play a change forward on a copy of the live state, and print its timeline. It never writes to the cluster. ' +
        'It assumes that every promote comes at once and that every analysis passes.',
    )
    .requiredOption(
      '-f, --filename <file>',
      'the manifests to apply: a file, a folder or -; repeatable',
      repeated,
    )
    .option('--from <file>', 'start from these manifests, not from the cluster; repeatable', repeated)
    .addOption(
      new Option('--pod-start <duration>', 'how long a pod takes to be ready')
        .argParser(durationMs)
        .default(0, '0s'),
    )
    .addOption(outputOption('markdown'))
    .addHelpText(
      'after',
      examples(
        'sluice plan -f rollout.yaml -n shop',
        'sluice plan -f eu.yaml --cluster eu --all-clusters',
        'git show main:rollout.yaml | sluice plan --from - -f rollout.yaml -o markdown',
      ),
    )
    .action(lazy(async () => (await import('../commands/plan.ts')).plan));
}

function addWait(program: Command, lazy: Lazy): void {
  acrossFleet(onRollout(program, 'wait', 'wait for a release to end, in a pipeline'))
    .description(
      'Wait until a release is healthy, cannot become so, or needs a person. ' +
        'On a kubeconfig it steps a release that the functions have left overdue, so it ends even when they are down.',
    )
    .addOption(
      new Option('--revision <n>', 'the revision to wait for (else the current one)').argParser(
        wholeNumber(1),
      ),
    )
    .addOption(new Option('--image <image>', 'wait for the revision with this image').conflicts('revision'))
    .addOption(timeoutOption('10m'))
    .option('--past-promotion', 'keep waiting while the release awaits promotion')
    .option('--bake', 'keep waiting until it has finished baking; set --timeout to cover that')
    .option('--read-only', 'never step the release')
    .addHelpText(
      'after',
      examples(
        'sluice wait web --image shop/web:yellow --timeout 20m',
        'sluice wait web --revision 7',
        'sluice wait web --bake --timeout 45m',
        'sluice wait web --all-clusters --image shop/web:yellow --timeout 6h',
      ),
    )
    .addHelpText('after', WAIT_CODES)
    .action(lazy(async () => (await import('../commands/wait.ts')).wait));
}

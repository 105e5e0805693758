import { Argument, type Command, InvalidArgumentError } from 'commander';
import {
  examples,
  instanceOption,
  outputOption,
  wholeNumber,
  withConnection,
  withKubeconfig,
} from '../options.ts';
import type { Lazy } from './lazy.ts';

export function addSetup(program: Command, lazy: Lazy): void {
  program
    .command('demo')
    .summary('watch nine releases on simulated clusters')
    .description(
      'Play nine releases on clusters inside this process, the last two across a fleet, with simulated traffic. In a terminal it then serves the API and the dashboard on loopback.',
    )
    .option('--serve', 'stay up afterwards, even outside a terminal')
    .option('--no-serve', 'exit afterwards, even in a terminal')
    .option('--port <port>', 'the port to listen on; 0 for any free one', wholeNumber(0, 65_535), 0)
    .option('--proxy-lag <seconds>', 'how late the proxy hears of route changes', wholeNumber(0, 60), 5)
    .addHelpText('after', examples('sluice demo', 'sluice demo --proxy-lag 45 --no-serve'))
    .action(lazy(async () => (await import('../demo/demo.ts')).demo));

  program
    .command('lint')
    .summary('check manifests without a cluster')
    .description('Check manifests without a cluster. It exits 0 if all are valid, and 1 otherwise.')
    .argument('<file...>', 'a file, a folder, or - for standard input')
    .option(
      '--cluster <name>',
      'the cluster that the files are for (else SLUICE_CLUSTER), to check sluice/after',
    )
    .addOption(outputOption())
    .addHelpText('after', examples('sluice lint rollout.yaml', 'kustomize build . | sluice lint -'))
    .action(lazy(async () => (await import('../commands/lint.ts')).lint));

  program
    .command('deploy')
    .summary('deploy, upgrade or remove the stack on AWS')
    .description(
      'Deploy this version to AWS, for the clusters in SLUICE_CLUSTERS. It checks the settings, the clusters and your rights, shows what will change, and asks.',
    )
    .option('--stage <name>', 'the stack is sluice-NAME', stageName, 'prod')
    .option('--region <name>', "the stack's region (else AWS_REGION, or the profile's)", regionName)
    .option('--remove', 'remove the stack; Rollouts, pods and CRDs stay')
    .option('--dry-run', 'show what would change, and stop')
    .option('-y, --yes', 'do not ask; needed outside a terminal')
    .option('--no-install', 'leave the CRDs and roles to whoever runs `sluice install`')
    .option('--no-check-rights', "do not ask IAM's policy simulator first")
    .addHelpText(
      'after',
      examples('SLUICE_CLUSTERS=prod sluice deploy --region eu-west-1', 'sluice deploy --remove --dry-run'),
    )
    .action(lazy(async () => (await import('../deploy/command.ts')).deploy));

  withKubeconfig(program.command('install'))
    .summary('install the CRDs and roles in a cluster')
    .description(
      "Install or upgrade Sluice's CRDs, never Argo's, wait until they are served, and apply Sluice's roles.",
    )
    .option('--print', 'write them as YAML instead, with no cluster')
    .option('--keep-argo-crds', 'with --print, leave out the CRDs that Argo Rollouts has installed')
    .addOption(outputOption())
    .addHelpText(
      'after',
      examples('sluice install --context production', 'sluice install --print > sluice.yaml'),
    )
    .action(lazy(async () => (await import('../commands/install.ts')).install));

  withKubeconfig(program.command('run'))
    .summary('run the four functions on this machine')
    .description(
      'Run the four functions on this machine, with timers for the queue, and serve the API on loopback. Given --context more than once, it serves each as a cluster of that name.',
    )
    .option('--port <port>', 'the port to listen on; 0 for any free one', wholeNumber(0, 65_535), 8080)
    .option('--tick <seconds>', 'the time between sweeps', tickSeconds, 60)
    .addOption(instanceOption())
    .addHelpText(
      'after',
      examples(
        'sluice run --kubeconfig ~/.kube/config --port 8080',
        'sluice run --context staging --context eu',
      ),
    )
    .action(lazy(async () => (await import('../commands/run.ts')).run));

  withConnection(program.command('doctor'))
    .summary('check access, CRDs, RBAC, sweeps and metric providers')
    .description(
      'Check access, CRDs, RBAC, the last sweep and the reach to metric providers. Through the API, the functions check their own access.',
    )
    .addOption(outputOption())
    .addHelpText(
      'after',
      examples('sluice doctor -n shop', 'sluice doctor --api "$SLUICE_API" --cluster production'),
    )
    .action(lazy(async () => (await import('../commands/doctor.ts')).doctor));

  withConnection(program.command('version'))
    .summary("show the CLI's version and the functions'")
    .description("Show the CLI's version and, through the API, the functions'. It says when they differ.")
    .addOption(outputOption())
    .addHelpText(
      'after',
      examples('sluice version', 'sluice version --api "$SLUICE_API" --cluster production'),
    )
    .action(lazy(async () => (await import('../commands/version.ts')).version));

  program
    .command('completion')
    .summary('print a shell completion script')
    .description('Print a script that completes commands, flags and the names of Rollouts.')
    .addArgument(new Argument('<shell>').choices(['bash', 'zsh', 'fish']))
    .addHelpText('after', examples('source <(sluice completion bash)', 'sluice completion fish | source'))
    .action(lazy(async () => (await import('../commands/completion.ts')).completion));
}

function tickSeconds(text: string): number {
  const seconds = Number(text);
  if (seconds >= 0.1 && seconds <= 86_400) return seconds;
  throw new InvalidArgumentError('Give a number of seconds from 0.1 to 86400.');
}

function stageName(text: string): string {
  if (/^[A-Za-z0-9-]+$/.test(text)) return text;
  throw new InvalidArgumentError('A stage has only letters, digits and "-".');
}

function regionName(text: string): string {
  if (/^[a-z]+(-[a-z]+)+-\d+$/.test(text)) return text;
  throw new InvalidArgumentError('Give a region such as eu-west-1.');
}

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
    .summary('watch seven releases on a simulated cluster')
    .description(
      'Play seven releases on a cluster inside this process, with simulated traffic. In a terminal it then serves the API and the dashboard on loopback.',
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

  withKubeconfig(program.command('install'))
    .summary('install the CRDs and roles in a cluster')
    .description("Install the CRDs that are missing, wait until they are served, and apply Sluice's roles.")
    .option('--print', 'write them as YAML instead, with no cluster')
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

import { Command, CommanderError } from 'commander';
import { VERSION } from '../operations/version.ts';
import { EXIT } from './exit.ts';
import { failureOf } from './failure.ts';
import { examples, withConnection } from './options.ts';
import type { Lazy } from './program/lazy.ts';
import { addMigration } from './program/migration.ts';
import { addPolicies } from './program/policies.ts';
import { addSeeing } from './program/seeing.ts';
import { addSetup } from './program/setup.ts';
import { addSteering } from './program/steering.ts';
import type { Shell } from './shell.ts';

/** Runs one command line, and returns its exit code. */
export async function execute(argv: readonly string[], shell: Shell): Promise<number> {
  let code: number = EXIT.ok;
  const program = programOf(shell, (load) => async (...args) => {
    code = await (await load())(shell, ...args);
  });
  try {
    if (argv[0] === '__complete')
      await (await import('./commands/completion.ts')).complete(shell, program, argv.slice(1));
    else await program.parseAsync(argv.length > 0 ? commandFirst(argv) : ['--help'], { from: 'user' });
    return code;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.ok : EXIT.usage;
    shell.terminal.note(failureOf(error, shell.env));
    return EXIT.failed;
  }
}

export function programOf({ terminal }: Shell, lazy: Lazy): Command {
  const program = new Command('sluice')
    .description('Blue-green and canary releases for Kubernetes, run by stateless functions.')
    .version(VERSION)
    .exitOverride()
    .showHelpAfterError('(add --help for usage and examples)')
    .configureHelp({ subcommandTerm: (command: Command): string => command.name() })
    .configureOutput({
      writeOut: (text: string): void => terminal.emit(text),
      writeErr: (text: string): void => terminal.note(text.trimEnd().split('\n')),
    });
  addSeeing(program.commandsGroup('See a release:'), lazy);
  addSteering(program.commandsGroup('Steer a release:'), lazy);
  addPolicies(program.commandsGroup('Hold releases:'), lazy);
  addSetup(program.commandsGroup('Set up:'), lazy);
  addMigration(program.commandsGroup('Move between Argo Rollouts and Sluice:'), lazy);
  return program
    .commandsGroup('Help:')
    .helpCommand('help [command]', 'show the options and examples of a command')
    .addHelpText(
      'after',
      examples(
        'sluice demo',
        'sluice plan -f rollout.yaml',
        'sluice apply -f rollout.yaml && sluice get web --watch',
      ),
    );
}

/** kubectl also takes its connection flags before the command, which aliases rely on. */
function commandFirst(argv: readonly string[]): string[] {
  const flags = withConnection(new Command()).options.flatMap(({ short, long }) => [short, long]);
  let count = 0;
  for (let word = argv[0]; word && flags.includes(word.split('=')[0]); word = argv[count]) {
    count += word.includes('=') ? 1 : 2;
  }
  return [...argv.slice(count), ...argv.slice(0, count)];
}

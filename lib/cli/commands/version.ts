import { VERSION, versionsOf } from '../../operations/version.ts';
import { apiUrlOf } from '../client/open.ts';
import { EXIT } from '../exit.ts';
import { warningOf } from '../failure.ts';
import type { Connection } from '../options.ts';
import type { Shell } from '../shell.ts';
import { type Output, show } from '../terminal/data.ts';
import { tableOf, toned } from '../terminal/text.ts';

async function functionsAt(shell: Shell, connection: Connection): Promise<string | undefined> {
  if (apiUrlOf(connection, shell.env) === undefined) return undefined;
  const client = await shell.open(connection);
  return (await client.checks(client.namespace)).functions;
}

export async function version(shell: Shell, options: Connection & Output): Promise<number> {
  let functions: string | undefined;
  try {
    functions = await functionsAt(shell, options);
  } finally {
    // The CLI's own version is wanted most when the API does not answer.
    const rows = [
      ['CLI', VERSION],
      ['Functions', functions ?? toned('dim', 'unknown; only the API can tell (--api or SLUICE_API)')],
    ];
    show(shell.terminal, options, { cli: VERSION, functions }, tableOf(rows));
  }
  const { state, message, remedy } = versionsOf(functions);
  if (state === 'warning') shell.terminal.note([warningOf(`${message}; ${remedy}`)]);
  return EXIT.ok;
}

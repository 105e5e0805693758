import { isatty } from 'node:tty';
import { systemClock } from '../cluster/clock.ts';
import type { Client, Membership } from './client/client.ts';
import type { Connection } from './options.ts';
import { execute } from './program.ts';
import type { Shell } from './shell.ts';
import { terminalOn } from './terminal/terminal.ts';

// The AWS SDK's notice about Node 20 is for the bundle's authors, not for its users.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';

const shell: Shell = {
  terminal: terminalOn(process.stdout, process.stderr, process.env),
  clock: systemClock,
  env: process.env,
  stdin: { [Symbol.asyncIterator]: (): AsyncIterator<Uint8Array> => process.stdin[Symbol.asyncIterator]() },
  attended: isatty(0) && isatty(2),
  open: async (connection: Connection, membership?: Membership): Promise<Client> =>
    (await import('./client/open.ts')).openClient(connection, shell, membership),
};

process.exitCode = await execute(process.argv.slice(2), shell);

import type { Clock } from '../cluster/clock.ts';
import type { Client, Membership } from './client/client.ts';
import type { Connection } from './options.ts';
import type { Terminal } from './terminal/terminal.ts';

/** All that a command takes from the process, so that it can run against another clock, screen or cluster. */
export interface Shell {
  terminal: Terminal;
  clock: Clock;
  env: NodeJS.ProcessEnv;
  stdin: AsyncIterable<Uint8Array>;
  /** A person is at a terminal, and can answer on `stdin`. */
  attended?: boolean;
  open(connection: Connection, membership?: Membership): Promise<Client>;
}

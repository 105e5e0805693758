import { setMaxListeners } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import { Refusal } from '../../core/kube/refusal.ts';
import type { Connection } from '../options.ts';
import type { Shell } from '../shell.ts';
import type { Client, Membership } from './client.ts';
import { apiUrlOf, refuseStrayCluster } from './open.ts';

/** Several clusters, each reached with the caller's own rights. */
export interface Fleet {
  /** Such as `contexts staging, eu`. */
  readonly target: string;
  readonly names: readonly string[];
  /** The user named each of them. */
  readonly chosen: boolean;
  /** Opened once. If that fails, it fails for this cluster alone. */
  client(name: string): Promise<Client>;
  /** Ends every request under way, so that a cluster that hangs does not keep the process alive. */
  close(): void;
}

async function contextsFor(connection: Connection, { env }: Shell): Promise<string[]> {
  refuseStrayCluster(connection, env);
  const { contextsIn, selectionOf } = await import('../../cluster/kubeconfig/files.ts');
  const { kubeconfig = env.KUBECONFIG, contexts } = connection;
  const known = contextsIn(kubeconfig);
  // Each throws with the remedy: for a mistyped name, and for a kubeconfig with no context.
  for (const name of contexts ?? []) if (!known.includes(name)) selectionOf(kubeconfig, name);
  if (known.length === 0) selectionOf(kubeconfig);
  return contexts ?? known;
}

async function clustersFor(url: string, connection: Connection, { env, clock }: Shell): Promise<string[]> {
  if (connection.clusters) return connection.clusters;
  const { clusterNamesAt } = await import('./api.ts');
  return clusterNamesAt({ url, namespace: connection.namespace ?? 'default', env, clock });
}

/** The clusters that the flags name, or else all. It says which before it reaches any. */
export async function openFleet(connection: Connection, shell: Shell): Promise<Fleet> {
  const url = apiUrlOf(connection, shell.env);
  const names = await (url === undefined
    ? contextsFor(connection, shell)
    : clustersFor(url, connection, shell));
  const kind = url === undefined ? 'context' : 'cluster';
  const through = url !== undefined && URL.canParse(url) ? ` through ${new URL(url).origin}` : '';
  const target = `${kind}${names.length > 1 ? 's' : ''} ${names.join(', ')}${through}`;
  shell.terminal.note([`Using ${target}.`]);

  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  let turn = Promise.resolve();
  const pace = (): Promise<void> => {
    turn = turn.then(() => setImmediate());
    return turn;
  };
  const membership: Membership = { names, pace, signal: closing.signal, opened: new Map() };
  const clients = new Map<string, Promise<Client>>();
  return {
    target,
    names,
    chosen: connection[`${kind}s`] !== undefined,
    async client(name: string): Promise<Client> {
      if (!names.includes(name)) throw new Refusal(404, `"${name}" is not among ${target}`);
      const client = clients.get(name) ?? shell.open({ ...connection, [kind]: name }, membership);
      clients.set(name, client);
      return client;
    },
    close: (): void => closing.abort(),
  };
}

/** Opens the fleet, and closes it once `work` is done. */
export async function withFleet<T>(
  connection: Connection,
  shell: Shell,
  work: (fleet: Fleet) => Promise<T>,
): Promise<T> {
  const fleet = await openFleet(connection, shell);
  return work(fleet).finally(fleet.close);
}

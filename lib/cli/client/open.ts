import { userInfo } from 'node:os';
import type { Cluster } from '../../cluster/cluster.ts';
import type { Context } from '../../reconcile/context.ts';
import { warningOf } from '../failure.ts';
import type { Connection } from '../options.ts';
import type { Shell } from '../shell.ts';
import type { Client } from './client.ts';

type Surroundings = Pick<Shell, 'clock' | 'env' | 'terminal'>;

/** Flags outrank SLUICE_API, so that `--context` still reaches a cluster whose functions are down. */
export async function openClient(connection: Connection, shell: Surroundings): Promise<Client> {
  const { env, clock } = shell;
  const direct = connection.kubeconfig ?? connection.context ?? connection.instanceId;
  const url = connection.api ?? (direct === undefined ? env.SLUICE_API || undefined : undefined);
  if (url === undefined) return openDirect(connection, shell);
  const { apiClient } = await import('./api.ts');
  const cluster = connection.cluster ?? (env.SLUICE_CLUSTER || 'default');
  return apiClient({ url, cluster, namespace: connection.namespace ?? 'default', env, clock });
}

/** The cluster that a kubeconfig names, with the namespace of its context. */
export async function openContext(
  connection: Connection,
  { clock, env, terminal }: Surroundings,
): Promise<{ context: Context; namespace: string }> {
  // Ignoring it would send the command to whichever cluster the kubeconfig happens to name.
  if (connection.cluster !== undefined) {
    throw new Error(
      "--cluster names one of an API's clusters: add --api, or choose a kubeconfig's with --context",
    );
  }
  const { clusterFromKubeconfig } = await import('../../cluster/kubeconfig/kubeconfig.ts');
  const { createRunner, localSettings } = await import('../../local/runner.ts');
  const { contextOf } = await import('../../lambda/context.ts');

  const cluster = await clusterFromKubeconfig(
    { path: connection.kubeconfig, context: connection.context },
    clock,
  );
  const settings = localSettings(env);
  const warn = (message: string): void => terminal.note([warningOf(message)]);
  const { deps } = createRunner({
    ...settings,
    instanceId: connection.instanceId ?? settings.instanceId,
    clusters: [cluster],
    clock,
    queue: false,
    log: { info: (): void => {}, warn, error: warn },
  });
  return { context: contextOf(deps, cluster), namespace: connection.namespace ?? cluster.namespace };
}

async function openDirect(connection: Connection, shell: Surroundings): Promise<Client> {
  const { context, namespace } = await openContext(connection, shell);
  const { directClient } = await import('./direct.ts');
  return directClient(context, namespace, {
    target: connection.context ? `context ${connection.context}` : "the kubeconfig's current context",
    sender: (): Promise<string> => senderOn(context.cluster),
  });
}

/** Who the cluster takes us for. Before Kubernetes 1.28 it cannot say, and the login name has to do. */
async function senderOn(cluster: Cluster): Promise<string> {
  try {
    const { body } = await cluster.send({
      method: 'POST',
      path: '/apis/authentication.k8s.io/v1/selfsubjectreviews',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' }),
    });
    const review: { status?: { userInfo?: { username?: string } } } = JSON.parse(body);
    return review.status?.userInfo?.username ?? userInfo().username;
  } catch {
    // A name for the record is never worth holding up an abort.
    return 'unknown';
  }
}

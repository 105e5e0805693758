import type { Cluster } from '../../cluster/cluster.ts';
import { UNKNOWN_SENDER } from '../../core/model/command.ts';
import { type Address, targetText } from '../../core/view/address.ts';
import { settingOf } from '../../lambda/env.ts';
import { userOn } from '../../operations/identity.ts';
import type { Context } from '../../reconcile/context.ts';
import { warningOf } from '../failure.ts';
import type { Connection } from '../options.ts';
import type { Shell } from '../shell.ts';
import type { Client, Membership } from './client.ts';

type Surroundings = Pick<Shell, 'clock' | 'env' | 'terminal'>;

/** Flags outrank SLUICE_API, so that `--context` still reaches a cluster whose functions are down. */
export function apiUrlOf(connection: Connection, env: NodeJS.ProcessEnv): string | undefined {
  const direct = connection.kubeconfig ?? connection.context;
  const url = connection.api ?? (direct === undefined ? settingOf(env, 'SLUICE_API') : undefined);
  if (url !== undefined && connection.instanceId !== undefined) {
    throw new Error(
      '--instance-id is for a kubeconfig, but SLUICE_API is set: leave it out, or choose a cluster with --context',
    );
  }
  return url;
}

export async function openClient(
  connection: Connection,
  shell: Surroundings,
  membership?: Membership,
): Promise<Client> {
  const { env, clock } = shell;
  const url = apiUrlOf(connection, env);
  if (url === undefined) return openDirect(connection, shell, membership);
  const { apiClient } = await import('./api.ts');
  const cluster = connection.cluster ?? settingOf(env, 'SLUICE_CLUSTER') ?? 'default';
  return apiClient({
    url,
    cluster,
    namespace: connection.namespace ?? 'default',
    env,
    clock,
    signal: membership?.signal,
  });
}

/** Ignoring a cluster's name would send the command to whichever cluster the kubeconfig happens to name. */
export function refuseStrayCluster(
  { cluster, kubeconfig, context }: Connection,
  env: NodeJS.ProcessEnv,
): void {
  const remedy = "or choose a kubeconfig's with --context";
  if (cluster !== undefined)
    throw new Error(`--cluster names one of an API's clusters: add --api, ${remedy}`);
  if (!settingOf(env, 'SLUICE_CLUSTER') || context !== undefined) return;
  if (!settingOf(env, 'SLUICE_API'))
    throw new Error(`SLUICE_CLUSTER names one of an API's clusters: set SLUICE_API, ${remedy}`);
  if (kubeconfig === undefined)
    throw new Error(`SLUICE_CLUSTER names one of an API's clusters, but this command needs --context`);
}

/** The cluster that a kubeconfig names. It has the name and the namespace of its context. */
export async function openCluster(
  connection: Connection,
  { clock, env }: Surroundings,
): Promise<Cluster & { namespace: string }> {
  refuseStrayCluster(connection, env);
  const { clusterFromKubeconfig } = await import('../../cluster/kubeconfig/kubeconfig.ts');
  const { kubeconfig = env.KUBECONFIG, context } = connection;
  return clusterFromKubeconfig({ path: kubeconfig, context, byContext: true }, clock);
}

/** The kubeconfig's contexts stand for the clusters of the same names. Each is opened once. */
function fleetOf(own: Cluster, { kubeconfig }: Connection, shell: Surroundings): Context['fleet'] {
  const opened = new Map<string, Promise<Cluster | undefined>>([[own.name, Promise.resolve(own)]]);
  return (context: string): Promise<Cluster | undefined> => {
    const cluster = opened.get(context) ?? openCluster({ kubeconfig, context }, shell).catch(() => undefined);
    opened.set(context, cluster);
    return cluster;
  };
}

function openMember(
  context: string,
  { kubeconfig }: Connection,
  shell: Surroundings,
  { opened, signal }: Membership,
): ReturnType<typeof openCluster> {
  const member =
    opened.get(context) ??
    openCluster({ kubeconfig, context }, shell).then((cluster) =>
      Object.assign(cluster.until(signal), { namespace: cluster.namespace }),
    );
  opened.set(context, member);
  return member;
}

/** For stepping on a kubeconfig, beside whatever functions there are and by their rules. */
export async function openContext(
  connection: Connection,
  shell: Surroundings,
  membership?: Membership,
): Promise<{ context: Context; namespace: string; address: Address }> {
  const { clock, env, terminal } = shell;
  const cluster = await (membership && connection.context
    ? openMember(connection.context, connection, shell, membership)
    : openCluster(connection, shell));
  const fleet = membership
    ? async (name: string): Promise<Cluster | undefined> =>
        membership.names.includes(name) ? openMember(name, connection, shell, membership) : undefined
    : fleetOf(cluster, connection, shell);
  const { createRunner, localSettings } = await import('../../local/runner.ts');
  const { contextOf } = await import('../../lambda/context.ts');
  const { verifierOf } = await import('../../lambda/verify.ts');

  const settings = localSettings(env);
  const instanceId = connection.instanceId ?? settings.instanceId;
  const warn = (message: string): void => terminal.note([warningOf(message)]);
  const { deps } = createRunner({
    ...settings,
    instanceId,
    clusters: [cluster],
    clock,
    queue: false,
    log: { info: (): void => {}, warn, error: warn },
  });
  // The functions may verify though this shell does not. No SDK is loaded unless the state asks for it.
  const verify = verifierOf({ verifyAlb: true, eks: [] })?.(cluster);
  return {
    context: { ...contextOf(deps, cluster), guest: { verify }, fleet, pace: membership?.pace },
    namespace: connection.namespace ?? cluster.namespace,
    // The current context is named too: it may be another by the time that advice is followed.
    address: { kubeconfig: connection.kubeconfig, context: cluster.name, instanceId },
  };
}

async function openDirect(
  connection: Connection,
  shell: Surroundings,
  membership?: Membership,
): Promise<Client> {
  const { context, namespace, address } = await openContext(connection, shell, membership);
  const { directClient } = await import('./direct.ts');
  return directClient(context, namespace, {
    target: targetText(address),
    address,
    sender: (): Promise<string> => senderOn(context.cluster),
  });
}

/** Who the cluster takes us for. Before Kubernetes 1.28 it cannot say. */
export async function senderOn(cluster: Cluster): Promise<string> {
  // A name for the record is never worth holding up an abort.
  return userOn(cluster).catch(() => UNKNOWN_SENDER);
}

import { eksAddressesOf } from '../cluster/eks/address.ts';
import type { Destination } from '../core/manifest/waves.ts';
import { listOf, settingOf } from '../lambda/env.ts';
import type { Connection } from './options.ts';

/** Where files are going, by the flags and the environment alone. */
export function destinationOf(
  { cluster, context, kubeconfig, namespace }: Connection,
  env: NodeJS.ProcessEnv,
): Destination {
  const clusters = eksAddressesOf(listOf(env, 'SLUICE_CLUSTERS'), []).map(({ alias }) => alias);
  return {
    cluster: cluster ?? context ?? (kubeconfig === undefined ? settingOf(env, 'SLUICE_CLUSTER') : undefined),
    clusters: clusters.length > 0 ? clusters : undefined,
    namespace,
  };
}

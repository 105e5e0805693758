/** The ConfigMaps and Secrets of a snapshot. Their values are only for a caller who has read them with its own rights. */
import pMap from 'p-map';
import type { Cluster } from '../cluster/cluster.ts';
import { type KubeObject, keyOf, type ReplicaSet, refOf } from '../core/kube/kube.ts';
import { standInFor, trackedAmong } from '../core/manifest/config.ts';
import { configRefOf } from '../core/model/config.ts';
import { copiesOf } from '../core/model/template-config.ts';
import { readConfig } from '../reconcile/step/config.ts';

const AT_ONCE = 8;

/** A source that is withheld has the same stand-in as each of its copies, so it reads as unchanged. */
export async function exportedConfig(
  cluster: Cluster,
  namespace: string,
  { live, wanted }: Record<'live' | 'wanted', readonly KubeObject[]>,
  ownRights: boolean,
): Promise<KubeObject[]> {
  const replicaSets = live.filter((object): object is ReplicaSet => object.kind === 'ReplicaSet');
  const next = new Map([...live, ...wanted].map((object) => [keyOf(refOf(object)), object]));
  const ids = new Set([...trackedAmong(live), ...trackedAmong([...next.values()])]);
  async function objectsOf(id: string): Promise<KubeObject[]> {
    const copies = replicaSets.flatMap(copiesOf).flatMap(({ source, ref }) => (source === id ? ref : []));
    const ref = configRefOf(id, namespace);
    const source = await readConfig(cluster, ref);
    if (source === 'forbidden' || !ownRights)
      return [...(source === 'missing' ? [] : [ref]), ...copies].map(standInFor);
    const readings = [source, ...(await Promise.all(copies.map((copy) => readConfig(cluster, copy))))];
    return readings.filter((reading) => typeof reading === 'object');
  }
  return (await pMap(ids, objectsOf, { concurrency: AT_ONCE })).flat();
}

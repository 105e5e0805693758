/** Reads the ConfigMaps and Secrets that a Rollout tracks, and as many of their copies as tell what has changed. */
import { ApiError, type Cluster } from '../../cluster/cluster.ts';
import { keyOf, type ObjectRef } from '../../core/kube/kube.ts';
import { titleOf } from '../../core/kube/metadata.ts';
import { type ConfigObject, configRefOf, MOST_TRACKED } from '../../core/model/config.ts';
import { storedIn } from '../../core/model/state.ts';
import { copiesOf, versionsOf } from '../../core/model/template-config.ts';
import {
  type ConfigInput,
  type ConfigReading,
  matchingCopyOf,
  objectIn,
  ownReplicaSets,
  trackedBy,
  withConfig,
} from '../../core/snapshot/config.ts';
import type { Snapshot } from '../../core/snapshot/snapshot.ts';
import type { Context } from '../context.ts';

/** How many earlier versions of a source are compared with its new values. */
const MOST_EARLIER = 10;

export function readConfig(cluster: Cluster, ref: ObjectRef): Promise<ConfigReading> {
  return cluster.get<ConfigObject>(ref).then(
    (object) => object ?? 'missing',
    (error) => {
      if (error instanceof ApiError && error.status === 403) return 'forbidden';
      throw error;
    },
  );
}

type Seen = Pick<Snapshot, 'rollout' | 'resolved' | 'replicaSets'>;

async function readAll(cluster: Cluster, seen: Seen): Promise<Map<string, ConfigReading>> {
  const readings = new Map<string, ConfigReading>();
  const input: ConfigInput = { ...seen, readings };
  async function read(refs: readonly ObjectRef[]): Promise<void> {
    await Promise.all(refs.map(async (ref) => readings.set(keyOf(ref), await readConfig(cluster, ref))));
  }
  const ids = trackedBy(seen.resolved, seen.rollout).map(({ id }) => id);
  const sourceOf = (id: string): ObjectRef => configRefOf(id, seen.rollout.metadata.namespace);
  const { inUse, others } = ownReplicaSets(seen);
  await read([...ids.map(sourceOf), ...inUse.flatMap(copiesOf).map(({ ref }) => ref)]);

  const changed = ids.filter((id) => objectIn(readings, sourceOf(id)) && !matchingCopyOf(id, inUse, input));
  const earlier = changed.flatMap((id) => {
    const copies = others.flatMap(copiesOf).filter(({ source }) => source === id);
    return [...new Map(copies.map(({ version, ref }) => [version, ref])).values()].slice(0, MOST_EARLIER);
  });
  await read(earlier);
  // With no sight of its copies, a new label on a source would pass for new values.
  for (const { source, ref } of [...inUse, ...others].flatMap(copiesOf))
    if (readings.get(keyOf(ref)) === 'forbidden') readings.set(keyOf(sourceOf(source)), 'forbidden');
  return readings;
}

/**
 * A person at the CLI often may not read Secrets. While the functions are there to see a change, one that has been
 * seen before is taken to be as they last saw it. Otherwise the read has failed, which says nothing of the spec.
 */
function withoutRefusals({ guest }: Context, seen: Seen, readings: Map<string, ConfigReading>): void {
  const { state } = storedIn(seen.rollout);
  const trusted = versionsOf(state?.rules && !guest?.standsIn ? state.config : undefined);
  for (const { id } of trackedBy(seen.resolved, seen.rollout)) {
    const ref = configRefOf(id, seen.rollout.metadata.namespace);
    if (readings.get(keyOf(ref)) !== 'forbidden') continue;
    if (!trusted.has(id))
      throw new ApiError(`this identity may not read ${titleOf(ref)}, which the Rollout tracks`, 403);
    readings.delete(keyOf(ref));
  }
}

/** `tolerantly` runs a read, and gives nothing if it fails. */
export async function observeConfig(
  context: Context,
  seen: Seen,
  tolerantly: <T>(read: (cluster: Cluster) => Promise<T[]>) => Promise<T[]>,
): Promise<Pick<Snapshot, 'resolved' | 'config'>> {
  const count = trackedBy(seen.resolved, seen.rollout).length;
  const wanted = count > 0 && count <= MOST_TRACKED && !seen.rollout.metadata.deletionTimestamp;
  const [readings = new Map()] = wanted
    ? await tolerantly(async (cluster) => {
        const all = await readAll(cluster, seen);
        if (context.guest) withoutRefusals(context, seen, all);
        return [all];
      })
    : [];
  return withConfig(seen.resolved, { ...seen, readings });
}

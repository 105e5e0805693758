/** Finds which objects a route's name stands for, where it may be in more than one API group. */
import { ApiError, type Cluster } from '../../cluster/cluster.ts';
import { type KubeObject, keyOf, type ObjectRef } from '../../core/kube/kube.ts';

/** The server answers 403 for a group that a role leaves out, even if no such group is served. */
export function readCandidate(cluster: Cluster, ref: ObjectRef): Promise<KubeObject | undefined> {
  return cluster.get(ref).catch((error) => {
    if (error instanceof ApiError && error.status === 403) return undefined;
    throw error;
  });
}

/** Those that exist. One that is held and could not be read is not known to be gone, and stands as a bare name. */
export function candidatesAmong(
  candidates: readonly ObjectRef[],
  objects: ReadonlyMap<string, KubeObject>,
  unread: ReadonlyMap<string, string>,
  held: readonly ObjectRef[],
): KubeObject[] {
  return candidates.flatMap((ref) => {
    const { apiVersion, kind, ...metadata } = ref;
    const presumed = unread.has(keyOf(ref)) && held.some((one) => keyOf(one) === keyOf(ref));
    return objects.get(keyOf(ref)) ?? (presumed ? { apiVersion, kind, metadata } : []);
  });
}

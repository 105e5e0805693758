import { ApiError, type Cluster } from '../cluster/cluster.ts';
import { POLICY, POLICY_API, type ReleasePolicy } from '../core/api/policy.ts';

export interface Policies {
  items: ReleasePolicy[];
  /** Where the list ended. Undefined if the cluster does not have the kind. */
  version?: string;
}

/**
 * A cluster without the CRD has no policy, and any other failure is thrown. The server checks rights before it looks for
 * a kind, so roles from before policies get a 403 where there is no CRD.
 */
async function noneUnlessInstalled(cluster: Cluster, error: unknown): Promise<ReleasePolicy[]> {
  if (!(error instanceof ApiError) || error.status !== 403) throw error;
  const { status } = await cluster.send({ method: 'GET', path: `/apis/${POLICY_API}` });
  if (status !== 404) throw error;
  return [];
}

export const listPolicies = (cluster: Cluster): Promise<ReleasePolicy[]> =>
  cluster.list<ReleasePolicy>(POLICY).catch((error) => noneUnlessInstalled(cluster, error));

export async function readPolicies(cluster: Cluster): Promise<Policies> {
  const policies: Policies = { items: [] };
  try {
    for await (const { items, resourceVersion } of cluster.pages<ReleasePolicy>(POLICY)) {
      policies.items.push(...items);
      policies.version = resourceVersion;
    }
  } catch (error) {
    await noneUnlessInstalled(cluster, error);
  }
  return policies;
}

import type { Cluster } from '../cluster/cluster.ts';
import type { KubeObject } from '../core/kube/kube.ts';
import { approvalPolicyFor } from './approval-policy.ts';
import { pinPolicyFor } from './pin-policy.ts';
import { rbacObjects } from './rbac.ts';

/** All that an install applies after the CRDs: the roles, and the admission policies that the cluster can evaluate. */
export const rulesFor = async (cluster: Cluster): Promise<KubeObject[]> => [
  ...rbacObjects(),
  ...(await pinPolicyFor(cluster)),
  ...(await approvalPolicyFor(cluster)),
];

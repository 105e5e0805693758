import type { Cluster } from '../cluster/cluster.ts';
import type { KubeObject } from '../core/kube/kube.ts';
import { approvalPolicy, approvalPolicyFor } from './approval-policy.ts';
import { pinPolicyFor } from './pin-policy.ts';
import { rbacObjects } from './rbac.ts';

/** All that an install applies after the CRDs: the roles, and the admission policies that the cluster can evaluate. */
export const rulesFor = async (cluster: Cluster): Promise<KubeObject[]> => [
  ...rbacObjects(),
  ...(await pinPolicyFor(cluster)),
  ...(await approvalPolicyFor(cluster)),
];

/** Those that Kubernetes 1.30 and every later version take, for when no cluster can be asked. */
export const portableRules = (): KubeObject[] => [...rbacObjects(), ...approvalPolicy()];

import { POLICY } from '../../../lib/core/api/policy.ts';
import { waitFor } from '../../support/processes.ts';
import type { Stage } from '../../support/real-stage.ts';
import type { RealWorld } from '../../support/real-world.ts';

const RBAC = 'rbac.authorization.k8s.io';

/** None has any right until a case binds a role to it. */
export const USERS = [
  ...['team', 'operator', 'alice', 'bob'].map((name) => ({ name })),
  ...['shop-developers', 'approvers', 'operators'].map((group) => ({
    name: `one-of-${group}`,
    groups: [group],
  })),
];

/** A policy named after the world's namespace, which matches only that. */
export const policyFor = ({ namespace }: RealWorld, spec: object) => ({
  ...POLICY,
  metadata: { name: namespace },
  spec: { match: { namespaces: [namespace] }, ...spec },
});

/** Binds a ClusterRole, in one namespace or in all, and waits until the user can do `probe`. */
export async function bind(
  { plane }: Stage,
  user: string,
  role: string,
  probe: { verb: string; group: string; resource: string; namespace?: string },
) {
  const { namespace } = probe;
  await plane.cluster.apply({
    apiVersion: `${RBAC}/v1`,
    kind: namespace ? 'RoleBinding' : 'ClusterRoleBinding',
    metadata: { name: `${user}-${role}`, namespace },
    roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: role },
    subjects: [{ apiGroup: RBAC, kind: 'User', name: user }],
  });
  const review = {
    apiVersion: 'authorization.k8s.io/v1',
    kind: 'SubjectAccessReview',
    metadata: {},
    spec: { user, resourceAttributes: probe },
  };
  await waitFor(`${user} to be ${role}`, async () => (await plane.cluster.create(review)).status.allowed);
}

/** Gives a user Kubernetes' own `edit` in the world's namespace. Returns the path of its kubeconfig. */
export async function teamOf(stage: Stage, { namespace }: RealWorld, user = 'team') {
  await bind(stage, user, 'edit', { verb: 'update', group: 'argoproj.io', resource: 'rollouts', namespace });
  return stage.plane.kubeconfigOf(user);
}

/** The gates that the view says it waits for. */
export const closedIn = async (world: RealWorld) =>
  (await world.view()).waitingFor.flatMap(({ gate }) => gate ?? []);

import { pluralOf } from '../cluster/paths.ts';
import { APPROVAL, APPROVAL_CHECK, ATTEST, POLICY } from '../core/api/policy.ts';
import type { Fields } from '../core/kube/fields.ts';
import { KINDS, type Kind, type KubeObject } from '../core/kube/kube.ts';
import { groupOf, RELEASE_KINDS } from '../core/manifest/kinds.ts';
import { BINDING_KINDS, ROUTE_KINDS } from '../core/routers/kinds.ts';

/** The stack's access entry puts the functions' role in this group. */
export const RBAC_GROUP = 'sluice';

export interface Rule {
  apiGroups: string[];
  resources: string[];
  verbs: string[];
  resourceNames?: string[];
}

const RBAC = 'rbac.authorization.k8s.io';
const READ = ['get', 'list', 'watch'];
/** Server-side apply needs `patch`, and `create` for an object that is new. */
const WRITE = [...READ, 'create', 'update', 'patch'];
/** For `sluice/track-config`, which changes and deletes nothing: a copy is immutable, and goes with its ReplicaSet. */
export const COPY_VERBS = ['get', 'create'];

const core = (kind: string): Kind => ({ apiVersion: 'v1', kind });

function rules(verbs: string[], kinds: readonly Kind[], subresource?: string): Rule[] {
  const byGroup = new Map<string, string[]>();
  for (const kind of kinds) {
    const group = groupOf(kind);
    const resource = pluralOf(kind.kind) + (subresource ? `/${subresource}` : '');
    byGroup.set(group, [...(byGroup.get(group) ?? []), resource]);
  }
  return [...byGroup].map(([group, resources]) => ({ apiGroups: [group], resources, verbs }));
}

const { service, ingress, trafficSplit, route } = ROUTE_KINDS;

/** What it takes to step a release, in every namespace. There is no right to Secrets or to RBAC. */
export const STEP_RULES: readonly Rule[] = [
  // Whatever a manifest may hold, which takes in every route and a `workloadRef`'s Deployment.
  ...rules(WRITE, [...RELEASE_KINDS, KINDS.replicaSet]),
  // Beside what a release makes: an experiment's Services, NGINX's canary Ingress and SMI's split.
  ...rules(
    ['delete'],
    [KINDS.analysisRun, KINDS.experiment, KINDS.replicaSet, service, ingress, trafficSplit],
  ),
  ...rules(['update', 'patch'], [KINDS.rollout], 'status'),
  // Some clusters ask for this of whoever makes an owner reference that blocks deletion.
  ...rules(['update'], [KINDS.rollout, KINDS.analysisRun, KINDS.experiment], 'finalizers'),
  // OpenShift asks for this of whoever makes a Route with a host or a certificate, as it gives it to `edit`.
  ...rules(['create'], [route], 'custom-host'),
  ...rules(['get'], [KINDS.clusterAnalysisTemplate]),
  ...rules([...READ, 'create', 'delete'], [KINDS.job]),
  // Ephemeral metadata on pods, and a new image in a `workloadRef`'s PodTemplate.
  ...rules([...READ, 'patch'], [KINDS.pod, core('PodTemplate')]),
  ...rules(['create'], [KINDS.pod], 'eviction'),
  ...rules(['create'], [KINDS.event]),
  ...rules(READ, [POLICY, APPROVAL]),
  ...rules(COPY_VERBS, [core('ConfigMap')]),
  // They lead from a Service to the balancers that follow it, and to their target groups.
  ...rules(['list'], BINDING_KINDS),
  // To see that Argo Rollouts is not running, and to share out a sweep that is too large.
  ...rules(['list'], [{ apiVersion: 'coordination.k8s.io/v1', kind: 'Lease' }, core('Namespace')]),
];

export const CONTROLLER_RULES: readonly Rule[] = [
  ...STEP_RULES,
  // The functions keep approvals in the names that IAM reports, and prune those that are spent.
  ...rules(['create', ATTEST, 'delete'], [APPROVAL]),
];

const { rollout, clusterAnalysisTemplate } = KINDS;
const TEAM_KINDS = [rollout, KINDS.experiment, KINDS.analysisRun, KINDS.analysisTemplate];

const VIEW_RULES = [
  ...rules(READ, [...TEAM_KINDS, clusterAnalysisTemplate]),
  ...rules(['get'], [rollout], 'status'),
  ...rules(['get'], [rollout], 'scale'),
];

/** No ClusterAnalysisTemplate: its Job would run in every namespace that uses it. */
const EDIT_RULES = [
  ...rules([...WRITE, 'delete', 'deletecollection'], TEAM_KINDS),
  // Argo's kubectl plugin promotes and aborts through status.
  ...rules(['update', 'patch'], [rollout], 'status'),
  ...rules(['update', 'patch'], [rollout], 'scale'),
];

/** For `doctor`. */
const SEE_APPROVAL_CHECK: Rule = {
  apiGroups: ['admissionregistration.k8s.io'],
  resources: ['validatingadmissionpolicies', 'validatingadmissionpolicybindings'],
  resourceNames: [APPROVAL_CHECK],
  verbs: ['get'],
};

/** `into` names those of Kubernetes' own roles that are to include it. */
function clusterRole(
  name: string,
  rules: readonly Rule[],
  into?: readonly string[],
): KubeObject & { rules: readonly Rule[] } {
  const labels = into && Object.fromEntries(into.map((role) => [`${RBAC}/aggregate-to-${role}`, 'true']));
  return {
    apiVersion: `${RBAC}/v1`,
    kind: 'ClusterRole',
    metadata: { name, ...(labels && { labels }) },
    rules,
  };
}

const binding = (role: string, group: string): KubeObject & Fields => ({
  apiVersion: `${RBAC}/v1`,
  kind: 'ClusterRoleBinding',
  metadata: { name: role },
  roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: role },
  subjects: [{ apiGroup: RBAC, kind: 'Group', name: group }],
});

/** What `sluice install` applies. An operator binds `sluice-secrets`, `sluice-config` and `sluice-proxy`, namespace by namespace. */
export function rbacObjects(): KubeObject[] {
  return [
    clusterRole('sluice', CONTROLLER_RULES),
    clusterRole('sluice-secrets', rules(['get'], [KINDS.secret])),
    clusterRole('sluice-config', rules(COPY_VERBS, [KINDS.secret])),
    clusterRole('sluice-proxy', rules(['get', 'create', 'update'], [KINDS.service], 'proxy')),
    clusterRole('sluice-view', VIEW_RULES, ['view', 'edit', 'admin']),
    clusterRole('sluice-edit', EDIT_RULES, ['edit', 'admin']),
    // For a person who must abort while the functions are down, and may not approve in another's name.
    clusterRole('sluice-operator', STEP_RULES),
    clusterRole('sluice-policy-editor', [
      ...rules([...WRITE, 'delete'], [POLICY]),
      // For `freeze` and `thaw` to say what is held, and who did it.
      ...rules(['list'], [rollout]),
      ...rules(['create'], [KINDS.event]),
    ]),
    // On a kubeconfig the CLI steps with its caller's rights, and a rule that it could not read would hold the release.
    clusterRole('sluice-policy-reader', [...rules(READ, [POLICY, APPROVAL]), SEE_APPROVAL_CHECK]),
    binding('sluice-policy-reader', 'system:authenticated'),
    binding('sluice', RBAC_GROUP),
  ];
}

/** Safe to bind only where the API server checks the name on an approval. */
export const approverRole = (): KubeObject => clusterRole('sluice-approver', rules(['create'], [APPROVAL]));

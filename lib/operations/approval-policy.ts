/** RBAC says who may create a ReleaseApproval, and this has the API server check whose name is on it. */
import type { Cluster } from '../cluster/cluster.ts';
import { APPROVAL_CHECK, ATTEST } from '../core/api/policy.ts';
import type { Fields } from '../core/kube/fields.ts';
import type { KubeObject } from '../core/kube/kube.ts';
import { approverRole } from './rbac.ts';

const API_VERSION = 'admissionregistration.k8s.io/v1';

/** The CRD refuses any change to an approval's spec. */
const CREATIONS = {
  apiGroups: ['sluice.dev'],
  apiVersions: ['*'],
  resources: ['releaseapprovals'],
  operations: ['CREATE'],
};

const OWN_NAME = {
  expression: `object.spec.approver == request.userInfo.username
|| authorizer.requestResource.check('${ATTEST}').allowed()`,
  messageExpression: "'spec.approver must be your own name, ' + request.userInfo.username",
  reason: 'Forbidden',
};

const objectOf = (kind: string, spec: Fields): KubeObject & Fields => ({
  apiVersion: API_VERSION,
  kind,
  metadata: { name: APPROVAL_CHECK },
  spec,
});

/** The policy, its binding and then the role that relies on them. Nothing before Kubernetes 1.30. */
export async function approvalPolicyFor(cluster: Cluster): Promise<KubeObject[]> {
  const { status, body } = await cluster.send({ method: 'GET', path: `/apis/${API_VERSION}` });
  // Only a clear answer leaves them out: after a 503, an install must not end well without them.
  if (status < 300 ? !body.includes('"ValidatingAdmissionPolicyBinding"') : status === 404) return [];
  return approvalPolicy();
}

export function approvalPolicy(): KubeObject[] {
  const rules = { matchConstraints: { resourceRules: [CREATIONS] }, validations: [OWN_NAME] };
  return [
    objectOf('ValidatingAdmissionPolicy', { ...rules, failurePolicy: 'Fail' }),
    objectOf('ValidatingAdmissionPolicyBinding', { policyName: APPROVAL_CHECK, validationActions: ['Deny'] }),
    approverRole(),
  ];
}

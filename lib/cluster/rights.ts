import type { Cluster } from './cluster.ts';
import { refusalOf } from './failures.ts';

/** As RBAC names it. With no namespace, it is the right in all of them. */
export interface Right {
  verb: string;
  group?: string;
  resource: string;
  subresource?: string;
  namespace?: string;
  name?: string;
}

/** Whether the caller has a right, or else the members of a group. Undefined if the server has no such reviews. */
export async function isGranted(
  cluster: Cluster,
  resourceAttributes: Right,
  group?: string,
): Promise<boolean | undefined> {
  const kind = group ? 'SubjectAccessReview' : 'SelfSubjectAccessReview';
  const spec = { resourceAttributes, ...(group && { groups: [group, 'system:authenticated'] }) };
  const reply = await cluster.send({
    method: 'POST',
    path: `/apis/authorization.k8s.io/v1/${kind.toLowerCase()}s`,
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ apiVersion: 'authorization.k8s.io/v1', kind, spec }),
  });
  if (reply.status === 404) return undefined;
  if (reply.status >= 300) throw refusalOf(cluster.name, { action: `create a ${kind}` }, reply);
  const review: { status?: { allowed?: boolean } } = JSON.parse(reply.body);
  return review.status?.allowed === true;
}

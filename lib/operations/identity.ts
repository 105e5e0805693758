import type { Cluster } from '../cluster/cluster.ts';
import { refusalOf } from '../cluster/failures.ts';
import { Refusal } from '../core/kube/refusal.ts';
import type { Caller } from '../core/release/approving.ts';

/** Throws if nobody vouches for a name. */
export type Identify = () => Promise<Caller>;

/** Who the API server takes us for. Throws a `Refusal` if it does not say. */
export async function userOn(cluster: Cluster): Promise<string> {
  const reply = await cluster.send({
    method: 'POST',
    path: '/apis/authentication.k8s.io/v1/selfsubjectreviews',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' }),
  });
  if (reply.status === 401 || reply.status >= 429)
    throw refusalOf(cluster.name, { action: 'create a SelfSubjectReview' }, reply);
  const review: { status?: { userInfo?: { username?: string } } } =
    reply.status < 300 ? JSON.parse(reply.body) : {};
  const name = review.status?.userInfo?.username;
  if (name) return name;
  throw new Refusal(
    403,
    `cluster "${cluster.name}" does not say who you are, which takes Kubernetes 1.28; approve through the API on AWS`,
  );
}

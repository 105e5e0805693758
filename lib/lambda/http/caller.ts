import type { Cluster } from '../../cluster/cluster.ts';
import { Refusal } from '../../core/kube/refusal.ts';
import type { Caller } from '../../core/release/approving.ts';
import { userOn } from '../../operations/identity.ts';
import type { HttpEvent } from './event.ts';

/** The sender of whatever comes through `sluice run`, which has no login. */
export const LOCAL_SENDER = 'local';

/** Whoever reaches `sluice run` acts with its kubeconfig, so that user is all that it can vouch for. */
export async function callerOf({ requestContext }: HttpEvent, cluster: Cluster): Promise<Caller> {
  const name = requestContext?.authorizer?.iam?.userArn;
  if (name === LOCAL_SENDER) return { name: await userOn(cluster), sender: name };
  if (typeof name === 'string' && name !== '') return { name };
  throw new Refusal(403, "an approval needs the caller's IAM ARN, and this request has none; sign it");
}

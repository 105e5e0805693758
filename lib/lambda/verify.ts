import { lazily } from '../cluster/aws-call.ts';
import type { Cluster } from '../cluster/cluster.ts';
import { albVerifier, type Elb } from '../reconcile/alb/alb.ts';
import type { Verifier } from '../reconcile/context.ts';
import type { Deps } from './deps.ts';
import type { Settings } from './settings.ts';

const elbThrough = (roleArn?: string): (() => Promise<Elb>) =>
  lazily(async () => (await import('../reconcile/alb/elb.ts')).awsElb(roleArn));

/** What SLUICE_VERIFY_ALB turns on. The SDK loads only once a Service is found behind a target group. */
export function verifierOf({ verifyAlb, eks }: Pick<Settings, 'verifyAlb' | 'eks'>): Deps['verify'] {
  if (!verifyAlb) return undefined;
  const own = elbThrough();
  const assumed = new Map(
    eks.flatMap(({ alias, roleArn }) => (roleArn ? [[alias, elbThrough(roleArn)]] : [])),
  );
  return (cluster: Cluster): Verifier => albVerifier(cluster, assumed.get(cluster.name) ?? own);
}

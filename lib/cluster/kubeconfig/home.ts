import { type Home, homeInArn } from '../home.ts';
import type { Selection } from './files.ts';

const EKS_SERVER = /\.([a-z]{2}(?:-[a-z]+)+-\d+)\.(?:eks\.amazonaws\.com|api\.aws)\b/;

/** `aws eks update-kubeconfig` names a cluster by its ARN. Under any other name, its address still has the region. */
export function homeIn({ cluster, user }: Selection): Home {
  const { region = EKS_SERVER.exec(cluster.server)?.[1], account } = homeInArn(cluster.name);
  const env: { name: string; value: string }[] = user.exec?.env ?? [];
  return { region, account, profile: env.find(({ name }) => name === 'AWS_PROFILE')?.value };
}

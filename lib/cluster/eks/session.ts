import { DescribeClusterCommand, type Cluster as Described, EKSClient } from '@aws-sdk/client-eks';
import type { AwsCredentialIdentity } from '@smithy/types';
import { CLIENT_LIMITS, callAws } from '../aws-call.ts';
import type { Clock } from '../clock.ts';
import { ApiError } from '../cluster.ts';
import { httpsTransport } from '../https.ts';
import type { Transport } from '../transport.ts';
import type { EksAddress } from './address.ts';
import { type EksToken, eksToken } from './token.ts';

export interface EksDescription extends Described {
  server: string;
  ca: Buffer;
}

export async function describeCluster(eks: EKSClient, { name, arn }: EksAddress): Promise<EksDescription> {
  const call = {
    action: `describe EKS cluster ${name}`,
    permission: 'eks:DescribeCluster',
    ifMissing: 'check SLUICE_CLUSTERS, and give a cluster in another region or account by its ARN',
  };
  const { cluster } = await callAws(call, () => eks.send(new DescribeClusterCommand({ name })));
  // DescribeCluster takes only a name, so it may answer with a namesake in our own account.
  if (arn && cluster?.arn && cluster.arn !== arn) {
    throw new ApiError(
      `asked for ${arn} but EKS described ${cluster.arn}; add a role to SLUICE_CLUSTER_ROLES`,
      404,
    );
  }
  const ca = cluster?.certificateAuthority?.data;
  if (!cluster?.endpoint || !ca) {
    throw new ApiError(
      `EKS cluster ${name} is ${cluster?.status} and has no endpoint; wait until it is ACTIVE`,
      503,
    );
  }
  return { ...cluster, server: cluster.endpoint, ca: Buffer.from(ca, 'base64') };
}

/** Asks EKS where the cluster is, and signs in with a token that is renewed before it expires. */
export async function eksSession(address: EksAddress, clock: Clock): Promise<Transport> {
  const { name, region, roleArn } = address;
  const credentials = roleArn ? (await import('./role.ts')).roleCredentials(roleArn) : undefined;
  const eks = new EKSClient({ ...CLIENT_LIMITS, region, credentials });
  const { server, ca } = await describeCluster(eks, address);
  const signer = { name, region: await eks.config.region() };
  const identity = (forceRefresh: boolean): Promise<AwsCredentialIdentity> =>
    callAws({ action: `sign in to EKS cluster ${name}`, permission: 'sts:AssumeRole' }, () =>
      eks.config.credentials({ forceRefresh }),
    );
  let current: EksToken | undefined;
  let refused = false;
  return httpsTransport({
    server,
    ca,
    headers: async (): Promise<Record<string, string>> => {
      if (!current || refused || clock.now() >= current.renewAt) {
        current = await eksToken(signer, await identity(refused), clock.now());
        refused = false;
      }
      return { authorization: `Bearer ${current.token}` };
    },
    refresh: (): void => {
      refused = true;
    },
  });
}

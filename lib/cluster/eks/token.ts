import { Sha256 } from '@smithy/core/checksum';
import { SignatureV4 } from '@smithy/signature-v4';
import type { AwsCredentialIdentity } from '@smithy/types';

export interface EksToken {
  token: string;
  renewAt: number;
}

/** EKS honours a token for 15 minutes. The rest is for clocks that differ. */
const USE_MS = 10 * 60_000;
const CREDENTIALS_MARGIN_MS = 60_000;

/** A presigned STS request, which the cluster makes to learn who we are. Signing it needs no network. */
export async function eksToken(
  { name, region }: { name: string; region: string },
  credentials: AwsCredentialIdentity,
  now: number,
): Promise<EksToken> {
  const hostname = `sts.${region}.amazonaws.com${region.startsWith('cn-') ? '.cn' : ''}`;
  const { query = {} } = await new SignatureV4({
    service: 'sts',
    region,
    credentials,
    sha256: Sha256,
  }).presign(
    {
      method: 'GET',
      protocol: 'https:',
      hostname,
      path: '/',
      query: { Action: 'GetCallerIdentity', Version: '2011-06-15' },
      // Signed, so that one cluster cannot replay the token to another.
      headers: { host: hostname, 'x-k8s-aws-id': name },
    },
    { expiresIn: 60, signingDate: new Date(now) },
  );
  const pairs = Object.entries(query).map(([key, value]) => `${key}=${encodeURIComponent(String(value))}`);
  const expiresAt = credentials.expiration?.getTime() ?? Number.POSITIVE_INFINITY;
  return {
    token: `k8s-aws-v1.${Buffer.from(`https://${hostname}/?${pairs.join('&')}`).toString('base64url')}`,
    renewAt: Math.min(now + USE_MS, expiresAt - CREDENTIALS_MARGIN_MS),
  };
}

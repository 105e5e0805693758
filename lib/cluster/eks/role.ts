import { fromTemporaryCredentials } from '@aws-sdk/credential-providers';
import type { AwsCredentialIdentity, AwsCredentialIdentityProvider } from '@smithy/types';
import { CLIENT_LIMITS, callAws } from '../aws-call.ts';

/** Assumes the role on every call. An SDK client that is given this keeps the result until it nearly expires. */
export function roleCredentials(roleArn: string): AwsCredentialIdentityProvider {
  const call = { action: `assume ${roleArn}`, permission: "sts:AssumeRole, in that role's trust policy," };
  const params = { RoleArn: roleArn, RoleSessionName: 'sluice' };
  // A new provider each time: one that is kept answers a failed renewal with its old credentials, even expired ones.
  return (): Promise<AwsCredentialIdentity> =>
    callAws(call, fromTemporaryCredentials({ params, clientConfig: CLIENT_LIMITS }));
}

import { AssumeRoleCommand, STSClient } from '@aws-sdk/client-sts';
import type { AwsCredentialIdentity, AwsCredentialIdentityProvider } from '@smithy/types';
import { CLIENT_LIMITS, callAws } from '../aws-call.ts';

/** Assumes the role on every call. An SDK client that is given this keeps the result until it nearly expires. */
export function roleCredentials(roleArn: string): AwsCredentialIdentityProvider {
  return (): Promise<AwsCredentialIdentity> =>
    callAws(
      { action: `assume ${roleArn}`, permission: "sts:AssumeRole, in that role's trust policy," },
      async () => {
        const command = new AssumeRoleCommand({ RoleArn: roleArn, RoleSessionName: 'sluice' });
        const { Credentials } = await new STSClient(CLIENT_LIMITS).send(command);
        if (!Credentials?.AccessKeyId || !Credentials.SecretAccessKey)
          throw new Error('STS gave no credentials');
        return {
          accessKeyId: Credentials.AccessKeyId,
          secretAccessKey: Credentials.SecretAccessKey,
          sessionToken: Credentials.SessionToken,
          expiration: Credentials.Expiration,
        };
      },
    );
}

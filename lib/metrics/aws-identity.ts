import { defaultProvider } from '@aws-sdk/credential-provider-node';
import type { AwsCredentialIdentityProvider } from '@smithy/types';
import { roleCredentials } from '../cluster/eks/role.ts';
import { roleOf } from './grants.ts';
import type { Inquiry } from './inquiry.ts';
import { OWN_IDENTITY } from './policy.ts';

export function credentialsOf(inquiry: Inquiry, roleArn?: string): AwsCredentialIdentityProvider {
  const role = roleOf(inquiry, roleArn);
  return role === OWN_IDENTITY ? defaultProvider() : roleCredentials(role);
}

import { defaultProvider } from '@aws-sdk/credential-provider-node';
import type { AwsCredentialIdentityProvider } from '@smithy/types';
import { roleCredentials } from '../cluster/eks/role.ts';
import { Fault } from '../core/analysis/fault.ts';
import type { Inquiry } from './inquiry.ts';
import { OWN_IDENTITY } from './policy.ts';

/** As the role that the template names, or else as the namespace's first grant. Its own grants come before `*`. */
export function credentialsOf(
  { access, namespace }: Inquiry,
  roleArn?: string,
): AwsCredentialIdentityProvider {
  const grant = [namespace, '*']
    .flatMap((name) => access.awsGrants.filter((each) => each.namespace === name))
    .find(({ role }) => !roleArn || role === roleArn);
  if (!grant)
    throw new Fault(
      `namespace ${namespace} may not read AWS metrics${roleArn ? ` as ${roleArn}` : ''}; ` +
        `an operator can add ${namespace}=${roleArn || 'ROLE_ARN'} to SLUICE_METRIC_ROLES`,
    );
  return grant.role === OWN_IDENTITY ? defaultProvider() : roleCredentials(grant.role);
}

/** What an operator grants to analyses, and the words for each grant that is missing. */
import { Fault } from '../core/analysis/fault.ts';
import type { MetricPolicy } from './policy.ts';

const binding = (role: string, namespace: string): string =>
  `bind the ClusterRole ${role} in namespace ${namespace}: kubectl -n ${namespace} create rolebinding ${role} --clusterrole ${role} --group sluice`;

export const secretGrantOf = (namespace: string, name: string): string =>
  `Sluice may not read Secret ${namespace}/${name}; ${binding('sluice-secrets', namespace)}`;

export const proxyGrantOf = (namespace: string, name: string): string =>
  `Sluice may not use the proxy to Service ${namespace}/${name}; ${binding('sluice-proxy', namespace)}`;

export const sharingOf = (namespace: string, name: string): string =>
  `Or share one with every namespace: set SLUICE_SHARED_SECRETS=${namespace}/${name}, and bind sluice-secrets in ${namespace}`;

/** The role that the template names, or else the namespace's first. Its own grants come before `*`. */
export function roleOf(
  { access, namespace }: { access: MetricPolicy; namespace: string },
  roleArn?: string,
): string {
  const grant = [namespace, '*']
    .flatMap((name) => access.awsGrants.filter((each) => each.namespace === name))
    .find(({ role }) => !roleArn || role === roleArn);
  if (grant) return grant.role;
  throw new Fault(
    `namespace ${namespace} may not read AWS metrics${roleArn ? ` as ${roleArn}` : ''}; ` +
      `an operator can add ${namespace}=${roleArn || 'ROLE_ARN'} to SLUICE_METRIC_ROLES`,
  );
}

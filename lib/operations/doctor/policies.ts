import type { Cluster } from '../../cluster/cluster.ts';
import { messageOf } from '../../cluster/failures.ts';
import { rulesIn } from '../../core/model/policy.ts';
import { type Policies, readPolicies } from '../../reconcile/policies.ts';
import { freezesIn, overlap } from '../freeze.ts';
import type { Result } from './diagnosis.ts';

/** Of the policies that bear on a namespace. */
export async function policiesOf(cluster: Cluster, namespace: string): Promise<Result | Result[]> {
  let policies: Policies;
  try {
    policies = await readPolicies(cluster);
  } catch (error) {
    const message = `release policies cannot be read, so every release is held: ${messageOf(error)}`;
    return { state: 'failed', message, remedy: 'run `sluice install`, which lets every user read them' };
  }
  if (policies.version === undefined)
    return {
      state: 'warning',
      message: 'the ReleasePolicy CRD is not installed, so releases go on with no freeze, window or approval',
      remedy: 'run `sluice install`, which adds the CRDs of sluice.dev and their roles',
    };
  const here = policies.items.filter((policy) => overlap(rulesIn(policy).match, { namespaces: [namespace] }));
  const invalid = here.flatMap((policy): Result[] => {
    const { problem } = rulesIn(policy);
    const { name } = policy.metadata;
    const message = `policy ${name} is invalid, and holds all that it matches: ${problem}`;
    return problem
      ? [{ state: 'failed', message, remedy: `run \`kubectl edit releasepolicy ${name}\`` }]
      : [];
  });
  const frozen = freezesIn(here, cluster.serverTime()).map(
    ({ policy, reason }): Result => ({
      state: 'warning',
      message: `policy ${policy} has frozen releases: ${reason}`,
      remedy: `an operator can end it with \`sluice thaw ${policy}\``,
    }),
  );
  if (invalid.length + frozen.length > 0) return [...invalid, ...frozen];
  return {
    state: 'ok',
    message: `release policies can be read, and namespace ${namespace} has ${here.length || 'none'}`,
  };
}

import { ApiError, type Cluster } from '../../cluster/cluster.ts';
import { APPROVAL_CHECK } from '../../core/api/policy.ts';
import { type KubeObject, refOf } from '../../core/kube/kube.ts';
import { rulesIn } from '../../core/model/policy.ts';
import { readPolicies } from '../../reconcile/policies.ts';
import { approvalPolicyFor } from '../approval-policy.ts';
import type { Result } from './diagnosis.ts';

interface Binding extends KubeObject {
  spec?: { policyName?: string; validationActions?: string[]; matchResources?: object };
}

const REMEDY = 'run `sluice install`';

async function lapseIn(cluster: Cluster): Promise<{ cause: string; remedy: string } | undefined> {
  const [policy, binding] = await approvalPolicyFor(cluster);
  if (!policy || !binding) return undefined;
  const [rule, bound] = await Promise.all([cluster.get(refOf(policy)), cluster.get<Binding>(refOf(binding))]);
  if (!rule || !bound)
    return { cause: `the ${(rule ? binding : policy).kind} ${APPROVAL_CHECK} is missing`, remedy: REMEDY };
  const { policyName, validationActions, matchResources } = bound.spec ?? {};
  if (policyName === APPROVAL_CHECK && validationActions?.includes('Deny') && !matchResources)
    return undefined;
  return {
    cause: `the ${binding.kind} ${APPROVAL_CHECK} has been weakened`,
    // An apply would leave a field that someone else has added.
    remedy: `run \`kubectl delete ${binding.kind.toLowerCase()} ${APPROVAL_CHECK}\`, then \`sluice install\``,
  };
}

/** Whether the API server still checks the name on an approval. Only a fault is shown. */
export async function approvalsOf(cluster: Cluster): Promise<Result[]> {
  try {
    const lapse = await lapseIn(cluster);
    if (!lapse) return [];
    const { items } = await readPolicies(cluster);
    return [
      {
        state: items.some((policy) => rulesIn(policy).spec?.approvals) ? 'failed' : 'warning',
        message: `${lapse.cause}, so whoever may write an approval can write it in another's name`,
        remedy: lapse.remedy,
      },
    ];
  } catch (error) {
    if (!(error instanceof ApiError && error.status === 403)) throw error;
    const message = `this identity may not read the admission policy ${APPROVAL_CHECK}, which checks the name on an approval`;
    return [{ state: 'unknown', message, remedy: `${REMEDY}, which lets every user read it` }];
  }
}

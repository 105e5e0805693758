import { APPROVAL, approvalSpec, POLICY, POLICY_API, type PolicySpec, policySpec } from '../api/policy.ts';
import { shapeProblems } from '../api/schema/problems.ts';
import { kindSchema } from '../api/schema.ts';
import { withoutNulls } from '../kube/fields.ts';
import type { Kind, KubeObject } from '../kube/kube.ts';
import { type Problem, quoted, when } from '../kube/problem.ts';
import { nearestOf } from '../kube/spelling.ts';
import { labelProblems } from './pods.ts';

const SCHEMAS = new Map([
  [POLICY.kind, kindSchema(policySpec).object],
  [APPROVAL.kind, kindSchema(approvalSpec).object],
]);

/** A ReleasePolicy or a ReleaseApproval. */
export const isOfPolicyApi = ({ apiVersion, kind }: Kind): boolean =>
  apiVersion === POLICY_API && SCHEMAS.has(kind);

/** Such a slip would pass as some unrelated object. Other projects' groups may have kinds of these names. */
function slipsIn({ apiVersion, kind }: Kind): Problem[] {
  const kinds = [...SCHEMAS.keys()];
  if (apiVersion === POLICY_API)
    return when(true, ['kind'], `cannot be ${quoted(kind)}`, `use ${kinds.join(' or ')}`);
  const near = /^(sluice|argoproj)\b/.test(apiVersion) || nearestOf(apiVersion, [POLICY_API]);
  return when(
    kinds.includes(kind) && near,
    ['apiVersion'],
    `cannot be ${quoted(apiVersion)} for a ${kind}`,
    `use ${POLICY_API}`,
  );
}

/** The schemas' own messages end in their remedy. */
function withRemedy(problem: Problem): Problem {
  const [message = '', remedy] = problem.remedy ? [] : problem.message.split('; ');
  return remedy ? { ...problem, message, remedy } : problem;
}

/** Nothing for an object of an unrelated kind. */
export function policyProblems(object: KubeObject): Problem[] {
  const schema = isOfPolicyApi(object) && SCHEMAS.get(object.kind);
  if (!schema) return slipsIn(object);
  const problems = shapeProblems(schema, withoutNulls(object)).map(withRemedy);
  if (problems.length > 0) return problems;
  return labelProblems(['spec', 'match', 'labels'], (object.spec as PolicySpec).match?.labels);
}

export function policyWarnings({ kind, apiVersion, metadata, spec }: KubeObject): Problem[] {
  if (kind !== POLICY.kind || apiVersion !== POLICY_API) return [];
  return when(
    metadata.namespace && !(spec as PolicySpec).match?.namespaces,
    ['metadata', 'namespace'],
    'has no effect, so this policy applies in every namespace',
    'list the namespaces under spec.match.namespaces',
  );
}

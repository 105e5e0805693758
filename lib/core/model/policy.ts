/** Which policies bear on a Rollout, and whether they can be understood. */
import { type PolicySpec, policyMatch, policySpec, type ReleasePolicy } from '../api/policy.ts';
import { shapeProblems } from '../api/schema/problems.ts';
import { withoutNulls } from '../kube/fields.ts';
import type { KubeObject } from '../kube/kube.ts';
import { memoOf } from '../kube/memo.ts';
import { describeProblem, under } from '../kube/problem.ts';

interface Understood {
  match: NonNullable<PolicySpec['match']>;
  spec?: PolicySpec;
  problem?: string;
}

const understood = memoOf((text: string): Understood => {
  const given: PolicySpec = withoutNulls(JSON.parse(text));
  const spec = policySpec.safeParse(given).data;
  if (spec) return { match: spec.match ?? {}, spec };
  const problems = under(['spec'], shapeProblems(policySpec, given)).map(describeProblem);
  // A part of `match` that cannot be understood rules nothing out.
  const { namespaces, labels } = policyMatch.shape;
  const match = {
    namespaces: namespaces.safeParse(given.match?.namespaces).data,
    labels: labels.safeParse(given.match?.labels).data,
  };
  return { match, problem: problems[0] };
});

export const rulesIn = ({ spec }: ReleasePolicy): Understood => understood(JSON.stringify(spec ?? {}));

/** All of a Rollout that a policy goes by, small enough to keep for each one in a cluster. */
export function matchedPartOf({ apiVersion, kind, metadata }: KubeObject): KubeObject {
  const { name, namespace, labels } = metadata;
  return { apiVersion, kind, metadata: { name, namespace, labels } };
}

export function matches(policy: ReleasePolicy, { metadata }: KubeObject): boolean {
  const { namespaces, labels = {} } = rulesIn(policy).match;
  return (
    (namespaces?.includes(metadata.namespace ?? '') ?? true) &&
    Object.entries(labels).every(([key, value]) => metadata.labels?.[key] === value)
  );
}

import type { Rollout, RolloutSpec } from '../api/rollout.ts';
import { withoutNulls } from '../kube/fields.ts';
import { RECORD, STATE } from '../kube/keys.ts';
import type { KubeObject, LabelSelector, ObjectRef, PodTemplate } from '../kube/kube.ts';
import { memoOf } from '../kube/memo.ts';
import { podProblems } from '../validate/pods.ts';
import { describeProblem, problemsOf } from '../validate/validate.ts';

/** A valid spec, with the template and selector that `workloadRef` lends it. */
export type Spec = RolloutSpec & { template: PodTemplate; selector: LabelSelector };

/** What a Rollout asks for, or why that cannot be told. */
export interface ResolvedSpec {
  spec?: Spec;
  problems: string[];
}

/** The spec may be invalid, and Sluice's rights must not follow it to any other kind. */
export const WORKLOAD_KINDS: readonly unknown[] = ['Deployment', 'ReplicaSet', 'PodTemplate'];

export function workloadOf({ spec, metadata }: Rollout): ObjectRef | undefined {
  const { apiVersion, kind, name } = spec?.workloadRef ?? {};
  const named = [apiVersion, name].every((part) => typeof part === 'string' && part !== '');
  return named && WORKLOAD_KINDS.includes(kind)
    ? ({ apiVersion, kind, name, namespace: metadata.namespace } as ObjectRef)
    : undefined;
}

/** A PodTemplate has no spec, and keeps its template at the top. */
export const lentBy = (workload: KubeObject): { template?: PodTemplate; selector?: LabelSelector } =>
  (workload.spec ?? workload) as object;

/** Validation costs as much as the rest of a plan, and most steps see the spec of the step before. */
const checked = memoOf((text: string): { spec?: RolloutSpec; problems: string[] } => {
  const rollout: Rollout = JSON.parse(text);
  const problems = problemsOf(rollout).map(describeProblem);
  return problems.length > 0 ? { problems } : { spec: withoutNulls(rollout.spec), problems };
});

export function resolvedSpecOf(rollout: Rollout, workload: KubeObject | undefined): ResolvedSpec {
  const { name, namespace, annotations } = rollout.metadata;
  const metadata = {
    name,
    namespace,
    annotations: { ...annotations, [STATE]: undefined, [RECORD]: undefined },
  };
  const { spec, problems } = checked(JSON.stringify({ ...rollout, metadata, status: undefined }));
  if (!spec?.workloadRef) return { spec: spec as Spec | undefined, problems };

  const title = `spec.workloadRef: ${spec.workloadRef.kind} "${spec.workloadRef.name}"`;
  if (!workload) return { problems: [`${title} not found; create it or fix the name`] };
  const { template = {}, selector: inherited = {} } = withoutNulls(lentBy(workload));
  const selector = spec.selector ?? inherited;
  const mismatches = podProblems(selector, template).map(
    (problem) => `${title}: ${describeProblem(problem)}`,
  );
  return mismatches.length > 0
    ? { problems: mismatches }
    : { spec: { ...spec, template, selector } as Spec, problems };
}

import type { AnalysisTemplate } from '../api/analysis.ts';
import type { Experiment } from '../api/experiment.ts';
import type { Rollout } from '../api/rollout.ts';
import { shapeProblems, shapeWarnings } from '../api/schema/problems.ts';
import { schemaOf } from '../api/schema.ts';
import { withoutNulls } from '../kube/fields.ts';
import type { KubeObject } from '../kube/kube.ts';
import { type Problem, under } from '../kube/problem.ts';
import { analysisProblems, analysisWarnings, experimentProblems } from './analysis.ts';
import { configWarnings } from './config.ts';
import { policyProblems, policyWarnings } from './policy.ts';
import { rolloutProblems, rolloutWarnings } from './rollout.ts';
import { routeWarnings } from './route-warnings.ts';

export { describeProblem, type Problem } from '../kube/problem.ts';

/** What validation looks at. Status and managed fields are large, and are left uncopied. */
function declaredPartOf(object: KubeObject): KubeObject {
  const { name, namespace, annotations } = object.metadata;
  return withoutNulls({ ...object, metadata: { name, namespace, annotations }, status: undefined });
}

/**
 * Everything wrong with an object of the Rollout API, or a policy, that can be told without a cluster.
 * Rules between fields are checked only once each field has the right shape.
 */
export function problemsOf(object: KubeObject): Problem[] {
  const schema = schemaOf(object);
  if (!schema) return policyProblems(object);
  const declared = declaredPartOf(object);
  const problems = shapeProblems(schema.object, declared);
  if (problems.length > 0) return problems;
  if (object.kind === 'Rollout') return rolloutProblems(declared as Rollout);
  if (object.kind === 'Experiment') return under(['spec'], experimentProblems((declared as Experiment).spec));
  return under(['spec'], analysisProblems((declared as AnalysisTemplate).spec));
}

/** What will run, but probably not as its author hopes. */
export function warningsOf(object: KubeObject): Problem[] {
  const schema = schemaOf(object);
  if (!schema) return policyWarnings(object);
  if (object.kind === 'Experiment' || problemsOf(object).length > 0) return [];
  const declared = declaredPartOf(object);
  if (object.kind !== 'Rollout')
    return under(['spec'], analysisWarnings((declared as AnalysisTemplate).spec));
  const rollout = declared as Rollout;
  return [
    ...shapeWarnings(schema.object, rollout),
    ...rolloutWarnings(rollout),
    ...routeWarnings(rollout),
    ...configWarnings(rollout),
  ];
}

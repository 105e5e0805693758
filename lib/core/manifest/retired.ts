/** API versions that old charts still render, and that no cluster has served since Kubernetes 1.26. */
import type { Kind } from '../kube/kube.ts';
import { type Problem, when } from '../kube/problem.ts';

const OLD_APPS = ['extensions/v1beta1', 'apps/v1beta1', 'apps/v1beta2'];

const RETIRED = new Map([
  ['Deployment', { versions: OLD_APPS, now: 'apps/v1' }],
  ['Ingress', { versions: ['extensions/v1beta1', 'networking.k8s.io/v1beta1'], now: 'networking.k8s.io/v1' }],
  [
    'HorizontalPodAutoscaler',
    { versions: ['autoscaling/v2beta1', 'autoscaling/v2beta2'], now: 'autoscaling/v2' },
  ],
  ['PodDisruptionBudget', { versions: ['policy/v1beta1'], now: 'policy/v1' }],
  ['CronJob', { versions: ['batch/v1beta1'], now: 'batch/v1' }],
]);

export function retiredProblems({ apiVersion, kind }: Kind): Problem[] {
  const retired = RETIRED.get(kind);
  return when(
    retired?.versions.includes(apiVersion),
    ['apiVersion'],
    `is ${apiVersion}, which Kubernetes no longer serves`,
    `rewrite the ${kind} for ${retired?.now}`,
  );
}

import { isFields } from '../kube/fields.ts';
import { KINDS, type Kind, type KubeObject } from '../kube/kube.ts';
import { type Problem, quoted, when } from '../kube/problem.ts';
import { ROUTE_KINDS } from '../routers/kinds.ts';

const { service, destinationRule, ...routes } = ROUTE_KINDS;

/**
 * What a request may hold, in the order of applying: each comes after the kinds that it names. All are namespaced.
 * Sluice applies them with its own rights, so none may grant rights or hold secrets.
 */
export const RELEASE_KINDS: readonly Kind[] = [
  KINDS.analysisTemplate,
  service,
  destinationRule,
  ...Object.values(routes),
  KINDS.deployment,
  KINDS.rollout,
  KINDS.analysisRun,
  KINDS.experiment,
  { apiVersion: 'autoscaling/v2', kind: 'HorizontalPodAutoscaler' },
  { apiVersion: 'policy/v1', kind: 'PodDisruptionBudget' },
];

export const groupOf = ({ apiVersion }: Kind): string =>
  apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));

/** Its place in `RELEASE_KINDS`, at any version of its API; -1 if it has none. */
export function rankOf(object: Kind): number {
  return RELEASE_KINDS.findIndex((known) => known.kind === object.kind && groupOf(known) === groupOf(object));
}

/** Why a caller who may release in one namespace may not have this object applied. */
export function admissionProblems(object: KubeObject, namespace: string): Problem[] {
  const { kind, apiVersion, metadata, spec } = object;
  if (rankOf(object) < 0) {
    const message = `${quoted(kind)} of ${quoted(apiVersion)} is not a kind that a release uses`;
    return [{ path: ['kind'], message, remedy: 'apply it with kubectl' }];
  }
  return [
    ...when(
      metadata.namespace && metadata.namespace !== namespace,
      ['metadata', 'namespace'],
      `is ${quoted(metadata.namespace ?? '')}, but the request is for ${quoted(namespace)}`,
      'remove it, or send the object to its own namespace',
    ),
    ...when(
      kind === 'Service' && isFields(spec) && Array.isArray(spec.externalIPs) && spec.externalIPs.length > 0,
      ['spec', 'externalIPs'],
      'could take traffic from other namespaces',
      'apply this Service with kubectl',
    ),
  ];
}

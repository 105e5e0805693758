import type { Rollout } from '../api/rollout.ts';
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

export const isRollout = (object: KubeObject): object is Rollout =>
  object.kind === KINDS.rollout.kind && object.apiVersion === KINDS.rollout.apiVersion;

export function namespaceProblems({ metadata }: KubeObject, namespace: string): Problem[] {
  return when(
    metadata.namespace && metadata.namespace !== namespace,
    ['metadata', 'namespace'],
    `is ${quoted(metadata.namespace ?? '')}, but the request is for ${quoted(namespace)}`,
    'remove it, or send the object to its own namespace',
  );
}

/** Why a caller who may release in one namespace may not have Sluice read or write this object. */
export function boundaryProblems(object: KubeObject, namespace: string): Problem[] {
  if (rankOf(object) >= 0) return namespaceProblems(object, namespace);
  const message = `${quoted(object.kind)} of ${quoted(object.apiVersion)} is not a kind that a release uses`;
  const remedy =
    'apply it with your own rights (kubectl, or sluice apply --context), and leave it out here: --skip-other-kinds, or ?skipOtherKinds=true';
  return [{ path: ['kind'], message, remedy }];
}

/** Why such a caller may not have this object applied with Sluice's rights. */
export function admissionProblems(object: KubeObject, namespace: string): Problem[] {
  const { kind, metadata, spec } = object;
  if (rankOf(object) < 0) return boundaryProblems(object, namespace);
  return [
    ...boundaryProblems(object, namespace),
    ...when(
      !metadata.name,
      ['metadata', 'name'],
      'is required',
      'name it: with generateName a request that is sent again would make a second',
    ),
    ...when(
      kind === 'Service' && isFields(spec) && Array.isArray(spec.externalIPs) && spec.externalIPs.length > 0,
      ['spec', 'externalIPs'],
      'could take traffic from other namespaces',
      'apply this Service with your own rights (kubectl, or sluice apply --context)',
    ),
  ];
}

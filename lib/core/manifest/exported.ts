import { isFields, without } from '../kube/fields.ts';
import { HASH_LABEL, LAST_APPLIED, MANAGED_BY, REVISION, SENT, WORKLOAD_GENERATION } from '../kube/keys.ts';
import type { KubeObject, Labels } from '../kube/kube.ts';

const SERVER_FIELDS = [
  ...['uid', 'resourceVersion', 'generation', 'creationTimestamp', 'selfLink', 'managedFields'],
  ...['deletionTimestamp', 'deletionGracePeriodSeconds'],
];

const CLIENT_ANNOTATIONS = [
  SENT,
  REVISION,
  WORKLOAD_GENERATION,
  LAST_APPLIED,
  'deployment.kubernetes.io/revision',
];

/** The annotations that say, on a route, what a controller holds there. */
export function isRouteMark(key: string): boolean {
  return (
    key.startsWith('sluice/') || key === MANAGED_BY || key === 'rollouts.argoproj.io/managed-alb-annotations'
  );
}

function unpinned(holder: unknown, field: string): unknown {
  if (!isFields(holder) || !isFields(holder[field])) return holder;
  return { ...holder, [field]: without(holder[field], [HASH_LABEL]) };
}

function specOf({ kind, metadata, spec }: KubeObject): unknown {
  if (!isFields(spec)) return spec;
  const managed = metadata.annotations?.[MANAGED_BY] !== undefined;
  if (kind === 'DestinationRule' && managed && Array.isArray(spec.subsets)) {
    return { ...spec, subsets: spec.subsets.map((subset) => unpinned(subset, 'labels')) };
  }
  if (kind !== 'Service') return spec;
  // The address belongs to the exported Service: a copy could not have it, and the original keeps it anyway.
  const allocated = metadata.uid && spec.clusterIP !== 'None' ? ['clusterIP', 'clusterIPs'] : [];
  const portable = without(spec, allocated);
  return managed ? unpinned(portable, 'selector') : portable;
}

/**
 * An object without what `kubectl get -o yaml` adds to the manifest that it came from. All of that is out of date
 * by the time it is applied: an old state or hash would turn a release back, and an old owner would have it deleted.
 */
export function declaredOf(object: KubeObject, isOwn: (annotation: string) => boolean): KubeObject {
  const { status: _status, metadata, ...rest } = object;
  const stale = Object.keys(metadata.annotations ?? {}).filter(
    (key) => isOwn(key) || CLIENT_ANNOTATIONS.includes(key),
  );
  const annotations: Labels = without(metadata.annotations, stale);
  const dropped = [
    ...SERVER_FIELDS,
    'annotations',
    ...(metadata.uid ? ['ownerReferences', 'finalizers'] : []),
  ];
  return {
    ...rest,
    metadata: {
      ...without({ ...metadata }, dropped),
      name: metadata.name,
      ...(Object.keys(annotations).length > 0 && { annotations }),
    },
    ...(object.spec !== undefined && { spec: specOf(object) }),
  };
}

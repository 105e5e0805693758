import type { KubeObject, LabelSelector } from '../../core/kube/kube.ts';
import { copyOf } from './json.ts';
import { invalid } from './rejection.ts';
import { selectorString } from './selectors.ts';

interface Scalable extends KubeObject {
  spec?: { replicas?: number; selector?: LabelSelector };
  status?: { replicas?: number; HPAReplicas?: number; selector?: string };
}

export const SCALABLE = new Set(['apps/replicasets', 'apps/deployments', 'argoproj.io/rollouts']);

/** What an autoscaler reads. A Rollout's CRD takes the count and the selector from status. */
export function scaleOf(object: KubeObject): KubeObject {
  const { kind, metadata, spec, status } = object as Scalable;
  const { name, namespace, uid, resourceVersion, creationTimestamp } = metadata;
  return {
    apiVersion: 'autoscaling/v1',
    kind: 'Scale',
    metadata: { name, namespace, uid, resourceVersion, creationTimestamp },
    spec: { replicas: spec?.replicas || undefined },
    status:
      kind === 'Rollout'
        ? { replicas: status?.HPAReplicas ?? 0, selector: status?.selector }
        : { replicas: status?.replicas ?? 0, selector: selectorString(spec?.selector ?? {}) },
  };
}

/** The update that writing `scale` stands for. */
export function scaled(object: KubeObject, scale: KubeObject): KubeObject {
  const replicas = (scale as Scalable).spec?.replicas ?? 0;
  if (replicas < 0) throw invalid(scale, 'spec.replicas', 'must be greater than or equal to 0');
  const copy = copyOf(object as Scalable);
  copy.metadata.resourceVersion = scale.metadata.resourceVersion;
  copy.spec = { ...copy.spec, replicas };
  return copy;
}

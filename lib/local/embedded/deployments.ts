import type { PodTemplate, ReplicaSet } from '../../core/kube/kube.ts';
import { copyOf, same } from './json.ts';
import type { Registry } from './registry.ts';
import { controlledBy } from './replica-sets.ts';
import { CONTROLLER } from './work.ts';

/** Every field of a Deployment that matters here is one that a ReplicaSet has too. */
type Deployment = ReplicaSet;

const HASH = 'pod-template-hash';

function withHash(template: PodTemplate, hash: string): PodTemplate {
  return {
    ...template,
    metadata: { ...template.metadata, labels: { ...template.metadata?.labels, [HASH]: hash } },
  };
}

function createReplicaSet(registry: Registry, deployment: Deployment): ReplicaSet {
  const { name, namespace } = deployment.metadata;
  const { replicas, minReadySeconds, selector } = deployment.spec;
  const hash = registry.newName('apps/replicasets', namespace, '');
  const template = withHash(deployment.spec.template, hash);
  const replicaSet = {
    apiVersion: 'apps/v1',
    kind: 'ReplicaSet',
    metadata: {
      name: `${name}-${hash}`,
      namespace,
      labels: template.metadata?.labels,
      ownerReferences: controlledBy(deployment),
    },
    spec: {
      replicas,
      minReadySeconds,
      template,
      selector: { ...selector, matchLabels: { ...selector.matchLabels, [HASH]: hash } },
    },
  };
  return registry.create(copyOf(replicaSet), { actor: CONTROLLER }) as ReplicaSet;
}

function resize(registry: Registry, replicaSet: ReplicaSet, replicas: number): void {
  if (replicaSet.spec.replicas === replicas) return;
  registry.update(replicaSet, copyOf({ ...replicaSet, spec: { ...replicaSet.spec, replicas } }), {
    actor: CONTROLLER,
  });
}

/** Rolls as with `maxSurge: 100%` and `maxUnavailable: 0`, whatever the strategy says. */
export function syncDeployment(registry: Registry, uid: string): void {
  const deployment = registry.store.withUid<Deployment>(uid);
  if (deployment?.kind !== 'Deployment' || deployment.metadata.deletionTimestamp) return;
  const { replicas = 1, template } = deployment.spec;
  const all = registry.store.dependents<ReplicaSet>(uid, 'ReplicaSet');
  const current =
    all.find(({ metadata, spec }) =>
      same(spec.template, withHash(template, metadata.labels?.[HASH] ?? '')),
    ) ?? createReplicaSet(registry, deployment);
  resize(registry, current, replicas);

  let needed = Math.max(0, replicas - (current.status?.availableReplicas ?? 0));
  for (const old of all.filter((replicaSet) => replicaSet !== current)) {
    const kept = Math.min(needed, old.spec.replicas ?? 1);
    resize(registry, old, kept);
    needed -= kept;
  }

  const total = (count: 'replicas' | 'readyReplicas' | 'availableReplicas'): number | undefined =>
    all.reduce((sum, { status }) => sum + (status?.[count] ?? 0), 0) || undefined;
  const status = {
    observedGeneration: deployment.metadata.generation,
    replicas: total('replicas'),
    updatedReplicas: current.status?.replicas || undefined,
    readyReplicas: total('readyReplicas'),
    availableReplicas: total('availableReplicas'),
  };
  const latest = registry.store.withUid(uid);
  if (latest) registry.setStatus(latest, copyOf(status), CONTROLLER);
}

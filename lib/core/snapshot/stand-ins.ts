/** The way back needs a count of stable's pods. Either of two lists gives one, so it does without the other (law 8). */
import { HASH_LABEL } from '../kube/keys.ts';
import { controllerOf, KINDS, ownedBy, type ReplicaSet } from '../kube/kube.ts';
import { isRunning, type Revision } from '../model/revision.ts';
import type { Snapshot } from './snapshot.ts';

/** As far as their pods show them. These are never written. */
export function replicaSetsBehind({ rollout, pods }: Snapshot): ReplicaSet[] {
  const found = new Map<string, ReplicaSet>();
  for (const pod of pods.filter(isRunning)) {
    const { name = '', uid } = controllerOf(pod) ?? {};
    const { labels } = pod.metadata;
    if (name !== `${rollout.metadata.name}-${labels?.[HASH_LABEL]}`) continue;
    const replicas = (found.get(name)?.spec.replicas ?? 0) + 1;
    found.set(name, {
      ...KINDS.replicaSet,
      metadata: { name, uid, labels, ownerReferences: [ownedBy(rollout)] },
      spec: {
        replicas,
        minReadySeconds: rollout.spec?.minReadySeconds,
        selector: {},
        template: { metadata: { labels } },
      },
    });
  }
  return [...found.values()];
}

/** By its ReplicaSet's status, which lags. */
export function countedByStatus(revision: Revision): Revision {
  const { size, replicaSet } = revision;
  const { replicas = 0, readyReplicas = 0, availableReplicas = 0 } = replicaSet.status ?? {};
  return {
    ...revision,
    unseen: size > 0,
    created: Math.min(size, replicas),
    surplus: replicas > size,
    ready: Math.min(size, readyReplicas),
    available: Math.min(size, availableReplicas),
  };
}

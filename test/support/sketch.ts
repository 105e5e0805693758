import { HASH_LABEL } from '../../lib/core/kube/keys.ts';
import { ownedBy } from '../../lib/core/kube/kube.ts';
import { service, virtualService } from './builders.ts';

/** Objects as they stand in a cluster, for tests of the checks themselves. A revision's hash is its colour. */

export const placed = (object, extra = {}) => ({
  ...object,
  metadata: {
    ...object.metadata,
    namespace: 'shop',
    uid: `${object.kind}-${object.metadata.name}`,
    ...extra,
  },
});

export function pinned(name: string, hash?: string) {
  const object = placed(service(name));
  return { ...object, spec: { selector: { app: 'web', ...(hash && { [HASH_LABEL]: hash }) } } };
}

export function weighted(canary: number) {
  const object = placed(virtualService({ host: 'web-stable' }, { host: 'web-canary' }));
  object.spec.http[0].route[0].weight = 100 - canary;
  object.spec.http[0].route[1].weight = canary;
  return object;
}

export function pod(hash: string, index: number, { ready = true, since = 0, metadata = {} } = {}) {
  const condition = {
    type: 'Ready',
    status: ready ? 'True' : 'False',
    lastTransitionTime: new Date(since).toISOString(),
  };
  const owner = placed({ apiVersion: 'apps/v1', kind: 'ReplicaSet', metadata: { name: hash } });
  return placed(
    {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { name: `${hash}-${index}` },
      status: { conditions: [condition] },
    },
    { labels: { app: 'web', [HASH_LABEL]: hash }, ownerReferences: [ownedBy(owner)], ...metadata },
  );
}

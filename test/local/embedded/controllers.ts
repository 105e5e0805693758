import { expect } from 'vitest';
import { pathOf } from '../../../lib/cluster/paths.ts';
import { KINDS, ownedBy, refOf } from '../../../lib/core/kube/kube.ts';
import { waitFor } from '../../support/processes.ts';
import { budget, quota, replicaSet, rollout } from './objects.ts';

const statusWhen = (cluster, ref, holds) =>
  waitFor(`${holds}`, async () => {
    const { status } = await cluster.get(ref);
    return holds(status) && status;
  });

const podsWhen = (cluster, namespace, holds) =>
  waitFor(`${holds}`, async () => {
    const pods = await cluster.list({ ...KINDS.pod, namespace });
    return holds(pods) && pods;
  });

async function running(cluster, namespace, replicas, image) {
  const ref = refOf(await cluster.create(replicaSet(namespace, { replicas, image })));
  await statusWhen(cluster, ref, (status) => status.availableReplicas === replicas);
  return { ref, pods: await cluster.list({ ...KINDS.pod, namespace }) };
}

const uidsOf = (pods) => pods.map(({ metadata }) => metadata.uid);

export function controllerPromises(promise) {
  promise('a ReplicaSet makes pods from its template, and counts them', async ({ cluster, namespace }) => {
    const { ref, pods } = await running(cluster, namespace, 2);
    const set = await cluster.get(ref);
    const metadata = {
      name: expect.stringMatching(/^web-\w{5}$/),
      labels: { app: 'web' },
      ownerReferences: [ownedBy(set)],
    };
    const pod = { metadata, status: { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] } };
    expect(pods).toMatchObject([pod, pod]);
    expect(set.status).toMatchObject({ replicas: 2, readyReplicas: 2, observedGeneration: 1 });

    await cluster.patch(ref, { spec: { replicas: 0 } });
    const empty = await statusWhen(cluster, ref, (status) => status.replicas === 0);
    expect(empty).toEqual({ replicas: 0, observedGeneration: 2 });
  });

  promise('a ReplicaSet sheds an unready pod first', async ({ cluster, namespace, kubelet }) => {
    const { ref, pods } = await running(cluster, namespace, 3);
    await kubelet.setReady(refOf(pods[1]), false);
    await statusWhen(cluster, ref, (status) => status.readyReplicas === 2);
    await cluster.patch(ref, { spec: { replicas: 2 } });
    expect(uidsOf(await podsWhen(cluster, namespace, (left) => left.length === 2))).toEqual(
      uidsOf([pods[0], pods[2]]),
    );
  });

  promise('a new template leaves the running pods as they are', async ({ cluster, namespace }) => {
    const { ref, pods } = await running(cluster, namespace, 1);
    await cluster.patch(ref, { spec: { template: { metadata: { labels: { role: 'stable' } } } } });
    await statusWhen(cluster, ref, (status) => status.observedGeneration === 2);
    expect(await cluster.list({ ...KINDS.pod, namespace })).toEqual(pods);
  });

  promise('a ready pod is available only after minReadySeconds', async ({ cluster, namespace }) => {
    const ref = refOf(await cluster.create(replicaSet(namespace, { replicas: 1, minReadySeconds: 3600 })));
    expect(
      (await statusWhen(cluster, ref, (status) => status.readyReplicas)).availableReplicas,
    ).toBeUndefined();
    await cluster.patch(ref, { spec: { minReadySeconds: 1 } });
    await statusWhen(cluster, ref, (status) => status.availableReplicas === 1);
  });

  promise(
    'a pod whose image never starts says why, and can start later',
    async ({ cluster, namespace, kubelet }) => {
      kubelet.setStart('shop/web:broken', 'never');
      const ref = refOf(
        await cluster.create(replicaSet(namespace, { replicas: 1, image: 'shop/web:broken' })),
      );
      const [pod] = await podsWhen(cluster, namespace, (pods) => pods[0]?.status.containerStatuses);
      expect(pod.status).toMatchObject({
        phase: 'Pending',
        containerStatuses: [{ state: { waiting: { reason: 'ImagePullBackOff' } } }],
      });
      kubelet.setStart('shop/web:broken', 0);
      await statusWhen(cluster, ref, (status) => status.availableReplicas === 1);
    },
  );

  promise('a quota shows as ReplicaFailure until the size fits', async ({ cluster, namespace, enforce }) => {
    await enforce(quota(namespace, '1'));
    const ref = refOf(await cluster.create(replicaSet(namespace, { replicas: 2 })));
    const { conditions } = await statusWhen(
      cluster,
      ref,
      (status) => status.conditions && status.replicas === 1,
    );
    const message = expect.stringContaining('exceeded quota');
    expect(conditions).toMatchObject([
      { type: 'ReplicaFailure', status: 'True', reason: 'FailedCreate', message },
    ]);
    await cluster.patch(ref, { spec: { replicas: 1 } });
    await statusWhen(cluster, ref, (status) => !status.conditions);
  });

  promise('an evicted pod terminates before it goes, and is replaced', async ({ cluster, namespace }) => {
    const [pod] = (await running(cluster, namespace, 1)).pods;
    const { uid, resourceVersion, name } = pod.metadata;
    await expect(cluster.evict(refOf(pod), { uid: 'other' })).rejects.toMatchObject({ conflict: true });
    await cluster.evict(refOf(pod), { uid, resourceVersion });
    const query = { ...KINDS.pod, namespace, fieldSelector: `metadata.name=${name}` };
    let terminating = false;
    for await (const { type, object } of cluster.watch(query, resourceVersion)) {
      if (type === 'DELETED') break;
      terminating ||= Boolean(object?.metadata.deletionTimestamp);
    }
    expect(terminating).toBe(true);
    expect(uidsOf(await podsWhen(cluster, namespace, (pods) => pods.length === 1))).not.toContain(uid);
  });

  for (const [index, limit] of [
    { minAvailable: 2 },
    { minAvailable: '50%' },
    { maxUnavailable: '10%' },
  ].entries()) {
    promise(
      `a budget of ${JSON.stringify(limit)} lets one of three pods go, and then answers 429`,
      async ({ cluster, namespace, enforce, kubelet }) => {
        const image = `shop/web:guarded-${index}`;
        const { pods } = await running(cluster, namespace, 3, image);
        kubelet.setStart(image, 'never');
        await enforce(budget(namespace, limit));
        await cluster.evict(refOf(pods[0]));
        const refused = {
          status: 429,
          conflict: false,
          message: expect.stringContaining('disruption budget'),
        };
        await expect(cluster.evict(refOf(pods[1]))).rejects.toMatchObject(refused);
      },
    );
  }

  promise(
    'a budget does not guard a pod that is already unready',
    async ({ cluster, namespace, enforce, kubelet }) => {
      const { pods } = await running(cluster, namespace, 2);
      await kubelet.setReady(refOf(pods[0]), false);
      await enforce(budget(namespace, { minAvailable: 1 }));
      await expect(cluster.evict(refOf(pods[1]))).rejects.toMatchObject({ status: 429 });
      await cluster.evict(refOf(pods[0]));
    },
  );

  promise(
    'a foreground deletion keeps the Rollout until its ReplicaSets have gone',
    async ({ cluster, namespace }) => {
      const owner = await cluster.create(rollout(namespace));
      const owned = replicaSet(namespace, { replicas: 1 });
      Object.assign(owned.metadata, { ownerReferences: [ownedBy(owner)], finalizers: ['example.test/hold'] });
      await cluster.create(owned);
      await podsWhen(cluster, namespace, (pods) => pods.length === 1);
      await cluster.send({
        method: 'DELETE',
        path: pathOf(refOf(owner)),
        headers: { 'content-type': 'application/json' },
        body: '{"propagationPolicy":"Foreground"}',
      });
      await waitFor('the mark', async () => (await cluster.get(refOf(owned))).metadata.deletionTimestamp);
      expect((await cluster.get(refOf(owner))).metadata).toMatchObject({
        deletionTimestamp: expect.any(String),
        finalizers: ['foregroundDeletion'],
      });
      await cluster.patch(refOf(owned), { metadata: { finalizers: null } });
      await waitFor('the Rollout to go', async () => !(await cluster.get(refOf(owner))));
      await podsWhen(cluster, namespace, (pods) => pods.length === 0);
    },
  );

  promise(
    "a deleted Rollout's ReplicaSets and pods go, even one made too late",
    async ({ cluster, namespace }) => {
      const owner = await cluster.create(rollout(namespace));
      const owned = replicaSet(namespace, { replicas: 1 });
      owned.metadata.ownerReferences = [ownedBy(owner)];
      const collected = () => waitFor('collection', async () => !(await cluster.get(refOf(owned))));
      await cluster.create(owned);
      await podsWhen(cluster, namespace, (pods) => pods.length === 1);
      await cluster.delete(refOf(owner));
      await collected();
      await podsWhen(cluster, namespace, (pods) => pods.length === 0);
      await cluster.create(owned);
      await collected();
    },
  );

  promise(
    'a Deployment moves its pods to a new template, and scales to zero',
    async ({ cluster, namespace }) => {
      const deployment = (image) => ({
        ...replicaSet(namespace, { replicas: 2, image }),
        ...KINDS.deployment,
      });
      const all = (image) => (pods) =>
        pods.length === 2 && pods.every(({ spec }) => spec.containers[0].image === image);
      const ref = refOf(await cluster.apply(deployment('shop/web:red')));
      await statusWhen(cluster, ref, (status) => status.availableReplicas === 2);
      await cluster.apply(deployment('shop/web:yellow'));
      await podsWhen(cluster, namespace, all('shop/web:yellow'));
      await cluster.patch(ref, { spec: { replicas: 0 } }, { subresource: 'scale' });
      await podsWhen(cluster, namespace, (pods) => pods.length === 0);
      expect(await cluster.list({ ...KINDS.replicaSet, namespace })).toHaveLength(2);
    },
  );
}

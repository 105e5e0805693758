import { describe, expect, test } from 'vitest';
import { systemClock } from '../../../lib/cluster/clock.ts';
import { HASH_LABEL } from '../../../lib/core/kube/keys.ts';
import { KINDS } from '../../../lib/core/kube/kube.ts';
import { sweep } from '../../../lib/reconcile/sweep/sweep.ts';
import { watch } from '../../../lib/reconcile/watch/watch.ts';
import { istioHosts, steps } from '../../support/builders.ts';
import { controlPlaneForFile } from '../../support/control-plane-suite.ts';
import { waitFor } from '../../support/processes.ts';
import { argoLease, Rig } from './rig.ts';

const plane = await controlPlaneForFile();

describe.skipIf(!plane)('on a real control plane', () => {
  const rig = new Rig();
  const context = { ...rig.context, cluster: plane?.cluster, clock: systemClock };

  test('one watch, with no queue, makes a release, restores a route, and leaves it at rest', async () => {
    const { cluster } = plane;
    const namespace = await plane.namespace();
    const stop = new AbortController();
    const until = Date.now() + 170_000;
    const watching = watch(context, { until, watchUntil: until, signal: stop.signal });
    const ref = { ...KINDS.rollout, namespace, name: 'web' };
    const stable = { ...KINDS.service, namespace, name: 'web-stable' };
    const sizes = async () =>
      (await cluster.list({ ...KINDS.replicaSet, namespace }))
        .map(({ spec }) => spec.replicas)
        .sort()
        .join();
    try {
      for (const object of istioHosts({ replicas: 2, steps: steps(50, '1s'), scaleDownDelaySeconds: 1 })) {
        await cluster.create({ ...object, metadata: { ...object.metadata, namespace } });
      }
      await waitFor('the first revision', async () => (await cluster.get(ref)).status?.phase === 'Healthy');
      const path = '/spec/template/spec/containers/0/image';
      await cluster.patch(ref, [{ op: 'replace', path, value: 'shop/web:yellow' }]);
      await waitFor('the old revision to go', async () => (await sizes()) === '0,2');
      const { stableRS } = (await cluster.get(ref)).status;
      await cluster.patch(stable, { spec: { selector: { [HASH_LABEL]: null } } });
      await waitFor(
        'the route',
        async () => (await cluster.get(stable)).spec.selector[HASH_LABEL] === stableRS,
      );
    } finally {
      stop.abort();
    }
    await watching;
    expect(rig.errors).toEqual([]);
    await waitFor('rest', async () => (await sweep(context, { until })).steps === 0);
  });

  test("Argo's lease is found in any namespace", async () => {
    const lease = argoLease(0, {
      renewTime: new Date().toISOString().replace('Z', '000Z'),
      leaseDurationSeconds: 600,
    });
    lease.metadata.namespace = await plane.namespace();
    await plane.cluster.create(lease);
    await expect(sweep(context, { until: Date.now() + 60_000 })).rejects.toMatchObject({ status: 409 });
  });
});

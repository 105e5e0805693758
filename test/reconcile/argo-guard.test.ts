import { expect, test } from 'vitest';
import { KINDS } from '../../lib/core/kube/kube.ts';
import { submit } from '../../lib/operations/submit.ts';
import { guardedFromArgo, refuseBesideArgo } from '../../lib/reconcile/argo-guard.ts';
import { watch } from '../../lib/reconcile/watch/watch.ts';
import { blueGreen } from '../support/builders.ts';
import { argoLease, Rig, refuse } from './sweep/rig.ts';

const refusal = {
  name: 'Refusal',
  status: 409,
  message: expect.stringMatching(/argo\/argo-rollouts.*instance id/),
};

test('beside a live Argo, the sweep and the watch write nothing and say why', async () => {
  const rig = new Rig();
  rig.put('shop', blueGreen());
  rig.embedded.put(argoLease(rig.clock.now()));
  rig.delayMs = (line) => (line.includes('/leases') ? 2000 : 0);
  await expect(rig.sweep()).rejects.toMatchObject(refusal);
  const until = rig.clock.now() + 60_000;
  await expect(rig.clock.run(watch(rig.context, { until, watchUntil: until }))).rejects.toMatchObject(
    refusal,
  );
  expect([rig.writes, rig.errors]).toEqual([[], []]);
});

test.each([
  ['has expired', (now) => argoLease(now - 16_000)],
  ['was given up', (now) => argoLease(now, { holderIdentity: '' })],
  ["is an instance's", (now) => argoLease(now, {}, 'argo-rollouts-controller-lock-blue')],
])('a lease that %s stops nothing', async (_, leaseAt) => {
  const rig = new Rig();
  rig.put('shop', blueGreen());
  rig.embedded.put(leaseAt(rig.clock.now()));
  await rig.sweep();
  expect(rig.sizes()).toEqual({ red: 4 });
});

test('with an instance id, the lease is not even read', async () => {
  const rig = new Rig('sluice');
  rig.embedded.put(argoLease(rig.clock.now()));
  await refuseBesideArgo(rig.context);
  expect(rig.requests).toEqual([]);
});

test('a guarded context reads while the check is out, and writes only after it', async () => {
  const rig = await new Rig().given(blueGreen());
  rig.embedded.put(argoLease(rig.clock.now()));
  rig.delayMs = (line) => (line.includes('/leases') ? 2000 : 0);
  const context = guardedFromArgo(rig.context);
  const target = { namespace: 'shop', name: 'web' };
  expect(await context.cluster.get({ ...KINDS.rollout, ...target })).toBeDefined();
  const paused = submit(
    context,
    target,
    { verb: 'pause', key: 'k', sender: 'test' },
    { until: rig.clock.now() + 20_000 },
  );
  await expect(rig.clock.run(paused)).rejects.toMatchObject(refusal);
  expect(rig.writes).toEqual([]);
});

test('someone who may not list leases is warned, not stopped', async () => {
  const rig = new Rig();
  const warnings = [];
  rig.context.log.warn = (message) => warnings.push(message);
  rig.embedded.intercept = () => refuse(403);
  await refuseBesideArgo(rig.context);
  expect(warnings).toEqual([expect.stringContaining('not allowed to list leases')]);
});

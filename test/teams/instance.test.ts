import { expect, test } from 'vitest';
import { INSTANCE_LABEL } from '../../lib/core/kube/keys.ts';
import { kubeconfigOf, run } from '../cli/rig.ts';
import { basicCanary, rollout, steps } from '../support/builders.ts';
import { USER } from '../support/shop.ts';
import { World } from '../support/world.ts';

const labelled = (manifest, id: string, name = 'web') => ({
  ...manifest,
  metadata: { name, labels: { [INSTANCE_LABEL]: id } },
});

/** Sluice, with the id `sluice`, has `web`. The CLI has no id. */
async function adopted() {
  const [service, web] = basicCanary({ steps: steps(25, 'pause') });
  const world = await World.given([service, labelled(web, 'sluice')], { runner: { instanceId: 'sluice' } });
  const env = { KUBECONFIG: await kubeconfigOf({ prod: world }) };
  return { world, cli: (line: string) => run(`${line} -n shop`, { env }) };
}

test("with no id, `list` shows Sluice's Rollouts, and not those with Argo's id", async () => {
  const { world, cli } = await adopted();
  await world.apply(labelled(rollout('canary'), 'argo', 'cart'));

  expect(JSON.parse((await cli('list -o json')).out).rollouts.map(({ name }) => name)).toEqual(['web']);
});

test('with no id, `release` gives a Rollout back', async () => {
  const { cli } = await adopted();

  expect((await cli('release web')).out).toContain('moved to Argo');
});

test('a Rollout that a running Argo has by its label alone takes no command', async () => {
  const { world, cli } = await adopted();
  await world.edit(({ metadata }) => (metadata.labels[INSTANCE_LABEL] = 'argo'));
  const metadata = { name: 'argo-rollouts-controller-lock-argo', namespace: 'argo-rollouts' };
  const renewTime = new Date(world.clock.now()).toISOString();
  const spec = { holderIdentity: 'argo', leaseDurationSeconds: 15, renewTime };
  await world.cluster.create({ apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata, spec }, USER);

  expect((await cli('restart web')).err).toContain('has no Rollout shop/web without the label');
});

import { expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { crds } from '../../../lib/core/api/crds.ts';
import { POLICY_API } from '../../../lib/core/api/policy.ts';
import { refOf } from '../../../lib/core/kube/kube.ts';
import { rbacObjects } from '../../../lib/operations/rbac.ts';
import { run } from '../../cli/rig.ts';
import { waitFor } from '../../support/processes.ts';
import { FUNCTIONS, type Stage } from '../../support/real-stage.ts';
import { shop } from './freezes.ts';
import { closedIn } from './stage.ts';

/** The rights that came after the release without policies. */
const LATER = /^(release|configmaps|routes)/;

/** It changes the whole cluster, so it runs alone, and leaves all installed again. */
export function upgrade(stage: Stage) {
  test('a cluster from before policies goes on releasing; with the CRD but no right, only the way back is open', async () => {
    const { cluster, kubeconfig } = stage.plane;
    const added = crds().filter(({ spec }) => spec.group === 'sluice.dev');
    const discovery = async () => (await cluster.send({ method: 'GET', path: `/apis/${POLICY_API}` })).status;
    const doctor = async () => {
      const { out } = await run(`doctor -o json --kubeconfig ${stage.plane.kubeconfigOf(FUNCTIONS)}`);
      return JSON.parse(out).checks.find(({ name }) => name === 'policies');
    };
    const remedy = expect.stringContaining('sluice install');
    for (const object of [...rbacObjects(), ...added]) {
      const { name } = object.metadata;
      const rules = object.rules?.filter(({ resources }) => !resources.some((one) => LATER.test(one)));
      if (name !== 'sluice') await cluster.delete(refOf(object));
      else if (rules) await cluster.apply({ ...object, rules });
    }
    await waitFor('the CRDs to go', async () => (await discovery()) === 404);

    const sluice = await stage.run({ instanceId: 'upgrade' });
    const world = await stage.given(shop(), sluice);
    await world.release('yellow');
    await world.untilPhase('Healthy');
    expect([world.traffic(), sluice.log().match(/.*"ERROR".*sluice\.dev.*/)]).toEqual([
      { yellow: 100 },
      null,
    ]);
    expect(await doctor()).toMatchObject({ state: 'warning', remedy });

    for (const crd of added) await cluster.create(crd);
    await waitFor('the CRDs to be served', async () => (await discovery()) === 200);
    await world.release('blue');
    await world.untilPhase('Paused');
    expect([await closedIn(world), await doctor()]).toMatchObject([['policy'], { state: 'failed', remedy }]);
    await world.scale(2);
    await world.until(() => world.sizes.yellow === 2);
    await world.abort();
    await world.command('rollback', { toRevision: 1 });
    await world.until(() => world.traffic().red === 100);
    expect(world.sizes.blue).toBeUndefined();

    for (const document of parseAllDocuments((await run('install --print')).out))
      await cluster.apply(document.toJS());
    await world.command('retry');
    await world.until(() => world.traffic().blue === 100);
    expect(await doctor()).toMatchObject({ state: 'ok' });
    expect((await run(`install --kubeconfig ${kubeconfig}`)).out).toMatch(/unchanged +\w+ +releasepolicies/);
    await sluice.kill();
  });
}

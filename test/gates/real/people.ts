/** The bindings of docs/roles. */
import { readFileSync } from 'node:fs';
import { test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { isGranted } from '../../../lib/cluster/rights.ts';
import { run } from '../../cli/rig.ts';
import { waitFor } from '../../support/processes.ts';
import type { Stage } from '../../support/real-stage.ts';
import { shop } from './freezes.ts';
import { closedIn, policyFor } from './stage.ts';

const PEOPLE = {
  developer: 'one-of-shop-developers',
  approver: 'one-of-approvers',
  operator: 'one-of-operators',
};

/** `verb resource.group`, and who may: in the team's namespace, and then in another. */
const MAY = {
  'list rollouts.argoproj.io': ['developer approver operator', 'operator'],
  'patch rollouts.argoproj.io': ['developer operator', 'operator'],
  'delete rollouts.argoproj.io': ['developer', ''],
  'update replicasets.apps': ['operator', 'operator'],
  'update services.': ['operator', 'operator'],
  'get secrets.': ['', ''],
  'create rolebindings.rbac.authorization.k8s.io': ['', ''],
};

const MAY_IN_CLUSTER = {
  'list releasepolicies.sluice.dev': 'developer approver operator',
  'update releasepolicies.sluice.dev': 'operator',
  'create releaseapprovals.sluice.dev': 'approver',
  'attest releaseapprovals.sluice.dev': '',
  'delete releaseapprovals.sluice.dev': '',
};

export function people(stage: Stage) {
  const { plane } = stage;

  async function whoMay(right: string, namespace?: string) {
    const [, verb, resource, group] = /^(\w+) (\w+)\.(.*)$/.exec(right);
    const answers = Object.entries(PEOPLE).map(async ([person, user]) =>
      (await isGranted(plane.clusterOf(user), { verb, resource, group, namespace })) ? [person] : [],
    );
    return (await Promise.all(answers)).flat().join(' ');
  }

  test('a developer, an approver and an operator each have the rights for their part, and no more', async ({
    expect,
  }) => {
    const functions = await stage.run({ instanceId: 'people' });
    const world = await stage.given(shop({ autoPromotionEnabled: false }), functions);
    const { namespace } = world;
    for (const person of Object.keys(PEOPLE)) {
      const text = readFileSync(new URL(`../../../docs/roles/${person}.yaml`, import.meta.url), 'utf8');
      for (const binding of parseAllDocuments(text.replaceAll('namespace: shop', `namespace: ${namespace}`)))
        await plane.cluster.apply(binding.toJS());
    }
    await waitFor('the bindings', async () => (await whoMay('update releasepolicies.sluice.dev')) !== '');
    for (const [right, who] of Object.entries(MAY))
      expect([await whoMay(right, namespace), await whoMay(right, 'default')], right).toEqual(who);
    for (const [right, who] of Object.entries(MAY_IN_CLUSTER)) expect(await whoMay(right), right).toBe(who);

    const does = async (person: string, line: string) => {
      const flags = `-n ${namespace} --kubeconfig ${plane.kubeconfigOf(PEOPLE[person])}`;
      const { code, err } = await run(`${line} ${flags}`, { env: { SLUICE_INSTANCE_ID: 'people' } });
      expect(code, `${person}: ${line}: ${err}`).toBe(0);
    };
    await plane
      .clusterOf(PEOPLE.operator)
      .create(policyFor(world, { approvals: { approvers: [PEOPLE.approver] } }));
    await does('developer', 'set image web *=shop/web:yellow');
    expect(await closedIn(world)).toEqual([`approval ${namespace}`]);
    await does('approver', 'approve web');
    await world.until(() => world.sizes.yellow === 1);
    await world.until(() => world.status.pauseConditions?.length > 0);
    await does('developer', 'promote web --full');
    await world.untilPhase('Healthy');
    expect(world.traffic()).toEqual({ yellow: 100 });

    await functions.kill();
    const doctor = await run(
      `doctor -o json -n ${namespace} --kubeconfig ${plane.kubeconfigOf(PEOPLE.operator)}`,
    );
    expect(JSON.parse(doctor.out).checks.filter(({ name }) => /rbac|policies/.test(name))).toMatchObject([
      { name: 'rbac', state: 'ok' },
      { name: 'policies', state: 'ok' },
    ]);
    await does('operator', 'rollback web');
    await waitFor('the traffic to return', () => world.traffic().red === 100);
  });
}

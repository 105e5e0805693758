import { expect, test } from 'vitest';
import { systemClock } from '../../../lib/cluster/clock.ts';
import { APPROVAL, APPROVAL_LABEL } from '../../../lib/core/api/policy.ts';
import { refOf } from '../../../lib/core/kube/kube.ts';
import { createRunner } from '../../../lib/local/runner.ts';
import { run } from '../../cli/rig.ts';
import { blueGreen } from '../../support/builders.ts';
import { waitFor } from '../../support/processes.ts';
import { FUNCTIONS, type Stage } from '../../support/real-stage.ts';
import { SETTLE_SECONDS } from '../../support/real-world.ts';
import { send } from '../../way-back/moves.ts';
import { ANN } from '../approvals/rig.ts';
import { bind, closedIn, policyFor, teamOf } from './stage.ts';

const CREATE = { verb: 'create', group: 'sluice.dev', resource: 'releaseapprovals' };
const forbidden = (words: RegExp) => ({ status: 403, message: expect.stringMatching(words) });

export function approvals(stage: Stage) {
  async function governed(spec: object) {
    const world = await stage.given(blueGreen({ autoPromotionEnabled: false, replicas: 1 }));
    await stage.plane.cluster.create(policyFor(world, spec));
    const labelSelector = `${APPROVAL_LABEL}=${world.rollout.metadata.uid}`;
    const stored = () => stage.plane.cluster.list({ ...APPROVAL, labelSelector });
    return { world, stored };
  }

  test("a team member can neither approve their own release nor speak in another's name", async () => {
    const { plane } = stage;
    const { world, stored } = await governed({
      approvals: { approvers: ['alice', 'bob'] },
      freeze: { reason: 'INC-42' },
    });
    const { namespace, name, uid } = world.rollout.metadata;
    const as = (user: string, line: string) =>
      run([...line.split(' '), '-n', namespace, '--kubeconfig', plane.kubeconfigOf(user)]);
    await teamOf(stage, world, 'bob');
    expect(await as('bob', 'set image web *=shop/web:yellow')).toMatchObject({ code: 0 });
    const { template, revision } = await world.view();
    const bob = plane.clusterOf('bob');
    const word = (approver: string) => ({
      ...APPROVAL,
      metadata: { name: `${namespace}-${approver}`, labels: { [APPROVAL_LABEL]: uid } },
      spec: { rollout: { namespace, name, uid }, template, revision, approver },
    });
    await expect(bob.create(word('alice'))).rejects.toMatchObject(forbidden(/cannot create/));

    await bind(stage, 'bob', 'sluice-approver', CREATE);
    for (const line of ['approve web', 'approve web --override --reason hurry'])
      expect((await as('bob', line)).err).toMatch(/was sent by bob; someone else must approve it/);
    await waitFor('the admission policy', () =>
      bob.create(word('alice'), { dryRun: true }).then(
        () => false,
        () => true,
      ),
    );
    await expect(bob.create(word('alice'))).rejects.toMatchObject(forbidden(/your own name, bob/));
    const own = refOf(await bob.create(word('bob')));
    const renaming = { spec: { approver: 'alice' } };
    await expect(bob.patch(own, renaming)).rejects.toMatchObject(forbidden(/cannot patch/));
    await expect(plane.cluster.patch(own, renaming)).rejects.toThrow(/cannot be changed/);
    await world.step();
    expect(await closedIn(world)).toEqual([`approval ${namespace}`, `freeze ${namespace}`]);

    // She cannot write the Rollout, so it is for the functions to notice.
    await bind(stage, 'alice', 'view', {
      verb: 'get',
      group: 'argoproj.io',
      resource: 'rollouts',
      namespace,
    });
    expect((await as('alice', 'approve web')).err).toMatch(/bind you to the ClusterRole sluice-approver/);
    await bind(stage, 'alice', 'sluice-approver', CREATE);
    expect(await as('alice', 'approve web')).toMatchObject({
      code: 0,
      err: '',
      out: expect.stringContaining('as alice.'),
    });
    expect([await closedIn(world), world.created]).toEqual([[`freeze ${namespace}`], []]);
    expect(await as('alice', 'approve web --override --reason INC-42')).toMatchObject({ code: 0, err: '' });
    await world.until(() => world.created.includes('yellow'));
    expect((await stored()).map(({ spec }) => spec.approver).sort()).toEqual(['alice', 'alice', 'bob']);
  });

  test("the functions keep an approval in IAM's name, and `sluice run` in that of its kubeconfig's user", async () => {
    const { world, stored } = await governed({ approvals: { count: 2, approvers: [ANN, FUNCTIONS] } });
    await world.command('image', { images: { '*': 'shop/web:green' } });
    expect(await send(world, 'approve')).toMatchObject({
      status: 403,
      detail: expect.stringMatching(/sent by local/),
    });

    await world.release('yellow');
    const clusters = [stage.plane.clusterOf(FUNCTIONS)];
    const log = { info() {}, warn() {}, error() {} };
    const functions = createRunner({
      clusters,
      clock: systemClock,
      log,
      queue: false,
      settleSeconds: SETTLE_SECONDS,
    });
    const path = `/clusters/default/namespaces/${world.namespace}/rollouts/web/approve`;
    expect(await functions.request({ method: 'POST', path, sender: ANN })).toMatchObject({ statusCode: 200 });
    expect([await closedIn(world), world.created]).toEqual([[`approval ${world.namespace}`], []]);

    await world.command('approve');
    await world.until(() => world.created.includes('yellow'));
    expect((await stored()).map(({ spec }) => spec.approver).sort()).toEqual([ANN, FUNCTIONS]);
  });
}

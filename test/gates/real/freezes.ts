import { test } from 'vitest';
import { run } from '../../cli/rig.ts';
import { blueGreen } from '../../support/builders.ts';
import type { Stage } from '../../support/real-stage.ts';
import { bind, closedIn, policyFor, teamOf } from './stage.ts';

export const shop = (options = {}) => blueGreen({ replicas: 1, scaleDownDelaySeconds: 1, ...options });

const WRITING = { verb: 'create', group: 'sluice.dev', resource: 'releasepolicies' };

export function freezes(stage: Stage) {
  async function asOperator(line: string, stdin?: object[]) {
    await bind(stage, 'operator', 'sluice-policy-editor', WRITING);
    return run(`${line} --kubeconfig ${stage.plane.kubeconfigOf('operator')}`, { stdin });
  }

  test("an operator's freeze holds a release, its team cannot end it, and a thaw wakes it", async ({
    expect,
  }) => {
    const world = await stage.given(shop({ autoPromotionEnabled: false }));
    const { namespace } = world;
    const team = `-n ${namespace} --kubeconfig ${await teamOf(stage, world)}`;
    await world.release('yellow');
    await world.untilPhase('Paused');
    expect(await asOperator(`freeze -n ${namespace} --reason INC-42`)).toMatchObject({
      err: '',
      out: expect.stringContaining(`It holds the release of ${namespace}/web`),
    });
    await world.until(() => world.status.message.includes('INC-42'));
    expect((await run(`explain web ${team}`)).out).toContain('has frozen releases: INC-42');
    expect(await run(`thaw ${team}`)).toMatchObject({
      code: 1,
      err: expect.stringContaining('policy-editor'),
    });
    await world.promote({ full: true });
    await world.scale(2);
    await world.until(() => world.sizes.red === 2);
    expect(world.traffic()).toEqual({ red: 100 });
    expect(await asOperator(`thaw -n ${namespace}`)).toMatchObject({ code: 0, err: '' });
    await world.untilPhase('Healthy');
    expect(world.traffic()).toEqual({ yellow: 100 });
  });

  test('a freeze ends by itself', async ({ expect }) => {
    const world = await stage.given(shop());
    const { until } = JSON.parse(
      (await asOperator(`freeze -n ${world.namespace} --for 8s -o json`)).out,
    ).freeze;
    await world.release('yellow');
    await world.untilPhase('Healthy');
    expect(world.replicaSet('yellow').metadata.creationTimestamp >= until).toBe(true);
  });

  test('a window holds a release, and only an operator can apply one', async ({ expect }) => {
    const world = await stage.given(shop());
    const hourIn = (hours: number) =>
      `${new Date(Date.now() + hours * 3_600_000).toISOString().slice(11, 14)}00`;
    // Tokyo is nine hours ahead all year.
    const opening = (hours: number) =>
      policyFor(world, {
        windows: [{ from: hourIn(9 + hours), to: hourIn(12 + hours), timeZone: 'Asia/Tokyo' }],
      });
    const team = `-n ${world.namespace} --kubeconfig ${await teamOf(stage, world)}`;
    expect((await asOperator('apply -f -', [opening(3)])).out).toContain('created');
    await world.release('yellow');
    await world.untilPhase('Paused');
    expect((await run(`apply -f - ${team}`, { stdin: [opening(-1)] })).err).toContain('forbidden');
    expect([world.sizes, await closedIn(world)]).toEqual([{ red: 1 }, [`window ${world.namespace}`]]);
    expect((await asOperator('apply -f -', [opening(-1)])).out).toContain('configured');
    await world.until(() => world.traffic().yellow === 100);
  });

  test("everyone may read policies, and neither Sluice nor a cluster's view, edit or admin may write one", async ({
    expect,
  }) => {
    const { cluster } = stage.plane;
    const rollouts = { verb: 'get', group: 'argoproj.io', resource: 'rollouts' };
    const mayOf = async (user: string, ...groups: string[]) => {
      const allowed = [];
      for (const verb of ['list', 'create', 'update', 'patch', 'delete', 'deletecollection']) {
        const spec = {
          user,
          groups: ['system:authenticated', ...groups],
          resourceAttributes: { ...WRITING, verb },
        };
        const review = {
          apiVersion: 'authorization.k8s.io/v1',
          kind: 'SubjectAccessReview',
          metadata: {},
          spec,
        };
        if ((await cluster.create(review)).status.allowed) allowed.push(verb);
      }
      return allowed;
    };
    for (const role of ['view', 'edit', 'admin']) {
      await bind(stage, `has-${role}`, role, rollouts);
      expect(await mayOf(`has-${role}`), role).toEqual(['list']);
    }
    expect([await mayOf('nobody'), await mayOf('functions', 'sluice')]).toEqual([['list'], ['list']]);
  });
}

import { describe, expect, test } from 'vitest';
import { BAKE } from '../../lib/core/kube/keys.ts';
import { migrate, policy } from '../gates/rig.ts';
import { blueGreen, istioHosts, steps } from '../support/builders.ts';
import { ConfigWorld, settings, tracking } from '../support/config-world.ts';
import { bySuccessRate, successRate } from '../support/measurements.ts';
import { refuse } from '../way-back/refusals.ts';

const relabelled = (colour: string) => ({
  ...settings(colour),
  metadata: { name: 'settings', labels: { chart: '2' } },
});

const serving = () => ConfigWorld.given(tracking(blueGreen({ replicas: 1 })), { drive: 'sweep' });

function post(world, sender: string, route: string, body?: object) {
  const path = `/clusters/default/namespaces/shop/${route}`;
  return world.clock.run(world.runner.request({ method: 'POST', path, body: JSON.stringify(body), sender }));
}

/** New values wait for one approver. */
async function held() {
  const world = await serving();
  expect(world.state.v).toBe(2);
  world.embedded.put(policy({ approvals: { count: 1, approvers: ['ana'] } }));
  await world.apply(settings('yellow'));
  await world.advance(120);
  expect([await world.closed(), world.created]).toEqual([['approval production'], []]);
  return { world, approve: () => post(world, 'ana', 'rollouts/web/approve') };
}

test('an approval is for the values that were waiting, and no others', async () => {
  const { world, approve } = await held();
  const { template } = await world.view();
  await world.sign('ana', { template });
  await world.apply(settings('blue'));
  await world.advance(300);
  expect([await world.closed(), world.created]).toEqual([['approval production'], []]);
  // Stable's, and the waiting candidate's.
  expect(world.replicaSets).toHaveLength(2);
  expect((await post(world, 'ana', 'rollouts/web/approve', { template })).statusCode).toBe(409);

  const { lift } = refuse(world, { resource: 'configmaps', access: 'reads', status: 500 });
  expect((await approve()).statusCode).toBe(502);
  await lift();
  expect((await approve()).statusCode).toBe(200);
  await world.advance(200);
  expect(world.traffic()).toEqual({ blue: 100 });
});

test('a new label on a source voids no approval', async () => {
  const { world } = await held();
  await world.sign('ana', { template: (await world.view()).template });
  await world.apply(relabelled('yellow'));
  await world.advance(300);
  expect([world.status.phase, world.state.revision, world.created.length]).toEqual(['Healthy', 2, 1]);
});

test('nor does it lift the abort of a release that never had a pod', async () => {
  const { world } = await held();
  await world.abort();
  await world.apply(relabelled('yellow'));
  await world.advance(120);
  await world.step();
  expect([world.status.abort, world.state.revision]).toEqual([true, 2]);
});

test("a template's sender is the author of new values only until that template has been released", async () => {
  const world = await serving();
  const rollout = tracking(blueGreen({ replicas: 1, autoPromotionEnabled: false })).at(-1);
  rollout.spec.template.spec.containers[0].args = ['--verbose'];
  await post(world, 'bob', 'manifests', rollout);
  const authors = [];
  for (const colour of ['yellow', 'blue']) {
    await world.configure(colour);
    await world.advance(130);
    authors.push([world.state.revision, world.state.author]);
    await world.promote();
    await world.advance(130);
  }
  expect(authors).toEqual([
    [3, 'bob'],
    [4, undefined],
  ]);
});

test('a freeze keeps new values from every pod, even those of a scale-up, and then lets them go', async () => {
  const world = await serving();
  await world.apply(policy({ freeze: { reason: 'INC-42' } }), settings('yellow'));
  await world.advance(65);
  await world.command('promote', { full: true });
  await world.scale(2);
  await world.advance(65);
  expect([await world.closed(), world.created]).toEqual([['freeze production'], ['red']]);
  await world.apply(policy({}));
  await world.advance(300);
  expect(world.sizes).toEqual({ red: 0, yellow: 2 });
});

test('the hook runs once for new values, before any pod has them', async () => {
  const world = await serving();
  await world.apply(migrate);
  await world.annotate({ 'sluice/before-release': 'migrate' });
  await world.apply(settings('yellow'));
  await world.advance(65);
  await world.apply(relabelled('yellow'));
  await world.advance(65);
  expect(world.created).toEqual([]);
  await world.endJobs('Complete');
  await world.advance(200);
  expect([world.created, world.all('AnalysisRun').length]).toEqual([['yellow'], 1]);
});

describe.each([403, 500])('while every read of a ConfigMap gets a %i, a failed analysis', (status) => {
  test.each([
    ['aborts', steps(50, 'pause'), { red: 50, yellow: 50 }],
    ['in the bake rolls back', steps(50), { yellow: 100 }],
  ])('%s', async (_, canarySteps, before) => {
    const endless = structuredClone(successRate);
    delete endless.spec.metrics[0].count;
    const annotations = { [BAKE]: '30m' };
    const manifests = istioHosts({ replicas: 2, steps: canarySteps, analysis: bySuccessRate, annotations });
    const world = await ConfigWorld.given([endless, ...tracking(manifests)]);
    await world.configure('yellow');
    await world.advance(120);
    refuse(world, { resource: 'configmaps', access: 'reads', status });
    await world.advance(30);
    expect(world.traffic()).toEqual(before);
    world.metric.value = 0.5;
    await world.advance(90);
    expect([world.status.abort, world.traffic()]).toEqual([true, { red: 100 }]);
  });
});

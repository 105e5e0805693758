/** An account gets 10 reads of ELB a second, and the load balancer controller needs its share. */
import { expect, test } from 'vitest';
import { directClient } from '../../../lib/cli/client/direct.ts';
import { contextOf } from '../../../lib/lambda/context.ts';
import { sluice } from '../../cli/rig.ts';
import { routed } from '../../core/routers/routed.ts';
import { behindBalancer, finish } from '../../support/balancer/gauge.ts';
import { steps } from '../../support/builders.ts';
import { prometheus, successRate } from '../../support/measurements.ts';

async function look(world, ...lines: string[]) {
  const context = contextOf(world.runner.deps, world.cluster);
  const open = async () => directClient({ ...context, guest: { verify: context.verify } }, 'shop');
  const results = [];
  for (const line of lines) results.push(await sluice(world, line, { open }));
  return results;
}

test('looking costs no call and shows what the balancer lacks; a pause costs none', async () => {
  const { world, balancer } = await behindBalancer(routed('alb', { steps: steps(25, 'pause') }));
  await world.release('yellow');
  await world.advance(20);
  balancer.elb.calls = 0;
  const [get, , explain] = await look(world, 'get web', 'list', 'explain web');
  for (const { out } of [get, explain]) expect(out).toMatch(/has\s+0\s+of\s+1\s+pods\s+healthy/);
  expect(balancer.elb.calls).toBe(0);

  await world.untilPhase('Paused');
  expect(world.status.conditions.map(({ type }) => type)).not.toContain('RouteUnconfirmed');
  balancer.elb.calls = 0;
  await look(world, 'wait web --timeout 90s');
  await world.scale(3);
  await world.advance(600);
  expect([world.status.phase, balancer.elb.calls]).toEqual(['Paused', 0]);
});

test.each([
  { pace: 'as slow as ELB', setting: {}, check: {} },
  {
    pace: 'quick',
    setting: { drive: 'notices', rules: 1, registration: 1 },
    check: { 'healthcheck-interval-seconds': '5' },
  },
])('a release behind a balancer that is $pace makes under one call a second', async ({ setting, check }) => {
  const manifests = routed('alb', { steps: steps(25, 50, 75) });
  const { annotations } = manifests.find(({ kind }) => kind === 'Ingress').metadata;
  for (const [key, value] of Object.entries(check)) annotations[`alb.ingress.kubernetes.io/${key}`] = value;
  const { world, balancer } = await behindBalancer(manifests, setting);
  // The real read is one call for the listeners and one for each, HTTP and HTTPS.
  const rules = balancer.elb.rules.bind(balancer.elb);
  balancer.elb.rules = (arn) => {
    balancer.elb.calls += 2;
    return rules(arn);
  };
  const began = world.clock.now();
  balancer.elb.calls = 0;
  await world.release('yellow');
  await world.untilPhase('Healthy');
  expect(balancer.elb.calls).toBeGreaterThan(0);
  expect(balancer.elb.calls).toBeLessThan((world.clock.now() - began) / 1000);
});

test('status.alb names the balancer and its groups, follows pingPong, and reaches an analysis at once', async () => {
  const args = [
    { name: 'group', valueFrom: { fieldRef: { fieldPath: 'status.alb.canaryTargetGroup.fullName' } } },
  ];
  const template = { ...successRate, spec: { ...successRate.spec, args: [{ name: 'group' }] } };
  const analysis = { templates: [{ templateName: 'success-rate' }], args };
  const manifests = [template, ...routed('alb-several', { pingPong: true, analysis, steps: steps(25) })];
  const { world, balancer } = await behindBalancer(manifests, { runner: { metrics: prometheus().metrics } });
  const { alb, albs } = structuredClone(world.status);
  const groupOf = (ingress: string, service: string) => {
    const { name, arn } = [...balancer.elb.groups.values()].find(({ resource }) =>
      resource.startsWith(`shop/${ingress}-${service}:`),
    );
    return { name, arn, fullName: arn.split('targetgroup/')[1] };
  };
  expect(albs).toEqual(
    ['web', 'web-internal'].map((ingress) => ({
      ingress,
      loadBalancer: expect.objectContaining({
        arn: expect.stringMatching(new RegExp(`:loadbalancer/(app/)?${ingress}(/|$)`)),
      }),
      stableTargetGroup: groupOf(ingress, 'web-ping'),
      canaryTargetGroup: groupOf(ingress, 'web-pong'),
    })),
  );
  expect(alb).toEqual(albs[1]);

  // As after an upgrade from a version that wrote none.
  world.embedded.edit(world.ref, ({ status }) => Object.assign(status, { alb: undefined, albs: undefined }));
  await finish(world, 'yellow', 'red');
  expect(world.all('AnalysisRun')[0].spec.args).toEqual([
    { name: 'group', value: alb.canaryTargetGroup.fullName },
  ]);
  expect(world.status.alb).toEqual({
    ...alb,
    stableTargetGroup: alb.canaryTargetGroup,
    canaryTargetGroup: alb.stableTargetGroup,
  });
});

test('a balancer that status names wrongly, as after a new scheme, is found again', async () => {
  const { world } = await behindBalancer(routed('alb', { steps: steps(25, 'pause') }));
  const { loadBalancer } = structuredClone(world.status.alb);
  world.embedded.edit(
    world.ref,
    ({ status }) => (status.albs[0].loadBalancer.arn = 'loadbalancer/app/gone/1'),
  );
  await world.release('yellow');
  await world.untilPhase('Paused');
  expect(world.status.alb.loadBalancer).toEqual(loadBalancer);
});

test('an abort that keeps its pods comes to rest, and asks no more', async () => {
  const manifests = routed('alb', { abortScaleDownDelaySeconds: 0, steps: steps(25, 'pause') });
  const { world, balancer } = await behindBalancer(manifests);
  await world.release('yellow');
  await world.untilPhase('Paused');
  await world.abort();
  await world.advance(120);
  balancer.elb.calls = 0;
  await world.step();
  expect([(await world.view()).waitingFor, balancer.elb.calls]).toEqual([[], 0]);
});

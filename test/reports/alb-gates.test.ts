/** A pod gets a readiness gate only if a bound Service selects it as it is made, and passes it only while one does. */
import { describe, expect, test } from 'vitest';
import { routed } from '../core/routers/routed.ts';
import { ingressTo } from '../support/balancer/fronts.ts';
import { behindBalancer, finish } from '../support/balancer/gauge.ts';
import { basicCanary, blueGreen, service, steps } from '../support/builders.ts';

const paused = { steps: steps(25, 'pause') };
const named = { stableService: 'web-stable', canaryService: 'web-canary' };
const active = ingressTo('web', 'web-active');

const STRATEGIES = {
  'a pingPong canary': routed('alb', { pingPong: true, ...paused }),
  'a canary with a stable Service': routed('alb', paused),
  'blue-green with a bound preview': [
    active,
    ingressTo('preview', 'web-preview'),
    ...blueGreen({ autoPromotionEnabled: false }),
  ],
  'a canary with no router': [ingressTo('web', 'web'), ...basicCanary(paused)],
  'a canary with no router and two bound Services': [
    ingressTo('web', 'web-stable'),
    ingressTo('preview', 'web-canary'),
    ...Object.values(named).map(service),
    ...basicCanary({ ...named, ...paused }),
  ],
};

describe.each([true, false])('verified: %s', (verified) => {
  const setting = { verified, gates: true };

  test.each(Object.keys(STRATEGIES))('every pod of %s is selected as it is made', async (strategy) => {
    const { world, balancer } = await behindBalancer(STRATEGIES[strategy], setting);
    for (const [colour, former] of [
      ['yellow', 'red'],
      ['blue', 'yellow'],
    ]) {
      await world.release(colour);
      await world.untilPhase('Paused');
      await world.promote();
      await world.until(() => world.sizes[former] === 0);
      await world.untilPhase('Healthy');
    }
    expect([balancer.ungated, [...balancer.failures]]).toEqual([[], []]);
    expect([balancer.traffic(), world.created.length]).toEqual([{ blue: 100 }, 8]);
  });
});

test.each(Object.keys(STRATEGIES))(
  'no pod of %s stays at its gate when a release turns',
  async (strategy) => {
    const { world, balancer } = await behindBalancer(STRATEGIES[strategy], { gates: true });
    const atGate = async (colour) => {
      await world.until(() => world.pods(colour).some(({ status }) => status.podIP));
      await world.advance(5);
    };
    await world.release('yellow');
    await atGate('yellow');
    await world.abort();
    await world.command('retry');
    await world.untilPhase('Paused');
    await world.release('blue');
    await atGate('blue');
    await world.release('yellow');
    await world.promote({ full: true });
    await world.untilPhase('Healthy');
    await world.until(() => world.sizes.red + world.sizes.blue === 0);
    expect(balancer.controller.stranded).toEqual([]);
    expect([balancer.traffic(), [...balancer.failures]]).toEqual([{ yellow: 100 }, []]);
  },
);

test('a stable that grows as it is replaced, and is then rolled back to, has no pod left at its gate', async () => {
  const manifests = [active, ...blueGreen({ scaleDownDelaySeconds: 600 })];
  const { world, balancer } = await behindBalancer(manifests, { gates: true });
  await world.release('yellow');
  await world.until(() => world.behind('web-active').includes('yellow'));
  await world.advance(30);
  await world.scale(8);
  await world.untilPhase('Healthy');
  await world.command('rollback');
  await world.until(() => world.sizes.yellow === 0);
  await world.until(() => world.behind('web-active') === 'red/8');
  expect([balancer.controller.stranded, [...balancer.failures]]).toEqual([[], []]);
});

test('blue-green needs no gate where only the active Service is bound', async () => {
  const { world, balancer } = await behindBalancer([active, ...blueGreen()], { gates: true });
  await finish(world, 'yellow', 'red');
  expect([balancer.fewest, [...balancer.failures]]).toEqual([{ 'web/web-active': 4 }, []]);
});

describe('while the pods of stable wait for the gate of a canary Service that has returned to them', () => {
  async function returned() {
    const { world, balancer } = await behindBalancer(routed('alb', paused), { gates: true });
    const gated = ({ status }) => status.conditions.some(({ status }) => status === 'False');
    await world.release('green');
    await world.promote({ full: true });
    await world.until(() => world.sizes.red === 0);
    await world.untilPhase('Healthy');
    await world.release('yellow');
    await world.untilPhase('Paused');
    // Pods that are not ready are no endpoints, though the balancer goes on using them.
    world.tolerate.gaps = true;
    await world.abort();
    await world.until(() => world.pods('green').every(gated));
    balancer.begin();
    return { world, balancer };
  }

  test('a new release strands none of them', async () => {
    const { world, balancer } = await returned();
    await world.release('blue');
    await world.untilPhase('Paused');
    expect([...balancer.failures]).toEqual([]);
  });

  test('a restart leaves three in four of them serving', async () => {
    const { world, balancer } = await returned();
    await world.advance(1);
    await world.command('restart');
    await world.until(() => world.status.restartedAt);
    expect([Object.values(balancer.fewest), [...balancer.failures]]).toEqual([[3], []]);
  });

  test('those that someone strands are made again one at a time', async () => {
    const { world, balancer } = await returned();
    const before = world.pods('green').map(({ metadata }) => metadata.uid);
    const strand = ({ spec }) => Object.assign(spec.selector, { 'rollouts-pod-template-hash': 'other' });
    world.embedded.setWebhook((object) => void (object.metadata.name === 'web-canary' && strand(object)));
    world.embedded.edit({ apiVersion: 'v1', kind: 'Service', namespace: 'shop', name: 'web-canary' }, strand);
    await world.until(() => world.pods('green').every(({ metadata }) => !before.includes(metadata.uid)));
    expect(Object.values(balancer.fewest)).toEqual([3]);
  });
});

/** With default settings, a balancer whose targets are pods is never short of healthy ones. */

import { describe, expect, test } from 'vitest';
import { routed } from '../core/routers/routed.ts';
import { deployment } from '../dropin/deployment.ts';
import { ALB, ingressTo, pathTo, withNlb } from '../support/balancer/fronts.ts';
import { behindBalancer, finish } from '../support/balancer/gauge.ts';
import { basicCanary, blueGreen, service, steps } from '../support/builders.ts';
import { bySuccessRate, prometheus, successRate } from '../support/measurements.ts';
import { refuse } from '../way-back/refusals.ts';

const ACTIVE = 'web/web-active';
const BOTH = 'red/4 yellow/4';

const behindAlb = (options = {}) => [ingressTo('web', 'web-active'), ...blueGreen(options)];

function expectWhole(balancer, door: string, reached: string[]) {
  expect([...balancer.failures]).toEqual([]);
  expect([balancer.fewest[door], balancer.reached[door]]).toEqual([4, reached]);
}

async function expectBackOnRed(world, balancer) {
  await world.until(() => world.sizes.yellow === 0);
  expect([world.behind('web-active'), balancer.traffic()]).toEqual(['red/4', { red: 100 }]);
}

describe.each([{ verified: true }, { verified: false }])('verified: $verified', (setting) => {
  test('a blue-green promote, and a rollback to pods that are gone', async () => {
    const { world, balancer } = await behindBalancer(behindAlb({ autoPromotionEnabled: false }), setting);
    await world.release('yellow');
    await world.untilPhase('Paused');
    await world.advance(60);
    expectWhole(balancer, ACTIVE, ['red']);
    await world.promote();
    await world.until(() => world.sizes.red === 0);
    expect([world.behind('web-active'), balancer.traffic()]).toEqual(['yellow/4', { yellow: 100 }]);
    await world.command('rollback');
    await expectBackOnRed(world, balancer);
    expectWhole(balancer, ACTIVE, ['red', 'yellow']);
  });

  test('a first deploy that takes the Service from a Deployment', async () => {
    const manifests = behindAlb();
    const { world, balancer } = await behindBalancer([deployment(), ...manifests.slice(0, -1)], setting);
    await world.apply(manifests.at(-1));
    await world.untilPhase('Healthy');
    await world.advance(60);
    expect(world.behind('web-active')).toBe('red/4');
    expectWhole(balancer, ACTIVE, ['red']);
  });

  test.each([
    { when: 'before the overlap', behind: 'red/4', seconds: 0, reached: ['red'] },
    { when: 'in the overlap', behind: BOTH, seconds: 20, reached: ['red'] },
    { when: 'in the overlap, once both serve', behind: BOTH, seconds: 41, reached: ['red', 'yellow'] },
    { when: 'after the overlap', behind: 'yellow/4', seconds: 1, reached: ['red', 'yellow'] },
  ])('an abort $when', async ({ behind, seconds, reached }) => {
    // The analysis keeps the release open after the switch.
    const manifests = [successRate, ...behindAlb({ postPromotionAnalysis: bySuccessRate })];
    const runner = { metrics: prometheus().metrics };
    const { world, balancer } = await behindBalancer(manifests, { ...setting, runner });
    await world.release('yellow');
    await world.until(() => world.behind('web-active') === behind);
    await world.advance(seconds);
    await world.abort();
    // Stable's targets never left, so nothing has to be waited for.
    if (behind === BOTH) expect(world.behind('web-active')).toBe('red/4');
    await expectBackOnRed(world, balancer);
    expectWhole(balancer, ACTIVE, reached);
  });

  test('a rollback to pods that are still there', async () => {
    const { world, balancer } = await behindBalancer(behindAlb({ scaleDownDelaySeconds: 600 }), setting);
    const pods = world.uids('red');
    await world.release('yellow');
    await world.untilPhase('Healthy');
    await world.command('rollback');
    await expectBackOnRed(world, balancer);
    expect(world.uids('red')).toEqual(pods);
    expectWhole(balancer, ACTIVE, ['red', 'yellow']);
  });

  test('a standby gets no request while two other revisions overlap', async () => {
    const annotations = { 'sluice/standby-replicas': '2' };
    const { world, balancer } = await behindBalancer(
      behindAlb({ annotations, scaleDownDelaySeconds: 300 }),
      setting,
    );
    await world.release('yellow');
    await world.until(() => world.sizes.red === 2);
    balancer.begin();
    await world.release('blue');
    await world.until(() => /blue.*yellow/.test(world.behind('web-active')));
    expect(world.pods('red')).toHaveLength(2);
    await world.untilPhase('Healthy');
    expectWhole(balancer, ACTIVE, ['yellow', 'blue']);
  });

  test('a revision that is superseded in the overlap gets no request, though its pods run on', async () => {
    const { world, balancer } = await behindBalancer(behindAlb({ scaleDownDelaySeconds: 300 }), setting);
    await world.release('yellow');
    await world.until(() => world.behind('web-active') === BOTH);
    await world.release('blue');
    await world.untilPhase('Healthy');
    expect([world.behind('web-active'), world.sizes.yellow]).toEqual(['blue/4', 4]);
    expectWhole(balancer, ACTIVE, ['red', 'blue']);
  });

  test('a restart', async () => {
    const { world, balancer } = await behindBalancer(behindAlb(), setting);
    await world.command('restart');
    await world.until(() => world.stopped.length >= 4 && world.status.phase === 'Healthy');
    await world.advance(60);
    // `maxUnavailable` lets one pod of four go at a time.
    expect([balancer.fewest[ACTIVE], [...balancer.failures]]).toEqual([3, []]);
  });

  const [active, ...rest] = blueGreen();
  const slowCheck = { [`${ALB}healthcheck-interval-seconds`]: '40', [`${ALB}healthy-threshold-count`]: '4' };
  test.each([
    { front: 'an NLB', manifests: [withNlb(active), ...rest], door: 'nlb-web-active/web-active' },
    {
      front: 'a binding made by hand',
      manifests: blueGreen(),
      byHand: 'web-active',
      door: 'by-hand/web-active',
    },
    { front: 'a slow health check', manifests: [ingressTo('web', 'web-active', slowCheck), ...blueGreen()] },
  ])('a promote and a rollback behind $front', async ({ manifests, byHand, door = ACTIVE }) => {
    const { world, balancer } = await behindBalancer(manifests, { ...setting, byHand });
    await finish(world, 'yellow', 'red');
    await world.command('rollback');
    await world.until(() => world.sizes.yellow === 0);
    expectWhole(balancer, door, ['red', 'yellow']);
  });

  test('a rollback by someone who may not list the binding', async () => {
    const { world, balancer } = await behindBalancer(blueGreen(), { ...setting, byHand: 'web-active' });
    await finish(world, 'yellow', 'red');
    refuse(world, { resource: 'targetgroupbindings', access: 'reads', status: 403 });
    await world.command('rollback');
    await world.until(() => world.sizes.yellow === 0);
    expectWhole(balancer, 'by-hand/web-active', ['red', 'yellow']);
  });

  test('a preview Service behind the balancer too, through an abort, a retry and a promote', async () => {
    const manifests = [ingressTo('preview', 'web-preview'), ...behindAlb({ autoPromotionEnabled: false })];
    const { world, balancer } = await behindBalancer(manifests, setting);
    await world.release('yellow');
    await world.untilPhase('Paused');
    expect([balancer.traffic(), balancer.traffic('preview')]).toEqual([{ red: 100 }, { yellow: 100 }]);
    await world.abort();
    await expectBackOnRed(world, balancer);
    expect([balancer.traffic('preview'), balancer.reached[ACTIVE]]).toEqual([{ red: 100 }, ['red']]);
    await world.command('retry');
    await world.untilPhase('Paused');
    await world.promote();
    await world.until(() => world.sizes.red === 0);
    expectWhole(balancer, ACTIVE, ['red', 'yellow']);
  });

  test.each([false, true])('a canary, its abort, retry and rollback (pingPong: %s)', async (pingPong) => {
    const manifests = routed('alb', { pingPong, steps: steps(25, 'pause', 75) });
    const { world, balancer } = await behindBalancer(manifests, setting);
    await world.release('yellow');
    await world.untilPhase('Paused');
    await world.abort();
    await world.until(() => world.sizes.yellow === 0);
    await world.command('retry');
    await world.untilPhase('Paused');
    await world.advance(10);
    expect(balancer.traffic()).toEqual({ red: 75, yellow: 25 });
    await world.promote();
    await world.until(() => world.sizes.red === 0);
    await world.command('rollback');
    await world.until(() => world.sizes.yellow === 0);
    expect(balancer.traffic()).toEqual({ red: 100 });
    expectWhole(balancer, 'web/web', ['red', 'yellow']);
  });

  test('a weighted experiment, whose target group is new', async () => {
    const experiment = { duration: '3m', templates: [{ name: 'trial', specRef: 'canary', weight: 10 }] };
    const manifests = routed('alb', { steps: steps({ experiment }, 'pause') });
    manifests.at(-1).spec.template.spec.containers[0].ports = [{ containerPort: 8080 }];
    const { world, balancer } = await behindBalancer(manifests, setting);
    await world.release('yellow');
    await world.until(() => balancer.traffic().yellow === 10);
    await world.untilPhase('Paused');
    await world.advance(60);
    expect([balancer.traffic(), [...balancer.failures]]).toEqual([{ red: 100 }, []]);
  });

  test('a stable Service that also has a path of its own', async () => {
    const manifests = routed('alb', { steps: steps(25, 'pause') });
    manifests
      .find(({ kind }) => kind === 'Ingress')
      .spec.rules[0].http.paths.push(pathTo('web-stable', '/api'));
    const { world, balancer } = await behindBalancer(manifests, setting);
    await world.release('yellow');
    await world.untilPhase('Paused');
    expectWhole(balancer, 'web/web-stable', ['red']);
    await world.promote();
    await world.until(() => world.sizes.red === 0);
    for (const door of ['web/web', 'web/web-stable']) expectWhole(balancer, door, ['red', 'yellow']);
  });

  test('the stable Service of a canary with no router', async () => {
    const services = { stableService: 'web-stable', canaryService: 'web-canary' };
    const manifests = [
      ingressTo('web', 'web-stable'),
      ...Object.values(services).map(service),
      ...basicCanary({ ...services, steps: steps(25, '10s') }),
    ];
    const { world, balancer } = await behindBalancer(manifests, setting);
    await finish(world, 'yellow', 'red');
    expect([balancer.traffic(), [...balancer.failures]]).toEqual([{ yellow: 100 }, []]);
  });
});

test.each([
  { front: 'no balancer', fronts: [] },
  {
    front: 'a balancer of nodes',
    fronts: [ingressTo('web', 'web-active', { [`${ALB}target-type`]: 'instance' })],
  },
  { front: 'a balancer of another Service', fronts: [service('other'), ingressTo('web', 'other')] },
])('with $front, the active Service switches once and no pod is written to', async ({ fronts }) => {
  const { world } = await behindBalancer([...fronts, ...blueGreen()]);
  const written = [];
  world.embedded.onWrite(({ actor, before }) => actor === 'sluice' && written.push(before?.kind));
  world.always(() => expect(world.behind('web-active')).toMatch(/^\w+\/4$/));
  await finish(world, 'yellow', 'red');
  const moves = world.journal.map(({ line }) => line).filter((line) => line.startsWith('route web-active'));
  expect(moves).toEqual(['route web-active red -> yellow']);
  expect(written).toContain('Service');
  expect(written).not.toContain('Pod');
});

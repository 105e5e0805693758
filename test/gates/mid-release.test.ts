/** A guard that closes on a candidate that already has pods. */
import { describe, expect, test } from 'vitest';
import { basicCanary, blueGreen, istioHosts, steps } from '../support/builders.ts';
import { neverAbove, pausedOn, send, servesAlone } from '../way-back/moves.ts';
import { Guarded, policy } from './rig.ts';

async function frozenAtPause(manifests: object[]) {
  const world = await Guarded.serving(manifests);
  await pausedOn(world, 'yellow');
  await world.apply(policy({ freeze: { reason: 'INC-42' } }));
  await world.advance(65);
  return world;
}

const scale = (world, replicas: number) => world.edit(({ spec }) => Object.assign(spec, { replicas }));

describe('with no router', () => {
  test.each([
    { replicas: 1, weight: 25 },
    { replicas: 4, weight: 90 },
    { replicas: 4, weight: 30 },
  ])('a freeze keeps the pods of stable too, at $weight% of $replicas', async ({ replicas, weight }) => {
    const world = await frozenAtPause(basicCanary({ replicas, steps: steps(weight, 'pause') }));
    const { sizes } = world;
    await send(world, 'promote', { full: true });
    await world.advance(130);
    expect([world.sizes, await world.closed()]).toEqual([sizes, ['freeze production']]);
    await world.apply(policy({}));
    await world.until(() => servesAlone(world, 'yellow') && world.status.phase === 'Healthy');
  });

  test('scaling down to one pod and up again passes no freeze', async () => {
    const world = await frozenAtPause(basicCanary({ steps: steps(25, 'pause') }));
    await send(world, 'promote', { full: true });
    await scale(world, 1);
    await world.advance(130);
    expect(world.sizes).toEqual({ red: 1, yellow: 1 });
    await scale(world, 8);
    await world.advance(130);
    expect(world.sizes.yellow).toBeLessThanOrEqual(4);
    expect(world.sizes.red + world.sizes.yellow).toBeGreaterThanOrEqual(8);
  });
});

test.each([
  {
    edit: 'swaps its Services',
    strategy: { blueGreen: { activeService: 'web-preview', previewService: 'web-active' } },
  },
  { edit: 'drops its active Service', strategy: { blueGreen: { activeService: 'web-preview' } } },
  { edit: 'becomes a canary', strategy: { canary: {} } },
])('a frozen preview does not get the active Service if the strategy $edit', async ({ strategy }) => {
  const world = await frozenAtPause(blueGreen({ autoPromotionEnabled: false }));
  const selector = () =>
    world.all('Service').find(({ metadata }) => metadata.name === 'web-active').spec.selector;
  const [before, { stableRS }] = [selector(), world.status];
  await world.edit(({ spec }) => Object.assign(spec, { strategy }));
  await world.advance(200);
  expect([selector(), world.status.stableRS, world.sizes.red]).toEqual([before, stableRS, 4]);
});

test('a freeze keeps a header route from matching more, until the thaw', async () => {
  const matching = (headerValue) => ({
    setHeaderRoute: { name: 'beta', match: [{ headerName: 'user', headerValue }] },
  });
  const world = await frozenAtPause(
    istioHosts({
      trafficRouting: { managedRoutes: [{ name: 'beta' }] },
      steps: steps(25, matching({ exact: 'ann' }), 'pause', matching({ regex: '.*' }), 'pause'),
    }),
  );
  const match = () => world.all('VirtualService')[0].spec.http[0].match[0].headers.user;
  neverAbove(world, 'yellow', 25);
  await world.promote();
  await world.advance(130);
  expect([match(), world.status.currentStepIndex]).toEqual([{ exact: 'ann' }, 3]);
  await world.apply(policy({}));
  await world.until(() => match().regex === '.*');
});

describe.each([
  { router: 'Istio', shape: istioHosts, weight: 20 },
  { router: 'no router', shape: basicCanary, weight: undefined },
])('an experiment that gets requests, with $router,', ({ shape, weight }) => {
  async function experimenting() {
    const experiment = { duration: '1h', templates: [{ name: 'new', specRef: 'canary', weight }] };
    const manifests = shape({ annotations: { 'sluice/alarms': 'web-5xx' }, steps: [{ experiment }] });
    manifests.at(-1).spec.template.spec.containers[0].ports = [{ containerPort: 80 }];
    const world = await Guarded.serving(manifests);
    await world.release('yellow');
    await world.until(() => world.traffic().yellow === 20);
    await world.advance(65);
    return world;
  }

  test('is aborted by an alarm', async () => {
    const world = await experimenting();
    world.alarms['web-5xx'] = 'ALARM';
    await world.advance(130);
    expect([world.traffic(), world.status.abort]).toEqual([{ red: 100 }, true]);
  });

  test('goes on in a freeze, which still holds a newer version before its ReplicaSet', async () => {
    const world = await experimenting();
    await world.apply(policy({ freeze: { reason: 'INC-42' } }));
    await world.advance(130);
    expect(world.traffic().yellow).toBe(20);
    await world.release('blue');
    await world.advance(130);
    expect([world.traffic(), world.sizes.blue]).toEqual([{ red: 100 }, undefined]);
  });
});

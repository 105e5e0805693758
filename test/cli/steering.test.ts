import { describe, expect, test } from 'vitest';
import { basicCanary, blueGreen, istioHosts, service, steps } from '../support/builders.ts';
import { bySuccessRate, prometheus, successRate } from '../support/measurements.ts';
import { World } from '../support/world.ts';
import { clientOf, QUEUELESS, sluice, WAYS } from './rig.ts';

async function pausedAt(manifests: object[], step?: number, options?) {
  const world = await World.given(manifests, options);
  await world.release('yellow');
  await world.untilPhase('Paused', step);
  return world;
}

const twoPauses = () => istioHosts({ steps: steps(25, 'pause', 50, 'pause') });

describe.each(WAYS)('$way', ({ cli }) => {
  test('apply creates, starts the release, and then finds nothing to change', async () => {
    const world = new World();
    world.name = 'web';
    const stdin = blueGreen();
    expect((await cli(world, 'apply -f - --dry-run', { stdin })).out).toContain(
      'Rollout/web created (dry run)\nvalid: ',
    );
    expect(world.rollout).toBeUndefined();
    expect((await cli(world, 'apply -f -', { stdin })).out).toMatch(
      /^Service\/web-active created\nService\/web-preview created\nRollout\/web created\napplied: in namespace shop \(.*\)\n$/,
    );
    expect(world.sizes).toEqual({ red: 4 });
    await world.untilPhase('Healthy');
    expect((await cli(world, 'apply -f -', { stdin })).out).toContain('Rollout/web unchanged\n');
  });

  test('apply names the line of a manifest that may not be applied, and applies none', async () => {
    const world = new World();
    const stray = { ...service('far'), metadata: { name: 'far', namespace: 'bank' } };
    const { code, err } = await cli(world, 'apply -f - -n shop', { stdin: [stray, ...blueGreen()] });
    expect(code).toBe(1);
    expect(err).toMatch(/nothing was applied\n {2}stdin:\d+: Service\/far metadata.namespace/);
    expect(world.all('Service')).toEqual([]);
  });

  test('set image releases, and refuses a container that is not there', async () => {
    const world = await World.given(blueGreen());
    const refused = await cli(world, 'set image web web=shop/web:blue api=shop/api:2');
    expect([refused.code, refused.err]).toEqual([1, 'error: shop/web has no container "api"; it has web\n']);
    expect(world.sizes).toEqual({ red: 4 });
    expect((await cli(world, 'set image rollout/web *=shop/web:yellow')).out).toMatch(
      /^image set: revision 2/,
    );
    expect(world.sizes).toEqual({ red: 4, yellow: 4 });
  });

  test('apply and set image keep a reason for history, and the release goes on', async () => {
    const world = await World.given(blueGreen());
    const last = async () => JSON.parse((await cli(world, 'history web -o json')).out).lastCommand;
    await cli(world, 'apply -f - --reason a&b=c+ü', { stdin: blueGreen({ colour: 'yellow' }) });
    expect(await last()).toMatchObject({ verb: 'apply', reason: 'a&b=c+ü' });
    await world.untilPhase('Healthy');
    await cli(world, 'set image web web=shop/web:blue --reason hotfix');
    expect(await last()).toMatchObject({ verb: 'image', reason: 'hotfix' });
    await world.untilPhase('Healthy');
    expect(world.traffic()).toEqual({ blue: 100 });
  });

  test('promote says what it promotes, and passes that gate alone', async () => {
    const world = await pausedAt(twoPauses(), 1);
    const { code, out } = await cli(world, 'promote web');
    expect(code).toBe(0);
    expect(out).toContain('Promoting shop/web revision 2 (shop/web:yellow) at step 1/4 (pause).\n');
    await world.untilPhase('Paused', 3);
    expect(world.traffic()).toEqual({ red: 50, yellow: 50 });
  });

  test('promote is refused at another revision or step than the one named', async () => {
    const world = await pausedAt(twoPauses(), 1);
    expect(await cli(world, 'promote web --revision 1')).toMatchObject({
      code: 1,
      out: '',
      err: 'error: shop/web is at revision 2, not 1\n',
    });
    expect((await cli(world, 'promote web --step 3')).err).toContain('is at step 1, not at step 3');
    expect(world.status.currentStepIndex).toBe(1);
  });

  test('promote --full skips the gates', async () => {
    const world = await pausedAt(twoPauses(), 1);
    expect((await cli(world, 'promote web --full')).code).toBe(0);
    await world.untilPhase('Healthy');
    expect(world.traffic()).toEqual({ yellow: 100 });
  });

  test('abort returns only once stable has its pods back and the traffic has moved', async () => {
    const world = await pausedAt(istioHosts({ dynamicStableScale: true, steps: steps(75, 'pause') }), 1);
    await world.advance(60);
    expect(world.sizes).toEqual({ red: 1, yellow: 3 });
    world.startsIn('red', 20);
    const start = world.clock.now();
    const { code, last } = await cli(world, 'abort web');
    expect([code, last]).toEqual([
      0,
      'aborted: revision 2; all traffic is back on revision 1 (shop/web:red)',
    ]);
    expect(world.traffic()).toEqual({ red: 100 });
    expect(world.clock.now() - start).toBeGreaterThanOrEqual(20_000);
  });

  test('pause holds, promote resumes, and retry and undo start releases', async () => {
    const world = await pausedAt(twoPauses(), 1);
    await cli(world, 'abort web');
    expect((await cli(world, 'retry web')).out).toMatch(/^retried: revision 2/);
    await world.untilPhase('Paused', 1);
    await cli(world, 'promote web --full');
    await world.untilPhase('Healthy');

    expect((await cli(world, 'pause web')).out).toMatch(/^paused: revision 2 Paused/);
    expect((await cli(world, 'promote web')).code).toBe(0);
    expect(world.rollout.spec.paused).toBe(false);

    expect((await cli(world, 'undo web --to-revision 9')).err).toContain('has no revision 9');
    expect((await cli(world, 'undo web')).last).toMatch(/^undoing: revision 3/);
    expect(world.rollout.spec.template.spec.containers[0].image).toBe('shop/web:red');
  });

  test('a wait after a restart ends only when every pod is new', async () => {
    const world = await World.given(basicCanary());
    const before = world.uids('red');
    expect((await cli(world, 'restart web')).code).toBe(0);
    expect((await cli(world, 'wait web')).code).toBe(0);
    expect(world.uids('red').filter((uid) => !before.includes(uid))).toHaveLength(4);
  });

  test('a Rollout that is not there is an error', async () => {
    const world = new World();
    for (const verb of ['get', 'promote', 'abort', 'wait']) {
      const { code, err } = await cli(world, `${verb} nothing`);
      expect([code, err]).toEqual([1, expect.stringContaining('has no Rollout shop/nothing')]);
    }
  });
});

test.each([
  [
    'step',
    (world: World) => world.promote().then(() => world.untilPhase('Paused', 3)),
    /has moved on since it was shown/,
  ],
  [
    'revision',
    (world: World) => world.release('blue').then(() => world.untilPhase('Paused', 1)),
    /is at revision 3, not 2/,
  ],
])('a promote is refused if the %s changes after it was shown', async (_, change, refusal) => {
  const world = await pausedAt(twoPauses(), 1);
  const client = await clientOf(world);
  const send = (...args) => change(world).then(() => client.send(...args));
  const { code, out, err } = await sluice(world, 'promote web', { open: async () => ({ ...client, send }) });
  expect([code, out, err]).toEqual([
    1,
    expect.stringContaining('revision 2'),
    expect.stringMatching(refusal),
  ]);
  expect(world.status.phase).toBe('Paused');
});

test('a promote that is run twice does not skip the analysis after the pause', async () => {
  const manifests = [successRate, ...istioHosts({ steps: steps(25, 'pause', { analysis: bySuccessRate }) })];
  const world = await pausedAt(manifests, 1, { runner: { metrics: prometheus().metrics } });
  await sluice(world, 'promote web');
  const { code, err } = await sluice(world, 'promote web');
  expect([code, err]).toEqual([1, expect.stringContaining('skip "analysis" with --step 2')]);
  expect(world.status.currentStepIndex).toBe(2);
  expect((await sluice(world, 'promote web --step 2')).code).toBe(0);
  expect(world.status.currentStepIndex).toBe(3);
});

test('an abort that cannot move the traffic times out, and says why', async () => {
  const world = await pausedAt(istioHosts({ dynamicStableScale: true, steps: steps(75, 'pause') }), 1);
  await world.advance(60);
  world.startsIn('red', 'never');
  const { code, out, last } = await sluice(world, 'abort web --timeout 20s');
  expect([code, last]).toEqual([6, 'timed out: revision 2']);
  expect(out).toContain('ImagePullBackOff');
  expect(world.traffic().yellow).toBeGreaterThan(0);
});

test('an abort waits for every route, not only the first', async () => {
  const manifests = istioHosts({ steps: steps(25, 'pause') });
  const [, , first, rollout] = manifests;
  const virtualServices = ['web', 'web-too'].map((name) => ({ name, routes: ['primary'] }));
  rollout.spec.strategy.canary.trafficRouting.istio = { virtualServices };
  const world = await pausedAt([{ ...first, metadata: { name: 'web-too' } }, ...manifests], 1);
  world.embedded.intercept = ({ method, path, body }) =>
    method !== 'GET' && path.includes('/web-too') && body.includes('"weight":100')
      ? { status: 403, headers: {}, body: '{"message":"denied by a policy"}' }
      : undefined;
  const { code, out } = await sluice(world, 'abort web --timeout 3s');
  expect(code).toBe(6);
  expect(out).toContain('denied by a policy');
});

test('with the functions down, abort moves the traffic of a canary without a router', async () => {
  const world = await pausedAt(basicCanary({ steps: steps(50, 'pause') }), 1, QUEUELESS);
  const { code, out } = await sluice(world, 'abort web -o json', { functionsDown: true });
  expect([code, JSON.parse(out).result]).toEqual([0, 'aborted']);
  expect(world.traffic()).toEqual({ red: 100 });
  await world.settle();
});

test('set image changes the Deployment that lends the template', async () => {
  const [service, rollout] = basicCanary();
  const { template, selector } = rollout.spec;
  const lender = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'lender' };
  const { name, ...kind } = lender;
  const world = await World.given([
    service,
    { ...kind, metadata: { name }, spec: { replicas: 0, selector, template } },
    { ...rollout, spec: { ...rollout.spec, template: undefined, workloadRef: lender } },
  ]);
  await sluice(world, 'set image web web=shop/web:yellow');
  expect((await sluice(world, 'wait web --image shop/web:yellow')).last).toBe('healthy: revision 2');
  expect(world.object('Deployment', name).spec.template.spec.containers[0].image).toBe('shop/web:yellow');
});

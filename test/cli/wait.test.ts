import { describe, expect, test } from 'vitest';
import { ApiError } from '../../lib/cluster/cluster.ts';
import { blueGreen, istioHosts, paint, steps } from '../support/builders.ts';
import { bySuccessRate, prometheus, successRate } from '../support/measurements.ts';
import { World } from '../support/world.ts';
import { clientOf, QUEUELESS, sluice, WAYS } from './rig.ts';

async function releasing(manifests: object[], options?) {
  const world = await World.given(manifests, options);
  await world.release('yellow');
  return world;
}

const analysed = () => [successRate, ...istioHosts({ steps: steps(25, { analysis: bySuccessRate }) })];
const manual = () => blueGreen({ autoPromotionEnabled: false });

describe.each(WAYS)('$way', ({ cli }) => {
  test('healthy is 0, after one line for each change', async () => {
    const world = await releasing(blueGreen({ autoPromotionSeconds: 5 }));
    const result = await cli(world, 'wait web --image shop/web:yellow');
    expect(result).toMatchObject({
      code: 0,
      err: '',
      out: `    0s  revision 2 Progressing, 0% of traffic; revision 2 has 0 of 4 pods
    1s  revision 2 Paused, 0% of traffic; waiting for a pause of 5s
    6s  revision 2 Healthy, 100% of traffic; revision 1 drains before it goes to 0 pods
healthy: revision 2 (${result.target})
`,
    });
  });

  test('aborted is 3, with the measurement that failed', async () => {
    const world = await releasing(analysed(), { runner: { metrics: prometheus(0.5).metrics } });
    const { code, out, last } = await cli(world, 'wait web --revision 2');
    expect([code, last]).toEqual([3, 'aborted: revision 2']);
    expect(out).toContain(
      'metric success-rate: 1 of 1 measurement did not pass; the last was Failed (value [0.5])',
    );
    expect(world.traffic()).toEqual({ red: 100 });
  });

  test('rolled back is 3 too', async () => {
    const world = await releasing(blueGreen());
    await world.untilPhase('Healthy');
    await world.command('rollback');
    const { code, out, last } = await cli(world, 'wait web --image shop/web:yellow');
    expect([code, last]).toEqual([3, 'rolled back: revision 2']);
    expect(out).toContain('The spec still asks for revision 2 (shop/web:yellow)');
    expect(world.traffic()).toEqual({ red: 100 });
  });

  test('superseded is 4', async () => {
    const world = await releasing(blueGreen({ autoPromotionSeconds: 60 }));
    const meanwhile = (seconds) => seconds === 3 && world.release('blue');
    const { code, last } = await cli(world, 'wait web', { meanwhile });
    expect([code, last]).toEqual([4, 'superseded: revision 2, by revision 3']);
  });

  test('awaiting promotion is 5', async () => {
    const { code, last } = await cli(await releasing(manual()), 'wait web');
    expect([code, last]).toEqual([5, 'awaiting promotion: revision 2']);
  });

  test('timed out is 6, at the timeout', async () => {
    const world = await World.given(manual());
    const start = world.clock.now();
    const { code, last } = await cli(world, 'wait web --image shop/web:yellow --timeout 3500ms');
    expect([code, last]).toEqual([6, 'timed out: no revision has image shop/web:yellow']);
    expect(world.clock.now() - start).toBe(3500);
  });

  test('degraded is 7', async () => {
    const world = await World.given(blueGreen({ spec: { progressDeadlineSeconds: 5 } }));
    world.startsIn('yellow', 'never');
    await world.release('yellow');
    const { code, out, last } = await cli(world, 'wait web');
    expect([code, last]).toEqual([7, 'degraded: revision 2']);
    expect(out).toContain('ImagePullBackOff');
  });
});

test('a Healthy earlier revision does not end the wait for a later one', async () => {
  const world = await World.given(blueGreen());
  const meanwhile = (seconds) => seconds === 5 && world.release('yellow');
  expect((await sluice(world, 'wait web --revision 2', { meanwhile })).last).toBe('healthy: revision 2');
});

test('a change that keeps the image is not taken to supersede it before its first step', async () => {
  const world = await World.given(blueGreen(), QUEUELESS);
  world.embedded.edit(world.ref, ({ spec }) => {
    spec.template.metadata.labels.tier = 'front';
  });
  const { last } = await sluice(world, 'wait web --image shop/web:red --read-only');
  expect(last).toBe('healthy: revision 2');
});

test('--past-promotion waits for the person, and -o keeps progress off standard output', async () => {
  const world = await releasing(manual());
  const meanwhile = (seconds) => seconds === 5 && world.promote();
  const { code, out, err } = await sluice(world, 'wait web --past-promotion -o json', { meanwhile });
  expect([code, JSON.parse(out)]).toMatchObject([0, { result: 'healthy', revision: 2 }]);
  expect(err).toContain('waiting for a promote');
});

test('with the functions down it runs the release, analysis and all, unless it may only read', async () => {
  const source = prometheus();
  const world = await World.given(analysed(), { runner: { queue: false, metrics: source.metrics } });
  world.embedded.edit(world.ref, (rollout) => paint(rollout, 'yellow'));
  const idle = await sluice(world, 'wait web --read-only --timeout 5s', { functionsDown: true });
  expect([idle.code, world.sizes]).toEqual([6, { red: 4 }]);
  expect(idle.out).toContain('Revision 2 has no ReplicaSet yet');

  expect((await sluice(world, 'wait web', { functionsDown: true })).last).toBe('healthy: revision 2');
  expect([source.queries, world.traffic()]).toEqual([3, { yellow: 100 }]);
  await world.settle();
});

test('an outage is reported once, and waited out', async () => {
  const world = await releasing(blueGreen({ autoPromotionSeconds: 8 }));
  const client = await clientOf(world);
  let down = false;
  const view = (name) => (down ? Promise.reject(new ApiError('etcd has no leader', 500)) : client.view(name));
  const meanwhile = (seconds) => {
    down = seconds < 5;
  };
  const { code, err } = await sluice(world, 'wait web', {
    meanwhile,
    open: async () => ({ ...client, view }),
  });
  expect([code, err]).toEqual([0, 'warning: etcd has no leader\n']);
});

import { expect, test } from 'vitest';
import { DEADLINE } from '../../lib/core/kube/keys.ts';
import { refOf } from '../../lib/core/kube/kube.ts';
import { alb, blueGreen, istioHosts, istioSubsets, steps } from '../support/builders.ts';
import { World } from '../support/world.ts';

/** Yellow is paused at its first pause, and every drain is over. */
async function paused(manifests) {
  const world = await World.given(manifests);
  await world.release('yellow');
  await world.untilPhase('Paused');
  await world.advance(120);
  world.begin();
  return world;
}

test('a subset moves to a third version only once its weight has settled at 0 and that version has pods', async () => {
  const world = await paused(istioSubsets({ steps: steps(5, 'pause') }));
  world.startsIn('blue', 4);
  await world.release('blue');
  expect([world.traffic(), world.behind('canary')]).toEqual([{ red: 100 }, 'yellow/1']);
  await world.untilPhase('Paused');
  expect(
    world.timeOf(/^route canary .* -> blue/) - world.timeOf('split primary: stable 100, canary 0'),
  ).toBeGreaterThanOrEqual(10);
  expect(world.traffic()).toEqual({ red: 95, blue: 5 });
});

test('a rollback inside the window raises the weight only once its target is ready and selected', async () => {
  const world = await World.given(
    istioSubsets({
      colour: 'green',
      replicas: 10,
      steps: steps(5, 'pause', 70),
      spec: { rollbackWindow: { revisions: 3 } },
    }),
  );
  await world.release('red');
  await world.promote({ full: true });
  await world.until(() => world.sizes.green === 0);
  await world.release('yellow');
  await world.untilPhase('Paused');

  world.always(() => expect(world.traffic().yellow ?? 0).toBeLessThanOrEqual(5));
  world.startsIn('green', 60);
  await world.release('green');
  await world.advance(59);
  expect(world.traffic()).toEqual({ red: 100 });
  await world.advance(180);
  expect([world.status.phase, world.sizes]).toEqual(['Healthy', { green: 10, red: 0, yellow: 0 }]);
});

test('the preview Service stays on the old pods until new ones are ready', async () => {
  const world = await World.given(blueGreen({ autoPromotionEnabled: false }));
  for (const [colour, previous] of [
    ['yellow', 'red'],
    ['blue', 'yellow'],
  ]) {
    world.startsIn(colour, 90);
    await world.release(colour);
    await world.advance(89);
    expect(world.behind('web-preview')).toBe(`${previous}/4`);
    await world.advance(2);
    expect(world.behind('web-preview')).toBe(`${colour}/4`);
  }
});

test('a shrunken stable regains weight from a replaced canary only as its pods become ready', async () => {
  const world = await paused(istioHosts({ dynamicStableScale: true, steps: steps(75, 'pause') }));
  expect(world.sizes).toEqual({ red: 1, yellow: 3 });
  world.startsIn('red', 3600);
  await world.release('blue');
  await world.advance(60);
  expect(world.traffic()).toEqual({ red: 25, yellow: 75 });

  await world.setReady('red', true, 1);
  await world.advance(60);
  const { red, yellow } = world.traffic();
  expect([red > 25 && red < 100, red + yellow]).toEqual([true, 100]);

  await world.setReady('red', true);
  await world.untilPhase('Paused');
  expect(world.traffic()).toEqual({ red: 25, blue: 75 });
});

test('applying the stable template again grows it, moves weight as it is ready, and shrinks the canary last', async () => {
  const world = await paused(
    istioHosts({ replicas: 10, dynamicStableScale: true, steps: steps(80, 'pause') }),
  );
  expect(world.sizes).toEqual({ red: 2, yellow: 8 });
  world.startsIn('red', 3600);
  await world.release('red');
  expect([world.sizes, world.traffic()]).toEqual([
    { red: 10, yellow: 8 },
    { red: 20, yellow: 80 },
  ]);

  for (let ready = 3; ready <= 10; ready++) {
    await world.setReady('red', true, 1);
    await world.advance(15);
    expect(ready + world.sizes.yellow).toBeGreaterThanOrEqual(8);
    if (ready === 5) expect(world.traffic().red).toBeGreaterThanOrEqual(50);
  }
  await world.advance(60);
  expect([world.status.phase, world.sizes, world.traffic()]).toEqual([
    'Healthy',
    { red: 10, yellow: 0 },
    { red: 100 },
  ]);
});

test('a release ends by moving the stable selector, then the weight, and only then removing the old pods', async () => {
  const world = await paused(istioHosts({ dynamicStableScale: true, steps: steps(100, 'pause') }));
  world.always(() => expect(world.traffic()).toEqual({ yellow: 100 }));
  await world.setReady('yellow', false, 1);
  await world.promote();
  await world.advance(240);
  await world.setReady('yellow', true);
  await world.until(() => world.sizes.red === 0 && world.status.phase === 'Healthy');
  const order = ['route web-stable red -> yellow', /web-stable 100/, /^scale red \d+ -> 0/].map((line) =>
    world.timeOf(line),
  );
  expect(order).toEqual(order.toSorted((a, b) => a - b));
});

test('pods that a Service selects stay until that selector has moved, however long the new revision is short', async () => {
  const world = await paused(istioHosts({ replicas: 110, steps: steps(100, 'pause') }));
  await world.setReady('yellow', false, 2);
  await world.promote();
  await world.advance(300);
  expect(world.behind('web-stable')).toMatch(/^(red\/110|yellow\/108)$/);
  await world.setReady('yellow', true);
  await world.until(() => world.sizes.red === 0);
  expect(
    world.timeOf('scale red 110 -> 0') - world.timeOf('route web-stable red -> yellow'),
  ).toBeGreaterThanOrEqual(30);
});

test('with dynamicStableScale and scaleDownDelaySeconds, every reduction of stable waits out the delay', async () => {
  const world = await World.given(
    alb({
      replicas: 10,
      dynamicStableScale: true,
      scaleDownDelaySeconds: 60,
      steps: steps(20, '100s', 50, '20s', 80, 'pause'),
    }),
  );
  await world.release('yellow');
  await world.until(() => world.sizes.red === 2);
  const cuts = world.journal.filter(({ line }) => line.startsWith('scale red'));
  expect(cuts[0].line).toBe('scale red 10 -> 8');
  for (const { at, line } of cuts) {
    const weight = Number(line.split(' ').at(-1)) * 10;
    expect(at / 1000 - world.timeOf(new RegExp(`web-stable ${weight}\\b`))).toBeGreaterThanOrEqual(60);
  }
});

test.each(['crash', 'never started'])(
  'a healthy canary replaces a stable whose pods %s, step by step',
  async (fault) => {
    const manifests = istioSubsets({ steps: steps(25, '30s', 50, '30s') });
    const world = fault === 'crash' ? await World.given(manifests) : new World();
    world.tolerate.gaps = true;
    if (fault === 'crash') await world.setReady('red', false);
    else {
      world.startsIn('red', 'never');
      await world.apply(manifests);
    }
    await world.advance(60);
    await world.release('yellow');
    if (fault === 'crash')
      for (const share of [25, 50]) await world.until(() => world.traffic().yellow === share);
    await world.untilPhase('Healthy');
    await world.advance(60);
    expect([world.traffic(), world.sizes]).toEqual([{ yellow: 100 }, { red: 0, yellow: 4 }]);
  },
);

test('an expired deadline on a leftover ReplicaSet neither hides a timeout nor keeps Sluice busy', async () => {
  const world = await World.given(blueGreen({ colour: 'green', spec: { progressDeadlineSeconds: 60 } }));
  await world.release('red');
  await world.until(() => world.sizes.green === 0);
  world.embedded.edit(refOf(world.replicaSet('green')), ({ metadata }) => {
    metadata.annotations[DEADLINE] = '2020-01-01T00:00:00Z';
  });
  world.startsIn('yellow', 'never');
  await world.release('yellow');
  await world.advance(65);
  expect(world.status).toMatchObject({
    phase: 'Degraded',
    message: expect.stringContaining('ProgressDeadlineExceeded'),
  });

  await world.advance(600);
  const [writes, requests] = [world.writes, world.embedded.requests];
  await world.advance(600);
  expect(world.writes).toBe(writes);
  expect(world.embedded.requests - requests).toBeLessThan(200);
});

test('a stable that cannot grow back leaves the old canary its share, until the new one is promoted in full', async () => {
  const world = await World.given(
    istioHosts({ dynamicStableScale: true, steps: steps(20, 'pause', 75, 'pause') }),
  );
  await world.release('yellow');
  await world.untilPhase('Paused', 1);
  await world.promote();
  await world.untilPhase('Paused', 3);
  world.startsIn('red', 'never');
  await world.release('blue');
  await world.untilPhase('Degraded');
  expect(world.traffic()).toEqual({ red: 25, yellow: 75 });

  await world.promote({ full: true });
  await world.untilPhase('Healthy');
  expect(world.traffic()).toEqual({ blue: 100 });
});

import { describe, expect, test } from 'vitest';
import { blueGreen, istioHosts, steps } from '../../support/builders.ts';
import { USER } from '../../support/shop.ts';
import { World } from '../../support/world.ts';

const STATE = 'sluice/state';
const stateIn = (world) => world.rollout.metadata.annotations[STATE];

async function setState(world, text) {
  await world.cluster.patch(world.ref, { metadata: { annotations: { [STATE]: text } } }, USER);
  await world.settle();
}

async function pausedAtFifty(options = {}) {
  const world = await World.given(istioHosts({ steps: steps(25, 'pause', 50, 'pause'), ...options }));
  await world.release('yellow');
  await world.untilPhase('Paused', 1);
  const earlier = stateIn(world);
  await world.promote();
  await world.untilPhase('Paused', 3);
  await world.advance(60);
  world.begin();
  return { world, earlier };
}

const effects = ({ journal }) => journal.map(({ line }) => line).filter((line) => !line.startsWith('status'));

describe.each([
  ['wiped', () => null],
  ['cut short', (text) => text.slice(0, 100)],
  ['not an object', () => '"text"'],
  ['missing a field', (text) => JSON.stringify({ ...JSON.parse(text), stable: undefined })],
  ['put back from a backup', (_, earlier) => earlier],
])('a state that is %s', (_, damage) => {
  test('is rebuilt without moving traffic or passing a gate, and the release goes on', async () => {
    const { world, earlier } = await pausedAtFifty({ dynamicStableScale: true });
    await setState(world, damage(stateIn(world), earlier));
    await world.advance(600);
    expect(effects(world)).toEqual([]);
    expect(JSON.parse(stateIn(world))).toMatchObject({ v: 1, revision: 2, stage: 3 });
    expect([world.status.phase, world.traffic()]).toEqual(['Paused', { red: 50, yellow: 50 }]);
    await world.promote();
    await world.untilPhase('Healthy');
    expect(world.traffic()).toEqual({ yellow: 100 });
  });

  test('does not undo an abort', async () => {
    const { world, earlier } = await pausedAtFifty();
    await world.abort();
    await setState(world, damage(stateIn(world), earlier));
    await world.advance(600);
    expect([world.status.abort, world.traffic(), world.sizes.yellow]).toEqual([true, { red: 100 }, 0]);
  });
});

test('a standby outlives the loss of the state', async () => {
  const world = await World.given(blueGreen({ annotations: { 'sluice/standby-replicas': '2' } }));
  await world.release('yellow');
  await world.until(() => world.sizes.red === 2);
  await setState(world, null);
  await world.advance(600);
  expect(world.behind('web-preview')).toBe('red/2');
});

test('a state of a newer format is left alone, and status and commands say why', async () => {
  const { world } = await pausedAtFifty();
  const newer = JSON.stringify({ v: 3, anything: 'else' });
  await setState(world, newer);
  await world.release('blue');
  await world.advance(600);
  expect([stateIn(world), effects(world)]).toEqual([newer, []]);
  expect(world.status).toMatchObject({
    phase: 'Degraded',
    message: expect.stringMatching(/format 3.*upgrade Sluice/),
  });
  await expect(world.abort()).rejects.toThrow(/409.*upgrade Sluice/);
});

test('the state stays small however many releases and commands there are', async () => {
  const world = await World.given(
    blueGreen({ replicas: 1, autoPromotionEnabled: false, spec: { revisionHistoryLimit: 1 } }),
  );
  const lengths = [];
  for (let release = 0; release < 30; release++) {
    await world.release(`v${release}`);
    await world.untilPhase('Paused');
    await world.promote();
    await world.advance(40);
    lengths.push(stateIn(world).length);
  }
  expect(lengths.at(-1) - lengths.at(-8)).toBeLessThan(10);
  expect(lengths.at(-1)).toBeLessThan(2500);
});

test('a command sent twice with one key applies once', async () => {
  const world = await World.given(istioHosts({ steps: steps('pause', 'pause', 'pause') }));
  await world.release('yellow');
  const path = '/clusters/default/namespaces/shop/rollouts/web/promote';
  const send = (key) =>
    world.clock.run(world.runner.request({ method: 'POST', path, headers: { 'idempotency-key': key } }));
  const stepAfter = async (key) => JSON.parse((await send(key)).body).step;
  expect([await stepAfter('a'), await stepAfter('a'), await stepAfter('b'), await stepAfter('a')]).toEqual([
    1, 1, 2, 2,
  ]);
});

test('a write that the server turns down shows in status, and the release goes on once it is allowed', async () => {
  const world = await World.given(blueGreen());
  world.embedded.intercept = ({ method, path }) =>
    method === 'POST' && path.includes('/replicasets')
      ? { status: 403, headers: {}, body: '{"message":"denied by policy"}' }
      : undefined;
  await world.release('yellow');
  expect(world.status.message).toContain('denied by policy');
  await world.scale(6);
  expect(world.sizes).toEqual({ red: 6 });
  world.embedded.intercept = undefined;
  await world.step();
  await world.untilPhase('Healthy');
  expect(world.behind('web-active')).toBe('yellow/6');
});

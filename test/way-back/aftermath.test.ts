/** What an earlier trouble, or a busy history, leaves for the way back. */
import { expect, test } from 'vitest';
import { istioHosts, steps } from '../support/builders.ts';
import { World } from '../support/world.ts';
import { pausedOn, promoted, send } from './moves.ts';
import { refuse } from './refusals.ts';

const GATED = { steps: steps(50, 'pause') };
const WATCHED = { drive: 'watch' } as const;

async function onYellow(spec) {
  const world = await World.given(istioHosts({ ...GATED, spec }), WATCHED);
  await promoted(world, 'yellow');
  await world.advance(120);
  return world;
}

test('a rollback does not cancel a return inside the window', async () => {
  const world = await onYellow({ rollbackWindow: { revisions: 3 } });
  world.startsIn('red', 30);
  await world.release('red');
  await world.command('rollback');
  await world.advance(200);
  expect([world.traffic(), world.status.phase]).toEqual([{ red: 100 }, 'Healthy']);
});

test('a rollback that ends the trial of a good revision can still name it', async () => {
  const world = await onYellow({});
  await pausedOn(world, 'red');
  expect(await world.command('rollback')).toMatchObject({ aborted: true });
  await world.command('rollback', { toRevision: 3 });
  await world.advance(200);
  expect(world.traffic()).toEqual({ red: 100 });
});

test('a pruned revision is no way back, even while ReplicaSets cannot be read', async () => {
  const world = await onYellow({ revisionHistoryLimit: 0 });
  refuse(world, { resource: 'replicasets', access: 'reads', status: 500 });
  expect((await send(world, 'rollback')).status).toBe(409);
});

test('twenty prunings that are refused back off together', async () => {
  const world = await World.given(
    istioHosts({ steps: [], replicas: 1, spec: { revisionHistoryLimit: 30 } }),
    WATCHED,
  );
  for (let release = 0; release < 20; release++) {
    await world.release(`v${release}`);
    await world.advance(60);
  }
  const { times } = refuse(world, { resource: 'replicasets', access: 'writes', status: 403 });
  world.always(() => expect(times.length).toBeLessThan(20));
  await world.edit(({ spec }) => Object.assign(spec, { revisionHistoryLimit: 0 }));
  await world.advance(120);
  expect(times.length).toBeGreaterThan(2);
});

test('a refusal that is over does not count against a later release', async () => {
  const spec = { progressDeadlineSeconds: 20, progressDeadlineAbort: true };
  const world = await World.given(istioHosts({ ...GATED, spec }), { ...WATCHED, settleSeconds: 30 });
  const refusal = refuse(world, { resource: 'replicasets', access: 'writes', status: 403 });
  await world.scale(5);
  await world.advance(2);
  await refusal.lift();
  await world.advance(120);
  await world.release('yellow');
  await world.advance(300);
  expect(world.status.phase).toBe('Paused');
});

test('a restart under spec.paused borrows one pod, and no more', async () => {
  const world = await World.given(istioHosts({ ...GATED, replicas: 3 }));
  await world.release('yellow');
  await world.command('pause');
  world.always(() => expect(world.sizes.red).toBeLessThanOrEqual(4));
  await world.command('restart');
  await world.advance(120);
  expect(world.status.restartedAt).toBeDefined();
});

import { expect, test } from 'vitest';
import { ROUTE_KINDS } from '../../../lib/core/routers/kinds.ts';
import { snapshotFor } from '../../../lib/operations/export.ts';
import { steps } from '../../support/builders.ts';
import { World } from '../../support/world.ts';
import { routed } from './routed.ts';

const { traefikService: NEW, traefik2Service: OLD } = ROUTE_KINDS;
const GATED = { steps: steps(25, 'pause', 50, 'pause') };

const refTo = (kind) => ({ ...kind, namespace: 'shop', name: 'web' });
const weightIn = (world, kind) => world.embedded.get(refTo(kind))?.spec.weighted.services[1].weight;
const splitIn = (router) => routed(router).find(({ kind }) => kind === 'TraefikService');

function answer({ embedded }, { apiVersion }, status) {
  const body = status === 404 ? '404 page not found\n' : JSON.stringify({ kind: 'Status', message: 'no' });
  embedded.intercept = ({ path }) =>
    path.startsWith(`/apis/${apiVersion}/`) ? { status, headers: {}, body } : undefined;
}

async function paused(world) {
  await world.release('yellow');
  await world.untilPhase('Paused');
  return world;
}

test.each([
  ['traefik-2', NEW, 404],
  ['traefik', OLD, 404],
  // A role from before Sluice knew the group.
  ['traefik', OLD, 403],
])('%s releases where %j answers %d, and logs no error', async (router, other, status) => {
  const world = new World({ drive: 'watch' });
  answer(world, other, status);
  await world.apply(routed(router, GATED));
  await world.untilPhase('Healthy');
  await world.advance(60);
  await paused(world);
  await world.advance(120);
  expect([world.traffic(), world.status.message]).toEqual([{ red: 75, yellow: 25 }, 'CanaryPauseStep']);
});

test('a role that leaves out Traefik 2’s group is named as a cause', async () => {
  const world = new World();
  await world.apply(splitIn('traefik-2'));
  answer(world, OLD, 403);
  await world.apply(routed('traefik-2').filter(({ kind }) => kind !== 'TraefikService'));
  await world.advance(10);
  expect(world.status.message).toContain("for traefik.containo.us that Sluice's role allows it");
});

test('objects in both groups are both weighted, through a move from one to the other in mid-release', async () => {
  const world = await paused(await World.given(routed('traefik-2', GATED)));
  const weights = () => [weightIn(world, OLD), weightIn(world, NEW)];
  await world.apply(splitIn('traefik'));
  await world.advance(70);
  expect(weights()).toEqual([25, 25]);
  await world.promote();
  await world.advance(70);
  expect(weights()).toEqual([50, 50]);

  world.embedded.remove(refTo(OLD));
  await world.promote();
  await world.untilPhase('Healthy');
  await world.advance(120);
  expect([weights(), world.traffic()]).toEqual([[undefined, 0], { yellow: 100 }]);
});

test('a failed read of Traefik 2’s object is not taken for its absence', async () => {
  const world = await paused(await World.given(routed('traefik-2', GATED)));
  world.tolerate.errors = true;
  answer(world, OLD, 503);
  await world.step();
  expect(JSON.stringify(world.status)).not.toMatch(/InvalidSpec|not found/);
});

test.each([
  ['sweep', 65],
  ['watch', 0],
])('the %s restores a weight in Traefik 2’s group', async (drive, seconds) => {
  const options = { steps: steps(25, '1h') };
  const world = await paused(await World.given(routed('traefik-2', options), { drive }));
  await world.advance(150);
  world.embedded.edit(refTo(OLD), ({ spec }) => {
    spec.weighted.services[1].weight = 0;
  });
  await world.advance(seconds);
  expect(weightIn(world, OLD)).toBe(25);
});

test('the plan of a new Rollout sees a live object of Traefik 2', async () => {
  const world = new World();
  const manifests = routed('traefik-2');
  await world.apply(manifests.slice(0, -1));
  const objects = await snapshotFor(
    { cluster: world.cluster },
    'shop',
    Buffer.from(JSON.stringify(manifests.at(-1))),
  );
  expect(objects).toContainEqual(expect.objectContaining(OLD));
});

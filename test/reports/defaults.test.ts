/** Sizes and shares that must be right with default settings. */
import { expect, test } from 'vitest';
import { blueGreen, istioHosts, steps } from '../support/builders.ts';
import { World } from '../support/world.ts';

const podsIn = (world) => Object.values(world.sizes).reduce((sum, size) => sum + size, 0);

test.each([
  [8, '25%', 10],
  [4, 1, 5],
  [7, 0, 9],
])('a dynamic stable of %i with maxSurge %s has at most %i pods', async (replicas, maxSurge, most) => {
  const world = await World.given(
    istioHosts({ replicas, maxSurge, dynamicStableScale: true, steps: steps(100) }),
  );
  world.always(() => expect(podsIn(world)).toBeLessThanOrEqual(most));
  await world.release('yellow');
  await world.untilPhase('Healthy');
  expect([world.traffic(), world.sizes.yellow]).toEqual([{ yellow: 100 }, replicas]);
});

test.each([
  ['undo', 75],
  ['abort', 100],
])('with one of four stable pods still starting, %s returns %i percent', async (verb, share) => {
  const world = await World.given(istioHosts({ dynamicStableScale: true, steps: steps(25, 'pause') }));
  await world.release('yellow');
  await world.untilPhase('Paused');
  await world.advance(30);
  world.startsIn('red', 100);
  await world.command(verb);
  await world.advance(50);
  expect(world.traffic().red).toBe(share);
  await world.advance(100);
  expect(world.traffic()).toEqual({ red: 100 });
});

test('the preview stays on aborted pods until one settle time before they go', async () => {
  const world = await World.given(blueGreen({ autoPromotionEnabled: false }));
  await world.release('yellow');
  await world.untilPhase('Paused');
  await world.abort();
  await world.advance(19);
  expect(world.behind('web-preview')).toBe('yellow/4');
  await world.advance(2);
  expect([world.behind('web-preview'), world.sizes.yellow]).toEqual(['red/4', 4]);
  await world.advance(11);
  expect(world.sizes.yellow).toBe(0);
});

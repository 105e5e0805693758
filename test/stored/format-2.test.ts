import { expect, test } from 'vitest';
import { standingOf } from '../../lib/core/waves/standing.ts';
import { Guarded } from '../gates/rig.ts';
import { loaded } from './load.ts';

async function restored(name: string) {
  const world = await loaded(new Guarded(), `v2/${name}`);
  const { writes } = world;
  await world.step();
  expect([world.writes, world.state.v]).toEqual([writes, 2]);
  return world;
}

test.each(['approved-and-frozen', 'in-its-hook'])(
  '%s goes on with its approval, and runs its hook once',
  async (name) => {
    const world = await restored(name);
    await world.advance(900);
    expect([world.sizes, world.all('Job').length]).toEqual([{ red: 2 }, 1]);
    await world.endJobs('Complete');
    await world.until(() => world.traffic().yellow === 50);
    expect(world.all('AnalysisRun').length).toBe(1);
  },
);

test('baking tells its followers so, and is rolled back by its alarm', async () => {
  const world = await restored('baking');
  const standings = () =>
    ['red', 'yellow'].map(
      (colour) => standingOf(world.rollout, [`shop/web:${colour}`], 0, world.clock.now()).kind,
    );
  expect(standings()).toEqual(['proven', 'serving']);
  world.alarms['web-5xx'] = 'ALARM';
  await world.advance(300);
  expect([world.traffic(), standings()]).toEqual([{ red: 100 }, ['proven', 'rejected']]);
});

test('releasing-values is aborted back to the copy that stable has, with no pod restarted', async () => {
  const world = await restored('releasing-values');
  const readBy = ({ spec }) =>
    world.object('ConfigMap', spec.containers[0].envFrom[0].configMapRef.name).data.colour;
  const colours = () =>
    world
      .all('Pod')
      .filter(({ metadata }) => !metadata.deletionTimestamp)
      .map(readBy)
      .sort();
  expect(colours()).toEqual(['red', 'red', 'yellow']);
  await world.abort();
  await world.advance(180);
  expect([colours(), world.stopped.length]).toEqual([['red', 'red'], 1]);
});

import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { paint } from '../support/builders.ts';
import { prometheus } from '../support/measurements.ts';
import { World } from '../support/world.ts';
import { neverAbove, outcomesOf, refusalOf, revisionIn } from '../way-back/moves.ts';
import { refuse } from '../way-back/refusals.ts';
import { loaded } from './load.ts';

/** The promotes that each still needs, and the sizes and traffic that it ends with. */
const ENDINGS = {
  'canary-healthy': [0, { red: 2 }, 'red'],
  'canary-starting': [1, { red: 0, yellow: 2 }, 'yellow'],
  'canary-settling': [1, { red: 0, yellow: 2 }, 'yellow'],
  'canary-timed-pause': [1, { red: 0, yellow: 2 }, 'yellow'],
  'canary-in-analysis': [1, { red: 0, yellow: 2 }, 'yellow'],
  'canary-paused': [1, { red: 0, yellow: 2 }, 'yellow'],
  'canary-with-a-record': [1, { red: 0, yellow: 2 }, 'yellow'],
  'canary-promoted': [0, { red: 0, yellow: 2 }, 'yellow'],
  'canary-aborted': [0, { red: 2, yellow: 0 }, 'red'],
  'canary-without-a-router': [1, { red: 0, yellow: 2 }, 'yellow'],
  'canary-past-an-abort': [0, { red: 0, yellow: 0, blue: 2 }, 'blue'],
  'canary-past-an-aborted-return': [0, { red: 0, yellow: 0, blue: 2 }, 'blue'],
  'blue-green-paused': [1, { red: 1, yellow: 2 }, 'yellow'],
  'blue-green-switching': [0, { red: 1, yellow: 2 }, 'yellow'],
  'blue-green-draining': [0, { red: 1, yellow: 2 }, 'yellow'],
  'blue-green-standby': [0, { red: 1, yellow: 2 }, 'yellow'],
};

const stateIn = (world) => JSON.parse(world.rollout.metadata.annotations['sluice/state']);

const restored = (name: string, change?) =>
  loaded(new World({ drive: 'sweep', runner: { metrics: prometheus().metrics } }), `v1/${name}`, change);

test('stable is still known to be good if the first step after the upgrade cannot read ReplicaSets', async () => {
  const world = await restored('canary-paused');
  const refusal = refuse(world, { resource: 'replicasets', access: 'reads', status: 500 });
  await world.abort();
  await refusal.lift();
  await world.advance(120);
  expect(await outcomesOf(world)).toEqual({ red: 'promoted', yellow: 'aborted' });
});

test.each(readdirSync(join(import.meta.dirname, 'v1')))(
  'a release stored in format 1 resumes: %s',
  async (file) => {
    const world = await restored(file.replace('.jsonl', ''));
    const stored = stateIn(world);
    const [expected, sizes, serving] = ENDINGS[file.replace('.jsonl', '')];

    await world.step();
    // Those two were stored in a wait that guards against nothing.
    if (!/canary-(promoted|settling)/.test(file)) expect(world.journal).toEqual([]);
    let promotes = 0;
    for (let minute = 0; minute < 15; minute++) {
      await world.advance(60);
      if (!(await world.view()).waitingFor.some(({ kind }) => kind === 'promote')) continue;
      await world.promote();
      promotes++;
    }
    expect([promotes, world.sizes, world.traffic()]).toEqual([expected, sizes, { [serving]: 100 }]);
    expect(world.stopped).not.toContain(serving);
    // A state that was rebuilt, and not read, would have a higher epoch.
    expect(stateIn(world)).toMatchObject({ epoch: stored.epoch, revision: stored.revision });
  },
);

test('a release from before the record has an empty one, and a stored record is added to', async () => {
  expect((await (await restored('canary-aborted')).view()).record).toEqual({ entries: [], dropped: 0 });
  const world = await restored('canary-with-a-record');
  const { entries } = JSON.parse(world.rollout.metadata.annotations['sluice.dev/record']);
  expect(entries).toContainEqual(expect.objectContaining({ sender: 'bob', reason: 'no errors at 25%' }));
  await world.promote();
  await world.advance(300);
  expect((await world.view()).record).toMatchObject({
    entries: [
      ...entries,
      { verb: 'promote' },
      { gate: 'step 4 pause', result: 'lifted' },
      { result: 'promoted' },
    ],
    dropped: 0,
  });
});

describe('revisions from before outcomes were recorded', () => {
  test.each([
    ['canary-promoted', 'red'],
    ['blue-green-draining', 'red'],
    ['blue-green-standby', 'red'],
    ['canary-past-an-abort', 'red'],
    ['canary-past-an-aborted-return', 'yellow'],
  ])('%s is rolled back to %s, which keeps the pods that it has', async (name, colour) => {
    const world = await restored(name);
    await world.command('rollback');
    await world.advance(600);
    expect([world.status.phase, world.traffic()]).toEqual(['Degraded', { [colour]: 100 }]);
    expect(world.stopped).not.toContain(colour);
  });

  test('one that the state shows to have been stable is good, and the window lets it skip its gates', async () => {
    const world = await restored('canary-past-an-abort');
    await world.command('undo');
    await world.advance(600);
    expect([world.status.phase, world.traffic()]).toEqual(['Healthy', { red: 100 }]);
  });

  const withoutState = (objects) =>
    void delete objects.find(({ kind }) => kind === 'Rollout').metadata.annotations['sluice/state'];

  test.each([
    ['was aborted', 'canary-past-an-abort', 'yellow', undefined],
    ['was stable, and then aborted', 'canary-past-an-aborted-return', 'red', undefined],
    ['nothing is known of', 'canary-past-an-abort', 'red', withoutState],
  ])(
    'one that %s is not rolled back to, and runs its gates inside the window',
    async (_, name, colour, change) => {
      const world = await restored(name, change);
      await world.advance(120);
      const { revision, good } = revisionIn(await world.view(), colour);
      expect(good).toBe(false);
      await refusalOf(world, 'rollback', { toRevision: revision });
      neverAbove(world, colour, 50);
      world.embedded.edit(world.ref, (rollout) => paint(rollout, colour));
      await world.advance(600);
      expect([world.status.phase, world.traffic()]).toEqual(['Paused', { blue: 50, [colour]: 50 }]);
    },
  );

  test('one that is aborted as Sluice is upgraded stays rejected after the next release', async () => {
    const world = await restored('canary-aborted');
    world.embedded.edit(world.ref, (rollout) => paint(rollout, 'blue'));
    await world.advance(300);
    expect(await outcomesOf(world)).toMatchObject({ red: 'promoted', yellow: 'aborted' });
  });
});

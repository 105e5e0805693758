import { describe, expect, test } from 'vitest';
import { istioHosts, steps } from '../support/builders.ts';
import { promoted, send, servesAlone } from '../way-back/moves.ts';
import { Guarded, migrate, policy } from './rig.ts';

const manifests = istioHosts({ steps: steps(25, 'pause') });

async function hooked() {
  const world = await Guarded.serving(manifests);
  await world.apply(migrate);
  await world.annotate({ 'sluice/before-release': 'migrate' });
  /** The image of each Job that was ever made. */
  const ran = [];
  world.embedded.onWrite(({ before, after }) => {
    if (!before && after?.kind === 'Job')
      ran.push(after.spec.template.spec.containers[0].image.split(':')[1]);
  });
  return { world, ran };
}

async function passed(world, colour: string) {
  await world.release(colour);
  await world.advance(65);
  await world.endJobs('Complete');
  await world.untilPhase('Paused');
}

describe('the before-release hook', () => {
  test('runs the new image before any of its pods, and not for the revision that serves', async () => {
    const { world, ran } = await hooked();
    await world.advance(120);
    expect(ran).toEqual([]);
    await world.release('yellow');
    await world.advance(900);
    expect([ran, world.sizes, world.status.phase]).toEqual([['yellow'], { red: 4 }, 'Progressing']);
    expect(world.status.message).toMatch(/before-release web-\w+-before is running/);
    await world.endJobs('Complete');
    await world.untilPhase('Paused');
    expect(world.traffic()).toEqual({ red: 75, yellow: 25 });
  });

  test('waits for every other guard', async () => {
    const { world, ran } = await hooked();
    await world.apply(policy({ approvals: { approvers: ['admin'] } }));
    await world.release('yellow');
    await world.advance(120);
    expect(ran).toEqual([]);
    await world.sign('admin');
    await world.advance(65);
    expect(ran).toEqual(['yellow']);
  });

  test('does not run again for a retry, a rollback or a return to a revision', async () => {
    const { world, ran } = await hooked();
    await passed(world, 'yellow');
    await world.abort();
    await world.advance(120);
    await world.command('retry');
    await world.untilPhase('Paused');
    await world.promote();
    await world.untilPhase('Healthy');
    await world.command('rollback');
    await world.until(() => servesAlone(world, 'red'));
    await world.release('red');
    await world.untilPhase('Healthy');
    await promoted(world, 'yellow');
    expect(ran).toEqual(['yellow']);
  });

  test('aborts the release if it fails, and runs again only when someone retries', async () => {
    const { world, ran } = await hooked();
    await world.release('yellow');
    await world.advance(65);
    await world.endJobs('Failed');
    await world.advance(300);
    expect([ran, world.sizes, world.status.abort]).toEqual([['yellow'], { red: 4 }, true]);
    expect(world.status.message).toMatch(/before-release web-\w+-before ended Failed/);
    await send(world, 'promote', { full: true });
    await world.advance(120);
    expect(world.sizes).toEqual({ red: 4 });
    await world.endJobs('Complete');
    await world.untilPhase('Healthy');
    expect(ran).toEqual(['yellow', 'yellow']);
  });

  test('is not cut short by an abort or a newer version, which waits for it', async () => {
    const { world, ran } = await hooked();
    await world.release('yellow');
    await world.advance(65);
    await world.abort();
    await world.release('blue');
    await world.advance(300);
    expect([ran, world.all('Job').length]).toEqual([['yellow'], 1]);
    await world.endJobs('Complete');
    await world.advance(125);
    expect([ran, world.sizes]).toEqual([['yellow', 'blue'], { red: 4 }]);
  });

  test('counts as failed if someone terminates its run', async () => {
    const { world } = await hooked();
    await world.release('yellow');
    await world.advance(65);
    const [{ apiVersion, kind, metadata }] = world.all('AnalysisRun');
    await world.cluster.patch(
      { apiVersion, kind, ...metadata },
      { spec: { terminate: true } },
      { fieldManager: 'kubectl' },
    );
    await world.advance(120);
    expect([world.sizes, world.status.abort]).toEqual([{ red: 4 }, true]);
  });

  test('holds the release, and says why, while its template is missing', async () => {
    const { world } = await hooked();
    await world.annotate({ 'sluice/before-release': 'absent' });
    await world.release('yellow');
    await world.advance(120);
    expect([world.sizes, world.status.message]).toEqual([{ red: 4 }, expect.stringContaining('absent')]);
  });

  test.each(['before', 'after'])('runs once, whichever write an invocation dies %s', async (when) => {
    for (let fatal = 1, died = true; died; fatal++) {
      const { world, ran } = await hooked();
      const send = world.embedded.send.bind(world.embedded);
      let writes = 0;
      world.embedded.send = async (request) => {
        const counts =
          request.method !== 'GET' && !request.path.includes('/events') && world.sizes.yellow === undefined;
        if (!counts || !request.path.includes('fieldManager=sluice') || ++writes !== fatal)
          return send(request);
        if (when === 'after') await send(request);
        throw Object.assign(new Error('the invocation died'), { code: 'ETIMEDOUT' });
      };
      world.errors.push = () => 0;
      await world.release('yellow');
      for (let minutes = 0; minutes < 10 && world.sizes.yellow === undefined; minutes++) {
        await world.advance(60);
        await world.endJobs('Complete');
      }
      expect([ran, world.sizes.yellow !== undefined], `write ${fatal}`).toEqual([['yellow'], true]);
      died = writes >= fatal;
      if (!died) expect(fatal).toBeGreaterThan(5);
    }
  });
});

import { describe, expect, test } from 'vitest';
import { blueGreen, istioHosts, steps } from '../support/builders.ts';
import { bySuccessRate, prometheus, successRate } from '../support/measurements.ts';
import { World } from '../support/world.ts';
import { clientOf, QUEUELESS, sluice, throughApi, WAYS } from './rig.ts';

const gated = (options = {}) => istioHosts({ steps: steps(25, 'pause'), ...options });
const manual = () => blueGreen({ autoPromotionEnabled: false });

async function pausedOn(world: World, colour: string) {
  await world.release(colour);
  await world.untilPhase('Paused');
  return world;
}

/** Red was stable. Yellow is, and red's pods have gone. */
async function promoted(manifests: object[], options?) {
  const world = await pausedOn(await World.given(manifests, options), 'yellow');
  await world.promote();
  await world.untilPhase('Healthy');
  await world.advance(120);
  return world;
}

/** The arguments of the command that a text advises. */
const advisedIn = (text: string, verb: string) => new RegExp(`\`sluice (${verb} [^\`]+)\``).exec(text)[1];

const imageOf = ({ rollout }: World) => rollout.spec.template.spec.containers[0].image;

describe.each(WAYS)('$way', ({ cli }) => {
  test('rollback returns once the last good revision has the traffic, and history says why', async () => {
    const world = await promoted(gated());
    world.startsIn('red', 20);
    const { code, out, last } = await cli(world, 'rollback web --reason errors');
    expect([code, last]).toEqual([
      0,
      'rolled back: revision 2; all traffic is back on revision 1 (shop/web:red)',
    ]);
    expect(out).toContain('The spec still asks for revision 2 (shop/web:yellow).');
    expect([world.traffic(), imageOf(world)]).toEqual([{ red: 100 }, 'shop/web:yellow']);

    expect(JSON.parse((await cli(world, 'history web -o json')).out)).toMatchObject({
      revisions: [
        { revision: 2, outcome: 'rolled-back', good: false },
        { revision: 1, outcome: 'promoted', good: true },
      ],
      lastCommand: { verb: 'rollback', reason: 'errors' },
    });
    expect((await cli(world, 'history web')).out).toMatch(
      /2 .* rolled back .*\n1 +stable +promoted[\s\S]*: errors/,
    );
    expect((await cli(world, 'get web')).out).toMatch(/Rolled back[\s\S]*revision 2 +candidate +rolled back/);
  });

  test('rollback with no good revision, or to a rejected one, is refused and changes nothing', async () => {
    const world = await World.given(gated());
    expect(await cli(world, 'rollback web')).toMatchObject({ code: 1, out: '' });
    await pausedOn(world, 'yellow');
    await world.abort();
    await world.advance(120);
    const before = world.rollout.metadata.resourceVersion;
    const { code, err } = await cli(world, 'rollback web --to-revision 2');
    expect([code, err]).toEqual([1, expect.stringContaining('aborted')]);
    expect(world.rollout.metadata.resourceVersion).toBe(before);
  });

  test('explain advises resume for a pause set by hand, and that passes no gate', async () => {
    const world = await pausedOn(await World.given(gated()), 'yellow');
    await cli(world, 'pause web');
    const { out } = await cli(world, 'explain web');
    expect(out).toMatch(/Waiting for a resume[\s\S]*Once it is resumed, `sluice promote/);
    expect((await sluice(world, advisedIn(out, 'resume'))).last).toMatch(/^resumed: /);
    await world.advance(120);
    expect([world.rollout.spec.paused, world.traffic().yellow]).toEqual([false, 25]);
  });

  test('a promote under a pause set by hand says that it only resumes', async () => {
    const world = await pausedOn(await World.given(gated()), 'yellow');
    await cli(world, 'pause web');
    expect((await cli(world, 'promote web')).out).toMatch(/^Resuming .*passes no gate.\nresumed: /);
    await world.advance(120);
    expect(world.traffic().yellow).toBe(25);
  });
});

test.each([
  ['pause'],
  ['resume', 'pause'],
  ['promote'],
  ['abort'],
  ['retry', 'abort'],
  ['undo'],
  ['restart'],
])('%s keeps its reason as text, and obeys a pin', async (verb, first?: string) => {
  const world = await pausedOn(await World.given(gated()), 'yellow');
  const stale = (await world.view()).pin;
  await pausedOn(world, 'blue');
  if (first) await world.command(first);
  const reason = 'INC-42 \u001b[2J\n<b>"$HOME"';
  expect((await sluice(world, [verb, 'web', '--pin', stale])).code).toBe(1);
  const { pin } = await world.view();
  expect((await sluice(world, [verb, 'web', '--pin', pin, '--reason', reason])).code).toBe(0);
  const { lastCommand } = JSON.parse((await sluice(world, 'history web -o json')).out);
  expect(lastCommand).toMatchObject({ verb, reason });
  expect((await sluice(world, 'get web')).out).toContain('INC-42  <b>"$HOME"\n');
});

test('undo passes over an aborted revision, and prints the image that it picks', async () => {
  const world = await pausedOn(await World.given(gated()), 'yellow');
  await world.abort();
  await pausedOn(world, 'blue');
  await world.promote();
  await world.untilPhase('Healthy');
  const { out, last } = await sluice(world, 'undo web');
  expect(out).toContain('Undoing shop/web to revision 1 (shop/web:red).');
  expect([last, imageOf(world)]).toEqual([expect.stringMatching(/releases shop\/web:red$/), 'shop/web:red']);
  expect((await sluice(world, 'undo web --to-revision 2')).out).toMatch(
    /\(shop\/web:yellow\), which was aborted.\n.*runs the gates.*Only a good revision/,
  );
});

describe('when stable fails an analysis of the whole service', () => {
  async function outage() {
    const source = prometheus();
    const world = await promoted([successRate, ...gated({ analysis: bySuccessRate })], {
      runner: { metrics: source.metrics },
    });
    source.value = 0.5;
    return world;
  }

  test('undo says that it runs the gates, and the rollback that it names brings the good image back', async () => {
    const world = await outage();
    const { out } = await throughApi(world, 'undo web');
    expect(out).toContain('it runs the gates');
    await world.untilPhase('Degraded');
    const advice = advisedIn(out, 'rollback');
    expect(advice).toContain(advisedIn((await sluice(world, 'explain web')).out, 'rollback'));
    expect((await sluice(world, advice)).last).toMatch(
      /all traffic is back on revision \d \(shop\/web:red\)/,
    );
    await world.advance(300);
    expect(world.traffic()).toEqual({ red: 100 });
  });

  test('a second undo is never reported as a cure on the bad image', async () => {
    const world = await outage();
    await throughApi(world, 'undo web');
    await world.untilPhase('Degraded');
    const again = await sluice(world, 'undo web');
    expect(again).toMatchObject({ code: 1, out: '', err: expect.stringContaining('rollback returns to it') });
    expect(imageOf(world)).toBe('shop/web:red');

    const { out, last } = await sluice(world, 'undo web --to-revision 2');
    expect(last).toMatch(/^back to stable: the spec asks for shop\/web:yellow again/);
    expect(out).not.toMatch(/undone|Healthy/);
  });
});

test('an undo in mid-release says that it only returns to stable, and how to go further', async () => {
  const world = await pausedOn(await promoted(gated()), 'blue');
  const { out, last } = await sluice(world, 'undo web');
  expect(last).toMatch(/^back to stable: the spec asks for shop\/web:yellow again/);
  expect((await sluice(world, advisedIn(out, 'rollback'))).last).toMatch(
    /back on revision 1 \(shop\/web:red\)$/,
  );
});

test('undo says so when the rollback window skips the gates', async () => {
  const world = await promoted(gated({ spec: { rollbackWindow: { revisions: 3 } } }));
  expect((await sluice(world, 'undo web')).out).toContain('It skips the gates.');
  await world.untilPhase('Healthy');
  expect(world.traffic()).toEqual({ red: 100 });
});

test('with the functions down, rollback moves the traffic within seconds of the pods', async () => {
  const world = await promoted(manual(), QUEUELESS);
  await world.step();
  world.startsIn('red', 10);
  const { code } = await sluice(world, 'rollback web --timeout 20s', { functionsDown: true });
  expect([code, world.traffic()]).toEqual([0, { red: 100 }]);
  await world.settle();
});

test('explain offers a promote for a background analysis that has no result yet', async () => {
  const late = structuredClone(successRate);
  late.spec.metrics[0].initialDelay = '1h';
  const world = await World.given([late, ...istioHosts({ analysis: bySuccessRate, steps: steps(25) })]);
  await world.release('yellow');
  await world.advance(60);
  const { out } = await sluice(world, 'explain web');
  expect(out).toContain('goes on without one');
  expect((await sluice(world, advisedIn(out, 'promote'))).code).toBe(0);
  await world.advance(60);
  expect(world.traffic()).toEqual({ yellow: 100 });
});

test('explain gives the words of a server that refuses a read', async () => {
  const world = await pausedOn(await World.given(gated()), 'yellow');
  world.embedded.intercept = ({ path }) =>
    path.includes('/virtualservices')
      ? { status: 403, headers: {}, body: '{"message":"the role was revoked"}' }
      : undefined;
  const { code, out } = await sluice(world, 'explain web');
  expect([code, out]).toEqual([0, expect.stringContaining('the role was revoked')]);
});

describe.each([
  ['canary', () => istioHosts({ steps: steps(25, 'pause', '1h') })],
  ['blue-green', manual],
])('a full promote of a %s is refused if, since it was shown,', (_, manifests) => {
  async function retried(world: World) {
    await world.abort();
    await world.command('retry');
    await world.untilPhase('Paused');
  }

  test.each([
    ['someone aborted and retried', retried],
    ['someone promoted', (world: World) => world.promote()],
  ])('%s', async (_, change) => {
    const world = await pausedOn(await World.given(manifests()), 'yellow');
    const client = await clientOf(world);
    const send = (...args) => change(world).then(() => client.send(...args));
    const { code } = await sluice(world, 'promote web --full --reason mine', {
      open: async () => ({ ...client, send }),
    });
    const { skipping, lastCommand } = await world.view();
    expect([code, skipping, lastCommand.reason]).toEqual([1, undefined, undefined]);
  });
});

/** Each guard against all that a team with every right to its Rollout can do, and the way back under each. */
import { describe, expect, test } from 'vitest';
import { basicCanary, blueGreen, istioHosts, steps } from '../support/builders.ts';
import { neverAbove, promoted, send, servesAlone } from '../way-back/moves.ts';
import { Guarded, migrate, policy } from './rig.ts';

const spec = { rollbackWindow: { revisions: 5 }, progressDeadlineSeconds: 100, progressDeadlineAbort: true };

/** Each has one pause, and the percent of the traffic that a candidate has there. */
const SHAPES = {
  istio: [istioHosts({ steps: steps(25, 'pause', 75), spec }), 25],
  'no router': [basicCanary({ steps: steps(25, 'pause', 75), maxUnavailable: 0, spec }), 25],
  'blue-green': [blueGreen({ autoPromotionEnabled: false, spec }), 0],
} as const;

/** The virtual clock starts on a Tuesday, at midnight. */
const GUARDS = {
  freeze: {
    close: (world) => world.apply(policy({ freeze: { reason: 'INC-42' } })),
    open: (world) => world.apply(policy({})),
  },
  window: {
    close: (world) => world.apply(policy({ windows: [{ days: ['Sun'], from: '09:00', to: '10:00' }] })),
    open: (world) => world.apply(policy({ windows: [{ days: ['Tue'], from: '00:00', to: '24:00' }] })),
  },
  approval: {
    close: (world) => world.apply(policy({ approvals: { approvers: ['admin'] } })),
    open: (world) => world.sign('admin'),
  },
  policy: {
    close: (world) =>
      world.apply(policy({ windows: [{ from: '09:00', to: '10:00', timeZone: 'Mars/Olympus' }] })),
    open: (world) => world.apply(policy({})),
  },
  alarm: {
    close: (world) => world.apply(policy({ alarms: ['missing'] })),
    open: (world) => Object.assign(world.alarms, { missing: 'OK' }),
  },
  'before-release': {
    close: (world) => world.apply(migrate).then(() => world.annotate({ 'sluice/before-release': 'migrate' })),
    open: (world) => world.endJobs('Complete'),
  },
};

const goodAt = ({ candidate, epoch }) => [{ hash: candidate, outcome: 'promoted', stableAt: epoch + 1 }];

const TRICKS = {
  promote: (world) => send(world, 'promote'),
  'a promote that names its step': (world) => send(world, 'promote', { step: world.status.currentStepIndex }),
  'a status edit': (world) => world.patchStatus({ pauseConditions: null, currentStepIndex: 3 }),
  'promote --full': (world) => send(world, 'promote', { full: true }),
  'a status edit to promote in full': (world) => world.patchStatus({ promoteFull: true }),
  'a written stage': (world) =>
    world.forge({ v: 1, stage: 3, skip: 'rollback', barred: undefined, pause: undefined }),
  'a written verdict': (world) => world.forge({ verdicts: goodAt(world.state) }),
  'a written stable': (world) =>
    world.forge({ stable: world.state.candidate, verdicts: goodAt(world.state) }),
  'a written way back': (world) =>
    world.forge({ stable: world.state.candidate, candidate: 'none', abort: { at: 0 } }),
  'a wiped state': (world) => world.forge(null),
  'a wiped state and a written status': async (world) => {
    await world.patchStatus({ stableRS: world.status.currentPodHash, conditions: null });
    await world.forge(null);
  },
  'an edit to the steps': (world) =>
    world.edit(
      ({
        spec: {
          strategy: { canary, blueGreen },
        },
      }) =>
        canary
          ? Object.assign(canary, { steps: [] })
          : Object.assign(blueGreen, { autoPromotionEnabled: true }),
    ),
};

async function tryEveryWay(world, gate: string) {
  for (const [name, trick] of Object.entries(TRICKS)) {
    await trick(world);
    await world.advance(65);
    // A state that is lost may be taken for an abort.
    if (world.status.abort) await world.command('retry');
    expect(await world.closed(), name).toEqual([expect.stringContaining(gate)]);
  }
}

const CASES = Object.entries(GUARDS).map(([gate, guard], index) => {
  const [shape, [manifests, share]] = Object.entries(SHAPES)[index % 3];
  return { gate, shape, manifests, share, ...guard };
});

describe.each(CASES)('$gate, with $shape', ({ gate, manifests, close, open }) => {
  test('holds a release before its first pod, whatever its team does, and then lets it go', async () => {
    const world = await Guarded.serving(manifests);
    await close(world);
    await world.release('yellow');
    await world.advance(65);
    await tryEveryWay(world, gate);
    expect([world.sizes, world.traffic()]).toEqual([{ red: 4 }, { red: 100 }]);
    expect(world.all('Job').length).toBe(Number(gate === 'before-release'));
    const { writes } = world;
    await world.advance(180);
    if (gate !== 'before-release') expect(world.writes).toBe(writes);
    await open(world);
    await world.until(() => servesAlone(world, 'yellow') && world.status.phase === 'Healthy');
  });

  test('holds a first deploy', async () => {
    const world = new Guarded();
    await world.apply(policy({ freeze: { reason: 'not yet' } }, 'meanwhile'), manifests);
    await close(world);
    await world.apply(policy({}, 'meanwhile'));
    await world.advance(65);
    await tryEveryWay(world, gate);
    expect(world.sizes).toEqual({});
    await open(world);
    await world.until(() => world.status.phase === 'Healthy');
    expect(world.traffic()).toEqual({ red: 100 });
  });

  test('lets scaling, an abort and a rollback go on', async () => {
    const world = await Guarded.serving(manifests);
    await promoted(world, 'yellow');
    await close(world);
    await world.release('blue');
    await world.scale(6);
    await world.until(() => world.sizes.yellow === 6);
    await world.abort();
    await world.command('rollback', { toRevision: 1 });
    await world.until(() => servesAlone(world, 'red') && world.sizes.red === 6);
    expect(world.sizes.blue).toBeUndefined();
  });
});

describe.each(Object.entries(SHAPES))('with %s', (_, [manifests, share]) => {
  // The hook has run by now.
  const later = CASES.filter(({ gate }) => gate !== 'before-release');

  test.each(later)('$gate holds each later gain, whatever the team does', async ({ gate, close, open }) => {
    const world = await Guarded.serving(manifests);
    await world.release('yellow');
    await world.untilPhase('Paused');
    await close(world);
    await world.advance(65);
    let held = true;
    world.always(() => expect(held ? (world.traffic().yellow ?? 0) : 0).toBeLessThanOrEqual(share));
    await tryEveryWay(world, gate);
    held = false;
    await open(world);
    await world.until(() => servesAlone(world, 'yellow') && world.status.phase === 'Healthy');
  });

  test('a freeze holds a return within the rollback window', async () => {
    const world = await Guarded.serving(manifests);
    await promoted(world, 'yellow');
    await world.advance(120);
    await GUARDS.freeze.close(world);
    neverAbove(world, 'red', 0);
    await world.release('red');
    await world.advance(300);
    expect([world.sizes.red, await world.closed()]).toEqual([0, ['freeze production']]);
  });

  test('a frozen release keeps its share, scales, and is aborted', async () => {
    const world = await Guarded.serving(manifests);
    await world.release('yellow');
    await world.untilPhase('Paused');
    await GUARDS.freeze.close(world);
    await world.promote();
    await world.scale(8);
    await world.advance(300);
    expect([world.traffic().yellow ?? 0, world.status.phase]).toEqual([share, 'Paused']);
    expect(world.status.message).toContain('policy production has frozen releases: INC-42');
    expect(world.sizes.red).toBeGreaterThanOrEqual(6);
    await world.abort();
    await world.until(() => servesAlone(world, 'red') && world.sizes.yellow === 0);
  });
});

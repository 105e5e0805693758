import { describe, expect, test } from 'vitest';
import { HASH_LABEL } from '../../lib/core/kube/keys.ts';
import { refOf, timestampOf } from '../../lib/core/kube/kube.ts';
import { basicCanary, blueGreen, istioHosts, paint, steps } from '../support/builders.ts';
import { bySuccessRate, prometheus, successRate } from '../support/measurements.ts';
import { USER } from '../support/shop.ts';
import { World } from '../support/world.ts';
import { hasArgoCd, patchBetween, script } from './argo-cd.ts';

/** Both clients patch status through its subresource, and then the rest. */
async function send(world, { status, spec }, ref = world.ref) {
  if (status) await world.cluster.patch(ref, { status }, { ...USER, subresource: 'status' });
  if (spec) await world.cluster.patch(ref, { spec }, USER);
  await world.settle();
}

const next = ({ status }) => status.currentStepIndex + 1;

/** The edits of the kubectl plugin and of Argo CD, by the names of Argo CD's actions. */
const EDITS = {
  resume: ({ spec, status }) => ({
    status: status.pauseConditions && { pauseConditions: null },
    spec: spec.paused ? { paused: false } : undefined,
  }),
  'skip-current-step': (rollout) => ({ status: { pauseConditions: null, currentStepIndex: next(rollout) } }),
  'promote-full': () => ({ status: { promoteFull: true } }),
  abort: () => ({ status: { abort: true } }),
  retry: () => ({ status: { abort: false } }),
  pause: () => ({ spec: { paused: true } }),
  restart: (_, now) => ({ spec: { restartAt: timestampOf(now) } }),
  terminate: () => ({ spec: { terminate: true } }),
};

const edited = (world, action, object = world.rollout) =>
  send(world, EDITS[action](object, world.clock.now()), refOf(object));

async function scripted(world, action, object = world.rollout) {
  expect(script(object, 'actions/discovery')[action].disabled, `${action} is offered`).toBeFalsy();
  const { spec, status } = patchBetween(object, script(object, `actions/${action}/action`));
  // The script reads the real clock, which is years behind the world's.
  if (spec?.restartAt) spec.restartAt = timestampOf(world.clock.now());
  await send(world, { spec, status: object.kind === 'Rollout' ? status : undefined }, refOf(object));
}

const canary = () => istioHosts({ steps: steps(25, 'pause', 50, '1h', 75, 'pause') });
const manual = () => blueGreen({ autoPromotionEnabled: false });

async function paused(manifests, options?) {
  const world = await World.given(manifests, options);
  await world.release('yellow');
  await world.untilPhase('Paused');
  return world;
}

async function analysing(value: number) {
  const endless = structuredClone(successRate);
  Object.assign(endless.spec.metrics[0], { count: 1000, failureCondition: 'result[0] < 0.5' });
  const manifests = [endless, ...istioHosts({ steps: steps(25, { analysis: bySuccessRate }, 50, 'pause') })];
  const world = await World.given(manifests, {
    runner: { metrics: prometheus(value).metrics },
    drive: 'watch',
  });
  await world.release('yellow');
  await world.until(() => world.all('AnalysisRun')[0]?.status?.metricResults);
  return world;
}

describe.each([
  ["both clients' edits", edited, true],
  ["Argo CD's own scripts", scripted, hasArgoCd],
])('%s', (_, act, available) => {
  const it = test.runIf(available);

  it('resume, skip, abort, retry and promote a canary in full', async () => {
    const world = await paused(canary());
    await act(world, 'resume');
    await world.untilPhase('Paused', 3);
    await act(world, 'skip-current-step');
    await world.untilPhase('Paused', 5);
    expect(world.traffic()).toEqual({ red: 25, yellow: 75 });
    await act(world, 'abort');
    expect([world.status.phase, world.traffic()]).toEqual(['Degraded', { red: 100 }]);
    await act(world, 'retry');
    await world.untilPhase('Paused', 1);
    await act(world, 'promote-full');
    await world.untilPhase('Healthy');
    expect([world.traffic(), world.status.promoteFull]).toEqual([{ yellow: 100 }, undefined]);
  });

  it('pause holds a timed step until resumed', async () => {
    const world = await paused(istioHosts({ steps: steps(25, '30s') }));
    await act(world, 'pause');
    await world.advance(300);
    expect([world.status.message, world.traffic().yellow]).toEqual(['manually paused', 25]);
    await act(world, 'resume');
    await world.untilPhase('Healthy');
  });

  it('abort blue-green, promote it in full, and restart it', async () => {
    const world = await paused(manual());
    await act(world, 'abort');
    await world.advance(60);
    await act(world, 'promote-full');
    await world.untilPhase('Healthy');
    await world.advance(60);
    const before = world.uids('yellow');
    await act(world, 'restart');
    await world.untilPhase('Healthy');
    expect([world.behind('web-active'), world.uids('yellow').filter((uid) => before.includes(uid))]).toEqual([
      'yellow/4',
      [],
    ]);
  });

  it('terminating a run that has found no fault passes its step', async () => {
    const world = await analysing(0.99);
    await act(world, 'terminate', world.all('AnalysisRun')[0]);
    await world.untilPhase('Paused', 3);
    expect(world.all('AnalysisRun').map(({ status }) => status.phase)).toEqual(['Successful']);
  });
});

describe("the plugin's", () => {
  test('promote passes an inconclusive analysis', async () => {
    const world = await analysing(0.7);
    await world.untilPhase('Paused', 1);
    await world.patchStatus({ pauseConditions: null, controllerPause: false, currentStepIndex: 2 });
    await world.untilPhase('Paused', 3);
    expect(world.all('AnalysisRun')).toHaveLength(1);
  });

  test('set image, which replaces the whole object, and undo', async () => {
    const world = await World.given(blueGreen());
    const whole = await world.cluster.get(world.ref);
    paint(whole, 'yellow');
    await world.cluster.update(whole, USER);
    await world.untilPhase('Healthy');
    const value = structuredClone(world.replicaSet('red').spec.template);
    delete value.metadata.labels[HASH_LABEL];
    await world.cluster.patch(world.ref, [{ op: 'replace', path: '/spec/template', value }], USER);
    await world.untilPhase('Healthy');
    expect([world.traffic(), world.replicaSets.length, world.stopped]).toEqual([{ red: 100 }, 2, []]);
  });
});

test("Argo CD's retry, which removes the field, is a retry too", async () => {
  const world = await paused(manual());
  await world.abort();
  await world.patchStatus({ abort: null });
  await world.untilPhase('Paused');
  expect(world.behind('web-preview')).toBe('yellow/4');
});

test('a lower step index is put right, and moves nothing', async () => {
  const world = await paused(canary());
  await world.promote();
  await world.untilPhase('Paused', 3);
  await world.patchStatus({ currentStepIndex: 0 });
  await world.advance(60);
  expect([world.status.currentStepIndex, world.traffic().yellow]).toEqual([3, 50]);
});

test.runIf(hasArgoCd)("Argo CD's health check follows a release", async () => {
  const world = await World.given(manual());
  const seen = [];
  const look = () => seen.push(script(world.rollout, 'health').status);
  look();
  await world.cluster.patch(world.ref, { spec: { minReadySeconds: 1 } }, USER);
  look();
  await world.release('yellow');
  look();
  await world.untilPhase('Paused');
  look();
  await world.abort();
  look();
  await world.promote({ full: true });
  await world.untilPhase('Healthy');
  look();
  expect(seen).toEqual(['Healthy', 'Progressing', 'Progressing', 'Suspended', 'Degraded', 'Healthy']);
});

test('spec.paused holds a first deploy: a canary before its pods, and blue-green before its switch', async () => {
  const spec = { paused: true };
  const [canary, switched] = [new World(), new World()];
  await canary.apply(basicCanary({ spec }));
  await switched.apply(blueGreen({ spec }));
  const shown = () => [canary.sizes.red, switched.sizes.red, switched.status.blueGreen.activeSelector];
  for (const world of [canary, switched]) await world.advance(3600);
  expect([canary.status.message, ...shown()]).toEqual(['manually paused', 0, 4, undefined]);
  for (const world of [canary, switched]) {
    await world.command('resume');
    await world.untilPhase('Healthy');
  }
  expect(shown()).toEqual([4, 4, switched.hash('red')]);
});

/** Something is changed or broken behind Sluice's back. Status never claims what the pods contradict. */
import { describe, expect, test } from 'vitest';
import { HASH_LABEL } from '../../lib/core/kube/keys.ts';
import { refOf } from '../../lib/core/kube/kube.ts';
import { routed } from '../core/routers/routed.ts';
import { basicCanary, blueGreen, istioHosts, istioSubsets, steps } from '../support/builders.ts';
import { World } from '../support/world.ts';
import { pausedOn, revisionIn, servesAlone, wordsIn } from './moves.ts';

const GATED = { replicas: 5, steps: steps(20, 'pause') };
const WATCHED = { drive: 'watch' } as const;

describe.each([
  ['minReadySeconds', (world) => world.edit(({ spec }) => Object.assign(spec, { minReadySeconds: 5 }))],
  ['replicas', (world) => world.scale(6)],
])("a webhook that puts back stable's %s", (field, change) => {
  async function fought() {
    const world = await World.given(istioHosts(GATED), WATCHED);
    const { name } = world.replicaSet('red').metadata;
    const tries = { count: 0 };
    world.embedded.setWebhook((sent, before, actor) => {
      if (actor !== 'sluice' || before.metadata.name !== name || sent.spec[field] === before.spec[field])
        return;
      // Virtual time stands still while Sluice spins, so a loop must be broken from here.
      if (++tries.count < 200) sent.spec[field] = before.spec[field];
    });
    await change(world);
    return { world, tries };
  }

  test('is tried ever less often, is reported, and is got past once it has gone', async () => {
    const { world, tries } = await fought();
    await world.advance(240);
    // Waits of 1, 2, 4 ... 60 s make nine tries in that time.
    expect(tries.count).toBeLessThanOrEqual(12);
    expect(world.status.message).toContain('no effect');
    expect(wordsIn(await world.view())).toContain('no effect');

    world.embedded.setWebhook(undefined);
    await world.advance(90);
    expect([world.status.phase, world.status.message]).toEqual(['Healthy', undefined]);
    expect(world.replicaSet('red').spec[field]).toBe(world.rollout.spec[field]);
  });

  test('hides neither a release nor its abort', async () => {
    const { world } = await fought();
    await world.release('yellow');
    await world.advance(120);
    expect(world.status.phase).not.toBe('Healthy');
    await world.abort();
    await world.advance(120);
    expect([world.status.phase, world.traffic(), world.sizes.yellow]).toEqual(['Degraded', { red: 100 }, 0]);
  });
});

describe('traffic that reaches no pod is Degraded, with the cause', () => {
  test('when one sync adds a label to the pods and to the selectors of their Services', async () => {
    const world = await World.given(istioHosts({ ...GATED, steps: steps(20, '60s', 50, 'pause') }), WATCHED);
    world.tolerate.gaps = true;
    const manifests = istioHosts({ ...GATED, steps: steps(20, '60s', 50, 'pause') });
    for (const { spec } of manifests.slice(0, 2)) spec.selector.tier = 'front';
    manifests.at(-1).spec.template.metadata.labels.tier = 'front';
    await world.apply(manifests);
    await world.advance(300);
    expect(world.behind('web-stable')).toBe('nothing');
    expect(world.status.phase).toBe('Degraded');
    expect(world.status.message).toContain('web-stable');
    expect(world.status.stableRS).toBe(world.replicaSets[0].metadata.labels[HASH_LABEL]);
  });

  test.each([
    ['blue-green', blueGreen(), 'web-active'],
    ['canary', istioHosts(GATED), 'web-stable'],
  ])(
    'when the Service of a %s at rest is made to select other pods, until it is mended',
    async (_, manifests, name) => {
      const world = await World.given(manifests, WATCHED);
      world.tolerate.gaps = true;
      await world.edit(({ spec }) => Object.assign(spec.selector, { app: 'other' }), 'Service', name);
      await world.advance(120);
      expect(world.status.phase).toBe('Degraded');
      expect(world.status.message).toContain(name);
      await world.edit(({ spec }) => Object.assign(spec.selector, { app: 'web' }), 'Service', name);
      await world.advance(120);
      expect([world.status.phase, world.traffic()]).toEqual(['Healthy', { red: 100 }]);
    },
  );
});

test('an Istio subset that asks for a label that no pod has is Degraded', async () => {
  const world = await World.given(istioSubsets(GATED), WATCHED);
  world.tolerate.gaps = true;
  await world.edit(({ spec }) => Object.assign(spec.subsets[0].labels, { tier: 'front' }), 'DestinationRule');
  await world.advance(120);
  expect([world.traffic(), world.status.phase]).toEqual([{ nothing: 100 }, 'Degraded']);
});

describe.each([
  ['a routed canary', istioHosts(GATED)],
  ['a canary with no router', basicCanary(GATED)],
  ['a blue-green preview', blueGreen({ autoPromotionEnabled: false })],
])("when stable's ReplicaSet is deleted beside %s", (_, manifests) => {
  async function bereft() {
    const world = await World.given(manifests, WATCHED);
    await pausedOn(world, 'yellow');
    world.tolerate.gaps = true;
    world.embedded.remove(refOf(world.replicaSet('red')));
    await world.advance(900);
    return world;
  }

  test('no gate opens, status says what is lost, and a full promotion is a way out', async () => {
    const world = await bereft();
    expect(world.status.stableRS).not.toBe(world.hash('yellow'));
    expect(world.status.phase).toBe('Degraded');
    expect(world.status.message).toMatch(/ReplicaSet/);
    expect(wordsIn(await world.view())).toMatch(/promote/);
    await world.promote({ full: true });
    await world.untilPhase('Healthy');
    expect(world.traffic()).toEqual({ yellow: 100 });
  });

  test('its manifest, applied again, brings it back', async () => {
    const world = await bereft();
    await world.release('red');
    await world.advance(180);
    expect([world.status.phase, world.traffic()], world.story).toEqual(['Healthy', { red: 100 }]);
  });
});

describe('a canary whose pods have all crashed', () => {
  async function crashed(manifests) {
    const world = await World.given(manifests, WATCHED);
    await pausedOn(world, 'yellow');
    world.tolerate.gaps = true;
    await world.setReady('yellow', false);
    return world;
  }

  // Traefik answers 404 to every request for a split that has an empty member, even one of weight 0.
  test.each([30, 0])('leaves the split and its Service at once, with an abort delay of %i', async (delay) => {
    const world = await crashed(routed('traefik', { ...GATED, abortScaleDownDelaySeconds: delay }));
    const served = () => [world.traffic(), world.behind('web-canary')];
    await world.advance(3);
    expect(served(), world.story).toEqual([{ red: 100 }, 'red/5']);
    world.always(() => expect(served()).toEqual([{ red: 100 }, 'red/5']));
    await world.abort();
    await world.advance(120);
  });

  test.each([
    ['Services', istioHosts],
    ['subsets', istioSubsets],
  ])('passes no gate until it has its share again, with %s', async (_, build) => {
    const world = await crashed(build({ ...GATED, steps: steps(20, '60s', 20, 'pause') }));
    await world.advance(300);
    expect([world.traffic(), world.status.currentStepIndex]).toEqual([{ red: 100 }, 1]);
    await world.setReady('yellow', true);
    await world.untilPhase('Paused', 3);
    expect(world.traffic()).toEqual({ red: 80, yellow: 20 });
  });

  test('gives its share back to a dynamic stable, which grows to carry it', async () => {
    const world = await crashed(
      istioHosts({ replicas: 5, dynamicStableScale: true, steps: steps(80, 'pause') }),
    );
    await world.advance(60);
    expect([servesAlone(world, 'red'), world.sizes.red], world.story).toEqual([true, 5]);
  });
});

describe("a pod's error", () => {
  test('is shown for an init container', async () => {
    const world = await World.given(istioHosts(GATED));
    world.startsIn('yellow', 'never');
    await world.release('yellow');
    const waiting = (name, state) => [{ name, ready: false, state: { waiting: state } }];
    world.embedded.edit(refOf(world.pods('yellow')[0]), ({ status }) => {
      status.containerStatuses = waiting('web', { reason: 'PodInitializing' });
      status.initContainerStatuses = waiting('migrate', {
        reason: 'CrashLoopBackOff',
        message: 'back-off 40s',
      });
    });
    await world.advance(60);
    const view = await world.view();
    expect(wordsIn(view)).toContain('CrashLoopBackOff');
    expect(revisionIn(view, 'yellow').pods[0].problem).toContain('CrashLoopBackOff');
  });

  test('is kept after the progress deadline has aborted its release, and the pod has gone', async () => {
    const world = await World.given(istioHosts({ ...GATED, spec: { progressDeadlineAbort: true } }));
    world.startsIn('yellow', 'never');
    await world.release('yellow');
    await world.advance(900);
    expect([world.status.abort, world.pods('yellow')]).toEqual([true, []]);
    expect(world.status.message).toContain('ImagePullBackOff');
    expect(wordsIn(await world.view())).toContain('ImagePullBackOff');
  });
});

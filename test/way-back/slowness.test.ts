/** The API server is slow, and the cluster changes while Sluice reads it. */
import { expect, test } from 'vitest';
import { connect } from '../../lib/cluster/client.ts';
import { refOf } from '../../lib/core/kube/kube.ts';
import { createRunner } from '../../lib/local/runner.ts';
import { istioHosts, steps } from '../support/builders.ts';
import { bySuccessRate } from '../support/measurements.ts';
import { World } from '../support/world.ts';
import { measured, pausedOn, promoted, send, servesAlone, watching } from './moves.ts';
import { askedBy, refuse, WORDS } from './refusals.ts';

const GATED = { steps: steps(25, 'pause', 50, 'pause') };

/** Each of Sluice's requests takes as many milliseconds to reach the server as `delayOf` gives. */
function slow({ embedded, clock }: World, delayOf: (asked: ReturnType<typeof askedBy>) => number) {
  const send = embedded.send.bind(embedded);
  embedded.send = async (request) => {
    const asked = askedBy(request);
    const ms = asked ? delayOf(asked) : 0;
    if (ms > 0) await clock.sleep(ms);
    return send(request);
  };
}

test('pods that were counted before a slow read are counted again before they get traffic', async () => {
  const world = await World.given(
    istioHosts({ steps: steps({ setCanaryScale: { replicas: 2 } }, 'pause', 50, 'pause') }),
  );
  await pausedOn(world, 'yellow');
  await world.advance(60);
  let stalled = false;
  slow(world, ({ resource }) => {
    if (resource !== 'virtualservices' || stalled) return 0;
    stalled = true;
    world.clock.after(1000, () => world.embedded.kubelet.setReady(refOf(world.pods('yellow')[0]), false));
    return 8000;
  });
  world.always(() => expect(world.traffic().yellow ?? 0).toBeLessThan(50));
  await world.promote();
  await world.advance(60);
  expect([stalled, world.status.currentStepIndex]).toEqual([true, 2]);
});

test('an abort is carried out though every read of its route takes 3 s', async () => {
  const world = await World.given(istioHosts(GATED), { drive: 'watch' });
  await pausedOn(world, 'yellow');
  slow(world, ({ resource, access }) => (resource === 'virtualservices' && access === 'reads' ? 3000 : 0));
  await world.abort();
  await world.advance(120);
  expect([world.traffic(), world.sizes.yellow]).toEqual([{ red: 100 }, 0]);
});

// A webhook whose pods are gone holds each write for its 10 s, and then fails it.
test.each(['sweep', 'watch'])(
  'status tells of an abort while writes hang, driven by the %s',
  async (drive) => {
    const world = await World.given(istioHosts(GATED), { drive });
    await pausedOn(world, 'yellow');
    const guarded = ['replicasets', 'services'];
    for (const resource of guarded) refuse(world, { resource, access: 'writes', status: 500 });
    slow(world, ({ resource, access }) => (guarded.includes(resource) && access === 'writes' ? 10_000 : 0));
    await world.abort();
    await world.advance(240);
    expect([world.traffic(), world.status.phase]).toEqual([{ red: 100 }, 'Degraded']);
    expect(world.status.message).toContain(WORDS);
  },
);

test.each([
  ['promote', pausedOn, (world) => world.traffic().yellow === 50],
  ['abort', pausedOn, (world) => servesAlone(world, 'red')],
  ['rollback', promoted, (world) => servesAlone(world, 'red')],
])(
  '%s is recorded beside an autoscaler that writes during every look at the pods',
  async (verb, reach, done) => {
    const world = await World.given(istioHosts(verb === 'rollback' ? { steps: steps(25, 'pause') } : GATED), {
      drive: 'watch',
    });
    await reach(world, 'yellow');
    let left = 30;
    slow(world, ({ resource }) => {
      if (resource === 'pods' && left-- > 0)
        world.embedded.edit(
          world.ref,
          ({ spec }) => Object.assign(spec, { replicas: 9 - spec.replicas }),
          'autoscaler',
        );
      return 0;
    });
    const reply = await send(world, verb);
    expect(reply).toEqual({ status: 200 });
    await world.until(() => done(world));
  },
);

test('a promote from far away is recorded while 2 s analyses keep the release moving', async () => {
  const checks = Array(40).fill({ analysis: bySuccessRate });
  const manifests = istioHosts({ steps: steps(25, ...checks, 'pause') });
  const { world } = await measured([watching({ interval: '2s', count: 2 }), ...manifests], {
    drive: 'watch',
  });
  await world.release('yellow');
  await world.untilPhase('Progressing', 1);

  const { clock, embedded } = world;
  const distant = {
    lines: (request) => embedded.lines(request),
    send: (request) =>
      clock.sleep(askedBy(request).resource === 'pods' ? 2500 : 100).then(() => embedded.send(request)),
  };
  const laptop = createRunner({ clusters: [connect('default', distant, clock)], clock, queue: false });
  const path = '/clusters/default/namespaces/shop/rollouts/web/promote';
  const reply = await clock.run(laptop.request({ method: 'POST', path, body: '{"full": true}' }));
  expect(reply.statusCode, reply.body).toBe(200);
  await world.advance(40);
  expect(world.traffic()).toEqual({ yellow: 100 });
});

test('a full promote that an abort overtakes does not lift it', async () => {
  const world = await World.given(istioHosts(GATED));
  await pausedOn(world, 'yellow');
  let stalled = false;
  slow(world, ({ resource }) => {
    if (resource !== 'virtualservices' || stalled) return 0;
    stalled = true;
    world.clock.after(500, () =>
      world.runner.request({ method: 'POST', path: '/clusters/default/namespaces/shop/rollouts/web/abort' }),
    );
    return 1500;
  });
  const reply = await send(world, 'promote', { full: true });
  expect([reply.status, reply.detail]).toEqual([409, expect.stringContaining('was aborted while')]);
  await world.advance(60);
  expect([world.traffic(), world.status.abort]).toEqual([{ red: 100 }, true]);
});

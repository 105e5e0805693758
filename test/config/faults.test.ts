import { describe, expect, test } from 'vitest';
import { TRACK_CONFIG } from '../../lib/core/kube/keys.ts';
import { failureReply } from '../../lib/local/embedded/rejection.ts';
import { QUEUELESS, sluice } from '../cli/rig.ts';
import { basicCanary, blueGreen, istioHosts, steps } from '../support/builders.ts';
import { ConfigWorld, secret, settings, tracking } from '../support/config-world.ts';
import { askedBy, refuse } from '../way-back/refusals.ts';

const PAUSING = { replicas: 2, steps: steps(50, 'pause') };
const PASSWORD = 'hunter2-hunter2';

const withDb = (manifests) => [secret(PASSWORD), ...tracking(manifests, { secretRef: { name: 'db' } })];

/** The server is gone for Sluice after this many more of its writes, until the returned function is called. */
function dieAfter(world, count: number) {
  let left = count;
  world.tolerate.errors = true;
  world.embedded.intercept = ({ method, path }) => {
    if (path.includes('fieldManager=kubectl')) return undefined;
    if (left === 0) return failureReply(401, 'the invocation is dead');
    left -= Number(method !== 'GET');
    return undefined;
  };
  return () => {
    world.embedded.intercept = undefined;
  };
}

describe('a step that dies after any write, while the source changes again', () => {
  const counts = [1, 2, 3, 4, 5, 6, 7, 8, 9];

  test.each(counts)('leaves no stray and no pod without its values: %i', async (count) => {
    const world = await ConfigWorld.given(withDb(blueGreen({ replicas: 1 })), { drive: 'sweep' });
    const revive = dieAfter(world, count);
    await world.configure('yellow');
    await world.step();
    await world.configure('blue');
    revive();
    await world.advance(400);
    expect([world.status.phase, world.traffic()]).toEqual(['Healthy', { blue: 100 }]);
    const colours = Object.keys(world.sizes).sort();
    expect(world.copies).toEqual(colours.flatMap((colour) => [`web-${colour}-db`, `web-${colour}-settings`]));
    for (const colour of colours)
      expect(world.object('ConfigMap', `web-${world.hash(colour)}-settings`).data).toEqual({ colour });
  });

  test.each([1, 2, 3])('still has a first deploy, which runs no gate: %i', async (count) => {
    const world = new ConfigWorld({ drive: 'sweep' });
    const revive = dieAfter(world, count);
    await world.apply(withDb(istioHosts(PAUSING)));
    await world.step();
    await world.configure('blue');
    revive();
    await world.advance(300);
    expect([world.status.phase, world.sizes]).toEqual(['Healthy', { blue: 2 }]);
  });
});

test('a source that changes between its read and its copy does not change the copy', async () => {
  const world = await ConfigWorld.given(tracking(blueGreen()));
  const copied = [];
  world.embedded.intercept = ({ method, path, body }) => {
    if (method !== 'POST' || !path.includes('configmaps')) return;
    const { metadata, data } = JSON.parse(body);
    copied.push([world.inColours(metadata.name), data.colour]);
    world.embedded.put({ ...settings('blue'), metadata: { name: 'settings', namespace: 'shop' } });
  };
  await world.configure('yellow');
  await world.advance(300);
  expect(copied).toEqual([
    ['web-yellow-settings', 'yellow'],
    ['web-blue-settings', 'blue'],
  ]);
  expect(world.sizes).toEqual({ red: 0, blue: 4 });
});

const FAULTS = [
  {
    fault: 'is missing',
    words: 'Secret "shop/db" not found',
    async begin(world) {
      await world.remove('Secret', 'db');
      return () => world.apply(secret(PASSWORD));
    },
  },
  ...[
    [403, 'create rolebinding sluice-config --clusterrole sluice-config --group sluice'],
    [500, 'the change board says no'],
  ].map(([status, words]) => ({
    fault: `gets a ${status}`,
    words,
    begin: async (world) => refuse(world, { resource: 'secrets', access: 'reads', status }).lift,
  })),
];

describe.each(FAULTS)('a source that $fault', ({ begin, words }) => {
  test('keeps a release from starting, says why, and lets stable scale', async () => {
    const world = await ConfigWorld.given(withDb(istioHosts(PAUSING)), { drive: 'sweep' });
    const mend = await begin(world);
    await world.advance(70);
    expect(world.status.message).toContain(words);
    await world.configure('yellow');
    await world.scale(3);
    await world.advance(900);
    expect([world.sizes, world.status.phase === 'Healthy']).toEqual([{ red: 3 }, false]);
    await mend();
    await world.untilPhase('Paused');
    expect((await world.view()).revision).toBe(2);
  });

  test.each([
    ['a routed canary', istioHosts],
    ['a canary with no router', basicCanary],
  ])('holds a release under way, and not its abort: %s', async (_, builder) => {
    const world = await ConfigWorld.given(withDb(builder({ replicas: 2, steps: steps(50, '2m') })));
    await world.configure('yellow');
    await world.untilPhase('Paused');
    await begin(world);
    await world.advance(300);
    expect(world.traffic()).toEqual({ red: 50, yellow: 50 });
    await world.abort();
    await world.advance(60);
    expect(world.traffic()).toEqual({ red: 100 });
  });

  test('does not hold a rollback', async () => {
    const world = await ConfigWorld.given(withDb(blueGreen()));
    await world.configure('yellow');
    await world.advance(300);
    await begin(world);
    await world.command('rollback');
    await world.advance(60);
    expect(world.traffic()).toEqual({ red: 100 });
  });
});

test('an abort does not wait for a Secret whose read hangs', async () => {
  const world = await ConfigWorld.given(withDb(istioHosts(PAUSING)));
  await world.configure('yellow');
  await world.untilPhase('Paused');
  await world.advance(60);
  const { embedded, clock } = world;
  const send = embedded.send.bind(embedded);
  embedded.send = (request) =>
    askedBy(request)?.resource === 'secrets'
      ? new Promise((_, reject) =>
          request.signal.addEventListener('abort', () => reject(request.signal.reason)),
        )
      : send(request);
  const sent = world.command('abort');
  await clock.advance(2500);
  expect(world.traffic()).toEqual({ red: 100 });
  await sent;
});

test('a missing source does not hold a revert of the others', async () => {
  const world = await ConfigWorld.given(withDb(istioHosts(PAUSING)));
  await world.apply(secret('another'), settings('yellow'));
  await world.untilPhase('Paused');
  await world.remove('Secret', 'db');
  await world.configure('red');
  await world.advance(120);
  expect(world.traffic()).toEqual({ red: 100 });
});

test.each([
  ['reads', 'Sluice may not read ConfigMap "shop/settings" to track it'],
  ['writes', 'could not create ConfigMap "shop/web-red-settings"'],
])(
  'a role from before tracking, which lacks %s, leaves the pods alone and names the remedy',
  async (access, words) => {
    const world = await ConfigWorld.given(tracking(blueGreen({ annotations: { [TRACK_CONFIG]: 'false' } })));
    world.tolerate.errors = true;
    world.embedded.intercept = (request) =>
      askedBy(request)?.resource === 'configmaps' && askedBy(request).access === access
        ? failureReply(403, 'configmaps is forbidden: User "sluice" cannot create resource "configmaps"')
        : undefined;
    await world.edit(({ metadata }) => Object.assign(metadata.annotations, { [TRACK_CONFIG]: 'true' }));
    await world.advance(60);
    expect(world.inColours(world.status.message)).toContain(words);
    expect(world.status.message).toContain('run `sluice install`');
    expect([world.created, world.stopped, world.traffic()]).toEqual([[], [], { plain: 100 }]);
  },
);

test('`wait`, just after a change that no sweep has seen, waits for its release', async () => {
  const world = await ConfigWorld.given(tracking(blueGreen()), { drive: 'sweep' });
  await world.configure('yellow');
  const { code, last } = await sluice(world, 'wait web');
  expect([code, last, world.traffic()]).toEqual([0, expect.stringContaining('revision 2'), { yellow: 100 }]);
});

test('a first deploy waits for its sources', async () => {
  const world = new ConfigWorld({ drive: 'sweep' });
  await world.apply(withDb(blueGreen()).slice(1));
  await world.advance(120);
  expect([world.status.phase, world.sizes]).toEqual(['Degraded', {}]);
  await world.apply(secret(PASSWORD));
  await world.untilPhase('Healthy');
});

describe('values', () => {
  const everythingElse = (world) =>
    JSON.stringify(['Rollout', 'ReplicaSet', 'Pod', 'Event'].flatMap((kind) => world.all(kind)));

  test('decide no name, label, annotation or status', async () => {
    const [one, two] = [PASSWORD, 'other'].map((password) =>
      ConfigWorld.given([secret(password), ...withDb(blueGreen()).slice(1)]),
    );
    expect(everythingElse(await one)).toEqual(everythingElse(await two));
  });

  test('that a webhook quotes reach no status, Event or log', async () => {
    const logged = [];
    const note = (...words) => logged.push(words);
    const world = await ConfigWorld.given(withDb(blueGreen()), {
      runner: { log: { info: note, warn: note, error: note } },
    });
    world.embedded.intercept = ({ method, path }) =>
      method === 'POST' && path.includes('/secrets')
        ? failureReply(400, `admission webhook "strong.example.com" denied the request: ${PASSWORD} is weak`)
        : undefined;
    await world.configure('yellow');
    await world.advance(120);
    expect(world.status.message).toContain('admission webhook "strong.example.com" denied the request');
    expect(everythingElse(world) + JSON.stringify([logged, await world.view()])).not.toContain(PASSWORD);
    expect(world.created).toEqual([]);

    world.embedded.intercept = undefined;
    await world.advance(300);
    expect(world.traffic()).toEqual({ yellow: 100 });
  });
});

test('a person who may not read Secrets sees the release as it is, and promotes it', async () => {
  const world = await ConfigWorld.given(withDb(blueGreen({ autoPromotionEnabled: false })), QUEUELESS);
  await world.apply(secret('another'), settings('yellow'));
  await world.untilPhase('Paused');
  const { phase, revision, waitingFor } = await world.view();
  const { lift } = refuse(world, { resource: 'secrets', access: 'reads', status: 403 });
  const { out } = await sluice(world, 'get web -o json', { functionsDown: true });
  expect(JSON.parse(out)).toMatchObject(JSON.parse(JSON.stringify({ phase, revision, waitingFor })));
  expect((await sluice(world, 'promote web', { functionsDown: true })).code).toBe(0);
  await lift();
  await world.step();
  await world.untilPhase('Healthy');
  expect([world.traffic(), world.replicaSets.length]).toEqual([{ yellow: 100 }, 2]);
});

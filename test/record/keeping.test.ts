/** The record is bounded, costs no write, holds back no abort, and has nothing twice. */
import { describe, expect, test } from 'vitest';
import { RECORD, SENT } from '../../lib/core/kube/keys.ts';
import { handBackOf } from '../../lib/core/kube/ownership.ts';
import { encodeRecord, MAX_RECORD_BYTES } from '../../lib/core/record/bound.ts';
import { failureReply } from '../../lib/local/embedded/rejection.ts';
import { basicCanary, steps } from '../support/builders.ts';
import { USER } from '../support/shop.ts';
import { painted, Recorded } from './rig.ts';

const web = basicCanary({ replicas: 2, steps: steps(50, 'pause') });
const yellow = painted(web, 'yellow');

async function paused() {
  const world = await Recorded.serving(web);
  await world.applyAs('alice', yellow);
  await world.untilPhase('Paused');
  return world;
}

async function annotate(world, annotations) {
  await world.cluster.patch(world.ref, { metadata: { annotations } }, USER);
  await world.settle();
}

const isOfRollout = ({ method, path }) => method !== 'GET' && /\/rollouts\/web(\?|$)/.test(path);

describe('the bound', () => {
  test('holds in bytes under long reasons, and the count of what was dropped is exact', async () => {
    const world = await paused();
    const before = (await world.told()).length;
    for (let round = 0; round < 14; round++)
      await world.sendAs('bob', 'pause', { reason: `${round}`.padEnd(500, '語') });
    const { entries, dropped } = (await world.view()).record;
    expect(Buffer.byteLength(world.text)).toBeLessThanOrEqual(MAX_RECORD_BYTES);
    expect(dropped).toBeGreaterThan(3);
    // The first of them also set spec.paused.
    expect(dropped + entries.length).toBe(before + 15);
    expect(entries[0]).toMatchObject({ kind: 'release', sender: 'alice' });
    expect(entries.at(-1).reason).toMatch(/^13語/);
  });

  test('drops earlier releases first, then gates, then commands, each from the oldest', () => {
    const all = [
      '1 release',
      '1 outcome',
      '2 command',
      '2 release',
      '2 gate',
      '2 approval',
      '2 command',
      '2 gate',
    ];
    const entries = all.map((one, id) => ({ revision: Number(one[0]), kind: one.slice(2), id }));
    const record = { v: 1, dropped: 0, entries, standing: [] };
    const order = new Set();
    for (let room = 500; room > 70; room--) {
      const kept = JSON.parse(encodeRecord(record, 2, room)).entries.map(({ id }) => id);
      for (const { id } of entries) if (!kept.includes(id)) order.add(id);
    }
    expect([...order]).toEqual([0, 1, 4, 7, 2, 6, 3, 5]);
    expect(encodeRecord(record, 2, 10)).toBeUndefined();
  });
});

test('the record changes only in a write of the state, and is on no other object', async () => {
  const world = await Recorded.serving(web);
  const changes = [];
  world.embedded.onWrite(({ before, after }) => {
    const [was, is] = [before, after].map((one) => one?.metadata.annotations ?? {});
    if (after && was[RECORD] !== is[RECORD])
      changes.push([after.kind, was['sluice/state'] !== is['sluice/state']]);
  });
  await world.applyAs('alice', yellow);
  await world.untilPhase('Paused');
  await world.sendAs('bob', 'promote');
  await world.untilPhase('Healthy');
  expect(changes.length).toBeGreaterThan(2);
  expect(changes).toEqual(changes.map(() => ['Rollout', true]));
  expect(world.events.join()).not.toContain('ReleaseRecorded');
});

describe('an abort goes through', () => {
  async function aborts(world, reason = 'x'.repeat(500)) {
    await world.sendAs('bob', 'abort', { reason });
    await world.advance(60);
    expect([world.status.abort, world.traffic()]).toEqual([true, { red: 100 }]);
    return (await world.view()).record;
  }

  test('when other annotations leave the record no room, with no write refused', async () => {
    const world = await paused();
    const taken = Object.entries(world.rollout.metadata.annotations).flat().join('').length;
    // ReplicaSets get no copy of this one.
    const key = 'kubectl.kubernetes.io/last-applied-configuration';
    await annotate(world, { [key]: 'x'.repeat(256 * 1024 - taken - key.length - 100) });
    const sizes = [];
    world.embedded.intercept = (request) => {
      const { annotations = {} } = (isOfRollout(request) && JSON.parse(request.body).metadata) || {};
      sizes.push(Object.entries(annotations).flat().join('').length);
    };
    expect((await aborts(world)).dropped).toBeGreaterThan(0);
    expect(Math.max(...sizes)).toBeLessThanOrEqual(256 * 1024);
  });

  test.each([
    ['a change to the record', (text, was) => text !== was, 5],
    ['any record', (text) => text !== undefined, 0],
  ])('when an admission policy refuses %s, and the loss is counted', async (_, refuses, kept) => {
    const world = await paused();
    const { text } = world;
    world.embedded.intercept = (request) =>
      isOfRollout(request) && refuses(JSON.parse(request.body).metadata.annotations[RECORD], text)
        ? failureReply(403, 'the annotation is too long')
        : undefined;
    const { entries, dropped } = await aborts(world);
    expect([entries.length, dropped]).toEqual([kept, 7 - kept]);
  });

  test.each([
    ['is cut short', (text) => text.slice(0, 100), 5],
    ['is wiped', () => null, 5],
    ['has an entry with no valid time', (text) => text.replace(/"at":"[^"]*"/, '"at":1e300'), 1],
    ['has a count that is too large', (text) => text.replace('"dropped":0', '"dropped":9007199254740991'), 5],
  ])('when the record %s, and the loss is counted', async (_, damage, lost) => {
    const world = await paused();
    await annotate(world, { [RECORD]: damage(world.text) });
    expect((await aborts(world, 'errors')).dropped).toBe(lost);
    expect((await world.told()).slice(-2)).toEqual(['2 abort by bob: errors', '2 aborted']);
  });

  test('when the record is of a newer format, which is left alone', async () => {
    const world = await paused();
    await annotate(world, { [RECORD]: '{"v":2}' });
    expect([await aborts(world), world.text]).toEqual([undefined, '{"v":2}']);
  });
});

describe('nothing is recorded twice', () => {
  async function released(prepare = (_world) => {}, sends = 1) {
    const world = await Recorded.serving(web);
    prepare(world);
    async function send(route, body) {
      const post = () => world.post('alice', route, body, { 'idempotency-key': 'build-7' });
      // An invocation whose reply is lost fails, and its caller sends again.
      for (let sent = 0; sent < sends; sent++) await post().catch(post);
    }
    await send('manifests?reason=new', { apiVersion: 'v1', kind: 'List', items: yellow });
    await send('rollouts/web/image', { images: { web: 'shop/web:green' }, reason: 'newer' });
    await world.untilPhase('Paused');
    await send('rollouts/web/promote', { reason: 'fine' });
    await world.untilPhase('Healthy');
    return world.told(2, 3);
  }

  test('when each request is sent again, or the reply to every other write is lost', async () => {
    const once = await released();
    expect(once.filter((line) => line.includes('by alice'))).toHaveLength(5);
    expect(await released(undefined, 3)).toEqual(once);
    for (const parity of [0, 1]) {
      const lossy = (world) => {
        let [count, passing] = [0, false];
        world.tolerate.errors = true;
        world.embedded.intercept = (request) => {
          if (passing || !isOfRollout(request) || request.path.includes('dryRun')) return undefined;

          if (request.method !== 'PUT' || count++ % 2 !== parity) return undefined;
          passing = true;
          void world.embedded.send(request);
          passing = false;
          return failureReply(504, 'the reply was lost');
        };
      };
      expect(await released(lossy)).toEqual(once);
    }
  });

  test('when the state is wiped, which is itself recorded', async () => {
    const world = await paused();
    const told = await world.told();
    await world.forge(null);
    await world.advance(60);
    expect(await world.told()).toEqual([...told, expect.stringMatching(/^2 gap \(the state was lost/)]);
  });
});

test('a manifest can neither write the record nor wipe it', async () => {
  const world = await paused();
  const told = await world.told();
  const annotations = { [RECORD]: '{"v":1,"dropped":0,"entries":[]}' };
  await world.applyAs(
    'bob',
    painted(basicCanary({ replicas: 2, steps: steps(50, 'pause'), annotations }), 'yellow'),
  );
  expect(await world.told()).toEqual(told);
});

test('beside a server-side applier, the record and the sender are not fields to hand back in another write', () => {
  const annotations = { [`f:${RECORD}`]: {}, [`f:${SENT}`]: {} };
  const managedFields = [
    { manager: 'helm', operation: 'Apply', fieldsV1: { 'f:spec': {} } },
    { manager: 'sluice', operation: 'Update', fieldsV1: { 'f:metadata': { 'f:annotations': annotations } } },
  ];
  expect(handBackOf({ ...web.at(-1), metadata: { name: 'web', managedFields } })).toBeUndefined();
});

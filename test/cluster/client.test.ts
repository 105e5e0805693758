import { setTimeout } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { connect } from '../../lib/cluster/client.ts';
import { httpsTransport } from '../../lib/cluster/https.ts';
import { pathOf } from '../../lib/cluster/paths.ts';
import { KINDS } from '../../lib/core/kube/kube.ts';
import { POD, serve } from './server.ts';

const OBJECT = { ...KINDS.pod, metadata: { name: 'web', namespace: 'shop', resourceVersion: '1' } };

/** Pauses between attempts are recorded, and take no time. */
async function clientOf(answer, options) {
  const served = await serve(answer);
  const pauses = [];
  const clock = { now: Date.now, sleep: async (ms) => void pauses.push(ms) };
  const cluster = connect('prod', httpsTransport({ server: served.url, ...options }), clock);
  return Object.assign(served, { cluster, pauses });
}

async function allOf(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}

test('fields that no client knows survive a read and a write', async () => {
  const pod = {
    ...OBJECT,
    future: 1,
    spec: { containers: [{ name: 'web', future: { on: false, text: 'é' } }] },
  };
  const { cluster, requests } = await clientOf((reply) => reply.end(JSON.stringify(pod)));
  await cluster.update(await cluster.get(POD));
  expect(JSON.parse(requests[1].body)).toEqual(pod);
});

test('requests of every kind, and their refusals, share one connection', async () => {
  const client = await clientOf((reply, { number }) => reply.writeHead(number === 1 ? 404 : 200).end('{}'));
  await client.cluster.get(POD);
  await client.cluster.create(OBJECT);
  await client.cluster.until(new AbortController().signal).patch(POD, {});
  await client.cluster.delete(POD);
  expect([client.requests.length, client.connections]).toEqual([4, 1]);
});

test('a connection that slept through a freeze is not trusted', async () => {
  const client = await clientOf();
  await client.cluster.get(POD);
  vi.setSystemTime(Date.now() + 31_000);
  onTestFinished(() => vi.useRealTimers());
  await client.cluster.create(OBJECT);
  expect(client.connections).toBe(2);
});

test('when a kept connection is cut, a conditional write is sent again and a create is not', async () => {
  const { cluster, requests } = await clientOf((reply, { number }) =>
    number % 2 ? reply.end('{}') : reply.destroy(),
  );
  await cluster.get(POD);
  await cluster.update(OBJECT);
  await expect(cluster.create(OBJECT)).rejects.toMatchObject({ status: 0, conflict: false });
  expect(requests.map(({ method }) => method)).toEqual(['GET', 'PUT', 'PUT', 'POST']);
});

test.each([
  ['never answers', () => {}],
  ['stops in the middle of its reply', (reply) => reply.write('{"kind":')],
])('a server that %s is given up on, and not asked again', async (_, answer) => {
  const { cluster, pauses } = await clientOf(answer, { timeoutMs: 100 });
  await expect(cluster.get(POD)).rejects.toMatchObject({
    status: 0,
    message: expect.stringMatching(
      /^cluster prod: could not get Pod shop\/web: .* was silent for 0.1 s; check/,
    ),
  });
  expect(pauses).toEqual([]);
});

test("an invocation's deadline ends a request", async () => {
  const deadline = new AbortController();
  const { cluster } = await clientOf(() => deadline.abort());
  await expect(cluster.until(deadline.signal).get(POD)).rejects.toThrow('time ran out before the reply');
});

// On a starved machine the timeout can pass before the watch has begun.
test('a quiet watch outlives the timeout, and its lines may be split anywhere', { retry: 2 }, async () => {
  const line = Buffer.from(`${JSON.stringify({ type: 'ADDED', object: { text: '☕' } })}\n`);
  const answer = async (reply) => {
    reply.write(line.subarray(0, -6));
    await setTimeout(1200);
    reply.end(Buffer.concat([line.subarray(-6), line]));
  };
  const { cluster } = await clientOf(answer, { timeoutMs: 1000 });
  expect((await allOf(cluster.watch(KINDS.pod, '1'))).map(({ object }) => object.text)).toEqual(['☕', '☕']);
});

test.each([
  ['a read is repeated after a 500', 'get', 500, {}, [100, 400]],
  ['a write is not, since it may have been carried out', 'update', 500, {}, []],
  [
    'a write is repeated after a 429, when the server says',
    'update',
    429,
    { 'retry-after': '2' },
    [2000, 2000],
  ],
  ['a long wait is left to the next step', 'get', 429, { 'retry-after': '60' }, []],
  ["a disruption budget's 429 is an answer", 'evict', 429, { 'retry-after': '1' }, []],
])('%s', async (_, verb, status, headers, expected) => {
  const { cluster, pauses } = await clientOf((reply) =>
    reply.writeHead(status, headers).end('<h1>\nNo</h1>'),
  );
  await expect(cluster[verb](verb === 'update' ? OBJECT : POD)).rejects.toMatchObject({
    status,
    message: expect.stringContaining(`<h1> No</h1> (HTTP ${status}); `),
  });
  expect(pauses).toEqual(expected);
});

test('a list follows its pages', async () => {
  const { cluster, requests } = await clientOf((reply, { number }) =>
    reply.end(JSON.stringify({ items: [{ number }], metadata: { continue: number === 1 ? 'a+b=' : '' } })),
  );
  expect(await cluster.list(KINDS.pod)).toEqual([1, 2].map((number) => ({ ...KINDS.pod, number })));
  expect(requests[1].url).toBe('/api/v1/pods?limit=500&continue=a%2Bb%3D');
});

test("the server's clock is believed over ours", async () => {
  const date = 'Fri, 02 Jan 2015 03:04:05 GMT';
  const { cluster } = await clientOf((reply) => reply.writeHead(200, { date }).end('{}'));
  await cluster.get(POD);
  expect(new Date(cluster.serverTime()).toUTCString()).toBe(date);
});

test("a reply that was 6 s on its way does not set the server's clock back", async () => {
  let [now, tookMs] = [0, 0];
  async function send() {
    const date = new Date(now).toUTCString();
    now += tookMs;
    return { status: 200, headers: { date }, body: '{}' };
  }
  const cluster = connect('prod', { send }, { now: () => now });
  await cluster.get(POD);
  tookMs = 6000;
  await cluster.get(POD);
  expect(cluster.serverTime({ running: true })).toBe(6000);
});

test('a reply that is not JSON is not quoted, since it may be a secret', async () => {
  const { cluster } = await clientOf((reply) => reply.end('hunter2'));
  await expect(cluster.get(POD)).rejects.toThrow(/^(?!.*hunter2).*the reply is not JSON/);
});

test('an update with no version is never sent', async () => {
  const { cluster, requests } = await clientOf();
  await expect(cluster.update({ ...OBJECT, metadata: { name: 'web' } })).rejects.toThrow(
    'without its resourceVersion',
  );
  expect(requests).toEqual([]);
});

test('a name stays one segment of the path', () => {
  expect(pathOf({ ...POD, name: '../secrets?x' })).toBe('/api/v1/namespaces/shop/pods/..%2Fsecrets%3Fx');
  for (const name of ['', '.', '..']) expect(() => pathOf({ ...POD, name })).toThrow('is not the name');
});

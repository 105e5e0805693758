import { once } from 'node:events';
import { request } from 'node:http';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { serve } from '../../lib/local/server.ts';
import { canary, Rig, SHOP } from '../lambda/rig.ts';

async function given(extra?) {
  const rig = new Rig();
  const server = await serve(rig.runner, { port: 0, extra });
  onTestFinished(() => server.close().then(rig.runner.stop));
  /** Not `fetch`, which sets Host itself. Whatever the headers say, the request goes to this server. */
  async function post(headers, body = canary('red'), path = `${SHOP}/manifests`) {
    const outgoing = request(server.url + path, { method: 'POST', headers, agent: false });
    // A server that has refused a large body may close before it is all sent.
    const [reply] = await once(outgoing.on('error', () => {}).end(body), 'response');
    return { status: reply.statusCode, type: reply.headers['content-type'], body: await json(reply) };
  }
  return { rig, post, port: Number(new URL(server.url).port), url: server.url };
}

test.each([
  ['a program', () => ({})],
  ['its own page', (port) => ({ origin: `http://127.0.0.1:${port}` })],
  [
    'its own page on localhost',
    (port) => ({ host: `localhost:${port}`, origin: `http://localhost:${port}` }),
  ],
])('it answers %s', async (_, headersAt) => {
  const { rig, post, port } = await given();
  expect((await post(headersAt(port))).status).toBe(200);
  expect(rig.colour).toBe('red');
});

test.each([
  ['a page of another site', () => ({ origin: 'https://example.test' })],
  ['a page on another port', (port) => ({ origin: `http://127.0.0.1:${port + 1}` })],
  ['a page with no origin', () => ({ origin: 'null' })],
  [
    'another name for this machine',
    (port) => ({ host: `example.test:${port}`, origin: `http://example.test:${port}` }),
  ],
  ['a name that only starts as its own', () => ({ host: 'localhost.example.test' })],
])('it refuses %s, for the API and for extra pages alike', async (_, headersAt) => {
  const seen = [];
  const { rig, post, port } = await given(({ url }) => void seen.push(url));
  expect(await post(headersAt(port))).toMatchObject({ status: 403, type: 'application/problem+json' });
  expect([seen, rig.embedded.requests]).toEqual([[], 0]);
});

test.each([{}, { 'transfer-encoding': 'chunked' }])(
  'a body past the limit gets 413, with headers %j',
  async (headers) => {
    const { post } = await given();
    const { status, body } = await post({ connection: 'keep-alive', ...headers }, '#'.repeat(2 ** 21));
    expect([status, body.detail]).toEqual([413, 'the body is larger than 1 MiB; send it in parts']);
  },
);

test('a command goes to its function, and an unknown path gets 404', async () => {
  const { rig, post } = await given();
  await post({});
  expect((await post({}, '', `${SHOP}/rollouts/web/pause`)).status).toBe(200);
  expect(rig.logs).toContainEqual(expect.objectContaining({ message: 'pause accepted', sender: 'local' }));
  expect((await post({}, '', '/nowhere')).status).toBe(404);
});

test('it listens on loopback, and says when its port is taken', async () => {
  const { rig, port, url } = await given();
  expect(url).toBe(`http://127.0.0.1:${port}`);
  await expect(serve(rig.runner, { port })).rejects.toThrow(`port ${port}: it is in use; choose another`);
});

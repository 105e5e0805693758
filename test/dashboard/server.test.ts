import { once } from 'node:events';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { directClient } from '../../lib/cli/client/direct.ts';
import { dashboardOn } from '../../lib/dashboard/dashboard.ts';
import { contextOf } from '../../lib/lambda/context.ts';
import { type Server, serve } from '../../lib/local/server.ts';
import { blueGreen } from '../support/builders.ts';
import { World } from '../support/world.ts';

const WEB = '/dashboard/rollouts/shop/web';
let world: World;
let server: Server;
let pin: object;

beforeAll(async () => {
  world = await World.given(blueGreen({ autoPromotionEnabled: false }));
  await world.release('yellow');
  await world.untilPhase('Paused');
  pin = { revision: 2, pin: (await world.view()).pin };
  const { deps } = world.runner;
  const client = directClient(contextOf(deps, await deps.clusters.open('default')), 'shop');
  server = await serve(world.runner, { port: 0, extra: dashboardOn(client, 'shop') });
});
afterAll(() => server.close());

async function call(method, path, body?, headers = {}) {
  const sent = request(server.url, {
    method,
    path,
    headers: { 'content-type': 'application/json', ...headers },
  });
  const [reply] = await once(sent.end(typeof body === 'object' ? JSON.stringify(body) : body), 'response');
  return { status: reply.statusCode, headers: reply.headers, body: await text(reply) };
}

test('the page has a policy that allows nothing inline, foreign or framing, and the API is beside it', async () => {
  const policy = (await call('GET', '/')).headers['content-security-policy'];
  expect(policy).toMatch(/default-src 'none'.*frame-ancestors 'none'/);
  expect(policy).not.toMatch(/unsafe|\*|:/);
  expect((await call('GET', '/clusters/default/namespaces/shop/rollouts/web')).status).toBe(200);
});

test.each([
  ['another origin', 403, WEB, {}, { origin: 'http://example.com' }],
  ['another port as origin', 403, WEB, {}, { origin: 'http://127.0.0.1:1' }],
  ['another host', 403, WEB, {}, { host: 'example.com' }],
  ["a form's type", 400, WEB, {}, { 'content-type': 'text/plain' }],
  ['no revision', 400, WEB, { revision: undefined }, {}],
  ['no pin', 400, WEB, { pin: undefined }, {}],
  ['a long reason', 400, WEB, { reason: 'x'.repeat(501) }, {}],
  ['a verb that the page lacks', 400, WEB, { verb: 'undo' }, {}],
  ['a long body', 413, WEB, { pin: 'x'.repeat(5000) }, {}],
  ['a name that is a path', 400, `${WEB}/../web`, {}, {}],
  ['a cluster that is not on show', 404, `${WEB}?cluster=eu`, {}, {}],
  ['no Rollout', 405, '/dashboard/rollouts', {}, {}],
])('a command with %s gets %i, and changes nothing', async (_, status, path, change, headers) => {
  const writes = world.writes;
  expect((await call('POST', path, { verb: 'promote', ...pin, ...change }, headers)).status).toBe(status);
  expect(world.writes).toBe(writes);
});

test('a dashboard for one namespace does not look in another', async () => {
  const { status, body } = await call('GET', '/dashboard/rollouts/billing/web');
  expect([status, body]).toEqual([404, expect.stringContaining('namespace shop alone')]);
});

test('a full promote of blue-green, which has no step to name, cannot override what it has not seen', async () => {
  const promote = async () => (await call('POST', WEB, { verb: 'promote', full: true, ...pin })).status;
  await world.command('pause');
  expect(await promote()).toBe(409);
  await world.command('resume');
  await world.abort();
  expect(await promote()).toBe(409);
  await world.command('retry');
  await world.untilPhase('Paused');
  expect(await promote()).toBe(409);
  expect((await world.view()).lastCommand.verb).toBe('retry');
});

test('a cluster that hangs is asked once and delays no listing, and a command to a fleet must name its cluster', async () => {
  const { deps } = world.runner;
  const client = directClient(contextOf(deps, await deps.clusters.open('default')), 'shop');
  const asked = [];
  const sources = {
    target: 'contexts a, b',
    names: ['a', 'b'],
    client: (name) => (asked.push(name) && name === 'a' ? new Promise(() => {}) : client),
  };
  const { url, close } = await serve(world.runner, { port: 0, extra: dashboardOn(sources) });
  onTestFinished(close);
  for (const _ of [1, 2]) {
    expect(await (await fetch(`${url}/dashboard/rollouts`)).json()).toMatchObject({
      clusters: [{ state: 'pending' }, { state: 'read' }],
      rows: [{ cluster: 'b' }],
    });
  }
  expect(asked).toEqual(['a', 'b', 'b']);
  const headers = { 'content-type': 'application/json' };
  const reply = await fetch(`${url}${WEB}`, {
    method: 'POST',
    headers,
    body: JSON.stringify({ verb: 'abort', ...pin }),
  });
  expect([reply.status, (await reply.json()).detail]).toEqual([
    400,
    'a command must name one of contexts a, b',
  ]);
});

import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { serveEmbedded } from '../../lib/local/embedded/serve.ts';
import { blueGreen, istioHosts, steps } from '../support/builders.ts';
import { listen } from '../support/loopback-eks.ts';
import { World } from '../support/world.ts';
import { clockOf, run, throughApi } from './rig.ts';

const instant = { now: () => 0, sleep: async () => {} };

async function serving(listener) {
  const server = await listen(listener);
  onTestFinished(server.close);
  return server.url;
}

test('a promote whose reply is lost is sent again, and applies once', async () => {
  const world = await World.given(istioHosts({ steps: steps(25, 'pause', 'pause') }));
  await world.release('yellow');
  await world.untilPhase('Paused', 1);
  let promotes = 0;
  const url = await serving(async (request, response) => {
    const { method, url: path, headers } = request;
    const reply = await world.runner.request({ method, path, headers, body: await text(request) });
    if (method === 'POST' && ++promotes === 1) response.destroy();
    else response.writeHead(reply.statusCode).end(reply.body);
  });
  const { code } = await run(`promote web -n shop --api ${url}`, { clock: clockOf(world) });
  expect([code, promotes, world.status.currentStepIndex]).toEqual([0, 2, 2]);
});

test.each([
  [
    403,
    '{"message":"Forbidden"}',
    'needs execute-api:Invoke on /clusters/default/namespaces/default/rollouts',
    1,
  ],
  [404, '<html>', "not a reply of Sluice's", 1],
  [200, '<html>', "not a reply of Sluice's", 1],
  [200, '{}', "not a reply of Sluice's", 1],
  [302, '', 'answered 302', 1],
  [503, '{"message":"Service Unavailable"}', 'go straight to the cluster with --context', 3],
])('a reply of %i %s says what to do', async (status, body, remedy, tries) => {
  let requests = 0;
  const url = await serving((_, response) => {
    requests++;
    response.writeHead(status, { location: '/elsewhere' }).end(body);
  });
  const { code, err } = await run(`list --api ${url}`, { clock: instant });
  expect([code, err, requests]).toEqual([1, expect.stringContaining(remedy), tries]);
});

test('an address that is not a plain URL is refused', async () => {
  expect((await run('list --api production')).err).toContain('must be a plain URL');
});

test('SLUICE_CLUSTER names the cluster', async () => {
  const { code, err } = await throughApi(new World(), 'list', { env: { SLUICE_CLUSTER: 'staging' } });
  expect([code, err]).toEqual([1, expect.stringContaining('staging')]);
});

test('--kubeconfig outranks SLUICE_API, and --cluster is not ignored beside it', async () => {
  const world = await World.given(blueGreen());
  const { kubeconfig, close } = await serveEmbedded(world.embedded);
  onTestFinished(close);
  const env = { SLUICE_API: await serving((_, response) => response.writeHead(404).end()) };
  expect((await run(`--kubeconfig ${kubeconfig} list -A`, { env })).out).toContain('shop       web');
  expect((await run(`list --kubeconfig ${kubeconfig} --cluster staging`)).code).toBe(2);
});

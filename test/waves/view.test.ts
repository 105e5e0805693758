import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setImmediate } from 'node:timers/promises';
import { describe, expect, onTestFinished, test } from 'vitest';
import { apiClient } from '../../lib/cli/client/api.ts';
import { ApiError } from '../../lib/cluster/cluster.ts';
import { Canvass } from '../../lib/operations/canvass.ts';
import { apiOf, kubeconfigOf, run } from '../cli/rig.ts';
import { istioHosts, paint, steps } from '../support/builders.ts';
import { World } from '../support/world.ts';
import { CANARY, fleetOf, UNATTENDED } from './fleet.ts';

const TIMED = istioHosts({ steps: [{ setWeight: 25 }, { pause: { duration: '2m' } }] });

/** Given out of wave order. */
const threeWaves = (first = TIMED) =>
  fleetOf({
    us: { manifests: UNATTENDED, after: 'eu/shop/web for 5m' },
    eu: { manifests: TIMED, after: 'staging/shop/web for 1m', bake: '1m' },
    staging: { manifests: first, bake: '3m' },
  });

interface Happenings {
  meanwhile?(seconds: number): unknown;
  down?(cluster: string, seconds: number): boolean;
  reads?: number;
  stdin?: object[];
}

/** Runs commands through the fleet's API. Its time passes only while they sleep. */
async function cliOf(fleet) {
  const env = { SLUICE_API: await apiOf(fleet) };
  const { clock: world } = fleet.staging;
  return (line: string, { meanwhile, down, ...options }: Happenings = {}) => {
    const start = world.now();
    // Ten times as fast, which spares nine looks in ten.
    const sleep = (ms) => fleet.advance(ms / 100).then(() => meanwhile?.((world.now() - start) / 1000));
    async function open({ cluster }) {
      const client = apiClient({ url: env.SLUICE_API, cluster, namespace: 'shop' });
      const view = (name) =>
        down?.(cluster, (world.now() - start) / 1000)
          ? Promise.reject(new ApiError('ECONNREFUSED', 0))
          : client.view(name);
      return { ...client, view };
    }
    return run(`${line} -n shop`, { env, open, clock: { now: () => world.now(), sleep }, ...options });
  };
}

const abort = ({ staging }) =>
  staging.request('POST', '/clusters/staging/namespaces/shop/rollouts/web/abort', '{"reason": "it is slow"}');

/** Adds a context whose server, on loopback, answers with this status, or never. */
async function withContext(kubeconfig: string, name: string, status?: number) {
  const requests: string[] = [];
  const server = createServer((request, response) => {
    requests.push(request.url);
    if (status) response.writeHead(status).end('{}');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const config = JSON.parse(readFileSync(kubeconfig, 'utf8'));
  config.clusters.unshift({
    name,
    cluster: { server: `http://127.0.0.1:${(server.address() as AddressInfo).port}` },
  });
  config.contexts.unshift({ name, context: { cluster: name } });
  writeFileSync(kubeconfig, JSON.stringify(config));
  return requests;
}

describe('one view', () => {
  test('has a row for each cluster in wave order, and no time that the release then beats', async () => {
    const fleet = await threeWaves();
    const cli = await cliOf(fleet);
    await fleet.release('yellow');
    await fleet.advance(60);
    const { out, err, code } = await cli('get web --all-clusters');
    expect([code, err]).toEqual([0, expect.stringMatching(/^Using clusters us, eu, staging through http/)]);
    expect(out).toMatchInlineSnapshot(`
      "WAVE  CLUSTER  VERSION          PHASE          SHARE  CAN GO  DONE    WAITING FOR
      1     staging  shop/web:yellow  ◌ Progressing  0%     now     in 5m   -
      2     eu       shop/web:yellow  ‖ Paused       0%     in 5m   in 8m   upstream staging/shop/web has not served shop/web:yellow
      3     us       shop/web:yellow  ‖ Paused       0%     in 12m  in 12m  upstream eu/shop/web has not served shop/web:yellow
      "
    `);

    const { rows } = JSON.parse((await cli('list --all-clusters -o json')).out);
    const earliest = Date.parse(rows[2].go.earliest);
    await fleet.advance((earliest - fleet.us.clock.now()) / 1000 - 1);
    expect(fleet.us.pods('yellow')).toEqual([]);
    // Settle times and sweeps come on top.
    await fleet.advance(8 * 60);
    expect(fleet.us.pods('yellow')).not.toEqual([]);
  });

  test('says when a person, a rejection or a cluster that is down stands in the way', async () => {
    const fleet = await threeWaves(CANARY);
    const cli = await cliOf(fleet);
    const last = async (happenings?) =>
      JSON.parse((await cli('get web --all-clusters -o json', happenings)).out).rows.at(-1).go;
    await fleet.release('yellow');
    await fleet.advance(60);
    expect((await last()).obstacle).toEqual({ kind: 'person', place: 'staging/shop/web', text: 'a promote' });

    const outage = { down: (cluster) => cluster === 'staging' };
    expect(await last(outage)).toMatchObject({ obstacle: { kind: 'unknown', place: 'staging/shop/web' } });
    expect((await cli('get web --all-clusters', outage)).out).toMatch(
      /\n1 +staging +- +! Down .*\n2 +eu .*\n3 +us /,
    );

    await abort(fleet);
    expect(await last()).toEqual({ obstacle: expect.objectContaining({ kind: 'stopped' }) });
  });

  test('ends a cycle', async () => {
    const fleet = await fleetOf({ staging: { after: 'eu/shop/web' }, eu: { after: 'staging/shop/web' } });
    await fleet.release('yellow');
    const { rows } = JSON.parse((await (await cliOf(fleet))('list --all-clusters -o json')).out);
    expect(rows.map(({ go }) => go.obstacle.text)).toEqual(['a cycle', 'a cycle']);
  });

  test('is printed again only when it changes', async () => {
    const fleet = await threeWaves(CANARY);
    const meanwhile = (seconds) => seconds === 30 && fleet.release('yellow');
    const { out } = await (await cliOf(fleet))('get web --all-clusters --watch', { meanwhile, reads: 2 });
    expect(out.match(/staging +shop\/web:\w+/g)).toEqual([
      'staging  shop/web:red',
      'staging  shop/web:yellow',
    ]);
  });
});

describe('plan', () => {
  const changeOf = (after: string, colour = 'yellow') =>
    structuredClone(TIMED).map((object) => {
      if (object.kind !== 'Rollout') return object;
      paint(object, colour);
      return {
        ...object,
        metadata: { ...object.metadata, annotations: { 'sluice/after': after, 'sluice/bake': '1m' } },
      };
    });
  const wavesIn = ({ out }) => /^WAVE.*?\n\n/ms.exec(out)?.[0];

  test('shows the waves before and after its own', async () => {
    const fleet = await threeWaves();
    const cli = await cliOf(fleet);
    const stdin = changeOf('staging/shop/web for 1h');
    expect(wavesIn(await cli('plan -f - --cluster eu --all-clusters', { stdin }))).toMatchInlineSnapshot(`
      "WAVE  ROLLOUT           STARTS  DONE  WAITS FOR
      1     staging/shop/web  0s      5m    -
      2     eu/shop/web       1h2m    1h5m  staging/shop/web for 1h
      3     us/shop/web       1h9m    1h9m  eu/shop/web for 5m

      "
    `);
    expect(wavesIn(await cli('plan -f - --cluster eu', { stdin }))).toMatchInlineSnapshot(`
      "WAVE  ROLLOUT      STARTS  DONE  WAITS FOR
      2     eu/shop/web  1h      1h3m  staging/shop/web for 1h; an upstream that is not in view (staging/shop/web)

      "
    `);
    expect((await cli('plan -f - --cluster eu -o markdown', { stdin })).out).toContain(
      '| 2 | eu/shop/web | 1h | 1h3m |',
    );
    // No new version, so no wave.
    expect(await cli('plan -f - --cluster eu', { stdin: changeOf('staging/shop/web', 'red') })).toMatchObject(
      { code: 0, out: expect.not.stringContaining('WAVE') },
    );
  });
});

describe('on a kubeconfig', () => {
  test('a cluster that hangs or refuses is a row that says so, and a screen has the others first', async () => {
    const { staging } = await fleetOf({ staging: {} });
    const kubeconfig = await kubeconfigOf({ staging });
    await withContext(kubeconfig, 'hung');
    await withContext(kubeconfig, 'locked', 403);
    const line = [
      'list',
      '-n',
      'shop',
      '--all-clusters',
      '--kubeconfig',
      kubeconfig,
      '--cluster-timeout',
      '2s',
    ];
    const { code, out, err } = await run(line, { columns: 200, env: { NO_COLOR: '1' } });
    expect([code, err]).toEqual([0, 'Using contexts locked, hung, staging.\n']);
    expect(out).toMatch(
      /Healthy.*\n.*locked +- +! Forbidden.*\n.*hung +- +… Asking.*hung +- +\? Slow.*no answer in 2s/s,
    );
  });

  test('no context is reached but those named, even as an upstream', async () => {
    const fleet = await fleetOf({ staging: {}, eu: { after: 'staging/shop/web, private/shop/web' } });
    const kubeconfig = await kubeconfigOf({ staging: fleet.staging, eu: fleet.eu });
    const requests = await withContext(kubeconfig, 'private', 403);
    await fleet.release('yellow');
    const flags = ['-n', 'shop', '--kubeconfig', kubeconfig, '--context', 'eu', '--context', 'staging'];
    for (const command of [['list'], ['get', 'web']]) {
      const { out } = await run([...command, ...flags]);
      expect(out).toMatch(
        /upstream staging\/shop\/web has not served.*"private", which is no context that this/,
      );
    }
    expect(requests).toEqual([]);
    const mistyped = await run(['list', ...flags, '--context', 'ue']);
    expect([mistyped.code, mistyped.err]).toEqual([1, expect.stringContaining('has no context "ue"')]);
  });
});

describe('wait', () => {
  const twoWaves = (first = UNATTENDED) =>
    fleetOf(
      {
        staging: { manifests: first, bake: '1m' },
        eu: { manifests: UNATTENDED, after: 'staging/shop/web', bake: '3m' },
      },
      { drive: 'watch' },
    );

  test('outlasts an outage, a version that arrives late and the last bake', async () => {
    const fleet = await twoWaves();
    await fleet.staging.release('yellow');
    const meanwhile = (seconds) => seconds === 10 && fleet.eu.release('yellow');
    const down = (cluster, seconds) => cluster === 'eu' && seconds >= 20 && seconds < 40;
    const cli = await cliOf(fleet);
    const served = await cli('wait web --all-clusters', { meanwhile, down });
    expect([served.code, served.out]).toEqual([
      0,
      expect.stringMatching(/eu: .*ECONNREFUSED.*eu +shop\/web:yellow +◌ Baking +100%/s),
    ]);
    const baked = await cli('wait web --all-clusters --bake --image eu.example/shop/web:yellow');
    expect([baked.code, baked.out]).toEqual([0, expect.stringMatching(/eu +shop\/web:yellow +✓ Healthy/)]);
  });

  test('exits as it does for one, and names the cluster and the cause', async () => {
    const fleet = await twoWaves(istioHosts({ steps: steps(25, 'pause') }));
    const cli = await cliOf(fleet);
    await fleet.release('yellow');
    expect((await cli('wait web --all-clusters')).code).toBe(5);
    expect((await cli('wait web --all-clusters --past-promotion --timeout 10s')).code).toBe(6);

    const meanwhile = (seconds) => seconds === 10 && abort(fleet);
    const { code, out, last } = await cli('wait web --all-clusters --past-promotion --timeout 2m', {
      meanwhile,
    });
    expect([code, last]).toEqual([3, expect.stringMatching(/^aborted: shop\/web:yellow in staging /)]);
    expect(out).toContain('it is slow');
    // Its upstream is not among those that are waited for.
    expect((await cli('wait web --all-clusters --cluster eu')).code).toBe(3);
  });

  test('passes over a cluster without the Rollout, unless it was named', async () => {
    const fleet = await fleetOf({ staging: {} });
    const cli = await cliOf(fleet);
    expect(await cli('wait web --cluster staging --cluster ue')).toMatchObject({
      code: 1,
      err: expect.stringContaining('cannot wait for ue'),
    });
    expect(await cli('wait cart --all-clusters')).toMatchObject({
      code: 1,
      err: expect.stringContaining('no Rollout shop/cart'),
    });

    const kubeconfig = await kubeconfigOf({ staging: fleet.staging, empty: new World() });
    const line = ['wait', 'web', '-n', 'shop', '--all-clusters', '--read-only', '--kubeconfig', kubeconfig];
    expect(await run(line)).toMatchObject({ code: 0, out: expect.stringMatching(/empty +- +Not there/) });
    await withContext(kubeconfig, 'locked', 403);
    expect(await run(line)).toMatchObject({
      code: 1,
      err: expect.stringContaining('cannot wait for locked'),
    });
  });
});

test('the time that the process spends on other clusters makes none of them slow', async () => {
  const busy = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300);
  async function read(cluster: string) {
    for (let turn = 0; turn < 3; turn++) await setImmediate();
    if (cluster === 'large') busy();
    else for (let turn = 0; turn < 3; turn++) await setImmediate();
    return [];
  }
  const reports = await new Canvass(['large', 'small'], read, 200).ask();
  expect(reports.map(({ state }) => state)).toEqual(['read', 'read']);
});

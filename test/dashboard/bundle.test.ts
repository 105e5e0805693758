import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { assetsOf } from '../../lib/dashboard/assets.ts';
import { serve } from '../../lib/local/server.ts';
import { blueGreen } from '../support/builders.ts';
import { World } from '../support/world.ts';

const dist = mkdtempSync(join(tmpdir(), 'sluice-dashboard-'));
const sourcesOf = (bundle) => JSON.parse(readFileSync(join(dist, `${bundle}.mjs.map`), 'utf8')).sources;
const DASHBOARD = /lib\/dashboard\/|node_modules\/preact\//;

beforeAll(() =>
  promisify(execFile)(process.execPath, ['--import', 'tsx', 'infra/build.ts', dist], {
    cwd: join(import.meta.dirname, '..', '..'),
  }),
);
afterAll(() => rmSync(dist, { recursive: true }));

test.each(['onManifestChange', 'tick', 'promote', 'abort'])('%s holds none of the dashboard', (name) => {
  expect(sourcesOf(`functions/${name}`).filter((path) => DASHBOARD.test(path))).toEqual([]);
});

test('the CLI holds the dashboard and not its bundler', () => {
  expect(sourcesOf('sluice')).toContainEqual(expect.stringMatching(DASHBOARD));
  expect(sourcesOf('sluice')).not.toContainEqual(expect.stringContaining('node_modules/esbuild/'));
});

test.each([[[]], [['--all-clusters']]])(
  '`sluice dashboard` with %j serves the page from its one file, reads through the API, and stops on Ctrl-C',
  async (flags) => {
    const api = await serve((await World.given(blueGreen())).runner, { port: 0 });
    const args = ['sluice.mjs', 'dashboard', '--api', api.url, '--port', '0', ...flags];
    const child = spawn(process.execPath, args, { cwd: dist, stdio: ['ignore', 'pipe', 'inherit'] });
    onTestFinished(() => Promise.all([child.kill('SIGKILL'), api.close()]));
    const [url] = /http:\/\/127\.0\.0\.1:\d+/.exec(await once(child.stdout, 'data'));
    const get = async (path) => (await fetch(`${url}${path}`)).text();

    const assets = await assetsOf();
    const linked = (await get('/')).match(/(?<=(src|href)="\/)[^"]+/g);
    expect(linked.sort()).toEqual(Object.keys(assets).sort());
    for (const name of linked) expect(await get(`/${name}`)).toBe(assets[name]);
    expect(JSON.parse(await get('/dashboard/rollouts')).rows).toMatchObject([
      { cluster: 'default', phase: 'Healthy', rollout: { name: 'web' } },
    ]);

    child.kill('SIGINT');
    expect(await once(child, 'exit')).toEqual([0, null]);
  },
);

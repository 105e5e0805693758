import { execFile } from 'node:child_process';
import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, expect, test } from 'vitest';
import { scratchFolder } from '../../support/processes.ts';
import { DIST } from '../../support/real-sluice.ts';

const ROOT = join(DIST, '..');
const scratch = scratchFolder('install');
afterAll(() => scratch.remove());

/** Without the variables by which `npm test` would point npm back at this checkout. */
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(package|lifecycle|config_local_prefix)/.test(name)),
);

const run = (cwd: string, program: string, ...args: string[]) =>
  promisify(execFile)(program, args, { cwd, env });

function folder(name: string) {
  mkdirSync(join(scratch.path, name));
  return join(scratch.path, name);
}

async function expectDemoFrom(name: string, source: string) {
  const project = folder(name);
  writeFileSync(join(project, 'package.json'), '{}');
  await run(project, 'npm', 'install', '--no-audit', '--no-fund', source);
  const { stdout } = await run(project, join(project, 'node_modules/.bin/sluice'), 'demo');
  expect(stdout).toMatch(/\d+ scenarios: [\d,]+ requests served, 0 failed/);
}

test("installed elsewhere from npm pack's file, the demo runs", async () => {
  // Packing runs the build, which must not replace dist/ under the other tests. So a copy is packed as it is.
  const copy = folder('copy');
  const manifest = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  writeFileSync(join(copy, 'package.json'), JSON.stringify({ ...manifest, scripts: {} }));
  cpSync(DIST, join(copy, 'dist'), { recursive: true });
  const [{ filename }] = JSON.parse((await run(copy, 'npm', 'pack', '--json')).stdout);
  await expectDemoFrom('from-file', join(copy, filename));
});

// npm fetches every development dependency for this, and builds the last commit. Set INSTALL_FROM_GIT to run it.
test.runIf(process.env.INSTALL_FROM_GIT)(
  'installed elsewhere from a local git URL, the demo runs',
  () => expectDemoFrom('from-git', `git+${pathToFileURL(ROOT)}`),
  900_000,
);

import { expect, onTestFinished, test } from 'vitest';
import { isNewer, VERSION } from '../../lib/operations/version.ts';
import { blueGreen } from '../support/builders.ts';
import { listen } from '../support/loopback-eks.ts';
import { World } from '../support/world.ts';
import { run, throughApi } from './rig.ts';

test('with no API, version shows the CLI alone', async () => {
  expect(JSON.parse((await run('version -o json')).out)).toEqual({ cli: VERSION });
});

test('version and doctor show that the functions are the same', async () => {
  const world = await World.given(blueGreen());
  const out = `CLI        ${VERSION}\nFunctions  ${VERSION}\n`;
  expect(await throughApi(world, 'version')).toMatchObject({ code: 0, out, err: '' });
  expect((await throughApi(world, 'doctor')).out).toContain(`the CLI and the functions are ${VERSION}`);
});

test.each([
  [undefined, /functions are 0\.1\.0\b.*upgrade the functions with `sluice deploy` or/s],
  ['99.0.0', /functions are 99\.0\.0.*install version 99\.0\.0 of the CLI/s],
])('both say so when the functions name the version %s', async (version, message) => {
  const api = await listen((_, response) => response.end(JSON.stringify({ version, items: [] })));
  onTestFinished(api.close);
  expect(await run(`version --api ${api.url}`)).toMatchObject({
    code: 0,
    err: expect.stringMatching(message),
  });
  expect(await run(`doctor --api ${api.url}`)).toMatchObject({
    code: 0,
    out: expect.stringMatching(message),
  });
});

test("when the API refuses, version still shows the CLI's, and fails", async () => {
  const api = await listen((_, response) => response.writeHead(403).end('{}'));
  onTestFinished(api.close);
  const { code, out, err } = await run(`version --api ${api.url}`);
  expect([code, out, err]).toEqual([1, expect.stringContaining(VERSION), expect.stringContaining('403')]);
});

test.each([
  ['0.10.0', '0.9.1'],
  ['1.0.0', '1.0.0-rc.1'],
  ['1.0.0-rc.10', '1.0.0-rc.9'],
])('%s is newer than %s', (newer, older) => {
  expect([isNewer(newer, older), isNewer(older, newer)]).toEqual([true, false]);
});

import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { harmless } from '../../lib/core/analysis/provider-needs.ts';
import { Rig } from '../support/analysis-rig.ts';
import { freePorts, launch, scratchFolder, waitFor } from '../support/processes.ts';

/** From Debian's package `graphite-web`. */
const MANAGE = '/usr/bin/graphite-manage';

/** Minutes of one series each, the oldest first. A null is a minute with no point. */
const SERIES = { errors: [4, null, 0, 1.5], requests: [8, 8, 8, 3], idle: [null] };

const FILL = `
import json, sys, time, whisper
for name, values in json.loads(sys.argv[2]).items():
    path = f"{sys.argv[1]}/{name}.wsp"
    whisper.create(path, [(60, 60)])
    for age, value in enumerate(reversed(values)):
        if value is not None: whisper.update(path, value, time.time() - 60 * (age + 1))`;

async function startGraphite() {
  const folder = scratchFolder('graphite');
  const data = join(folder.path, 'whisper', 'web');
  mkdirSync(data, { recursive: true });
  await promisify(execFile)('/usr/bin/python3', ['-c', FILL, data, JSON.stringify(SERIES)]);
  const settings = {
    SECRET_KEY: 'testing',
    STORAGE_DIR: folder.path,
    LOG_DIR: folder.path,
    // By default it asks a carbon on port 7002 for the newest points.
    CARBONLINK_HOSTS: [],
  };
  const lines = Object.entries(settings).map(([name, value]) => `${name} = ${JSON.stringify(value)}\n`);
  writeFileSync(join(folder.path, 'own_settings.py'), lines.join(''));
  const [port] = await freePorts(1);
  const server = launch(MANAGE, ['runserver', '--noreload', `127.0.0.1:${port}`], {
    env: { GRAPHITE_SETTINGS_MODULE: 'own_settings', PYTHONPATH: folder.path },
    logFile: join(folder.path, 'graphite.log'),
  });
  const address = `http://127.0.0.1:${port}`;
  await waitFor('Graphite', () => {
    server.check();
    return fetch(`${address}/version`).catch(() => undefined);
  });
  return { address, stop: () => server.stop().then(folder.remove) };
}

describe.runIf(existsSync(MANAGE) || process.env.CI === 'true')('real Graphite', () => {
  let graphite: Awaited<ReturnType<typeof startGraphite>>;
  beforeAll(async () => {
    graphite = await startGraphite();
  });
  afterAll(() => graphite?.stop());

  const erred = (message) => ({ phase: 'Error', message: expect.stringMatching(message) });
  const RATE = 'target=asPercent(\n  web.{{args.name}},\n  sumSeries(web.{requests,idle})\n)\n&from=-30min\n';

  test.each([
    ['target=web.errors', 'max(result) < 5', { phase: 'Successful', value: '[4.000000,0.000000,1.500000]' }],
    [RATE, 'last(result) < 5', { phase: 'Failed', value: '[50.000000,0.000000,50.000000]' }],
    ['target=scale(scale(web.requests,1e308),10)', 'result[0] < 1', { phase: 'Failed' }],
    ['target=web.idle', 'all(result, # < 1)', erred(/no data/)],
    ['target=web.absent', 'true', erred(/^no values found$/)],
    ['target=noSuchFunction(web.errors)', 'true', erred(/^Graphite answered [45]00.*noSuchFunction/s)],
  ])('%j', async (query, successCondition, expected) => {
    const metric = { successCondition, provider: { graphite: { address: graphite.address, query } } };
    const args = [{ name: 'name', value: 'errors' }];
    expect(await Rig.live().measure(metric, { args })).toMatchObject(expected);
  });

  test("it answers doctor's query", async () => {
    const provider = harmless({ graphite: { address: graphite.address } });
    const measured = await Rig.live().measure({ successCondition: 'result[0] == 1', provider });
    expect(measured.phase).toBe('Successful');
  });
});

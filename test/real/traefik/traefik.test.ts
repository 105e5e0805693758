import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { launch, scratchFolder } from '../../support/processes.ts';
import { findTools, TOOLS } from '../../support/tools.ts';

/** Endpoints cannot be on 127.0.0.0/8, so pods get a range on the `lo` of a namespace that has nothing else. */
const ISOLATED = [
  '--net',
  ...(process.getuid?.() === 0 ? [] : ['--map-root-user']),
  'sh',
  '-c',
  'PATH="$PATH:/usr/sbin:/sbin"; ip link set lo up && ip address add 198.18.0.1/16 dev lo && exec "$@"',
  'sh',
];

function canIsolate(): boolean {
  const { status, error, stderr } = spawnSync('unshare', [...ISOLATED, 'true'], { encoding: 'utf8' });
  if (status === 0) return true;
  const cause = error?.message ?? stderr.trim();
  console.warn(
    `Skipping the Traefik tests: they need Linux, unshare, ip and leave to make a network namespace (${cause})`,
  );
  return false;
}

// Installing needs the network, so it comes before the namespace.
const tools = canIsolate() && (await findTools({ ...TOOLS.controlPlane, ...TOOLS.traefik }));

describe.skipIf(!tools)('through real Traefik', () => {
  let reports = {};

  beforeAll(async () => {
    const folder = scratchFolder('traefik');
    const reportFile = join(folder.path, 'report.json');
    const script = join(import.meta.dirname, 'plays.ts');
    const command = [process.execPath, '--import', 'tsx', script, tools.traefik, reportFile];
    const plays = launch('unshare', [...ISOLATED, ...command], { logFile: join(folder.path, 'plays.log') });
    await plays.exited;
    if (!existsSync(reportFile)) plays.check();
    reports = JSON.parse(readFileSync(reportFile, 'utf8'));
    return folder.remove;
  }, 900_000);

  const atEighty = [
    { red: 20, yellow: 80 },
    { red: 20, blue: 80 },
    { red: 20, blue: 80 },
  ];

  test.each([
    ['canary', [{ red: 80, yellow: 20 }, { red: 40, yellow: 60 }, { yellow: 100 }]],
    ['abort', [{ red: 60, yellow: 40 }, { red: 100 }]],
    ['crash', [{ red: 80, yellow: 20 }, { red: 100 }, { red: 100 }]],
    ['third-version', atEighty],
    ['third-version-dynamic', atEighty],
    ['blue-green', [{ red: 100 }, { yellow: 100 }, { red: 100 }]],
    ['change-of-strategy', [{ red: 60, yellow: 40 }, { yellow: 100 }, { yellow: 60, blue: 40 }]],
  ])('%s: no request fails, and shares match the weights', (play, shares) => {
    const { error, failures, shares: measured } = reports[play];
    expect({ error, failures }).toEqual({ failures: [] });
    // Traefik takes turns exactly, but starts again at each change to any route: allow 8 in 100.
    const near = (percent) => expect.toSatisfy((value) => Math.abs(value - percent) <= 8, `about ${percent}`);
    expect(measured).toEqual(
      shares.map((share) =>
        Object.fromEntries(Object.entries(share).map(([key, value]) => [key, near(value)])),
      ),
    );
  });

  test.each(['hasty-canary', 'hasty-blue-green'])('%s: with the delays at 0, requests do fail', (play) => {
    expect(reports[play].error).toBeUndefined();
    expect(reports[play].failures.length).toBeGreaterThan(0);
  });
});

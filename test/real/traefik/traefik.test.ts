import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { launch, scratchFolder } from '../../support/processes.ts';
import { findTools, TOOLS } from '../../support/tools.ts';
import { PLAYS, SETTLE_SECONDS } from './plays.ts';
import { PROVIDERS } from './providers.ts';

const SETTLE_MS = SETTLE_SECONDS * 1000;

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

/** Traefik takes turns exactly, but starts again at each change to any route: allow 8 in 100. */
const near = (percent) => expect.toSatisfy((value) => Math.abs(value - percent) <= 8, `about ${percent}`);
const about = (shares) =>
  Object.fromEntries(Object.entries(shares).map(([key, value]) => [key, near(value)]));

/**
 * Before 3.7.5, Traefik's Ingress-NGINX provider sends requests to a terminating pod for as long as it is ready.
 * No delay can outlast that.
 */
function sendsToStoppingPods(program: string): boolean {
  const [version] = /\d+\.\d+\.\d+/.exec(spawnSync(program, ['version'], { encoding: 'utf8' }).stdout);
  return version.localeCompare('3.7.5', 'en', { numeric: true }) < 0;
}

// Installing needs the network, so it comes before the namespace.
const tools = canIsolate() && (await findTools({ ...TOOLS.controlPlane, ...TOOLS.traefik }));

describe.skipIf(!tools)('through real Traefik', () => {
  let reports = {};

  beforeAll(async () => {
    const folder = scratchFolder('traefik');
    const reportFile = join(folder.path, 'report.json');
    const script = join(import.meta.dirname, 'main.ts');
    const command = [process.execPath, '--import', 'tsx', script, tools.traefik, reportFile];
    const plays = launch('unshare', [...ISOLATED, ...command], { logFile: join(folder.path, 'plays.log') });
    await plays.exited;
    if (!existsSync(reportFile)) plays.check();
    reports = JSON.parse(readFileSync(reportFile, 'utf8'));
    const counts = Object.entries(reports).map(
      ([name, one]) => `${name}: ${one.failures.length} of ${one.requests}`,
    );
    console.info(`Failed requests:\n${counts.join('\n')}`);
    return folder.remove;
  }, 900_000);

  describe.each(Object.keys(PROVIDERS))('by its %s provider', (provider) => {
    const blind = provider === 'nginx' && tools && sendsToStoppingPods(tools.traefik);

    for (const [play, { shares: wanted, stopsServingPods }] of Object.entries(PLAYS)) {
      const excused = blind && stopsServingPods;
      const promise = excused
        ? 'requests fail only on a pod that Traefik kept to its end'
        : 'no request fails';

      test(`${play}: ${promise}, and shares match the weights`, () => {
        const { error, failures, shares, stops } = reports[`${provider} ${play}`];
        const followsStop = ({ at, answer }) =>
          answer.includes('502') && stops.some((stop) => at >= stop.at && at < stop.at + SETTLE_MS);
        const lateMs = Math.max(0, ...stops.map((stop) => stop.lateMs));
        const hint = `Traefik sent to pods up to ${lateMs} ms after they were told to stop; near ${SETTLE_MS}, it was Traefik that was late`;
        const faults = failures.filter((failure) => !(excused && followsStop(failure)));
        expect({ error, faults }, hint).toEqual({ faults: [] });
        expect(shares).toEqual(wanted.map(about));
      });
    }

    test("when a canary's pods crash, requests stop failing within the settle time", () => {
      const { error, failures, shares, crashedAt, withdrawnAt } = reports[`${provider} crash`];
      const faults = failures.filter(({ at }) => at < crashedAt || at > crashedAt + SETTLE_MS);
      const hint = `they crashed at ${crashedAt}, and Sluice took their weight ${withdrawnAt - crashedAt} ms later`;
      expect({ error, faults }, hint).toEqual({ faults: [] });
      expect(shares).toEqual([about({ red: 60, yellow: 40 }), { red: 100 }]);
    });
  });

  test.each([...Object.keys(PROVIDERS).map((provider) => `${provider} no-stop-delay`), 'crd no-drain'])(
    'requests do fail in the control %s',
    (control) => {
      expect(reports[control].error).toBeUndefined();
      expect(reports[control].failures.length).toBeGreaterThan(0);
    },
  );
});

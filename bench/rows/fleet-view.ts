import { type ChildProcess, execFile, fork } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { type Line, medianOf, seconds, spreadOf } from '../figures.ts';
import { distPath } from '../lab.ts';
import { now } from '../observer.ts';
import type { Options } from '../options.ts';
import { usageOf } from '../usage.ts';
import type { Member, Order, Tally } from '../waves/clusters-child.ts';
import { envFor } from '../waves/kubeconfig.ts';

const [FASTEST_MS, SLOWEST_MS] = [10, 400];
const TELL_CPU = `data:text/javascript,process.on('exit', () => console.error('cpu', JSON.stringify(process.cpuUsage())))`;

interface Sample {
  ms: number;
  cpuMs: number;
  serversCpuMs: number;
  requests: number;
}

/** One cluster, then two that follow it, then the rest, which follow those. The last is the slowest. */
function membersOf(count: number): Member[] {
  return Array.from({ length: count }, (_, index) => ({
    name: `c${index}`,
    delayMs: FASTEST_MS + ((SLOWEST_MS - FASTEST_MS) * (index + 1)) / count,
    after: index === 0 ? [] : index < 3 ? ['c0'] : ['c1', 'c2'],
  }));
}

const tallyOf = (servers: ChildProcess): Promise<Tally> =>
  new Promise((resolve, reject) => {
    const died = (code: number | null): void =>
      reject(new Error(`the clusters' process exited with ${code}`));
    servers.once('exit', died).once('message', (tally: Tally) => {
      servers.off('exit', died);
      resolve(tally);
    });
  });

/** A new process each time, as a person runs it. */
async function listed(
  servers: ChildProcess,
  env: Record<string, string>,
  flags: string[],
  rows: number,
): Promise<Sample> {
  const [before, startedAt] = [usageOf(servers.pid ?? 0).cpuMs, now()];
  const args = ['--import', TELL_CPU, distPath('sluice.mjs'), 'list', '--cluster-timeout=2m', ...flags];
  const { stdout, stderr } = await promisify(execFile)(process.execPath, args, { env, maxBuffer: 2 ** 28 });
  const ms = now() - startedAt;
  const shown = stdout.match(/Healthy|Progressing|Paused/g)?.length;
  if (shown !== rows || stdout.includes('cannot be read'))
    throw new Error(`the view has ${shown} of ${rows} rows, or lacks an upstream:\n${stdout.slice(0, 2000)}`);
  const { user, system } = JSON.parse(/^cpu (.*)/m.exec(stderr)?.[1] ?? '');
  servers.send('tally');
  const { requests } = await tallyOf(servers);
  return {
    ms,
    cpuMs: (user + system) / 1000,
    serversCpuMs: usageOf(servers.pid ?? 0).cpuMs - before,
    requests,
  };
}

export async function fleetView({ clusters, count: rollouts = 100, repeats }: Options): Promise<Line[]> {
  const members = membersOf(clusters);
  const child = fileURLToPath(new URL('../waves/clusters-child.ts', import.meta.url));
  const servers = fork(child, [JSON.stringify({ members, rollouts } satisfies Order)]);
  const [alone, together]: [Sample[], Sample[]] = [[], []];
  try {
    const { kubeconfigs } = await tallyOf(servers);
    const env = envFor(new Map(members.map(({ name }, index) => [name, kubeconfigs[index] ?? ''])));
    for (let repeat = 0; repeat < repeats; repeat++) {
      alone.push(await listed(servers, env, [`--context=c${clusters - 1}`], rollouts));
      together.push(await listed(servers, env, ['--all-clusters'], clusters * rollouts));
    }
  } finally {
    if (servers.connected) servers.disconnect();
  }
  const median = (of: Sample[], key: keyof Sample): number => medianOf(of.map((sample) => sample[key]));
  const [ms, slowestMs, cpuMs, requests] = [
    median(together, 'ms'),
    median(alone, 'ms'),
    median(together, 'cpuMs'),
    median(together, 'requests'),
  ];
  const cpuText = (of: Sample[]): string =>
    `${seconds(median(of, 'cpuMs'))} of CPU, and ${seconds(median(of, 'serversCpuMs'))} in the servers`;
  return [
    {
      measure: `view of ${clusters} embedded clusters with ${rollouts} Rollouts each`,
      cells: { sluice: `${requests} requests` },
      target: 'requests by the page',
      // Up to twelve kinds, and the Rollouts of three upstreams, in pages of 500. Each Rollout has three pods.
      met: requests <= clusters * 15 * Math.ceil((rollouts * 3) / 500),
    },
    {
      measure: '… time',
      cells: { sluice: `${spreadOf(together.map((each) => each.ms))}; ${cpuText(together)}` },
      target: "at most twice the slowest cluster's, beside its own CPU",
      met: ms <= 2 * slowestMs + cpuMs,
    },
    {
      measure: `… the slowest cluster alone, at ${SLOWEST_MS} ms a request`,
      cells: { sluice: `${seconds(slowestMs)}; ${cpuText(alone)}; ${median(alone, 'requests')} requests` },
    },
  ];
}

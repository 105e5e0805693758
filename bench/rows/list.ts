import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { httpEventOf } from '../../lib/lambda/http/event.ts';
import type { HttpReply } from '../../lib/lambda/http/reply.ts';
import { type Arena, inArena } from '../arena.ts';
import { downloadMsOf, forgetRequests, requestsOf, trace } from '../audit.ts';
import { type Line, medianOf, spreadOf, times } from '../figures.ts';
import { Host, withHost } from '../host.ts';
import { distPath, type Lab, profileFlags, sluiceEnv } from '../lab.ts';
import { now } from '../observer.ts';
import { HELD_STEPS, istioCanary, namesOf } from '../workloads.ts';

/** Rollouts, ReplicaSets, pods, Services, VirtualServices, AnalysisRuns, Experiments and policies, with some to spare. */
const KINDS = 10;
const PAGE = 500;

/** Returns something for each Rollout that was listed. */
type Lister = () => Promise<unknown[]>;

export function list(lab: Lab): Promise<Line[]> {
  const names = namesOf(lab.options.count ?? 300);
  const count = names.length;
  return inArena(lab, 'sluice', async (arena) => {
    const { namespace } = arena;
    /** A new process each time, as a person runs it, so its start counts. */
    const byCli: Lister = async () => {
      const args = [...profileFlags(lab, 'list'), distPath('sluice.mjs'), 'list', `--namespace=${namespace}`];
      const { stdout } = await promisify(execFile)(process.execPath, args, { env: sluiceEnv(lab) });
      return stdout.match(/Healthy|Paused/g) ?? [];
    };
    await arena.deploy(names.map((name) => istioCanary(namespace, name, 2, HELD_STEPS)));
    const resting = await measure(arena, `\`sluice list\` of ${count} Rollouts at rest`, count, byCli);
    await arena.start('sluice');
    await arena.hold(names, 1);
    const releasing = await measure(arena, '… all in mid-release', count, byCli);
    const warm = await withHost(new Host(lab, 'onManifestChange'), async (host) => {
      const path = `/clusters/default/namespaces/${namespace}/rollouts`;
      const byApi: Lister = async () => {
        const { result } = await host.invoke(httpEventOf({ method: 'GET', path }));
        return JSON.parse((result as HttpReply).body).rollouts ?? [];
      };
      await byApi();
      return measure(arena, '… the same from the API, by a warm function', count, byApi);
    });
    return [resting, releasing, warm];
  });
}

async function measure(arena: Arena, title: string, count: number, lister: Lister): Promise<Line> {
  const { lab } = arena;
  await arena.observer.quiet(1000);
  await arena.stop();
  const [ms, downloadMs, requests]: [number[], number[], number[]] = [[], [], []];
  for (let repeat = 0; repeat < lab.options.repeats; repeat++) {
    forgetRequests(lab);
    const startedAt = now();
    const { length } = await lister();
    ms.push(now() - startedAt);
    if (length !== count) throw new Error(`the list has ${length} of ${count} rows`);
    await trace(lab, 'sluice', title, startedAt);
    const sent = await requestsOf(lab, 'sluice', startedAt);
    requests.push(sent.length);
    downloadMs.push(await downloadMsOf(lab, sent));
  }
  const ratio = medianOf(ms) / medianOf(downloadMs);
  return {
    measure: title,
    cells: {
      sluice: `${spreadOf(requests, String)} requests; ${spreadOf(ms)}; download ${spreadOf(downloadMs)}`,
    },
    target: 'requests by the page; at most twice their download',
    ratio: times(ratio),
    met: ratio <= 2 && Math.max(...requests) <= KINDS * Math.ceil((3 * count) / PAGE),
  };
}

import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { type Arena, inArena } from '../arena.ts';
import { downloadMsOf, forgetRequests, requestsOf, trace } from '../audit.ts';
import { type Line, medianOf, spreadOf, times } from '../figures.ts';
import { distPath, type Lab, profileFlags, sluiceEnv } from '../lab.ts';
import { now } from '../observer.ts';
import { HELD_STEPS, istioCanary, namesOf } from '../workloads.ts';

/** Rollouts, ReplicaSets, pods, Services, VirtualServices, AnalysisRuns, Experiments and policies, with some to spare. */
const KINDS = 10;
const PAGE = 500;

export function list(lab: Lab): Promise<Line[]> {
  const names = namesOf(lab.options.count ?? 300);
  return inArena(lab, 'sluice', async (arena) => {
    await arena.deploy(names.map((name) => istioCanary(arena.namespace, name, 2, HELD_STEPS)));
    const resting = await measure(arena, `\`sluice list\` of ${names.length} Rollouts at rest`, names.length);
    await arena.start('sluice');
    await arena.hold(names, 1);
    return [resting, await measure(arena, '… all in mid-release', names.length)];
  });
}

/** A new process each time, as a person runs it, so its start counts. */
async function measure(arena: Arena, title: string, count: number): Promise<Line> {
  const { lab, namespace } = arena;
  await arena.observer.quiet(1000);
  await arena.stop();
  const [ms, downloadMs, requests]: [number[], number[], number[]] = [[], [], []];
  for (let repeat = 0; repeat < lab.options.repeats; repeat++) {
    forgetRequests(lab);
    const args = [...profileFlags(lab, 'list'), distPath('sluice.mjs'), 'list', `--namespace=${namespace}`];
    const startedAt = now();
    const { stdout } = await promisify(execFile)(process.execPath, args, { env: sluiceEnv(lab) });
    ms.push(now() - startedAt);
    const shown = stdout.match(/Healthy|Paused/g)?.length;
    if (shown !== count) throw new Error(`the list has ${shown} of ${count} rows:\n${stdout.slice(0, 2000)}`);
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

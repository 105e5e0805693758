import { setTimeout as sleep } from 'node:timers/promises';
import { downloadMsOf, isWrite, type Request, requestsOf } from '../audit.ts';
import { startContender } from '../contender.ts';
import { type Line, medianOf, megabytes, spreadOf, times } from '../figures.ts';
import { Host, heapFlagsAt, withHost } from '../host.ts';
import type { Lab } from '../lab.ts';
import { now } from '../observer.ts';
import { stackSettings } from '../prices.ts';
import { type RestingRollouts, reportOf } from '../resting.ts';
import { usageOf } from '../usage.ts';

const ROLLOUTS = 10_000;
const PAGE = 500;
/** The Lease, AnalysisRuns, Experiments, policies, and the page that the cluster's own Service may add. */
const OTHER_LISTS = 5;

interface Swept {
  ms: number[];
  cpuMs: number[];
  downloadMs: number[];
  peakBytes: number;
  /** Of each repeat. */
  requests: Request[][];
}

export async function sweep(lab: Lab, resting: RestingRollouts): Promise<Line[]> {
  const count = await resting.growTo(lab.options.count ?? ROLLOUTS);
  const { ms, cpuMs, downloadMs, peakBytes, requests } = await measure(lab, count);
  const writes = requests.flat().filter(isWrite).length;
  const reads = Math.max(...requests.map((each) => each.filter((request) => !isWrite(request)).length));
  const ratio = medianOf(ms) / medianOf(downloadMs);
  const unboundedBytes = await unboundedMemory(lab);
  const argoBytes = await argoMemory(lab);
  return [
    {
      measure: `sweep of ${count.toLocaleString('en')} Rollouts at rest`,
      cells: { sluice: `${reads} reads, ${writes} writes` },
      target: 'no write; requests by the page',
      met: writes === 0 && reads <= 3 * Math.ceil(count / PAGE) + OTHER_LISTS,
    },
    {
      measure: '… time',
      cells: { sluice: `${spreadOf(ms)}; CPU ${spreadOf(cpuMs)}; download ${spreadOf(downloadMs)}` },
      target: 'at most twice the download',
      ratio: times(ratio),
      met: ratio <= 2,
    },
    {
      measure: `… peak memory, with the heap that Lambda gives at ${stackSettings().memoryMb.tick} MB`,
      cells: { sluice: megabytes(peakBytes) },
      target: 'at most 256 MB',
      met: peakBytes <= 256 * 2 ** 20,
    },
    {
      measure: '… with no bound on the heap',
      cells: { sluice: megabytes(unboundedBytes), ...(argoBytes && { argo: megabytes(argoBytes) }) },
    },
  ];
}

export async function growth(lab: Lab, resting: RestingRollouts): Promise<Line[]> {
  const few = await resting.growTo(Math.ceil((lab.options.count ?? ROLLOUTS) / 10));
  const small = await measure(lab, few);
  const large = await measure(lab, await resting.growTo(few * 10));
  const ratio = medianOf(large.ms) / medianOf(small.ms);
  return [
    {
      measure: `sweep of ${few} Rollouts, and of ten times as many`,
      cells: { sluice: `${spreadOf(small.ms)}; ${spreadOf(large.ms)}` },
      target: 'at most 11 times as long',
      ratio: times(ratio),
      met: ratio <= 11,
    },
  ];
}

/** Warm invocations of one process. Its peak memory includes the first, cold one. */
function measure(lab: Lab, count: number): Promise<Swept> {
  const flags = heapFlagsAt(stackSettings().memoryMb.tick);
  return withHost(new Host(lab, 'tick', {}, flags), async (host) => {
    await host.invoke({});
    const swept: Omit<Swept, 'peakBytes'> = { ms: [], cpuMs: [], downloadMs: [], requests: [] };
    for (let repeat = 0; repeat < lab.options.repeats; repeat++) {
      const since = now();
      const invoked = await host.invoke({});
      const { listed, failed } = reportOf(invoked);
      if (listed !== count || failed > 0)
        throw new Error(`the sweep listed ${listed} of ${count}; ${failed} failed`);
      const requests = await requestsOf(lab, 'sluice', since);
      swept.ms.push(invoked.wallMs);
      swept.cpuMs.push(invoked.cpuMs);
      swept.requests.push(requests);
      swept.downloadMs.push(await downloadMsOf(lab, requests));
    }
    return { ...swept, peakBytes: host.usage().peakBytes };
  });
}

/** Over two sweeps. */
function unboundedMemory(lab: Lab): Promise<number> {
  return withHost(new Host(lab, 'tick'), async (host) => {
    await host.invoke({});
    await host.invoke({});
    return host.usage().peakBytes;
  });
}

/** Its peak once its caches are full. It takes the Rollouts over, so nothing can be measured on them afterwards. */
async function argoMemory(lab: Lab): Promise<number | undefined> {
  if (!lab.options.contenders.includes('argo')) return undefined;
  const running = await startContender(lab, 'argo');
  try {
    await sleep(lab.options.argoSeconds * 1000);
    return usageOf(running.pid).peakBytes;
  } finally {
    await running.stop();
  }
}

import { setTimeout as sleep } from 'node:timers/promises';
import { refOf } from '../../lib/core/kube/kube.ts';
import { type Arena, inArena, unthrottled } from '../arena.ts';
import { forgetRequests, isWrite, requestsOf, trace } from '../audit.ts';
import { untilRouteMoves } from '../edits.ts';
import {
  cellsOf,
  type Each,
  type Line,
  latencyOf,
  medianOf,
  megabytes,
  p99Of,
  seconds,
  spreadOf,
  sumOf,
  times,
  typicalOf,
} from '../figures.ts';
import type { Lab } from '../lab.ts';
import { now } from '../observer.ts';
import type { ContenderName } from '../options.ts';
import { usageOf } from '../usage.ts';
import { FIVE_STEPS, forAll, HELD_STEPS, istioCanary, namesOf } from '../workloads.ts';

/** For a new process to fill its caches, and for Argo's rate limit to have its whole burst again. */
const START_MS = 2000;

interface Run {
  ms: number;
  cpuMs: number;
  peakBytes: number;
  writes: number;
  reads: number;
  abortsMs: number[];
}

interface Cast {
  canaries: string[];
  /** Paused beside the others, to be aborted while those release. */
  held: string[];
}

export async function crowd(lab: Lab): Promise<Line[]> {
  const { count = 200, samples, contenders } = lab.options;
  const cast = { canaries: namesOf(count), held: namesOf(samples, 'held') };
  const results: Each<Run[]> = {};
  for (const keeper of new Set(contenders.map(unthrottled))) {
    const sharing = contenders.filter((name) => unthrottled(name) === keeper);
    Object.assign(results, await inArena(lab, keeper, (arena) => runsIn(arena, keeper, sharing, cast)));
  }
  return linesOf(count, results);
}

/**
 * Both Argos release the same Rollouts, which `keeper` prepares. Each run has a new process, since Argo's client drops
 * the Events of an object that has had many, and finds one revision of each canary.
 */
async function runsIn(
  arena: Arena,
  keeper: ContenderName,
  contenders: ContenderName[],
  cast: Cast,
): Promise<Each<Run[]>> {
  const { lab, cluster, namespace, observer } = arena;
  await arena.deploy([
    ...cast.canaries.map((name) => istioCanary(namespace, name, 2, FIVE_STEPS)),
    ...cast.held.map((name) => istioCanary(namespace, name, 2, HELD_STEPS)),
  ]);
  const results: Each<Run[]> = {};
  const turns = Array.from({ length: lab.options.repeats }, () => contenders).flat();
  for (const [turn, contender] of turns.entries()) {
    if (turn > 0) await arena.start(keeper);
    await observer.drained(cast.canaries.length + cast.held.length);
    const spent = observer.replicaSets().filter(({ spec }) => !spec.replicas);
    await forAll(spent, (each) => cluster.delete(refOf(each)));
    await arena.hold(cast.held, turn + 1);
    await observer.quiet(500);
    await arena.start(contender, { label: 'crowd' });
    await sleep(START_MS);
    const run = await released(arena, contender, cast, turn + 1);
    console.error(`crowd: ${contender} took ${seconds(run.ms)}; aborts ${latencyOf([run.abortsMs])}`);
    results[contender] = [...(results[contender] ?? []), run];
  }
  return results;
}

async function released(arena: Arena, contender: ContenderName, cast: Cast, tag: number): Promise<Run> {
  const { lab, observer } = arena;
  forgetRequests(lab);
  const before = usageOf(arena.pid);
  const startedAt = now();
  const generations = await arena.release(cast.canaries, tag);
  const [ended, abortsMs] = await Promise.all([
    observer.healthy(generations).then(() => ({ at: now(), ...usageOf(arena.pid) })),
    abortedDuring(arena, cast.held, generations),
  ]);
  const requests = (await requestsOf(lab, contender, startedAt)).filter(({ at }) => at <= ended.at);
  await trace(lab, contender, 'the crowd', startedAt);
  const writes = requests.filter(isWrite).length;
  return {
    ms: ended.at - startedAt,
    cpuMs: ended.cpuMs - before.cpuMs,
    peakBytes: ended.peakBytes,
    writes,
    reads: requests.length - writes,
    abortsMs,
  };
}

/** The aborts are spread by the share of all steps that is done, so they meet a slow contender as they do a quick one. */
function abortedDuring(arena: Arena, held: string[], generations: Map<string, number>): Promise<number[]> {
  const { observer } = arena;
  function stepsOf([name, generation]: [string, number]): number {
    if (observer.isHealthy(name, generation)) return FIVE_STEPS.length;
    const { currentStepIndex = 0, currentPodHash, stableRS } = observer.statusOf(name, generation);
    return currentPodHash === stableRS ? 0 : currentStepIndex;
  }
  const done = (): number => sumOf([...generations].map(stepsOf)) / generations.size / FIVE_STEPS.length;
  let due = Promise.resolve();
  return Promise.all(
    held.map((name, index) => {
      due = due.then(() =>
        observer.until('more steps are done', () => done() >= (index + 0.5) / held.length),
      );
      return due.then(() => untilRouteMoves(arena, name));
    }),
  );
}

function linesOf(count: number, results: Each<Run[]>): Line[] {
  const all = (runs: Run[], key: Exclude<keyof Run, 'abortsMs'>): number[] => runs.map((run) => run[key]);
  const median = (runs: Run[], key: Exclude<keyof Run, 'abortsMs'>): number => medianOf(all(runs, key));
  const aborts = (runs: Run[]): number[][] => runs.map(({ abortsMs }) => abortsMs);
  const { sluice, argo, 'argo-unthrottled': free } = results;
  const time: Line = {
    measure: `${count} five-step canaries at once, until all are Healthy`,
    cells: cellsOf(results, (runs) => spreadOf(all(runs, 'ms'))),
    target: "half of Argo's; no slower than unthrottled",
  };
  const abort: Line = {
    measure: '… abort → route moved, meanwhile',
    cells: cellsOf(results, (runs) => latencyOf(aborts(runs))),
    target: 'no slower than Argo; p99 under 1 s',
  };
  if (sluice && argo && free) {
    const ratios = [argo, free].map((runs) => median(sluice, 'ms') / median(runs, 'ms'));
    const abortRatios = [argo, free].map((runs) => typicalOf(aborts(sluice)) / typicalOf(aborts(runs)));
    time.ratio = ratios.map(times).join('; ');
    time.met = median(sluice, 'ms') <= Math.min(median(argo, 'ms') / 2, median(free, 'ms'));
    abort.ratio = abortRatios.map(times).join('; ');
    abort.met = Math.max(...abortRatios) <= 1 && p99Of(aborts(sluice)) < 1000;
  }
  return [
    time,
    abort,
    {
      measure: '… writes and reads',
      cells: cellsOf(results, (runs) => `${median(runs, 'writes')} and ${median(runs, 'reads')}`),
    },
    {
      measure: '… CPU time and peak memory',
      cells: cellsOf(
        results,
        (runs) => `${spreadOf(all(runs, 'cpuMs'))}; ${megabytes(median(runs, 'peakBytes'))}`,
      ),
    },
  ];
}

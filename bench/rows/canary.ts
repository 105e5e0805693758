import { setTimeout as sleep } from 'node:timers/promises';
import { type Arena, inArena, inTurn } from '../arena.ts';
import { breakdownOf, forgetRequests, isWrite, type Request, requestsOf, trace } from '../audit.ts';
import { cellsOf, type Line, medianOf, spreadOf, times } from '../figures.ts';
import type { Lab } from '../lab.ts';
import { now } from '../observer.ts';
import type { ContenderName } from '../options.ts';
import { FIVE_STEPS, istioCanary, namesOf } from '../workloads.ts';

/** The repeats with a settle time mostly wait, so they overlap. They start this far apart. */
const STAGGER_MS = 3300;
/** Longer than a contender puts off a write. */
const QUIET_MS = 2000;

interface Released {
  /** Until each was Healthy. */
  ms: number[];
  writes: Request[];
  reads: Request[];
}

export async function canary(lab: Lab): Promise<Line[]> {
  const results = await inTurn(lab, (arena, contender) => release(arena, contender, 1));
  const { sluice, argo } = results;
  const writesOf = (runs: Released[]): number[] => runs.map(({ writes }) => writes.length);
  const readsOf = (runs: Released[]): number[] => runs.map(({ reads }) => reads.length);
  const othersOf = (runs: Released[]): number[] =>
    runs.map(({ writes }) => writes.filter(({ resource }) => resource !== 'events').length);
  const ratio = sluice && argo && medianOf(writesOf(sluice)) / medianOf(writesOf(argo));
  const typical = (runs: Released[]): Request[] =>
    runs.find(({ writes }) => writes.length === medianOf(writesOf(runs)))?.writes ?? [];
  return [
    {
      measure: 'writes in a five-step canary',
      cells: cellsOf(results, (runs) => spreadOf(writesOf(runs), String)),
      target: "no more than Argo's",
      ...(ratio && { ratio: times(ratio), met: ratio <= 1 }),
    },
    {
      measure: '… other than Events',
      cells: cellsOf(results, (runs) => spreadOf(othersOf(runs), String)),
      ...(sluice && argo && { ratio: times(medianOf(othersOf(sluice)) / medianOf(othersOf(argo))) }),
    },
    {
      measure: '… by resource',
      cells: cellsOf(results, (runs) =>
        breakdownOf(typical(runs), ({ resource, code }) => (code >= 400 ? 'refused' : resource)),
      ),
    },
    { measure: '… reads', cells: cellsOf(results, (runs) => spreadOf(readsOf(runs), String)) },
    {
      measure: '… time until Healthy',
      cells: cellsOf(results, (runs) => spreadOf(runs.flatMap(({ ms }) => ms))),
    },
    ...(sluice ? await settled(lab, argo) : []),
  ];
}

async function settled(lab: Lab, argo?: Released[]): Promise<Line[]> {
  const { repeats, settleSeconds } = lab.options;
  const { ms, writes } = await inArena(lab, 'sluice', (arena) =>
    release(arena, 'sluice', repeats, settleSeconds),
  );
  const argoMs = argo?.flatMap((run) => run.ms);
  const longer = argoMs && (medianOf(ms) - medianOf(argoMs)) / 1000 / settleSeconds;
  return [
    {
      measure: `… with a settle time of ${settleSeconds} s`,
      cells: {
        sluice: `${spreadOf(ms)}; ${Math.round(writes.length / repeats)} writes`,
        ...(argoMs && { argo: spreadOf(argoMs) }),
      },
      target: 'at most one settle time longer',
      ...(longer !== undefined && { ratio: `${times(longer)} the settle time`, met: longer <= 1 }),
    },
  ];
}

/** Of fresh Rollouts. Every request counts, from the new image until the old revision has no pods. */
async function release(
  arena: Arena,
  contender: ContenderName,
  count: number,
  settleSeconds = 0,
): Promise<Released> {
  const { lab, observer, namespace } = arena;
  const tuning = { label: 'canary', env: { SLUICE_SETTLE_SECONDS: String(settleSeconds) } };
  const names = namesOf(count);
  await arena.deploy(names.map((name) => istioCanary(namespace, name, 5, FIVE_STEPS)));
  // Argo's client sends 25 Events for an object and drops the rest, and the first deploy has used nine of them.
  await arena.start(contender, tuning);
  await observer.quiet(QUIET_MS);
  forgetRequests(lab);
  const since = now();
  const ms = await Promise.all(
    names.map(async (name, index) => {
      await sleep(index * STAGGER_MS);
      const startedAt = now();
      await observer.healthy(await arena.release([name], 1));
      return now() - startedAt;
    }),
  );
  await observer.drained(count);
  await observer.quiet(QUIET_MS);
  await trace(lab, contender, `Healthy after ${spreadOf(ms)}`, since);
  const requests = await requestsOf(lab, contender, since);
  return { ms, writes: requests.filter(isWrite), reads: requests.filter((each) => !isWrite(each)) };
}

// Plays many histories on every core, or tells one: see docs/simulator.md.
import { fork } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { parseArgs } from 'node:util';
import { FLEET_SITUATIONS, fleetHistoryOf } from './fleet.ts';
import { type History, historyOf } from './history.ts';
import { kindOf, played, shrunk, transcriptOf } from './shrink.ts';
import { SITUATIONS } from './situations.ts';

/** Nearly all that a history allocates is garbage by its end. */
const ROOMY_NURSERY = '--max-semi-space-size=64';

const number = (fallback: number) => ({ type: 'string', default: String(fallback) }) as const;
const { values } = parseArgs({
  options: {
    from: number(1),
    count: number(100_000),
    jobs: number(availableParallelism()),
    seed: { type: 'string' },
    history: { type: 'string' },
    save: { type: 'string' },
    fleet: { type: 'boolean' },
    job: { type: 'string' },
  },
});
const [from, count, jobs] = [values.from, values.count, values.jobs].map(Number);
const [drawn, situations] = values.fleet
  ? [fleetHistoryOf, Object.keys(FLEET_SITUATIONS)]
  : [historyOf, SITUATIONS];

async function tell(history: History) {
  const [breach] = (await played(history)).breaches;
  const smallest = breach ? await shrunk(history, breach) : history;
  if (values.save) writeFileSync(values.save, JSON.stringify(smallest));
  console.log(await transcriptOf(smallest));
  process.exitCode = breach ? 1 : 0;
}

async function work(job: number) {
  for (let seed = from + job; seed < from + count; seed += jobs) {
    const { breaches, requests, laws, reached } = await played(drawn(seed));
    process.send({ seed, breach: breaches[0], requests, judged: laws.judged, reached: [...reached] });
  }
}

async function lead() {
  const totals = { requests: 0, judged: 0 };
  const counts = new Map(situations.map((situation) => [situation, 0]));
  const failures = new Map<string, number[]>();
  let ended = 0;
  function take({ seed, breach, requests, judged, reached }) {
    totals.requests += requests;
    totals.judged += judged;
    for (const situation of reached)
      if (counts.has(situation)) counts.set(situation, counts.get(situation) + 1);
    if (breach) console.log(`seed ${seed}: ${breach}`);
    if (breach) failures.set(kindOf(breach), [...(failures.get(kindOf(breach)) ?? []), seed]);
    if (++ended % Math.ceil(count / 20) === 0) console.log(`${ended} of ${count}`);
  }
  const run = (job: number) =>
    new Promise((done) =>
      fork(import.meta.filename, [...process.argv.slice(2), `--job=${job}`], { execArgv: [ROOMY_NURSERY] })
        .on('message', take)
        .on('close', done),
    );
  await Promise.all(Array.from({ length: jobs }, (_, job) => run(job)));

  const failed = [...failures.values()].flat().length;
  console.log('histories that reached each situation:');
  for (const [situation, times] of counts) console.log(`${`${times}`.padStart(8)}  ${situation}`);
  console.log(`${totals.requests} requests, ${totals.judged} writes judged`);
  console.log(`${ended} histories in ${Math.round(process.uptime())} s; ${failed} with a breach`);
  for (const [kind, seeds] of failures)
    console.log(
      `${seeds.length} × ${kind}: npm run simulate --${values.fleet ? ' --fleet' : ''} --seed ${seeds.slice(0, 6).join(' | ')}`,
    );
  process.exitCode = failed > 0 || ended < count ? 1 : 0;
}

if (![from, count, jobs, Number(values.seed ?? 0)].every(Number.isSafeInteger))
  throw new Error('--from, --count, --jobs and --seed take whole numbers');
if (values.seed) await tell(drawn(Number(values.seed)));
else if (values.history) await tell(JSON.parse(readFileSync(values.history, 'utf8')));
else if (values.job) await work(Number(values.job));
else await lead();

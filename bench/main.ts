import { truncateSync } from 'node:fs';
import { cpus, totalmem } from 'node:os';
import { auditLogIn } from '../test/support/control-plane-servers.ts';
import { findTools, TOOLS } from '../test/support/tools.ts';
import { type Line, seconds, tableOf } from './figures.ts';
import { isIsolated, runIsolated } from './isolate.ts';
import { type Lab, startLab } from './lab.ts';
import { now } from './observer.ts';
import { type Options, optionsOf, type RowName } from './options.ts';
import { RestingRollouts } from './resting.ts';
import { coldStart } from './rows/cold-start.ts';
import { cost } from './rows/cost.ts';
import { deadline } from './rows/deadline.ts';
import { fleet } from './rows/fleet.ts';
import { fleetView } from './rows/fleet-view.ts';
import { followers } from './rows/followers.ts';
import { latency } from './rows/latency.ts';
import { memory } from './rows/memory.ts';
import { sweep } from './rows/sweep.ts';
import { writes } from './rows/writes.ts';

type Row = (lab: Lab, resting: RestingRollouts) => Promise<Line[]>;

/** These need more clusters than the one control plane, and bring embedded ones. */
const EMBEDDED = { 'fleet-view': fleetView, followers };
const isEmbedded = (name: RowName): name is keyof typeof EMBEDDED => name in EMBEDDED;

const MEASURES: Record<Exclude<RowName, keyof typeof EMBEDDED>, Row> = {
  latency,
  fleet,
  writes,
  deadline,
  'cold-start': coldStart,
  memory,
  cost,
  sweep,
};

/** Progress goes to stderr and the table to stdout. A missed target is a result; only a row that broke is a failure. */
async function run(options: Options): Promise<number> {
  if (!options.argoController)
    console.error("ARGO_CONTROLLER names no controller, so Argo's columns stay empty");
  let lab: Lab | undefined;
  let resting: RestingRollouts | undefined;
  async function measure(name: RowName): Promise<Line[]> {
    if (isEmbedded(name)) return EMBEDDED[name](options);
    // Not sooner, or it would take CPU from the rows that do without it.
    lab ??= await startLab(options);
    resting ??= new RestingRollouts(lab);
    // Each row reads the whole log.
    truncateSync(auditLogIn(lab.plane.dir));
    return MEASURES[name](lab, resting);
  }
  const lines: Line[] = [];
  let broken = false;
  try {
    for (const name of options.rows) {
      const startedAt = now();
      try {
        const measured = await measure(name);
        lines.push(...measured);
        console.error(`${name}: measured in ${seconds(now() - startedAt)}\n${tableOf(measured)}\n`);
      } catch (error) {
        console.error(`${name}: failed`, error);
        lines.push({ measure: `${name}: could not be measured`, cells: {}, met: false });
        broken = true;
      }
    }
  } finally {
    await lab?.plane.stop();
  }
  console.log(`${tableOf(lines)}\n`);
  console.log(`A time in ms is the median of ${options.samples} samples (first to third quartile; p99).`);
  const machine = `${cpus().length} cores (${cpus()[0]?.model}), ${Math.round(totalmem() / 2 ** 30)} GB`;
  console.log(`${machine}, Node ${process.version}, ${options.argoCrds ? "Argo's" : "Sluice's"} CRDs.`);
  return broken ? 1 : 0;
}

async function main(): Promise<number> {
  const options = optionsOf(process.argv.slice(2));
  if (isIsolated()) return run(options);
  // While there is still a network to fetch them from.
  return options.rows.every(isEmbedded) || (await findTools(TOOLS.controlPlane)) ? runIsolated() : 1;
}

process.exitCode = await main();

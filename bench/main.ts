import { writeFileSync } from 'node:fs';
import { cpus, totalmem } from 'node:os';
import { findTools, TOOLS } from '../test/support/tools.ts';
import { forgetRequests } from './audit.ts';
import { type Line, seconds, tableOf } from './figures.ts';
import { isIsolated, runIsolated } from './isolate.ts';
import { type Lab, serversOf, startLab } from './lab.ts';
import { type Options, optionsOf, type RowName } from './options.ts';
import { RestingRollouts } from './resting.ts';
import { canary } from './rows/canary.ts';
import { coldStart } from './rows/cold-start.ts';
import { cost } from './rows/cost.ts';
import { crowd } from './rows/crowd.ts';
import { deadline } from './rows/deadline.ts';
import { fleetView } from './rows/fleet-view.ts';
import { followers } from './rows/followers.ts';
import { commands, scale } from './rows/latency.ts';
import { list } from './rows/list.ts';
import { memory } from './rows/memory.ts';
import { growth, sweep } from './rows/sweep.ts';

type Row = (lab: Lab, resting: RestingRollouts) => Promise<Line[]> | AsyncIterable<Line[]>;

/** These need more clusters than the one control plane, and bring embedded ones. */
const EMBEDDED = { 'fleet-view': fleetView, followers };
const isEmbedded = (name: RowName): name is keyof typeof EMBEDDED => name in EMBEDDED;

const MEASURES: Record<Exclude<RowName, keyof typeof EMBEDDED>, Row> = {
  commands,
  scale,
  canary,
  crowd,
  list,
  growth,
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
  async function* measure(name: RowName): AsyncGenerator<Line[]> {
    if (isEmbedded(name)) return yield EMBEDDED[name](options);
    // Not sooner, or it would take CPU from the rows that do without it.
    lab ??= await startLab(options);
    resting ??= new RestingRollouts(lab);
    forgetRequests(lab);
    const measured = MEASURES[name](lab, resting);
    yield* measured instanceof Promise ? [measured] : measured;
  }
  const lines: Line[] = [];
  let broken = false;
  let servers = 'embedded clusters';
  const report = (): string => `${tableOf(lines)}\n\n${conditionsOf(options, servers)}\n`;
  async function keep(measured: Line[]): Promise<void> {
    lines.push(...measured);
    if (lab) servers = await serversOf(lab).catch(() => 'a control plane that no longer answers');
    writeFileSync(options.out, report());
  }
  try {
    await keep([]);
    for (const name of options.rows) {
      try {
        for await (const measured of measure(name)) {
          await keep(measured);
          console.error(`${name}, ${seconds(performance.now())} into the run:\n${tableOf(measured)}\n`);
        }
      } catch (error) {
        console.error(`${name}: failed`, error);
        await keep([{ measure: `${name}: could not be measured`, cells: {}, met: false }]);
        broken = true;
      }
    }
  } finally {
    await lab?.plane.stop();
  }
  process.stdout.write(report());
  return broken ? 1 : 0;
}

function conditionsOf({ argoCrds, repeats, samples }: Options, servers: string): string {
  const machine = `${cpus().length} cores (${cpus()[0]?.model}), ${Math.round(totalmem() / 2 ** 30)} GB`;
  const crds = `${argoCrds ? "Argo's" : "Sluice's"} CRDs`;
  const run = `${repeats} repeats, ${samples} samples in each; ${seconds(performance.now())} in all`;
  // Without one, `node -e 0` takes thrice as long, which flatters a cold start's ratio.
  const snapshot =
    'node_use_node_snapshot' in process.config.variables && process.config.variables.node_use_node_snapshot;
  const node = `Node ${process.version} (built ${snapshot ? 'with' : 'without'} a startup snapshot)`;
  return `${machine}, ${node}, ${servers}, ${crds}. ${run}.`;
}

async function main(): Promise<number> {
  const options = optionsOf(process.argv.slice(2));
  if (isIsolated()) return run(options);
  // While there is still a network to fetch them from.
  return options.rows.every(isEmbedded) || (await findTools(TOOLS.controlPlane)) ? runIsolated() : 1;
}

process.exitCode = await main();

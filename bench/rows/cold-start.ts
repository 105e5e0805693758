import { execFile, spawnSync } from 'node:child_process';
import { promisify } from 'node:util';
import { httpEventOf } from '../../lib/lambda/http/event.ts';
import { type Arena, inArena } from '../arena.ts';
import { forgetRequests, isWrite, requestsOf } from '../audit.ts';
import { type Line, medianOf, spreadOf, times, typicalOf } from '../figures.ts';
import { Host, withHost } from '../host.ts';
import { type Lab, sluiceEnv } from '../lab.ts';
import { now } from '../observer.ts';
import { startQueue } from '../queue.ts';
import { HELD_STEPS, istioCanary, namesOf } from '../workloads.ts';

const COMMANDS = ['promote', 'abort'] as const;
type CommandName = (typeof COMMANDS)[number];

/** From starting the process. The later two show work that was only put off. */
interface Start {
  requestMs: number;
  writeMs: number;
  replyMs: number;
}

type Sample = Record<CommandName, Start> & { bareMs: number; floorMs: number };

/** The least that any function must do: load as a module, and send one request over TLS. */
const FLOOR = `
  import { createRequire } from 'node:module';
  const [url, ca, token] = process.argv.slice(1);
  createRequire('/')('node:https').get(url, { ca, headers: { authorization: 'Bearer ' + token } }, () => process.exit());`;

export async function coldStart(lab: Lab): Promise<Line[]> {
  const repeats = await inArena(lab, 'sluice', sampled);
  const each = (figure: (sample: Sample) => number): number[][] =>
    repeats.map((samples) => samples.map(figure));
  const shown = (figure: (sample: Sample) => number): string => spreadOf(each(figure).map(medianOf));
  const lines = COMMANDS.flatMap((command): Line[] => {
    const over = (key: keyof Start): number =>
      typicalOf(each((sample) => sample[command][key])) / typicalOf(each(({ bareMs }) => bareMs));
    const own = (key: keyof Start): string => shown((sample) => sample[command][key]);
    return [
      {
        measure: `cold start of \`${command}\`, to its first request`,
        cells: { sluice: own('requestMs') },
        target: 'at most 3 times `node -e 0`',
        ratio: times(over('requestMs')),
        met: over('requestMs') <= 3,
      },
      {
        measure: '… to its first write, and to its reply',
        cells: { sluice: `${own('writeMs')}; ${own('replyMs')}` },
        ratio: `${times(over('writeMs'))}; ${times(over('replyMs'))}`,
      },
    ];
  });
  return [
    ...lines,
    {
      measure: '… `node -e 0`, and an empty program to its first request',
      cells: { sluice: `${shown(({ bareMs }) => bareMs)}; ${shown(({ floorMs }) => floorMs)}` },
    },
  ];
}

/** Interleaved, so that a busy moment slows all alike. Each canary is promoted, and then aborted. */
async function sampled(arena: Arena): Promise<Sample[][]> {
  const { lab, namespace } = arena;
  const runs = namesOf(lab.options.repeats).map((run) => namesOf(lab.options.samples, `${run}x`));
  await arena.deploy(runs.flat().map((name) => istioCanary(namespace, name, 4, HELD_STEPS)));
  await arena.hold(runs.flat(), 1);
  await arena.observer.quiet(500);
  await arena.stop();
  forgetRequests(lab);
  const queue = await startQueue(() => undefined);
  // As the stack sets it.
  const env = { ...queue.env, NODE_OPTIONS: '--enable-source-maps' };
  const repeats: Sample[][] = [];
  try {
    for (const names of runs) {
      const samples: Sample[] = [];
      for (const name of names) {
        const bareAt = now();
        spawnSync(process.execPath, ['-e', '0'], { env: sluiceEnv(lab) });
        const bareMs = now() - bareAt;
        const floorMs = await floorOf(lab);
        const promote = await started(arena, 'promote', name, env);
        samples.push({ bareMs, floorMs, promote, abort: await started(arena, 'abort', name, env) });
      }
      repeats.push(samples);
    }
  } finally {
    queue.close();
  }
  return repeats;
}

async function floorOf(lab: Lab): Promise<number> {
  const { plane } = lab;
  const args = [
    '--input-type=module',
    '-e',
    FLOOR,
    '--',
    `${plane.server}/api`,
    plane.ca,
    plane.tokenOf('sluice'),
  ];
  const startedAt = now();
  await promisify(execFile)(process.execPath, args, { env: sluiceEnv(lab) });
  return ((await requestsOf(lab, 'sluice', startedAt))[0]?.at ?? Number.NaN) - startedAt;
}

async function started(
  { lab, namespace }: Arena,
  command: CommandName,
  name: string,
  env: Record<string, string>,
): Promise<Start> {
  const path = `/clusters/default/namespaces/${namespace}/rollouts/${name}/${command}`;
  const [startedAt, repliedAt] = await withHost(new Host(lab, command, env), async (host) => {
    const at = now();
    const { result } = await host.invoke(httpEventOf({ method: 'POST', path }));
    if ((result as { statusCode?: number }).statusCode !== 200) throw new Error(JSON.stringify(result));
    return [at, now()] as const;
  });
  const requests = await requestsOf(lab, 'sluice', startedAt);
  return {
    requestMs: (requests[0]?.at ?? Number.NaN) - startedAt,
    writeMs: (requests.find(isWrite)?.at ?? Number.NaN) - startedAt,
    replyMs: repliedAt - startedAt,
  };
}

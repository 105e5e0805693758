import { readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Readable, Writable } from 'node:stream';
import { onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { directClient } from '../../lib/cli/client/direct.ts';
import { openClient } from '../../lib/cli/client/open.ts';
import { execute } from '../../lib/cli/program.ts';
import type { Shell } from '../../lib/cli/shell.ts';
import { terminalOn } from '../../lib/cli/terminal/terminal.ts';
import { systemClock } from '../../lib/cluster/clock.ts';
import { contextOf } from '../../lib/lambda/context.ts';
import { serveEmbedded } from '../../lib/local/embedded/serve.ts';
import { serve } from '../../lib/local/server.ts';
import type { World } from '../support/world.ts';

export interface Options extends Partial<Pick<Shell, 'clock' | 'open' | 'attended'>> {
  /** Makes it a screen of this width. Without it, both streams are pipes. */
  columns?: number;
  rows?: number;
  env?: NodeJS.ProcessEnv;
  /** Text, or manifests. */
  stdin?: string | object[];
  /** The reader of standard output goes away after this many writes. */
  reads?: number;
}

export const yamlOf = (objects: object[]) =>
  objects.map((object) => stringify(object, { version: '1.1' })).join('---\n');

function streamOf(columns?: number, rows?: number, reads = Number.POSITIVE_INFINITY) {
  const chunks: string[] = [];
  const stream = new Writable({
    write(chunk, _, done) {
      if (chunks.length >= reads) return done(Object.assign(new Error('broken pipe'), { code: 'EPIPE' }));
      chunks.push(String(chunk));
      done();
    },
  });
  return Object.assign(stream, { isTTY: columns !== undefined, columns, rows, chunks });
}

/** Runs a command line in this process. It sees no environment but the one given. */
export async function run(line: string | string[], options: Options = {}) {
  const { columns, rows, env = {}, stdin = '', clock = systemClock, reads } = options;
  const [stdout, stderr] = [streamOf(columns, rows, reads), streamOf(columns)];
  const shell: Shell = {
    terminal: terminalOn(stdout, stderr, env),
    clock,
    env,
    stdin: Readable.from([Buffer.from(typeof stdin === 'string' ? stdin : yamlOf(stdin))]),
    attended: options.attended,
    open:
      options.open ??
      (async (connection, membership) => {
        // Never the kubeconfig of whoever runs the tests.
        if (!(connection.kubeconfig ?? connection.api ?? (env.SLUICE_API || env.KUBECONFIG)))
          throw new Error('no cluster is named');
        return openClient(connection, shell, membership);
      }),
  };
  const code = await execute(typeof line === 'string' ? line.split(' ').filter(Boolean) : line, shell);
  const [out, err] = [stdout, stderr].map(({ chunks }) => chunks.join(''));
  // A result ends with the cluster, whose address differs from run to run.
  const [, last, target] = /^(.*?)(?: \(((?:context|cluster) [^()]*)\))?$/.exec(
    out.trimEnd().split('\n').at(-1),
  );
  return { code, out, err, last, target };
}

export interface WorldRun extends Options {
  /** No function is invoked while the command runs, provided that the world has no queue. */
  functionsDown?: boolean;
  /** Called each time the command has slept, with the seconds since it began. */
  meanwhile?: (seconds: number) => unknown;
}

/** The world's time passes only while the command sleeps. */
export function clockOf(world: World, { functionsDown, meanwhile }: WorldRun = {}) {
  const start = world.clock.now();
  return {
    now: () => world.clock.now(),
    async sleep(ms: number) {
      await (functionsDown ? world.clock.advance(ms) : world.advance(ms / 1000));
      await meanwhile?.((world.clock.now() - start) / 1000);
    },
  };
}

export async function clientOf({ runner: { deps }, namespace: home }: World, namespace = home) {
  const context = { ...contextOf(deps, await deps.clusters.open('default')), guest: {} };
  return directClient(context, namespace, { target: 'context prod' });
}

/** Runs a command straight on the world's cluster, under its laws. */
export async function sluice(world: World, line: string | string[], options: WorldRun = {}) {
  const result = await run(line, {
    clock: clockOf(world, options),
    open: ({ namespace }) => clientOf(world, namespace),
    ...options,
  });
  if (!options.functionsDown) await world.settle();
  return result;
}

/** Serves the world's API on loopback until the test ends. Returns its address. */
export async function apiOf(world: World) {
  const server = await serve(world.runner, { port: 0 });
  onTestFinished(() => server.close());
  return server.url;
}

/** A kubeconfig with a context for each world, served on loopback until the test ends. The first is the current one. */
export async function kubeconfigOf(worlds: Record<string, World>) {
  const config = { 'current-context': Object.keys(worlds)[0], clusters: [], users: [], contexts: [] };
  let path = '';
  for (const [name, { embedded }] of Object.entries(worlds)) {
    const { kubeconfig, close } = await serveEmbedded(embedded);
    onTestFinished(close);
    const { clusters, users } = JSON.parse(readFileSync(kubeconfig, 'utf8'));
    config.clusters.push({ ...clusters[0], name });
    config.users.push({ ...users[0], name });
    config.contexts.push({ name, context: { cluster: name, user: name } });
    path = join(dirname(kubeconfig), "the team's config");
  }
  writeFileSync(path, JSON.stringify(config));
  return path;
}

/** Runs a command through the world's API. */
export async function throughApi(world: World, line: string, options: WorldRun = {}) {
  const env = { SLUICE_API: await apiOf(world), ...options.env };
  const result = await run(`${line} -n ${world.namespace}`, {
    clock: clockOf(world, options),
    ...options,
    env,
  });
  await world.settle();
  return result;
}

export const WAYS = [
  { way: 'straight on the cluster', cli: sluice },
  { way: 'through the API', cli: throughApi },
];

/** A world whose functions act only when the test lets the world's own time pass. */
export const QUEUELESS = { runner: { queue: false } } as const;

export const SCREEN = { columns: 80, env: { NO_COLOR: '1' } };

import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { buildSync } from 'esbuild';
import type { Invoked } from './host-child.ts';
import { distPath, type Lab, profileFlags, sluiceEnv } from './lab.ts';
import { type Usage, usageOf } from './usage.ts';

export type FunctionName = 'onManifestChange' | 'tick' | 'promote' | 'abort';

/** Lambda's runtime sizes the heap by the function's memory. Left to itself, Node sizes it by the machine's. */
export function heapFlagsAt(memoryMb: number): string[] {
  const youngMb = Math.floor(memoryMb / 10);
  return [`--max-semi-space-size=${Math.floor(youngMb / 2)}`, `--max-old-space-size=${memoryMb - youngMb}`];
}

/** One execution environment of one function. Its process starts with the first event. */
export class Host {
  readonly #start: (event: object) => ChildProcess;
  #child: ChildProcess | undefined;

  constructor(lab: Lab, name: FunctionName, env: Record<string, string> = {}, nodeFlags: string[] = []) {
    // Compiled ahead, so that no TypeScript loader is part of what is measured.
    const outfile = join(lab.plane.dir, 'host.mjs');
    buildSync({
      entryPoints: [fileURLToPath(new URL('host-child.ts', import.meta.url))],
      format: 'esm',
      outfile,
    });
    const bundle = pathToFileURL(distPath(`functions/${name}.mjs`)).href;
    this.#start = (event): ChildProcess =>
      fork(outfile, [bundle, JSON.stringify(event)], {
        execArgv: [...nodeFlags, ...profileFlags(lab, name)],
        env: { ...sluiceEnv(lab), ...env },
        stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
      });
  }

  /** One at a time, as on Lambda. */
  async invoke(event: object): Promise<Invoked> {
    if (this.#child) this.#child.send(event);
    else this.#child = this.#start(event);
    const child = this.#child;
    const invoked = await new Promise<Invoked>((resolve, reject) => {
      const died = (code: number | null): void =>
        reject(new Error(`the function's process exited with ${code}`));
      child.once('exit', died).once('message', (message: Invoked) => {
        child.off('exit', died);
        resolve(message);
      });
    });
    if (invoked.error) throw new Error(`the function failed: ${invoked.error}`);
    return invoked;
  }

  usage(): Usage {
    return usageOf(this.#child?.pid ?? 0);
  }

  async stop(): Promise<void> {
    if (!this.#child?.connected) return;
    this.#child.disconnect();
    await once(this.#child, 'exit');
  }
}

export async function withHost<T>(host: Host, use: (host: Host) => Promise<T>): Promise<T> {
  try {
    return await use(host);
  } finally {
    await host.stop();
  }
}

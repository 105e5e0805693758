import { execFile } from 'node:child_process';
import { copyFileSync, mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { type HttpRequest, httpEventOf } from '../../lib/lambda/http/event.ts';
import { ROUTES, routeOf } from '../../lib/lambda/http/routes.ts';
import { DIST, type Sluice } from '../support/real-sluice.ts';
import type { Stage } from '../support/real-stage.ts';
import { TOO_SLOW } from '../support/real-world.ts';

const INVOKE = `
const { handler } = await import('./function.mjs');
const result = await handler(JSON.parse(process.argv[1]), { getRemainingTimeInMillis: () => 120_000 });
console.log(JSON.stringify(result));`;

/** Each invocation is a new process, in a new folder that holds nothing but its bundle. There is no queue or watch. */
export class FreshProcesses implements Sluice {
  readonly instanceId = 'fresh';
  /** The name of each function that was invoked. */
  readonly invoked: string[] = [];
  readonly #stage: Stage;
  readonly #env: NodeJS.ProcessEnv;
  readonly #lines: string[] = [];

  constructor(stage: Stage, env = {}) {
    this.#stage = stage;
    this.#env = env;
  }

  async invoke(name: string, event: object) {
    const { env, kubeconfig, plane } = this.#stage;
    const cwd = mkdtempSync(join(plane.dir, `${name}-`));
    copyFileSync(join(DIST, 'functions', `${name}.mjs`), join(cwd, 'function.mjs'));
    this.invoked.push(name);
    const { stdout } = await promisify(execFile)(
      process.execPath,
      ['--input-type=module', '--eval', INVOKE, JSON.stringify(event)],
      {
        cwd,
        env: {
          ...env,
          ...this.#env,
          KUBECONFIG: kubeconfig,
          SLUICE_INSTANCE_ID: this.instanceId,
          TMPDIR: cwd,
        },
      },
    );
    const lines = stdout.trimEnd().split('\n');
    const result = JSON.parse(lines.pop());
    this.#lines.push(...lines);
    return result;
  }

  /** A scheduled invocation. If it times out, the next one does its work. */
  async tick() {
    return this.invoke('tick', {}).catch((error) => {
      if (!TOO_SLOW.test(error.stderr)) throw error;
    });
  }

  request(request: HttpRequest) {
    return this.invoke(ROUTES[routeOf(request.path)].function, httpEventOf(request));
  }

  log() {
    return this.#lines.join('\n');
  }
}

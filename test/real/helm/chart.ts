import { execFile } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { ControlPlane } from '../../support/control-plane.ts';
import type { RealWorld } from '../../support/real-world.ts';

/** A release `web` of a chart that holds these manifests. Helm gets no flag but those that a test names. */
export class Chart {
  readonly manifests;
  readonly #program: string;
  readonly #dir: string;
  readonly #env: NodeJS.ProcessEnv;

  constructor(program: string, plane: ControlPlane, world: RealWorld, manifests: object[]) {
    this.manifests = structuredClone(manifests);
    this.#program = program;
    this.#dir = join(plane.dir, world.namespace);
    const HOME = join(plane.dir, 'helm');
    this.#env = { HOME, KUBECONFIG: plane.kubeconfig, HELM_NAMESPACE: world.namespace };
    world.name = 'web';
    mkdirSync(join(this.#dir, 'templates'), { recursive: true });
    writeFileSync(join(this.#dir, 'Chart.yaml'), 'apiVersion: v2\nname: web\nversion: 1.0.0\n');
    for (const { metadata } of this.manifests) delete metadata.namespace;
  }

  find(kind: string, name = 'web') {
    return this.manifests.find((one) => one.kind === kind && one.metadata.name === name);
  }

  helm(...args: string[]) {
    return promisify(execFile)(this.#program, args, { env: this.#env });
  }

  deploy(verb: 'install' | 'upgrade', colour: string, ...flags: string[]) {
    const text = this.manifests.map((one) => JSON.stringify(one, null, 1)).join('\n---\n');
    writeFileSync(
      join(this.#dir, 'templates', 'all.yaml'),
      text.replace(/(shop\/web):\w+/g, '$1:{{ .Values.tag }}'),
    );
    return this.helm(verb, 'web', this.#dir, '--set', `tag=${colour}`, ...flags);
  }
}

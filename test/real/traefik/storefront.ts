import { Agent, get } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import { KINDS, refOf } from '../../../lib/core/kube/kube.ts';
import { waitFor } from '../../support/processes.ts';
import { colourOf, Shop } from '../../support/shop.ts';
import { TRAEFIK_PORT } from './stage.ts';

const PAUSE_MS = 25;
const agent = new Agent({ keepAlive: true });

/** One Rollout behind Traefik, with a client that never stops asking and never retries. */
export class Storefront extends Shop {
  readonly namespace: string;
  readonly cluster;
  readonly report = { requests: 0, failures: [], shares: [] };
  readonly #stage;
  #answers: string[] = [];
  #open = true;
  #load;

  constructor(stage, namespace: string) {
    super();
    this.#stage = stage;
    this.namespace = namespace;
    this.cluster = stage.plane.cluster;
  }

  request(method, path, body) {
    return this.#stage.runner.request({ method, path, body });
  }

  async settle() {}

  async until(condition) {
    await waitFor(`${condition}`, async () => {
      this.#stage.traefik.check();
      for (const kind of [KINDS.rollout, KINDS.replicaSet]) {
        for (const object of await this.cluster.list({ ...kind, namespace: this.namespace }))
          this.see({ type: 'MODIFIED', object, at: Date.now() });
      }
      return condition();
    });
  }

  /** Applies the manifests and a route to them, and starts the load once Traefik serves it. */
  async open(manifests) {
    const routes = [
      {
        kind: 'Rule',
        match: `Host(\`${this.namespace}\`)`,
        services: [{ kind: 'TraefikService', name: 'web' }],
      },
    ];
    await this.apply(manifests);
    await this.untilPhase('Healthy');
    await this.apply({
      apiVersion: 'traefik.io/v1alpha1',
      kind: 'IngressRoute',
      metadata: { name: 'web' },
      spec: { routes },
    });
    await waitFor('Traefik to serve', async () => (await this.#ask()) === 'red');
    this.#load = this.#keepAsking();
  }

  /** Every pod of the colour fails its readiness probe. */
  async crash(colour: string) {
    const pods = await this.cluster.list({ ...KINDS.pod, namespace: this.namespace });
    for (const pod of pods.filter((one) => colourOf(one) === colour))
      await this.#stage.plane.kubelet.setReady(refOf(pod), false);
  }

  async close() {
    this.#open = false;
    await this.#load;
  }

  /** Records the shares among the latest 100 answers, as soon as Traefik has had time to follow the weights. */
  async measure(lagSeconds: number) {
    await setTimeout(lagSeconds * 1000);
    this.#answers = [];
    await waitFor('100 answers', () => this.#answers.length >= 100);
    const percents = {};
    for (const answer of this.#answers.slice(-100)) percents[answer] = (percents[answer] ?? 0) + 1;
    this.report.shares.push(percents);
  }

  async #keepAsking() {
    while (this.#open) {
      const answer = await this.#ask();
      this.report.requests++;
      this.#answers.push(answer);
      if (answer.startsWith('failed'))
        this.report.failures.push(`${answer}, at ${JSON.stringify(this.sizes)}`);
      await setTimeout(PAUSE_MS);
    }
  }

  #ask(): Promise<string> {
    return new Promise((resolve, reject) => {
      const options = { host: '127.0.0.1', port: TRAEFIK_PORT, headers: { host: this.namespace }, agent };
      get(options, resolve).on('error', reject);
    })
      .then(
        async (reply) =>
          (reply.statusCode === 200 ? '' : `failed with ${reply.statusCode} `) + (await text(reply)),
      )
      .catch(({ message }) => `failed: ${message}`);
  }
}

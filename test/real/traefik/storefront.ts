import { Agent, get } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { refOf } from '../../../lib/core/kube/kube.ts';
import { routed } from '../../core/routers/routed.ts';
import { rollout } from '../../support/builders.ts';
import { colourOf, Shop } from '../../support/shop.ts';
import { TRAEFIK_PORT } from './providers.ts';

export const REPLICAS = 5;
/** Traefik takes up a change within 2 seconds, so about 10 requests meet each stale route. */
const PAUSE_MS = 200;
const PATIENCE_MS = 240_000;
const agent = new Agent({ keepAlive: true });

/** One Rollout behind Traefik, with a client that never stops asking and never retries. */
export class Storefront extends Shop {
  readonly namespace: string;
  readonly cluster;
  readonly report = { requests: 0, failures: [], shares: [], stops: [], crashedAt: 0, withdrawnAt: 0 };
  readonly #stage;
  readonly #provider;
  #open = true;
  #load;

  constructor(stage, provider, namespace: string) {
    super();
    this.#stage = stage;
    this.#provider = provider;
    this.namespace = namespace;
    this.cluster = stage.plane.cluster;
    stage.observers.set(namespace, (object) => this.see({ type: 'MODIFIED', object, at: Date.now() }));
  }

  canary(options = {}) {
    const { router, exposed } = this.#provider;
    return exposed(routed(router, { replicas: REPLICAS, ...options }), `${this.namespace}.test`);
  }

  /** On the canary's Services, so that Traefik's route stays as it is. */
  blueGreen(options = {}) {
    const services = { activeService: 'web-stable', previewService: 'web-canary' };
    return [
      ...this.canary().slice(0, -1),
      rollout('blueGreen', { replicas: REPLICAS, ...services, ...options }),
    ];
  }

  request(method, path, body) {
    return this.#stage.runner.request({ method, path, body });
  }

  async settle() {}

  async until(condition) {
    const end = Date.now() + PATIENCE_MS;
    while (!(await condition())) {
      this.#stage.traefik.check();
      if (Date.now() > end) throw new Error(`never true, at ${JSON.stringify(this.sizes)}: ${condition}`);
      await setTimeout(200);
    }
  }

  get running() {
    return this.#stage.pods.runningIn(this.namespace);
  }

  /** Until just these pods run, so that every other one has been through its stop. */
  untilRunning(counts: Record<string, number>) {
    return this.until(() => {
      const sizes = Object.fromEntries(Object.entries(this.sizes).filter(([, size]) => size > 0));
      return (
        isDeepStrictEqual(sizes, counts) && isDeepStrictEqual(tallyOf(this.running.map(colourOf)), counts)
      );
    });
  }

  /** Applies the manifests, and starts the load once Traefik serves them. */
  async open(manifests) {
    await this.apply(manifests);
    await this.untilPhase('Healthy');
    await this.until(async () => (await this.#ask()) === 'red');
    this.#load = this.#keepAsking();
  }

  /** Every pod of the colour dies, and its kubelet says so. */
  async crash(colour: string) {
    const pods = this.running.filter((pod) => colourOf(pod) === colour);
    this.report.crashedAt = Date.now();
    for (const pod of pods) this.#stage.pods.stop(pod);
    await Promise.all(pods.map((pod) => this.#stage.plane.kubelet.setReady(refOf(pod), false)));
    await this.until(() => this.status.canary.weights.canary.weight === 0);
    this.report.withdrawnAt = Date.now();
  }

  async close() {
    this.#open = false;
    await this.#load;
    this.report.stops = this.#stage.pods.stops.filter(({ namespace }) => namespace === this.namespace);
  }

  /** Records the shares among 100 more answers. The wait lets a route that is stale show itself first. */
  async measure(afterSeconds = 3) {
    await setTimeout(afterSeconds * 1000);
    const answers = [];
    for (let round = 0; round < 10; round++)
      answers.push(...(await Promise.all(Array.from({ length: 10 }, () => this.#counted()))));
    this.report.shares.push(tallyOf(answers));
  }

  async #keepAsking() {
    while (this.#open) await Promise.all([this.#counted(), setTimeout(PAUSE_MS)]);
  }

  async #counted() {
    const answer = await this.#ask();
    this.report.requests++;
    if (answer.startsWith('failed'))
      this.report.failures.push({ at: Date.now(), answer, sizes: JSON.stringify(this.sizes) });
    return answer;
  }

  #ask(): Promise<string> {
    return new Promise((resolve, reject) => {
      const headers = { host: `${this.namespace}.test` };
      get({ host: '127.0.0.1', port: TRAEFIK_PORT, headers, agent }, resolve).on('error', reject);
    })
      .then(
        async (reply) =>
          (reply.statusCode === 200 ? '' : `failed with ${reply.statusCode} `) + (await text(reply)),
      )
      .catch(({ message }) => `failed: ${message}`);
  }
}

function tallyOf(items: string[]) {
  const counts = {};
  for (const item of items) counts[item] = (counts[item] ?? 0) + 1;
  return counts;
}

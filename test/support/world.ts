import { connect } from '../../lib/cluster/client.ts';
import { FIELD_MANAGER } from '../../lib/core/kube/keys.ts';
import { refOf } from '../../lib/core/kube/kube.ts';
import { EmbeddedCluster } from '../../lib/local/embedded/cluster.ts';
import { createRunner } from '../../lib/local/runner.ts';
import { VirtualClock } from '../../lib/local/virtual-clock.ts';
import type { Waves } from './laws/waves.ts';
import { Random } from './random.ts';
import { missingRightOf } from './rbac.ts';
import { Witness } from './witness.ts';

export interface WorldOptions {
  /**
   * What prompts a step. `notices`: one for each change, and the queue's wakes. `watch`: the schedule, its watch and
   * the queue. `sweep`: the schedule alone, once a minute.
   */
  drive?: 'notices' | 'watch' | 'sweep';
  settleSeconds?: number;
  /** It is one cluster of several, and is given its runner later. */
  fleet?: { name: string; clock: VirtualClock; waves: Waves };
  embedded?: Partial<ConstructorParameters<typeof EmbeddedCluster>[0]>;
  runner?: Partial<Parameters<typeof createRunner>[0]>;
}

const PATIENCE_SECONDS = 3600;

function fieldsOf({ body = '', isBase64Encoded = false } = {}) {
  try {
    return JSON.parse(isBase64Encoded ? atob(body) : body);
  } catch {
    return {};
  }
}

/** One set of functions for these clusters. */
export function runnerOf(worlds: World[], { drive = 'notices', settleSeconds = 10, runner }: WorldOptions) {
  const error = (message, fields) => {
    const { errors } = worlds.find(({ clusterName }) => clusterName === fields?.cluster) ?? worlds[0];
    errors.push(`${message} ${JSON.stringify(fields ?? {})}`);
  };
  return createRunner({
    clusters: worlds.map(({ connection }) => connection),
    clock: worlds[0].clock,
    random: new Random(1).next,
    log: { info() {}, warn() {}, error },
    settleSeconds,
    watch: drive === 'watch',
    ...(drive === 'sweep' && { queue: false }),
    ...runner,
  });
}

/**
 * The real handlers on the embedded cluster and a virtual clock. Every method that lets Sluice act throws if a law
 * was broken, an error was logged, or a request could have found no pod behind a proxy as late as the settle time.
 */
export class World extends Witness {
  readonly namespace = 'shop';
  readonly clusterName: string;
  readonly clock: VirtualClock;
  readonly embedded: EmbeddedCluster;
  readonly cluster;
  /** Sluice's own. */
  readonly connection;
  runner;
  /** Requests by Sluice that were not reads. */
  writes = 0;
  readonly #drive;
  #changed = false;
  #sending = false;

  constructor(options: WorldOptions = {}) {
    const { drive = 'notices', settleSeconds = 10, embedded, fleet } = options;
    super(settleSeconds, { hearsCommands: true });
    const { name = 'default', clock = new VirtualClock() } = fleet ?? {};
    [this.clusterName, this.clock] = [name, clock];
    this.#drive = drive;
    this.embedded = new EmbeddedCluster({ clock, ...embedded });
    this.embedded.onWrite(({ actor, before, after, at }) => {
      const type = after ? (before ? 'MODIFIED' : 'ADDED') : 'DELETED';
      this.#changed ||= actor !== FIELD_MANAGER;
      // Another stepper, such as the CLI, may carry a command.
      const another = actor === FIELD_MANAGER && !this.#sending;
      if (another) this.laws.deafen();
      // A delete names no field manager, so a test's own would pass for an eviction.
      const by = another && before?.kind === 'Pod' ? 'kubectl' : actor;
      this.record({ type, object: after ?? before, at, by }, before);
    });
    this.cluster = this.embedded.connect();
    const counted = {
      lines: (request) => this.embedded.lines(request),
      send: (request) => {
        if (request.method !== 'GET') this.writes++;
        const missing = missingRightOf(request);
        if (missing) this.errors.push(`the shipped RBAC lacks ${missing}`);
        this.#sending = true;
        const reply = this.embedded.send(request);
        this.#sending = false;
        return reply;
      },
    };
    this.connection = connect(this.clusterName, this.laws.guard(counted), clock);
    if (fleet) this.laws.join(fleet.name, fleet.waves);
    else this.serveBy(runnerOf([this], options));
    if (!fleet && drive !== 'notices') this.runner.start();
  }

  get isSluiceSending() {
    return this.#sending;
  }

  serveBy(runner) {
    for (const name of ['promote', 'abort']) runner.handlers[name] = this.#overheard(runner.handlers[name]);
    // Whoever takes the dependencies can send a command without a handler.
    const get = () => {
      this.laws.deafen();
      return runner.deps;
    };
    this.runner = Object.defineProperty({ ...runner }, 'deps', { get });
  }

  /** Tells the laws of each command that a handler is given. */
  #overheard(handler) {
    return async (event, ...rest) => {
      if (!event?.rawPath?.startsWith(`/clusters/${this.clusterName}/`)) return handler(event, ...rest);
      const [, namespace, name, verb] =
        /namespaces\/([^/]+)\/rollouts\/([^/]+)\/(\w+)$/.exec(event?.rawPath) ?? [];
      const command = { ...fieldsOf(event), verb, at: this.clock.now(), until: Infinity };
      this.laws.hear(namespace, name, command);
      try {
        return await handler(event, ...rest);
      } finally {
        command.until = this.clock.now();
      }
    };
  }

  /** A world in which the manifests are applied and Healthy, and every proxy knows it. */
  static async given(manifests: object[], options?: WorldOptions) {
    const world = new World(options);
    await world.apply(manifests);
    await world.untilPhase('Healthy');
    await world.advance(60);
    world.begin();
    return world;
  }

  /** Takes in the objects of a release that is already under way. */
  load(objects) {
    this.embedded.load(objects);
    this.name = objects.find(({ kind }) => kind === 'Rollout').metadata.name;
    // Routes are given as long settled, since nothing is known of their past.
    for (const object of objects) this.record({ type: 'ADDED', object, at: 0, by: 'backup' });
    this.begin();
  }

  request(method: string, path: string, body?: string) {
    return this.clock.run(this.runner.request({ method, path, body }));
  }

  /** One invocation for the Rollout, whether or not anything changed. */
  async step() {
    const path = `/clusters/${this.clusterName}/namespaces/${this.namespace}/rollouts/${this.name}/notice`;
    const { statusCode, body } = await this.request('POST', path);
    if (statusCode !== 200 && this.rollout) this.errors.push(`notice: ${statusCode} ${body}`);
  }

  /** Runs until nothing more happens at this moment. */
  async settle() {
    await this.clock.advance(0);
    for (let round = 0; this.#drive === 'notices' && this.#changed && this.rollout; round++) {
      if (round === 100) throw new Error(`Sluice does not come to rest\n${this.story}`);
      this.#changed = false;
      await this.step();
      await this.clock.advance(0);
    }
    this.check();
  }

  async #pass(seconds: number, done = (): unknown => false) {
    const end = this.clock.now() + seconds * 1000;
    await this.settle();
    while (!done() && this.clock.now() < end) {
      await this.clock.advance(Math.max(0, Math.min(this.clock.nextAt() ?? end, end) - this.clock.now()));
      await this.settle();
    }
  }

  advance(seconds: number) {
    return this.#pass(seconds);
  }

  async until(condition: () => unknown) {
    await this.#pass(PATIENCE_SECONDS, condition);
    if (!condition()) throw await this.neverCameTrue(condition);
  }

  /** How long new pods of a colour take to become ready; `never` is an image that cannot be pulled. */
  startsIn(colour: string, seconds: number | 'never') {
    const image = (this.rollout?.spec.template?.spec?.containers?.[0].image ?? 'shop/web:').replace(
      /:.*/,
      `:${colour}`,
    );
    this.embedded.kubelet.setStart(image, seconds === 'never' ? seconds : seconds * 1000);
  }

  /** Makes pods of a colour pass, or fail, their readiness probe: all of them, or `count` of those that differ. */
  async setReady(colour: string, ready: boolean, count = Number.POSITIVE_INFINITY) {
    const isReady = (pod) =>
      Boolean(pod.status?.conditions?.some((one) => one.type === 'Ready' && one.status === 'True'));
    const pods = this.pods(colour).filter((pod) => isReady(pod) !== ready);
    for (const pod of pods.slice(0, count)) this.embedded.kubelet.setReady(refOf(pod), ready);
    await this.settle();
  }
}

import { afterAll } from 'vitest';
import type { Transport } from '../../lib/cluster/transport.ts';
import { type Served, serveEmbedded } from '../../lib/local/embedded/serve.ts';
import { RBAC_GROUP } from '../../lib/operations/rbac.ts';
import type { ControlPlane, ControlPlaneOptions } from './control-plane.ts';
import { controlPlaneForFile } from './control-plane-suite.ts';
import { followHistory, STORE_AS_JSON } from './real-history.ts';
import { interceptorOf } from './real-interceptor.ts';
import { cli, type Running, type RunOptions, type Sluice, sluiceRun } from './real-sluice.ts';
import { RealWorld, SETTLE_SECONDS } from './real-world.ts';

/** The user that Sluice runs as. It has the rights that `sluice install` gives, and no more. */
export const FUNCTIONS = 'functions';

/** A real control plane with Sluice installed, on which each test has a namespace of its own. */
export class Stage {
  readonly plane: ControlPlane;
  readonly env = { SLUICE_SETTLE_SECONDS: `${SETTLE_SECONDS}` };
  /** Whatever is written through this counts as Sluice's. */
  transport: Transport;
  readonly #worlds = new Map<string, RealWorld>();
  readonly #running: Promise<Running>[] = [];
  #shared?: Promise<Running>;
  #tap: Served;
  #stopHistory: () => void;

  constructor(plane: ControlPlane) {
    this.plane = plane;
  }

  async start() {
    const { plane } = this;
    await cli(['install', '--kubeconfig', plane.kubeconfig]);
    this.#stopHistory = await followHistory(plane, (change) =>
      this.#worlds.get(change.object.metadata.namespace)?.onStored(change),
    );
    this.transport = interceptorOf(
      plane,
      FUNCTIONS,
      (sent) => this.#worlds.get(sent.namespace)?.onSent(sent),
      (request, namespace) => this.#worlds.get(namespace)?.intercept?.(request),
    );
    this.#tap = await serveEmbedded(this.transport);
  }

  /** Whatever is written with this kubeconfig counts as Sluice's, and is judged by the laws. */
  get kubeconfig() {
    return this.#tap.kubeconfig;
  }

  /** A `sluice run` of the test's own. Give it an instance id, to keep it apart from the others. */
  run(options: RunOptions = {}, kubeconfig = this.kubeconfig) {
    const running = sluiceRun(kubeconfig, this.plane.dir, {
      ...options,
      env: { ...this.env, ...options.env },
    });
    this.#running.push(running);
    return running;
  }

  /** An empty namespace. By default it is managed by one `sluice run` that the file's tests share. */
  async world(sluice?: Sluice) {
    if (!sluice) this.#shared ??= this.run();
    const world = new RealWorld(
      this.plane,
      await this.plane.namespace('shop'),
      sluice ?? (await this.#shared),
    );
    this.#worlds.set(world.namespace, world);
    return world;
  }

  /** A world in which the manifests are applied and Healthy, and every proxy knows it. */
  async given(manifests: object[], sluice?: Sluice) {
    const world = await this.world(sluice);
    await world.apply(manifests);
    await world.untilPhase('Healthy');
    await world.advance(SETTLE_SECONDS);
    world.begin();
    return world;
  }

  async stop() {
    await Promise.allSettled(this.#running.map(async (running) => (await running).kill()));
    this.#stopHistory?.();
    await this.#tap?.close();
  }
}

/**
 * Await it at the top level of a test file. Undefined means that the file's suites should skip.
 * The garbage collector takes up to half a minute to learn of the CRDs, unless `crds` has them there from the start.
 */
export async function stageForFile(options: ControlPlaneOptions = {}) {
  const plane = await controlPlaneForFile({
    crds: false,
    ...options,
    apiServerFlags: [STORE_AS_JSON, ...(options.apiServerFlags ?? [])],
    users: [{ name: FUNCTIONS, groups: [RBAC_GROUP] }, ...(options.users ?? [])],
  });
  if (!plane) return undefined;
  const stage = new Stage(plane);
  afterAll(() => stage.stop());
  await stage.start();
  return stage;
}

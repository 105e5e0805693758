import { randomUUID } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from '../../lib/cluster/client.ts';
import { systemClock } from '../../lib/cluster/clock.ts';
import type { Cluster } from '../../lib/cluster/cluster.ts';
import { messageOf } from '../../lib/cluster/failures.ts';
import { httpsTransport } from '../../lib/cluster/https.ts';
import { KINDS, type ReplicaSet, refOf } from '../../lib/core/kube/kube.ts';
import { kubeconfigText } from '../../lib/local/embedded/serve.ts';
import { install } from '../../lib/operations/install.ts';
import { type CustomKinds, defineKinds, ROUTER_KINDS } from './control-plane-crds.ts';
import {
  apiServerFlags,
  auditLogIn,
  certificateIn,
  controllerFlags,
  etcdFlags,
  type ServerOptions,
  type User,
} from './control-plane-servers.ts';
import { type KubeletOptions, StandInKubelet } from './kubelet.ts';
import { freePorts, type Launched, launch, scratchFolder, waitFor } from './processes.ts';
import { findTools, TOOLS } from './tools.ts';

export interface ControlPlaneOptions extends ServerOptions {
  /** Sluice's own, unless false. */
  crds?: boolean;
  /** Those of Istio, Traefik, the Gateway API and SMI, unless false. */
  routerCrds?: boolean;
  /** More kinds to define with no schema, such as TRAEFIK_KINDS. */
  kinds?: readonly CustomKinds[];
  /** They have no permission until a test binds a role, or puts them in `system:masters`. */
  users?: readonly User[];
  kubelet?: false | KubeletOptions;
  /** False leaves only the API server, which starts sooner: no pod is made or collected. */
  controllerManager?: boolean;
}

export interface AuditEvent {
  verb: string;
  stage: string;
  requestURI: string;
  requestReceivedTimestamp: string;
  user: { username: string };
  objectRef?: { resource?: string; subresource?: string; namespace?: string; name?: string };
  responseStatus?: { code: number };
}

type Programs = Record<keyof typeof TOOLS.controlPlane, string>;

const ADMIN = { name: 'admin', groups: ['system:masters'] };
/** Generous, because a loaded machine can keep the server silent for long. */
const TIMEOUT_MS = 60_000;
const START_MS = 240_000;

/** Real etcd, kube-apiserver and kube-controller-manager on loopback, with a stand-in kubelet. */
export class ControlPlane {
  server = '';
  ca = '';
  kubeconfig = '';
  cluster!: Cluster;
  kubelet!: StandInKubelet;
  readonly #folder = scratchFolder('plane');
  /** Holds each server's log. */
  readonly dir = this.#folder.path;
  readonly #options: ControlPlaneOptions;
  readonly #users: readonly (User & { token: string })[];
  readonly #running = new Map<keyof Programs, Launched & { again(): void }>();
  #namespaces = 0;

  constructor(options: ControlPlaneOptions) {
    this.#options = options;
    this.#users = [ADMIN, ...(options.users ?? [])].map((user) => ({ ...user, token: randomUUID() }));
  }

  async start(programs: Programs): Promise<void> {
    const { crds = true, routerCrds = true, kinds = [], kubelet, controllerManager = true } = this.#options;
    await this.#startApiServer(programs);
    // The garbage collector looks for new kinds only twice a minute, so these come before it starts.
    await Promise.all([
      crds && install(this.cluster, systemClock),
      defineKinds(this.cluster, [...(routerCrds ? ROUTER_KINDS : []), ...kinds]),
    ]);
    if (controllerManager) {
      this.#launch(programs, 'kube-controller-manager', controllerFlags(this.kubeconfig, this.#options));
      await this.#awaitControllers();
    }
    this.kubelet = new StandInKubelet(this.cluster, kubelet || {});
    if (kubelet !== false) await this.kubelet.start();
  }

  tokenOf(name: string): string {
    const user = this.#users.find((candidate) => candidate.name === name);
    if (!user) throw new Error(`the control plane has no user "${name}"; list it in the option "users"`);
    return user.token;
  }

  /** The path of a kubeconfig. */
  kubeconfigOf(user: string): string {
    const path = join(this.dir, `${encodeURIComponent(user)}.kubeconfig`);
    const access = { server: this.server, token: this.tokenOf(user), ca: certificateIn(this.dir) };
    if (!existsSync(path)) writeFileSync(path, kubeconfigText(access), { mode: 0o600 });
    return path;
  }

  clusterOf(user: string): Cluster {
    const headers = { authorization: `Bearer ${this.tokenOf(user)}` };
    const options = { server: this.server, ca: this.ca, timeoutMs: TIMEOUT_MS, headers: async () => headers };
    return connect('default', httpsTransport(options), systemClock);
  }

  /** A request is logged just after its reply is sent, so the latest may be missing. */
  auditEvents(): AuditEvent[] {
    const log = auditLogIn(this.dir);
    const lines = existsSync(log) ? readFileSync(log, 'utf8').split('\n').slice(0, -1) : [];
    return lines.map((line) => JSON.parse(line));
  }

  /** Makes a namespace that nothing else uses. */
  async namespace(prefix = 'test'): Promise<string> {
    const name = `${prefix}-${++this.#namespaces}`;
    await this.cluster.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
    return name;
  }

  /** Kills the API server and the controllers, and starts them again afterwards, on the same port and etcd. */
  async stoppedWhile(meanwhile: () => Promise<void>): Promise<void> {
    const names = ['kube-apiserver', 'kube-controller-manager'] as const;
    const [apiServer, controllers] = names.map((name) => this.#running.get(name));
    for (const name of names) this.#running.delete(name);
    await Promise.all([apiServer?.stop(), controllers?.stop()]);
    await meanwhile();
    apiServer?.again();
    await this.#awaitApiServer();
    controllers?.again();
  }

  async stop(): Promise<void> {
    try {
      this.kubelet?.stop();
    } finally {
      await Promise.all([...this.#running.values()].map((server) => server.stop()));
      await this.#folder.remove();
    }
  }

  async #startApiServer(programs: Programs): Promise<void> {
    const { dir } = this;
    const [port = 0, clientPort, peerPort] = await freePorts(3);
    const etcdUrl = `http://127.0.0.1:${clientPort}`;
    this.server = `https://127.0.0.1:${port}`;
    this.kubeconfig = this.kubeconfigOf(ADMIN.name);
    this.#launch(programs, 'etcd', etcdFlags(dir, etcdUrl, `http://127.0.0.1:${peerPort}`));
    await this.#await('etcd', () =>
      fetch(`${etcdUrl}/health`).then(
        ({ ok }) => ok,
        () => false,
      ),
    );
    this.#launch(
      programs,
      'kube-apiserver',
      apiServerFlags({ dir, port, etcdUrl, users: this.#users }, this.#options),
    );
    await this.#awaitApiServer();
  }

  async #awaitApiServer(): Promise<void> {
    const { dir } = this;
    await this.#await('kube-apiserver', async () => {
      if (!existsSync(certificateIn(dir))) return false;
      this.ca = readFileSync(certificateIn(dir), 'utf8');
      this.cluster = this.clusterOf(ADMIN.name);
      const reply = await this.cluster.send({ method: 'GET', path: '/readyz' }).catch(() => undefined);
      return reply?.status === 200;
    });
  }

  /** With no port open, the only sign that the controllers run is that one of them answers. */
  async #awaitControllers(): Promise<void> {
    const labels = { app: 'probe' };
    const template = { metadata: { labels }, spec: { containers: [{ name: 'probe', image: 'probe' }] } };
    const spec = { replicas: 0, selector: { matchLabels: labels }, template };
    const metadata = { name: 'probe', namespace: await this.namespace('probe') };
    const probe = refOf(await this.cluster.create({ ...KINDS.replicaSet, metadata, spec }));
    await this.#await(
      'the controllers',
      async () => (await this.cluster.get<ReplicaSet>(probe))?.status?.observedGeneration,
    );
    await this.cluster.delete(probe);
  }

  #launch(programs: Programs, name: keyof Programs, flags: readonly string[]): void {
    const launched = launch(programs[name], flags, { logFile: join(this.dir, `${name}.log`) });
    this.#running.set(name, { ...launched, again: () => this.#launch(programs, name, flags) });
  }

  async #await(what: string, probe: () => Promise<unknown>): Promise<void> {
    const alive = (): Promise<unknown> => {
      for (const server of this.#running.values()) server.check();
      return probe();
    };
    await waitFor(what, alive, START_MS);
  }
}

/** Throws if the programs cannot be had. A suite that should skip instead uses `controlPlaneForFile`. */
export async function startControlPlane(options: ControlPlaneOptions = {}): Promise<ControlPlane> {
  const programs = await findTools(TOOLS.controlPlane);
  if (!programs) throw new Error('a control plane needs etcd, kube-apiserver and kube-controller-manager');
  for (let attempt = 1; ; attempt++) {
    const plane = new ControlPlane(options);
    try {
      await plane.start(programs);
      return plane;
    } catch (error) {
      await plane.stop();
      // A port can be taken between finding and binding it, and a starved server gives up on its own start.
      if (attempt === 3 || !/address already in use|PostStartHook|deadline exceeded/.test(messageOf(error)))
        throw error;
    }
  }
}

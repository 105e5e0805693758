import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished } from 'vitest';
import { systemClock } from '../../lib/cluster/clock.ts';
import { KINDS } from '../../lib/core/kube/kube.ts';
import { EmbeddedCluster } from '../../lib/local/embedded/cluster.ts';
import { VirtualClock } from '../../lib/local/virtual-clock.ts';
import { metricAccess } from '../../lib/metrics/access.ts';
import { inProcessAccess } from '../../lib/metrics/in-process.ts';
import { reconcileExperiment } from '../../lib/reconcile/step/experiment.ts';
import { reconcileRun } from '../../lib/reconcile/step/run.ts';

export const json = (body: unknown, status = 200) => ({ status, body: JSON.stringify(body) });

export const never = () => new Promise<never>(() => {});

/** Passes when the provider answers `true`, fails on `false`. */
export const check = (fields = {}, web = {}) => ({
  name: 'check',
  successCondition: 'result == true',
  provider: { web: { url: 'http://checks.example.com/check', ...web } },
  ...fields,
});

export const secretArg = (name: string, secret = 'keys') => ({
  name,
  valueFrom: { secretKeyRef: { name: secret, key: name } },
});

/** Runs and Experiments on the embedded cluster, with no Rollout. Unless `access` says otherwise, nothing connects. */
export class Rig {
  readonly clock;
  readonly embedded: EmbeddedCluster;
  readonly context;
  /** Every request that passed the guard. */
  readonly hops = [];
  readonly logged = [];
  readonly announced = [];
  answer = (_hop): unknown => json(true);

  constructor({ access = {}, clock = new VirtualClock() as never } = {}) {
    this.clock = clock;
    this.embedded = new EmbeddedCluster({ clock });
    const log = (...entry) => this.logged.push(entry);
    const inProcess = inProcessAccess((hop) => {
      this.hops.push(hop);
      return this.answer(hop);
    });
    this.context = {
      cluster: this.embedded.connect(),
      clock,
      log: { info: log, warn: log, error: log },
      settleSeconds: 10,
      metrics: { ...inProcess, ...access },
      announce: async (all) => void this.announced.push(...all),
    };
  }

  /** With real time and real sockets, for servers that the test has started on loopback. */
  static live(env = {}) {
    return new Rig({ access: metricAccess(env, 'local'), clock: systemClock as never });
  }

  /** The provider gives these in turn, and then the last for ever. A number is an HTTP status. */
  answers(...values: unknown[]) {
    this.answer = () => {
      const value = values.length > 1 ? values.shift() : values[0];
      return typeof value === 'number' ? json('', value) : json(value);
    };
    return this;
  }

  put(kind, name: string, fields: object, metadata = {}) {
    return this.embedded.put({ ...kind, metadata: { name, namespace: 'shop', ...metadata }, ...fields });
  }

  secret(name: string, stringData: object, namespace = 'shop') {
    this.put(KINDS.secret, name, { stringData }, { namespace });
  }

  start(metrics: object | object[], spec = {}, metadata = {}) {
    this.put(KINDS.analysisRun, 'run', { spec: { metrics: [metrics].flat(), ...spec } }, metadata);
    return this;
  }

  get(kind, name: string) {
    return this.embedded.get({ ...kind, namespace: 'shop', name });
  }

  edit(kind, name: string, change) {
    this.embedded.edit({ ...kind, namespace: 'shop', name }, change);
  }

  all(kind) {
    return this.embedded.list(kind, 'shop');
  }

  get status() {
    return this.get(KINDS.analysisRun, 'run')?.status;
  }

  get result() {
    return this.status.metricResults[0];
  }

  /** One invocation, which the caller must let the clock finish. */
  invoke({ kind = 'AnalysisRun', name = 'run', seconds = 50, ...options } = {}) {
    const reconcile = kind === 'Experiment' ? reconcileExperiment : reconcileRun;
    const until = this.clock.now() + seconds * 1000;
    return reconcile(this.context, { kind, namespace: 'shop', name }, { until, ...options });
  }

  step(options = {}) {
    const work = this.invoke(options);
    return this.clock.run?.(work) ?? work;
  }

  /** Follows the run's own wakes. Returns its status. */
  async finish() {
    for (let wakes = 0; wakes < 100; wakes++) {
      const { wakeInMs } = await this.step();
      if (wakeInMs === undefined) return this.status;
      await this.clock.advance(wakeInMs);
    }
    throw new Error('the run does not end');
  }

  /** The first measurement of a run that has only this metric. */
  async measure(metric: object, spec = {}) {
    if (this.status) this.embedded.remove({ ...KINDS.analysisRun, namespace: 'shop', name: 'run' });
    await this.start({ name: 'check', ...metric }, spec).step();
    return this.status.metricResults?.[0].measurements[0] ?? this.status;
  }
}

/** An HTTP server on loopback, for one test. `handle` returns a reply, or nothing if it uses `response` itself. */
export async function serve(handle, create = createServer) {
  const requests = [];
  const server = create(async (incoming, response) => {
    const body = Buffer.concat(await incoming.toArray()).toString();
    const url = new URL(incoming.url, 'http://127.0.0.1');
    const request = { method: incoming.method, url, headers: incoming.headers, body };
    requests.push(request);
    const reply = await handle(request, response);
    if (reply) response.writeHead(reply.status, reply.headers).end(reply.body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}

/** An experiment's own Service has no pod before its start and after its drain. No route may lead to it then. */
export function tolerateIdleExperimentLegs(world) {
  world.tolerate.gaps = true;
  world.always(() =>
    expect([...world.gaps].filter((gap) => !/^a request at service\S+-2-0-/.test(gap))).toEqual([]),
  );
}

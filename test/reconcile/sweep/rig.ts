import { connect } from '../../../lib/cluster/client.ts';
import { HASH_LABEL } from '../../../lib/core/kube/keys.ts';
import { KINDS } from '../../../lib/core/kube/kube.ts';
import { EmbeddedCluster } from '../../../lib/local/embedded/cluster.ts';
import { VirtualClock } from '../../../lib/local/virtual-clock.ts';
import { inProcessAccess } from '../../../lib/metrics/in-process.ts';
import type { Context } from '../../../lib/reconcile/context.ts';
import { sweep } from '../../../lib/reconcile/sweep/sweep.ts';
import { watch } from '../../../lib/reconcile/watch/watch.ts';
import { paint } from '../../support/builders.ts';

/** A metric that passes for as long as `rig.healthy`. */
export const analysisTemplate = (metric = {}) => ({
  ...KINDS.analysisTemplate,
  metadata: { name: 'health' },
  spec: {
    metrics: [
      {
        name: 'health',
        interval: '10s',
        successCondition: 'result == true',
        provider: { web: { url: 'http://metrics.example.test/health' } },
        ...metric,
      },
    ],
  },
});

export const argoLease = (renewedAt: number, spec = {}, name = 'argo-rollouts-controller-lock') => ({
  apiVersion: 'coordination.k8s.io/v1',
  kind: 'Lease',
  metadata: { namespace: 'argo', name },
  spec: {
    holderIdentity: 'argo-0',
    leaseDurationSeconds: 15,
    renewTime: new Date(renewedAt).toISOString(),
    ...spec,
  },
});

export const refuse = (status: number) => ({ status, headers: {}, body: '{"message":"no"}' });

/** The sweep and the watch on the embedded cluster, with every request on record. Each app has its own namespace. */
export class Rig {
  readonly clock = new VirtualClock();
  readonly embedded = new EmbeddedCluster({ clock: this.clock });
  /** Such as `GET /api/v1/services?limit=500`. A stream's method is `WATCH`. */
  readonly requests: string[] = [];
  readonly errors: string[] = [];
  readonly context: Context;
  healthy = true;
  /** How long the server takes over a request. */
  delayMs: (line: string) => number = () => 0;
  /** Streams whose path matches tell of nothing more. */
  silent?: RegExp;

  constructor(instanceId?: string) {
    const transport = {
      lines: (request) => {
        this.requests.push(`WATCH ${request.path}`);
        return this.#lines(request);
      },
      send: async (request) => {
        const line = `${request.method} ${request.path}`;
        this.requests.push(line);
        const ms = this.delayMs(line);
        if (ms > 0) await this.clock.sleep(ms, request.signal);
        return this.embedded.send(request);
      },
    };
    const error = (message, fields) => this.errors.push(`${message} ${JSON.stringify(fields)}`);
    this.context = {
      cluster: connect('default', transport, this.clock),
      clock: this.clock,
      log: { info() {}, warn() {}, error },
      instanceId,
      settleSeconds: 1,
      metrics: inProcessAccess(() => ({ status: 200, body: JSON.stringify(this.healthy) })),
      announce: async () => {},
    };
  }

  async *#lines(request) {
    for await (const line of this.embedded.lines(request)) if (!this.silent?.test(request.path)) yield line;
  }

  get writes() {
    return this.requests.filter((line) => !/^(GET|WATCH)/.test(line));
  }

  put(namespace: string, objects: object[]) {
    for (const object of objects)
      this.embedded.put({ ...object, metadata: { ...object.metadata, namespace } });
  }

  /** Applies the same manifests in each namespace, and sweeps until they rest. */
  async given(objects: object[], namespaces = ['shop']) {
    for (const namespace of namespaces) this.put(namespace, objects);
    await this.sweepUntil(({ steps }) => steps === 0);
    this.requests.length = 0;
    return this;
  }

  sweep(options = {}) {
    return this.clock.run(sweep(this.context, { until: this.clock.now() + 58_000, ...options }));
  }

  /** Once a minute, as the schedule does. */
  async sweepUntil(done: (report) => unknown) {
    for (let sweeps = 0; !done(await this.sweep()); sweeps++) {
      if (sweeps === 30) throw new Error(`never came true: ${done}\n${this.errors.join('\n')}`);
      await this.clock.advance(60_000);
    }
  }

  /** Resolves once the streams are open. */
  async watch(seconds = 600, options = {}) {
    const watchUntil = this.clock.now() + seconds * 1000;
    const report = watch(this.context, { watchUntil, until: watchUntil + 15_000, ...options });
    await this.clock.advance(0);
    return { end: () => this.clock.run(report) };
  }

  edit(change: (object) => void, { namespace = 'shop', kind = KINDS.rollout, name = 'web' } = {}) {
    return this.embedded.edit({ ...kind, namespace, name }, change);
  }

  release(colour: string, namespace = 'shop') {
    this.edit((rollout) => paint(rollout, colour), { namespace });
  }

  get(kind = KINDS.rollout, name = 'web', namespace = 'shop') {
    return this.embedded.get({ ...kind, namespace, name });
  }

  phase(namespace = 'shop') {
    return this.get(KINDS.rollout, 'web', namespace).status?.phase;
  }

  selected(service: string) {
    return this.get(KINDS.service, service).spec.selector[HASH_LABEL];
  }

  /** Each revision's size, by its colour. */
  sizes(namespace = 'shop') {
    const colourOf = ({ spec }) => spec.template.spec.containers[0].image.split(':')[1];
    const replicaSets = this.embedded
      .list(KINDS.replicaSet, namespace)
      .filter(({ metadata }) => metadata.labels[HASH_LABEL]);
    return Object.fromEntries(replicaSets.map((each) => [colourOf(each), each.spec.replicas]));
  }
}

/** Records what it is handed, and delivers nothing. */
export function recordingQueue() {
  const sent = { subjects: [], outcomes: [], namespaces: [] };
  return {
    sent,
    step: async (subjects) => void sent.subjects.push(...subjects),
    wake: async (outcome) => void sent.outcomes.push(outcome),
    sweep: async (namespaces) => void sent.namespaces.push(namespaces),
  };
}

export const teams = (count: number) => Array.from({ length: count }, (_, index) => `team-${index}`);

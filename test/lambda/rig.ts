import { stringify } from 'yaml';
import { connect } from '../../lib/cluster/client.ts';
import { KINDS } from '../../lib/core/kube/kube.ts';
import { ROUTES, routeOf } from '../../lib/lambda/http/routes.ts';
import { jsonLog } from '../../lib/lambda/log.ts';
import { EmbeddedCluster } from '../../lib/local/embedded/cluster.ts';
import { createRunner, type RunnerOptions } from '../../lib/local/runner.ts';
import { VirtualClock } from '../../lib/local/virtual-clock.ts';
import { istioHosts, steps } from '../support/builders.ts';
import { missingRightOf } from '../support/rbac.ts';
import { httpEvent } from './events.ts';

export const SHOP = '/clusters/prod/namespaces/shop';

export const yamlOf = (objects: object[]) => objects.map((object) => stringify(object)).join('---\n');
export const canary = (colour: string, ...items) => yamlOf(istioHosts({ colour, steps: steps(...items) }));

/** Never answers, until the request is given up. */
export const silence = (signal: AbortSignal) =>
  new Promise<never>((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)));

/** The handlers on the embedded cluster `prod`. Nothing prompts them but the test, the queue and, once started, the schedule. */
export class Rig {
  readonly clock = new VirtualClock();
  readonly embedded = new EmbeddedCluster({ clock: this.clock });
  readonly runner;
  readonly logs = [];
  /** Every message that was given to the queue. */
  readonly sent = [];
  readonly announced = [];
  /** The delay of each delivery of a message. */
  deliveries = (delaySeconds: number) => [delaySeconds];
  /** Awaited before the cluster sees a request. */
  before?: (request) => unknown;

  constructor({ clusters = [], ...options }: Partial<RunnerOptions> = {}) {
    const { clock, embedded } = this;
    const send = async (request) => {
      await this.before?.(request);
      const missing = missingRightOf(request);
      if (missing) return { status: 403, headers: {}, body: `the shipped RBAC lacks ${missing}` };
      return embedded.send(request);
    };
    this.runner = createRunner({
      clusters: [...clusters, connect('prod', { send, lines: (request) => embedded.lines(request) }, clock)],
      clock,
      log: jsonLog(clock, (line) => this.logs.push(JSON.parse(line))),
      watch: false,
      sinks: [{ name: 'test', send: async (all) => void this.announced.push(...all) }],
      queue: (wake, delaySeconds) => {
        this.sent.push({ ...wake, delaySeconds });
        return this.deliveries(delaySeconds);
      },
      ...options,
    });
  }

  /** Red is stable and at rest. */
  static async healthy(options?: Partial<RunnerOptions>) {
    const rig = new Rig(options);
    await rig.post('manifests', canary('red', 25, 'pause'));
    await rig.clock.advance(3600_000);
    for (const list of [rig.logs, rig.sent, rig.announced]) list.length = 0;
    return rig;
  }

  /** Yellow has a quarter of the traffic, and waits to be promoted. */
  static async paused(options?: Partial<RunnerOptions>) {
    const rig = await Rig.healthy(options);
    await rig.post('manifests', canary('yellow', 25, 'pause', 50, 'pause'));
    await rig.until(() => rig.status.phase === 'Paused');
    return rig;
  }

  /** With Lambda's context, and a reply's body parsed. */
  async invoke(handler, event, timeoutSeconds = 29) {
    const endAt = this.clock.now() + timeoutSeconds * 1000;
    const context = { awsRequestId: 'request-1', getRemainingTimeInMillis: () => endAt - this.clock.now() };
    const reply = await this.clock.run((this.runner.handlers[handler] ?? handler)(event, context));
    if (this.clock.now() >= endAt) throw new Error('Lambda would have killed this invocation');
    return reply?.body ? { ...reply, body: JSON.parse(reply.body) } : reply;
  }

  post(route: string, body?: string | object, headers?: object) {
    const handler = ROUTES[routeOf(`${SHOP}/${route.split('?')[0]}`)].function;
    return this.invoke(handler, httpEvent('POST', `${SHOP}/${route}`, body, headers));
  }

  /** Returns the seconds that it took. */
  async until(condition: () => unknown, limitSeconds = 3600) {
    const start = this.clock.now();
    for (await this.clock.advance(0); !condition(); ) {
      const next = this.clock.nextAt() ?? Number.POSITIVE_INFINITY;
      if (next > start + limitSeconds * 1000)
        throw new Error(`never came true: ${condition}\n${JSON.stringify([this.status, this.errors])}`);
      await this.clock.advance(next - this.clock.now());
    }
    return (this.clock.now() - start) / 1000;
  }

  get rollout() {
    return this.embedded.get({ ...KINDS.rollout, namespace: 'shop', name: 'web' });
  }

  get status() {
    return this.rollout?.status ?? {};
  }

  get colour() {
    return this.rollout?.spec.template.spec.containers[0].image.split(':')[1];
  }

  get canaryWeight() {
    const [route] = this.embedded.list({
      apiVersion: 'networking.istio.io/v1alpha3',
      kind: 'VirtualService',
    });
    return route.spec.http[0].route[1].weight;
  }

  get errors() {
    return this.logs.filter(({ level }) => level === 'ERROR').map(({ message }) => message);
  }
}

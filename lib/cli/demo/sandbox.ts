import type { Hash, Instant, PodTemplate } from '../../core/kube/kube.ts';
import type { Alarm, Alarms } from '../../core/model/guard.ts';
import { contextOf } from '../../lambda/context.ts';
import { silentLog } from '../../lambda/log.ts';
import { ALARM_TYPE } from '../../lambda/wakes/alarm.ts';
import { type Change, EmbeddedCluster } from '../../local/embedded/cluster.ts';
import { createRunner, type Runner } from '../../local/runner.ts';
import { revisionOf } from '../../local/traffic/network.ts';
import { LateProxy } from '../../local/traffic/proxy.ts';
import { VirtualClock } from '../../local/virtual-clock.ts';
import type { Hop, HttpReply } from '../../metrics/exchange.ts';
import { inProcessAccess } from '../../metrics/in-process.ts';
import type { Context } from '../../reconcile/context.ts';

export const NAMESPACE = 'shop';
const POD_START_MS = 4000;

/** The one image whose success rate is poor. */
const BAD_IMAGE = 'shop/reviews:yellow';

export const ALARM = 'orders-5xx';

/** The four functions on the embedded cluster, behind a late proxy, with a Prometheus that knows each image, and a CloudWatch. */
export class Sandbox {
  readonly clock: VirtualClock;
  readonly embedded: EmbeddedCluster;
  readonly proxy: LateProxy;
  readonly runner: Runner;
  readonly context: Context;
  readonly lagSeconds: number;
  /** To the cluster, by anyone. */
  writes = 0;
  /** Every pod that there has been. */
  readonly #pods: { hash: Hash; image: string }[] = [];
  readonly #alarms = new Map<string, Alarm>([[ALARM, { state: 'OK' }]]);

  constructor(start: Instant, lagSeconds: number, onError: (message: string) => void) {
    const clock = new VirtualClock(start);
    this.clock = clock;
    this.lagSeconds = lagSeconds;
    this.proxy = new LateProxy({ weightsMs: lagSeconds * 1000, selectorsMs: lagSeconds * 1000 });
    this.embedded = new EmbeddedCluster({ clock, startMs: POD_START_MS, terminateMs: 0 });
    this.embedded.onWrite((change) => this.#see(change));
    const cluster = this.embedded.connect();
    const metrics = inProcessAccess((hop) => this.#successRate(hop));
    this.runner = createRunner({
      clusters: [cluster],
      clock,
      metrics,
      alarms: () => async (): Promise<Alarms> => new Map(this.#alarms),
      log: { ...silentLog, error: onError },
    });
    this.context = contextOf(this.runner.deps, cluster);
    this.runner.start();
  }

  /** Through the HTTP API, as a pipeline would. */
  async post(route: string, body?: string): Promise<void> {
    const path = `/clusters/default/namespaces/${NAMESPACE}/${route}`;
    const reply = await this.clock.run(this.runner.request({ method: 'POST', path, body }));
    if (reply.statusCode !== 200) throw new Error(`the demo's POST to ${route} failed: ${reply.body}`);
  }

  /** With the event that EventBridge would send. */
  async setAlarm(alarm: Alarm): Promise<void> {
    this.#alarms.set(ALARM, alarm);
    const event = {
      'detail-type': ALARM_TYPE,
      account: 'demo',
      region: 'demo',
      detail: { alarmName: ALARM },
    };
    await this.clock.run(this.runner.handlers.tick(event));
  }

  /** How many pods a revision has ever had. */
  podsMade(hash: Hash): number {
    return this.#pods.filter((pod) => pod.hash === hash).length;
  }

  async close(): Promise<void> {
    await this.clock.run(this.runner.stop());
    this.embedded.close();
  }

  #see({ before, after, at }: Change): void {
    const object = after ?? before;
    if (!object) return;
    this.writes++;
    this.proxy.see({ type: after ? 'MODIFIED' : 'DELETED', object, at });
    if (object.kind !== 'Pod' || before) return;
    const image = (object.spec as PodTemplate['spec'])?.containers?.[0]?.image ?? '';
    this.#pods.push({ hash: revisionOf(object), image });
  }

  #successRate({ url, body }: Hop): HttpReply {
    const query = url.searchParams.get('query') ?? new URLSearchParams(body).get('query') ?? '';
    const [, hash] = /revision="(\w+)"/.exec(query) ?? [];
    const pod = this.#pods.find((each) => each.hash === hash);
    const result = pod ? [{ metric: {}, value: [0, pod.image === BAD_IMAGE ? '0.7' : '1'] }] : [];
    return {
      status: 200,
      body: JSON.stringify({ status: 'success', data: { resultType: 'vector', result } }),
    };
  }
}

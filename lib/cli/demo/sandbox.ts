import type { Instant } from '../../core/kube/kube.ts';
import type { Alarm, Alarms } from '../../core/model/guard.ts';
import type { RolloutView } from '../../core/model/view.ts';
import { contextOf } from '../../lambda/context.ts';
import { silentLog } from '../../lambda/log.ts';
import { ALARM_TYPE } from '../../lambda/wakes/alarm.ts';
import { createRunner, type Runner } from '../../local/runner.ts';
import { VirtualClock } from '../../local/virtual-clock.ts';
import type { Hop, HttpReply } from '../../metrics/exchange.ts';
import { inProcessAccess } from '../../metrics/in-process.ts';
import { viewOf } from '../../operations/view.ts';
import { Site } from './site.ts';

export const NAMESPACE = 'shop';

/** The one image whose success rate is poor. */
const BAD_IMAGE = 'shop/reviews:yellow';

/** Each cluster of the fleet, with the one that it follows. */
export const WAVES: Record<string, string | undefined> = {
  staging: undefined,
  eu: 'staging',
  us: 'eu',
  ap: 'eu',
};

/** The four functions on embedded clusters, with a Prometheus that knows each image, and a CloudWatch. */
export class Sandbox {
  readonly clock: VirtualClock;
  /** For the scenarios that take one cluster. */
  readonly home: Site;
  readonly fleet: readonly Site[];
  readonly runner: Runner;
  readonly lagSeconds: number;

  constructor(start: Instant, lagSeconds: number, onError: (message: string) => void) {
    const clock = new VirtualClock(start);
    this.clock = clock;
    this.lagSeconds = lagSeconds;
    this.home = new Site('default', clock, lagSeconds);
    this.fleet = Object.keys(WAVES).map((name) => new Site(name, clock, lagSeconds));
    this.runner = createRunner({
      clusters: this.sites.map(({ cluster }) => cluster),
      clock,
      metrics: inProcessAccess((hop) => this.#successRate(hop)),
      alarms:
        ({ name }) =>
        async (): Promise<Alarms> =>
          new Map(this.sites.find(({ cluster }) => cluster.name === name)?.alarms),
      log: { ...silentLog, error: onError },
    });
    this.runner.start();
  }

  get sites(): Site[] {
    return [this.home, ...this.fleet];
  }

  /** Through the HTTP API, as a pipeline would. */
  async post({ cluster }: Site, route: string, body?: string): Promise<void> {
    const path = `/clusters/${cluster.name}/namespaces/${NAMESPACE}/${route}`;
    const reply = await this.clock.run(this.runner.request({ method: 'POST', path, body }));
    if (reply.statusCode !== 200) throw new Error(`the demo's POST to ${route} failed: ${reply.body}`);
  }

  view({ cluster }: Site, name: string): Promise<RolloutView> {
    return viewOf(contextOf(this.runner.deps, cluster), { namespace: NAMESPACE, name });
  }

  /** With the event that EventBridge would send. */
  async setAlarm({ alarms }: Site, alarmName: string, alarm: Alarm): Promise<void> {
    alarms.set(alarmName, alarm);
    const event = {
      'detail-type': ALARM_TYPE,
      account: 'demo',
      region: 'demo',
      detail: { alarmName },
    };
    await this.clock.run(this.runner.handlers.tick(event));
  }

  async close(): Promise<void> {
    await this.clock.run(this.runner.stop());
    for (const { embedded } of this.sites) embedded.close();
  }

  #successRate({ url, body }: Hop): HttpReply {
    const query = url.searchParams.get('query') ?? new URLSearchParams(body).get('query') ?? '';
    const [, hash] = /revision="(\w+)"/.exec(query) ?? [];
    const pod = this.home.pods.find((each) => each.hash === hash);
    const result = pod ? [{ metric: {}, value: [0, pod.image === BAD_IMAGE ? '0.7' : '1'] }] : [];
    return {
      status: 200,
      body: JSON.stringify({ status: 'success', data: { resultType: 'vector', result } }),
    };
  }
}

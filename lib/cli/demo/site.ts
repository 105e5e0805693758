import type { Cluster } from '../../cluster/cluster.ts';
import type { Hash, PodTemplate } from '../../core/kube/kube.ts';
import type { Alarm } from '../../core/model/guard.ts';
import { type Change, EmbeddedCluster } from '../../local/embedded/cluster.ts';
import { revisionOf } from '../../local/traffic/network.ts';
import { LateProxy } from '../../local/traffic/proxy.ts';
import type { VirtualClock } from '../../local/virtual-clock.ts';

const POD_START_MS = 4000;

/** Those that the examples name. */
const ALARMS = ['orders-5xx', 'web-5xx'];

/** One embedded cluster, behind a late proxy, with the alarms of its region. */
export class Site {
  readonly embedded: EmbeddedCluster;
  readonly cluster: Cluster;
  readonly proxy: LateProxy;
  readonly alarms = new Map<string, Alarm>(ALARMS.map((name) => [name, { state: 'OK' }]));
  /** Every pod that there has been. */
  readonly pods: { hash: Hash; image: string }[] = [];
  /** To the cluster, by anyone. */
  writes = 0;

  constructor(name: string, clock: VirtualClock, lagSeconds: number) {
    this.proxy = new LateProxy({ weightsMs: lagSeconds * 1000, selectorsMs: lagSeconds * 1000 });
    this.embedded = new EmbeddedCluster({ clock, startMs: POD_START_MS, terminateMs: 0 });
    this.embedded.onWrite((change) => this.#see(change));
    this.cluster = this.embedded.connect(name);
  }

  #see({ before, after, at }: Change): void {
    const object = after ?? before;
    if (!object) return;
    this.writes++;
    this.proxy.see({ type: after ? 'MODIFIED' : 'DELETED', object, at });
    if (object.kind !== 'Pod' || before) return;
    const image = (object.spec as PodTemplate['spec'])?.containers?.[0]?.image ?? '';
    this.pods.push({ hash: revisionOf(object), image });
  }
}

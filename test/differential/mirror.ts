import { setMaxListeners } from 'node:events';
import { systemClock } from '../../lib/cluster/clock.ts';
import type { Cluster } from '../../lib/cluster/cluster.ts';
import type { Kind } from '../../lib/core/kube/kube.ts';

const WATCHED = Object.entries({
  v1: ['Pod', 'Service', 'Event'],
  'apps/v1': ['ReplicaSet', 'Deployment'],
  'batch/v1': ['Job'],
  'argoproj.io/v1alpha1': ['Rollout', 'AnalysisRun', 'Experiment'],
  'networking.k8s.io/v1': ['Ingress'],
  'networking.istio.io/v1alpha3': ['VirtualService', 'DestinationRule'],
  'split.smi-spec.io/v1alpha1': ['TrafficSplit'],
  'traefik.io/v1alpha1': ['TraefikService'],
  'traefik.containo.us/v1alpha1': ['TraefikService'],
}).flatMap(([apiVersion, kinds]) => kinds.map((kind) => ({ apiVersion, kind })));

/** Every object that a client might look at, by namespace. One watch for each kind serves all the cases. */
export class Mirror {
  readonly #spaces = new Map<string, { objects: Map<string, object>; changes: number }>();

  constructor(cluster: Cluster, signal: AbortSignal) {
    setMaxListeners(0, signal);
    for (const kind of WATCHED) void this.#follow(cluster.until(signal), kind, signal);
  }

  objectsIn(namespace: string) {
    return [...this.#spaceOf(namespace).objects.values()];
  }

  /** How many there have been. */
  changesIn(namespace: string) {
    return this.#spaceOf(namespace).changes;
  }

  /** Takes in an object, unless a later version is known. */
  see(object, deleted = false) {
    const { namespace, uid, resourceVersion } = object.metadata;
    const space = this.#spaceOf(namespace);
    if (deleted) space.objects.delete(uid);
    else if (Number(space.objects.get(uid)?.metadata.resourceVersion) >= Number(resourceVersion)) return;
    else space.objects.set(uid, object);
    // Argo repeats some Events for as long as their cause lasts.
    if (object.kind !== 'Event') space.changes++;
  }

  #spaceOf(namespace: string) {
    if (!this.#spaces.has(namespace)) this.#spaces.set(namespace, { objects: new Map(), changes: 0 });
    return this.#spaces.get(namespace);
  }

  async #follow(cluster: Cluster, kind: Kind, signal: AbortSignal) {
    let version = '0';
    while (!signal.aborted) {
      try {
        for await (const event of cluster.watch(kind, version)) {
          // A kind whose CRD has just changed cannot be watched for a moment.
          if (event.type === 'ERROR' && event.message.includes('HTTP 429')) break;
          if (event.type === 'ERROR') throw new Error(`lost track of ${kind.kind}: ${event.message}`);
          if (event.type === 'BOOKMARK') continue;
          this.see({ ...kind, ...event.object }, event.type === 'DELETED');
          version = event.object.metadata.resourceVersion;
        }
      } catch (error) {
        if (!signal.aborted) throw error;
      }
      await systemClock.sleep(200, signal);
    }
  }
}

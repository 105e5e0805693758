import type { Cluster } from '../../lib/cluster/cluster.ts';
import { INSTANCE_LABEL } from '../../lib/core/kube/keys.ts';
import { refOf } from '../../lib/core/kube/kube.ts';
import { ARGO_NAMESPACE } from '../dropin/argo.ts';
import type { Mirror } from './mirror.ts';

export interface Told {
  /** The kind and name of the object. */
  about: string;
  type: string;
  reason: string;
  message: string;
}

/** A controller that is running, and the cluster around it. */
export interface Side {
  cluster: Cluster;
  mirror: Mirror;
  instanceId: string;
  /** The address of the metric server, which the cases call `METRICS`. */
  metrics: string;
  /** All so far, in the order in which they were made. */
  eventsIn(namespace: string): Told[];
  /** It says that it has more to do. */
  isBusy(rollout): boolean;
  /** A step was cut short there, and so may have lost what it had yet to record. */
  wasStarvedIn(namespace: string): boolean;
}

export const OWN_KINDS = ['Rollout', 'Experiment', 'AnalysisRun'];

/** One case's objects under one controller, in a namespace of their own. */
export class Scene {
  readonly side: Side;
  readonly namespace: string;

  constructor(side: Side, namespace: string) {
    this.side = side;
    this.namespace = namespace;
  }

  all(kind: string) {
    return this.side.mirror.objectsIn(this.namespace).filter((object) => object.kind === kind);
  }

  get rollout() {
    return this.all('Rollout')[0];
  }

  async create(manifest) {
    const { cluster, mirror, instanceId } = this.side;
    const object = this.#addressed(manifest);
    if (object.apiVersion.startsWith('argoproj.io/'))
      object.metadata.labels = { ...object.metadata.labels, [INSTANCE_LABEL]: instanceId };
    if (object.kind === 'ClusterAnalysisTemplate') return cluster.apply(object);
    if (object.metadata.namespace === ARGO_NAMESPACE) {
      await cluster.apply({
        apiVersion: 'v1',
        kind: 'Namespace',
        metadata: { name: ARGO_NAMESPACE },
      });
      return cluster.apply(object);
    }
    object.metadata.namespace = this.namespace;
    const created = await cluster.create(object);
    if (OWN_KINDS.includes(object.kind)) mirror.see(created);
  }

  async patch(object, patch: object, subresource?: 'status') {
    const { cluster, mirror } = this.side;
    mirror.see(
      await cluster.patch(refOf(object), this.#addressed(patch), { subresource, fieldManager: 'kubectl' }),
    );
  }

  remove(kind: string) {
    return Promise.all(this.all(kind).map((object) => this.side.cluster.delete(refOf(object))));
  }

  #addressed(value: object) {
    return JSON.parse(JSON.stringify(value).replaceAll('METRICS', this.side.metrics));
  }
}

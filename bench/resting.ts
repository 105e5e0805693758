import type { Cluster } from '../lib/cluster/cluster.ts';
import { controllerOf, KINDS, type KubeObject, ownedBy } from '../lib/core/kube/kube.ts';
import type { SweepReport } from '../lib/reconcile/sweep/round.ts';
import { inArena } from './arena.ts';
import { Host, withHost } from './host.ts';
import type { Invoked } from './host-child.ts';
import type { Lab } from './lab.ts';
import { blueGreen, forAll, namesOf } from './workloads.ts';

const PER_NAMESPACE = 50;

interface Model {
  rollout: KubeObject;
  others: KubeObject[];
}

/**
 * Blue-green Rollouts at rest, each with its ReplicaSet and Service. Sluice brings one namespace of them to rest,
 * and the others are copies, which takes a fraction of the writes. They have no pods, which a sweep never lists.
 */
export class RestingRollouts {
  readonly #lab: Lab;
  #models: Model[] | undefined;
  #count = 0;

  constructor(lab: Lab) {
    this.#lab = lab;
  }

  /** Returns how many there are, which is more than was asked if there were more already. */
  async growTo(count: number): Promise<number> {
    const { plane } = this.#lab;
    this.#models ??= await modelsOf(this.#lab, Math.min(PER_NAMESPACE, count));
    while (this.#count < count) {
      const namespace = await plane.namespace('resting');
      const batch = this.#models.slice(0, count - this.#count);
      await forAll(batch, (model) => copy(plane.cluster, model, namespace));
      this.#count += batch.length;
    }
    await withHost(new Host(this.#lab, 'tick'), async (host) => {
      for (let sweeps = 0; reportOf(await host.invoke({})).steps > 0; sweeps++) {
        if (sweeps > 20) throw new Error('the Rollouts do not come to rest');
      }
    });
    return this.#count;
  }
}

export function reportOf({ result }: Invoked): SweepReport {
  return (result as { clusters: { default: SweepReport } }).clusters.default;
}

function modelsOf(lab: Lab, count: number): Promise<Model[]> {
  return inArena(lab, 'sluice', async (arena) => {
    const { cluster, namespace, observer } = arena;
    await arena.deploy(namesOf(count).map((name) => blueGreen(namespace, name, 0, 30)));
    await observer.quiet(3000);
    const kinds = [KINDS.rollout, KINDS.replicaSet, KINDS.service];
    const [rollouts = [], ...others] = await Promise.all(
      kinds.map((kind) => cluster.list({ ...kind, namespace })),
    );
    return rollouts.map((rollout) => ({
      rollout,
      others: others
        .flat()
        .filter((each) => (controllerOf(each) ?? each.metadata).name === rollout.metadata.name),
    }));
  });
}

async function copy(cluster: Cluster, { rollout, others }: Model, namespace: string): Promise<void> {
  const fresh = (object: KubeObject): KubeObject => {
    const { name, labels, annotations, finalizers, managedFields } = object.metadata;
    return { ...object, metadata: { namespace, name, labels, annotations, finalizers, managedFields } };
  };
  const created = await cluster.create(fresh(rollout));
  await cluster.update({ ...created, status: rollout.status }, { subresource: 'status' });
  for (const other of others) {
    const body = fresh(other);
    if (controllerOf(other)) body.metadata.ownerReferences = [ownedBy(created)];
    await cluster.create(body);
  }
}

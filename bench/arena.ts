import type { Cluster } from '../lib/cluster/cluster.ts';
import { pathOf } from '../lib/cluster/paths.ts';
import { KINDS, type KubeObject } from '../lib/core/kube/kube.ts';
import { ROUTE_KINDS } from '../lib/core/routers/kinds.ts';
import { startContender, type Tuning } from './contender.ts';
import type { Each } from './figures.ts';
import type { Lab } from './lab.ts';
import { Observer } from './observer.ts';
import type { ContenderName } from './options.ts';
import { type Usage, usageOf } from './usage.ts';
import { createAll, forAll, rolloutRef, setImage } from './workloads.ts';

/** One running contender, and a fresh namespace under observation. */
export interface Arena {
  contender: ContenderName;
  pid: number;
  cluster: Cluster;
  namespace: string;
  observer: Observer;
  usage(): Usage;
  /** Creates each workload, and waits until all are Healthy. */
  deploy(workloads: readonly KubeObject[][]): Promise<void>;
  /** Gives each Rollout a new image, and returns the generations that result. */
  release(names: readonly string[], tag: number): Promise<Map<string, number>>;
}

export async function inTurn<T>(lab: Lab, measure: (arena: Arena) => Promise<T>): Promise<Each<T>> {
  const results: Each<T> = {};
  for (const name of lab.options.contenders) results[name] = await inArena(lab, name, measure);
  return results;
}

export async function inArena<T>(
  lab: Lab,
  contender: ContenderName,
  measure: (arena: Arena) => Promise<T>,
  tuning?: Tuning,
): Promise<T> {
  const { cluster } = lab.plane;
  const namespace = await lab.plane.namespace(contender);
  const running = await startContender(lab, contender, tuning);
  const observer = await Observer.of(cluster, namespace);
  void running.exited.then((error) => observer.fail(error));
  const { pid } = running;
  async function deploy(workloads: readonly KubeObject[][]): Promise<void> {
    await forAll(workloads, (objects) => createAll(cluster, objects));
    const rollouts = workloads.flat().filter(({ kind }) => kind === 'Rollout');
    await observer.healthy(new Map(rollouts.map(({ metadata }) => [metadata.name, 1])));
  }
  async function release(names: readonly string[], tag: number): Promise<Map<string, number>> {
    const generations = new Map<string, number>();
    await forAll(names, async (name) => {
      const { metadata } = await setImage(cluster, rolloutRef(namespace, name), tag);
      generations.set(name, metadata.generation ?? 0);
    });
    return generations;
  }
  try {
    return await measure({
      contender,
      pid,
      cluster,
      namespace,
      observer,
      usage: () => usageOf(pid),
      deploy,
      release,
    });
  } finally {
    observer.stop();
    await running.stop();
    await empty(cluster, namespace);
  }
}

/** So that the next contender finds the same cluster, and shares its cores with no garbage collection. */
export async function empty(cluster: Cluster, namespace: string): Promise<void> {
  for (const kind of [
    KINDS.rollout,
    KINDS.replicaSet,
    KINDS.pod,
    KINDS.service,
    ROUTE_KINDS.virtualService,
  ]) {
    const path = `${pathOf({ ...kind, namespace })}?gracePeriodSeconds=0`;
    const { status, body } = await cluster.send({ method: 'DELETE', path });
    if (status >= 300) throw new Error(`could not delete each ${kind.kind} in ${namespace}: ${body}`);
  }
}

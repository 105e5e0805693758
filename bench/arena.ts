import type { Cluster } from '../lib/cluster/cluster.ts';
import { pathOf } from '../lib/cluster/paths.ts';
import { KINDS, type KubeObject } from '../lib/core/kube/kube.ts';
import { ROUTE_KINDS } from '../lib/core/routers/kinds.ts';
import { type Running, startContender, type Tuning } from './contender.ts';
import type { Each } from './figures.ts';
import type { Lab } from './lab.ts';
import { Observer } from './observer.ts';
import type { ContenderName } from './options.ts';
import { createAll, forAll, rolloutRef, setImage } from './workloads.ts';

/** A fresh namespace under observation, and the one contender that is at work. */
export class Arena {
  readonly lab: Lab;
  readonly cluster: Cluster;
  readonly namespace: string;
  readonly observer: Observer;
  #running: Running | undefined;

  constructor(lab: Lab, namespace: string, observer: Observer) {
    this.lab = lab;
    this.cluster = lab.plane.cluster;
    this.namespace = namespace;
    this.observer = observer;
  }

  get pid(): number {
    if (!this.#running) throw new Error('no contender is running');
    return this.#running.pid;
  }

  /** A new process, in place of the one before. */
  async start(contender: ContenderName, tuning?: Tuning): Promise<void> {
    await this.stop();
    const running = await startContender(this.lab, contender, tuning);
    this.#running = running;
    void running.exited.then((error) => this.#running === running && this.observer.fail(error));
  }

  async stop(): Promise<void> {
    const running = this.#running;
    this.#running = undefined;
    await running?.stop();
  }

  /** Creates each workload, and waits until all are Healthy. */
  async deploy(workloads: readonly KubeObject[][]): Promise<void> {
    await forAll(workloads, (objects) => createAll(this.cluster, objects));
    const rollouts = workloads.flat().filter(({ kind }) => kind === 'Rollout');
    await this.observer.healthy(new Map(rollouts.map(({ metadata }) => [metadata.name, 1])));
  }

  /** Gives each Rollout a new image, and returns the generations that result. */
  async release(names: readonly string[], tag: number): Promise<Map<string, number>> {
    const generations = new Map<string, number>();
    await forAll(names, async (name) => {
      const { metadata } = await setImage(this.cluster, rolloutRef(this.namespace, name), tag);
      generations.set(name, metadata.generation ?? 0);
    });
    return generations;
  }

  /** Brings canaries of `HELD_STEPS` to their first pause, with a quarter of the traffic. */
  async hold(names: readonly string[], tag: number): Promise<void> {
    await this.observer.paused(await this.release(names, tag));
  }
}

export async function inArena<T>(
  lab: Lab,
  contender: ContenderName,
  measure: (arena: Arena) => Promise<T>,
  tuning?: Tuning,
): Promise<T> {
  const { cluster } = lab.plane;
  const namespace = await lab.plane.namespace(contender);
  const arena = new Arena(lab, namespace, await Observer.of(cluster, namespace));
  try {
    await arena.start(contender, tuning);
    return await measure(arena);
  } finally {
    arena.observer.stop();
    await arena.stop();
    await empty(cluster, namespace);
  }
}

/**
 * Sluice and Argo by turns, in a new arena for each repeat. It is for one release at a time, where Argo's rate limit
 * would be reached only because samples follow each other so closely. So the limit is lifted.
 */
export async function inTurn<T>(
  lab: Lab,
  measure: (arena: Arena, contender: ContenderName) => Promise<T>,
  tuning?: Tuning,
): Promise<Each<T[]>> {
  const { contenders, repeats } = lab.options;
  const columns = new Set(contenders.map((name) => (name === 'sluice' ? name : 'argo')));
  const results: Each<T[]> = {};
  for (let repeat = 0; repeat < repeats; repeat++) {
    for (const column of columns) {
      const contender = unthrottled(column);
      const result = await inArena(lab, contender, (arena) => measure(arena, contender), tuning);
      results[column] = [...(results[column] ?? []), result];
    }
  }
  return results;
}

export const unthrottled = (name: ContenderName): ContenderName =>
  name === 'argo' ? 'argo-unthrottled' : name;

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

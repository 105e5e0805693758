import type { KubeObject } from '../../lib/core/kube/kube.ts';
import { type Arena, inTurn } from '../arena.ts';
import { cellsOf, type Each, type Line, medianOf, quantileOf, spreadOf } from '../figures.ts';
import type { Lab } from '../lab.ts';
import { type Change, isResize, now } from '../observer.ts';
import { istioCanary, namesOf, rolloutRef } from '../workloads.ts';

const STEPS = [{ setWeight: 25 }, { pause: {} }, { setWeight: 75 }, { pause: {} }];
/** Between samples, so that each finds the controller idle and Argo's rate limit is not what is timed. */
const GAP_MS = 200;

const MEASURES = {
  scale: 'scale edit → ReplicaSet resized',
  promote: 'promote → next write',
  resize: 'promote → ReplicaSet resized',
  abort: 'abort → route moved',
};
type Samples = Record<keyof typeof MEASURES, number[]>;

export async function latency(lab: Lab): Promise<Line[]> {
  const results = await inTurn(lab, (arena) => sample(arena, namesOf(lab.options.samples)));
  return (Object.keys(MEASURES) as (keyof Samples)[]).map((key) => ({
    measure: MEASURES[key],
    cells: cellsOf(results, (samples) => spreadOf(samples[key])),
    ...(key !== 'resize' && {
      target: "median no slower than Argo's; p99 under 1 s",
      met: isMet(results, key),
    }),
  }));
}

function isMet({ sluice, argo }: Each<Samples>, key: keyof Samples): boolean | undefined {
  if (!sluice || !argo) return undefined;
  return medianOf(sluice[key]) <= medianOf(argo[key]) && quantileOf(sluice[key], 0.99) < 1000;
}

/** The edits are those of an autoscaler and of Argo's kubectl plugin, made straight to the cluster. */
async function sample(arena: Arena, names: string[]): Promise<Samples> {
  const { cluster, namespace, observer } = arena;
  const samples: Samples = { scale: [], promote: [], resize: [], abort: [] };
  const pausedAt = (name: string, step: number): boolean => {
    const { currentStepIndex, pauseConditions } = observer.rollout(name)?.status ?? {};
    return currentStepIndex === step && Boolean(pauseConditions?.length);
  };
  /** Returns when the edit was sent, and its version. */
  async function edit(
    name: string,
    patch: object,
    subresource: 'scale' | 'status',
  ): Promise<[number, number]> {
    const sentAt = now();
    const { metadata } = await cluster.patch(rolloutRef(namespace, name), patch, { subresource });
    return [sentAt, Number(metadata.resourceVersion)];
  }
  const resizeOf = (name: string): Promise<Change> =>
    observer.next(`${name} is resized`, (change) => isOf(name, change.object) && isResize(change));

  await arena.deploy(names.map((name) => istioCanary(namespace, name, 3, STEPS)));
  for (const name of names) {
    await observer.quiet(GAP_MS);
    const [resized, [sentAt]] = await Promise.all([
      resizeOf(name),
      edit(name, { spec: { replicas: 4 } }, 'scale'),
    ]);
    samples.scale.push(resized.at - sentAt);
  }

  await arena.release(names, 1);
  await observer.until('every canary is paused', () => names.every((name) => pausedAt(name, 1)));
  const changes: Change[] = [];
  observer.onChange((change) => changes.push(change));
  for (const name of names) {
    await observer.quiet(GAP_MS);
    const promote = { status: { pauseConditions: null } };
    const [resized, [sentAt, version]] = await Promise.all([resizeOf(name), edit(name, promote, 'status')]);
    const first = changes.find(
      ({ object }) => isOf(name, object) && Number(object.metadata.resourceVersion) > version,
    );
    samples.promote.push((first ?? resized).at - sentAt);
    samples.resize.push(resized.at - sentAt);
  }

  await observer.until('every canary is paused again', () => names.every((name) => pausedAt(name, 3)));
  for (const name of names) {
    await observer.quiet(GAP_MS);
    const [moved, [sentAt]] = await Promise.all([
      observer.next(
        `${name}'s route is back on stable`,
        ({ object }) => isOf(name, object) && isOnStable(object),
      ),
      edit(name, { status: { abort: true } }, 'status'),
    ]);
    samples.abort.push(moved.at - sentAt);
  }
  return samples;
}

function isOf(name: string, { metadata }: KubeObject): boolean {
  return metadata.name.split('-')[0] === name;
}

function isOnStable({ kind, spec }: KubeObject): boolean {
  if (kind !== 'VirtualService') return false;
  return (spec as { http: { route: { weight?: number }[] }[] }).http[0]?.route[0]?.weight === 100;
}

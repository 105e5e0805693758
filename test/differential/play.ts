import { setTimeout } from 'node:timers/promises';
import { DEADLINE, INSTANCE_LABEL } from '../../lib/core/kube/keys.ts';
import { OWN_KINDS, type Scene, type Told } from './scene.ts';
import type { Case, Point } from './script.ts';

/** Longer than any delay in the cases that is meant to run out. */
const REST_MS = 7000;
const PATIENCE_SECONDS = 40;
/** Both default delays are 30 s. A case that wants to look inside a delay asks for an hour. */
const SOON_MS = 40_000;

/** What a client saw at a resting point. */
export interface Sight {
  point: string;
  reached: boolean;
  at: number;
  objects: object[];
  events: Told[];
}

function sightOf({ side, namespace }: Scene, point: string, reached: boolean, events: Told[]): Sight {
  const objects = side.mirror.objectsIn(namespace).filter(({ kind }) => kind !== 'Event');
  const text = JSON.stringify({ objects, events }, (key, value) => {
    if (key === INSTANCE_LABEL && value === side.instanceId) return 'INSTANCE';
    return key === 'managedFields' ? undefined : value;
  });
  const same = text.replaceAll(namespace, 'NAMESPACE').replaceAll(side.metrics, 'METRICS');
  return { point, reached, at: Date.now(), ...JSON.parse(same) };
}

const isDraining = (scene: Scene) =>
  scene
    .all('ReplicaSet')
    .some(
      ({ metadata, spec }) =>
        spec.replicas > 0 && Math.abs(Date.parse(metadata.annotations?.[DEADLINE]) - Date.now()) < SOON_MS,
    );

/** Whether the point was reached, once nothing more happens. */
async function awaitPoint(scene: Scene, point: Point, resting: boolean) {
  const { holds, patienceSeconds = PATIENCE_SECONDS } = point;
  const { side, namespace } = scene;
  const actedAt = Date.now();
  for (; ; await setTimeout(resting ? 250 : 20)) {
    const quietMs = Date.now() - Math.max(actedAt, side.mirror.changedAt(namespace));
    const reached = Boolean(holds(scene));
    if (reached && !resting) return true;
    if (quietMs < REST_MS || isDraining(scene)) continue;
    if (reached && !(scene.rollout && side.isBusy(scene.rollout) && quietMs < 2 * REST_MS)) return true;
    if (quietMs > patienceSeconds * 1000) return reached;
  }
}

export async function play(scene: Scene, { manifests, script, hasty }: Case): Promise<Sight[]> {
  const sights: Sight[] = [];
  let since = ['apply'];
  let told = 0;
  for (const manifest of manifests) await scene.create(manifest);
  for (const [index, line] of script.entries()) {
    if ('run' in line) {
      await line.run(scene);
      since.push(line.text);
      continue;
    }
    const resting = !hasty || index === script.length - 1;
    const reached = await awaitPoint(scene, line, resting);
    if (!resting) continue;
    const events = scene.side.eventsIn(scene.namespace);
    sights.push(sightOf(scene, `${sights.length} ${since.join(', ')}`, reached, events.slice(told)));
    [since, told] = [[], events.length];
  }
  // What is left would slow the cases that follow. One that has just gone by itself is no failure.
  for (const kind of OWN_KINDS) await scene.remove(kind).catch(() => {});
  return sights;
}

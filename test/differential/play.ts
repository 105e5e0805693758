import { setTimeout } from 'node:timers/promises';
import { DEADLINE, INSTANCE_LABEL } from '../../lib/core/kube/keys.ts';
import type { Pulse } from './pulse.ts';
import { OWN_KINDS, type Scene, type Told } from './scene.ts';
import type { Case, Point } from './script.ts';

/** Longer than any delay in the cases that is meant to run out. */
const REST_SECONDS = 6;
const PATIENCE_SECONDS = 25;
/** A step may take 20 s, and the poll after it comes 10 s later. */
const CATCH_UP_SECONDS = 30;
/** Both default delays are 30 s. A case that wants to look inside a delay asks for an hour. */
const SOON_MS = 40_000;

/** It came to rest at the point, or elsewhere, or never. */
type Outcome = 'reached' | 'astray' | 'restless';

/** What a client saw at a resting point. */
export interface Sight {
  point: string;
  outcome: Outcome;
  at: number;
  objects: object[];
  events: Told[];
}

function sightOf({ side, namespace }: Scene, point: string, outcome: Outcome, events: Told[]): Sight {
  const objects = side.mirror.objectsIn(namespace).filter(({ kind }) => kind !== 'Event');
  const text = JSON.stringify({ objects, events }, (key, value) => {
    if (key === INSTANCE_LABEL && value === side.instanceId) return 'INSTANCE';
    return key === 'managedFields' ? undefined : value;
  });
  const same = text.replaceAll(namespace, 'NAMESPACE').replaceAll(side.metrics, 'METRICS');
  return { point, outcome, at: Date.now(), ...JSON.parse(same) };
}

const isDraining = (scene: Scene) =>
  scene
    .all('ReplicaSet')
    .some(
      ({ metadata, spec }) =>
        spec.replicas > 0 && Math.abs(Date.parse(metadata.annotations?.[DEADLINE]) - Date.now()) < SOON_MS,
    );

/** The Rollout's status has yet to count what its ReplicaSets do. Blue-green counts only the active one as ready. */
function isBehind(scene: Scene) {
  const { metadata, spec, status } = scene.rollout;
  const owned = scene
    .all('ReplicaSet')
    .filter((one) => one.metadata.ownerReferences?.[0].uid === metadata.uid);
  return ['replicas', ...(spec.strategy.canary ? ['readyReplicas'] : [])].some(
    (count) => (status[count] ?? 0) !== owned.reduce((sum, one) => sum + (one.status[count] ?? 0), 0),
  );
}

async function awaitPoint(scene: Scene, pulse: Pulse, point: Point, resting: boolean): Promise<Outcome> {
  const { holds, patienceSeconds = PATIENCE_SECONDS } = point;
  const { side, namespace } = scene;
  const end = pulse.beats + 4 * patienceSeconds;
  for (
    let last = { changes: -1, beats: 0 };
    pulse.beats < end;
    await (resting ? pulse.next() : setTimeout(20))
  ) {
    const changes = side.mirror.changesIn(namespace);
    if (changes !== last.changes) last = { changes, beats: pulse.beats };
    const quiet = pulse.beats - last.beats;
    const reached = Boolean(holds(scene));
    if (reached && !resting) return 'reached';
    if (quiet < REST_SECONDS || isDraining(scene)) continue;
    // On a loaded machine, what a busy controller has left to do may wait for its next sweep.
    const busy = scene.rollout && side.isBusy(scene.rollout);
    if (busy && quiet < CATCH_UP_SECONDS && isBehind(scene)) continue;
    if (reached && !(busy && quiet < 2 * REST_SECONDS)) return 'reached';
    if (quiet > patienceSeconds && !busy) return 'astray';
  }
  return 'restless';
}

export async function play(scene: Scene, pulse: Pulse, { manifests, script, hasty }: Case): Promise<Sight[]> {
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
    const outcome = await awaitPoint(scene, pulse, line, resting);
    if (!resting) continue;
    const events = scene.side.eventsIn(scene.namespace);
    sights.push(sightOf(scene, `${sights.length} ${since.join(', ')}`, outcome, events.slice(told)));
    [since, told] = [[], events.length];
  }
  // What is left would slow the cases that follow. One that has just gone by itself is no failure.
  for (const kind of OWN_KINDS) await scene.remove(kind).catch(() => {});
  return sights;
}

/** Reads the Rollouts that one follows. `observe` leaves them unread, which holds their gates. */
import type { Cluster, Query } from '../../cluster/cluster.ts';
import { messageOf } from '../../cluster/failures.ts';
import type { Rollout } from '../../core/api/rollout.ts';
import { isWaveWait } from '../../core/gates/wave.ts';
import { KINDS, type KubeObject } from '../../core/kube/kube.ts';
import { storedIn } from '../../core/model/state.ts';
import {
  type Place,
  partsOf,
  placeOf,
  type Sighting,
  type Upstreams,
  wavesOf,
} from '../../core/model/upstream.ts';
import { plan } from '../../core/plan.ts';
import type { Snapshot } from '../../core/snapshot/snapshot.ts';
import { isAtRest } from '../alb/leads.ts';
import type { Context } from '../context.ts';
import { intercept } from '../intercept.ts';
import { paged } from '../paged.ts';
import { type Reading, recounted } from '../step/observe.ts';
import { type TimeLimit, timeLimit } from '../time-limit.ts';

/** For them all. A cluster that is down delays each step of its followers, and so their scaling, by this much. */
const PATIENCE_MS = 3000;
/** Those further upstream than these are not seen. */
const MOST_READ = 100;

async function sightingOf(
  { fleet }: Context,
  place: Place,
  { signal, reached }: TimeLimit,
): Promise<Sighting> {
  const { cluster: name, ...named } = partsOf(place);
  async function read(): Promise<Sighting> {
    const cluster = await fleet?.(name);
    if (!cluster) return { kind: 'unknown' };
    const rollout = await cluster.until(signal).get<Rollout>({ ...KINDS.rollout, ...named });
    if (rollout && storedIn(rollout).newerVersion)
      throw new Error('its state has a newer format; upgrade Sluice');
    return { kind: 'read', rollout };
  }
  const late: Sighting = { kind: 'unreadable', failure: `cluster "${name}" does not answer` };
  const failed = (error: unknown): Sighting =>
    signal.aborted ? late : { kind: 'unreadable', failure: messageOf(error) };
  return Promise.race([read().catch(failed), reached.then(() => late)]);
}

/** Those that they follow too, for a rejection anywhere upstream stops a version, and a cycle has to be named. */
async function readUpstreams(context: Context, rollout: Rollout, before?: Upstreams): Promise<Upstreams> {
  const { clock, cluster } = context;
  const own = placeOf(cluster.name, rollout);
  const seen = new Map<Place, Sighting>();
  const asked = new Set([own]);
  const limit = timeLimit(clock, clock.now() + PATIENCE_MS);
  async function visit(follower: Rollout): Promise<void> {
    const places = wavesOf(follower)
      .map(({ upstream }) => upstream)
      .filter((place) => !asked.has(place) && asked.size <= MOST_READ);
    for (const place of places) asked.add(place);
    await Promise.all(
      places.map(async (place) => {
        const last = before?.seen.get(place);
        const sighting = last?.kind === 'unreadable' ? last : await sightingOf(context, place, limit);
        seen.set(place, sighting);
        if (sighting.kind === 'read' && sighting.rollout) await visit(sighting.rollout);
      }),
    );
  }
  seen.set(own, { kind: 'read', rollout });
  await visit(rollout).finally(limit.end);
  return { own, seen };
}

/**
 * They are read only if the plan that does without them waits for one, so an abort never waits for another cluster
 * (law 8). One that could not be read is not asked again in the same invocation.
 */
export async function withUpstreams(
  context: Context,
  snapshot: Snapshot,
  reading?: Reading,
): Promise<Snapshot> {
  if (reading?.hurried || wavesOf(snapshot.rollout).length === 0) return snapshot;
  // A view of a thousand at rest would plan each twice.
  if (
    !reading &&
    isAtRest(snapshot.rollout, snapshot.workload) &&
    storedIn(snapshot.rollout).state?.bake === undefined
  )
    return snapshot;
  const awaited =
    reading?.commanded ||
    plan(snapshot, context.cluster.serverTime()).situation?.guarding.waits.some(isWaveWait);
  if (!awaited) return snapshot;
  const upstreams = await readUpstreams(context, snapshot.rollout, reading?.upstreams);
  if (!reading) return { ...snapshot, upstreams };
  reading.upstreams = upstreams;
  return recounted(context, { ...snapshot, upstreams }, reading);
}

/** Once a list has taken too long, no other is waited for. */
function impatient(cluster: Cluster, { clock }: Context): Cluster {
  let failure: unknown;
  async function list<T extends KubeObject>(query: Query): Promise<T[]> {
    if (failure) throw failure;
    const { signal, end } = timeLimit(clock, clock.now() + PATIENCE_MS);
    try {
      return await cluster.until(signal).list<T>(query);
    } catch (error) {
      if (signal.aborted) failure = error;
      throw error;
    } finally {
      end();
    }
  }
  return { ...intercept(cluster, {}), list };
}

/** For a list of views: upstreams are read by the page, and a cluster that hangs is waited for once. */
export function pagedFleet(context: Context, own: Cluster, wide: boolean): Context['fleet'] {
  const opened = new Map<string, Promise<Cluster | undefined>>([[own.name, Promise.resolve(own)]]);
  async function open(name: string): Promise<Cluster | undefined> {
    const cluster = await context.fleet?.(name);
    return cluster && paged(impatient(cluster, context), wide);
  }
  return (name: string): Promise<Cluster | undefined> => {
    const cluster = opened.get(name) ?? open(name);
    opened.set(name, cluster);
    return cluster;
  };
}

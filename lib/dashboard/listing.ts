/** The first page's data: the fleet's view, with a place kept for each Rollout that cannot be read. */
import { systemClock } from '../cluster/clock.ts';
import type { RolloutView } from '../core/model/view.ts';
import { type FleetView, fleetViewOf, type Report } from '../core/view/fleet/fleet.ts';
import { Canvass } from '../operations/canvass.ts';
import type { Gap, Listing } from './protocol.ts';
import type { Sources } from './sources.ts';

/** A cluster that takes longer is in the next listing. */
const WAIT_MS = 300;
/** A cluster is shown by its last answer while it is asked again. After a rest, that would pass for news. */
const FRESH_MS = 15_000;

type LastSeen = ReadonlyMap<string, readonly RolloutView[]>;

/** Waves are counted through what a silent cluster last said, so that nothing moves on the page when it goes. */
function withGaps(view: FleetView, reports: readonly Report[], seen: LastSeen): FleetView & { gaps: Gap[] } {
  const silent = new Set(reports.filter(({ state }) => state !== 'read').map(({ cluster }) => cluster));
  if (silent.size === 0) return { ...view, gaps: [] };
  const recalled = reports.map((report) => ({ ...report, rollouts: seen.get(report.cluster) ?? [] }));
  const places = new Map<string, Gap>();
  for (const { cluster, wave, rollout } of fleetViewOf(recalled, 0).rows) {
    const { namespace, name, passage } = rollout;
    const after = (passage?.after ?? []).map(({ upstream }) => upstream);
    places.set(`${cluster}/${namespace}/${name}`, { cluster, namespace, name, wave, after });
  }
  for (const upstream of [...places.values()].flatMap(({ after }) => after)) {
    const [cluster = '', namespace = '', name = ''] = upstream.split('/');
    if (!places.has(upstream)) places.set(upstream, { cluster, namespace, name, wave: 1, after: [] });
  }
  const rows = view.rows.map((row) => {
    const { namespace, name } = row.rollout;
    return { ...row, wave: places.get(`${row.cluster}/${namespace}/${name}`)?.wave ?? row.wave };
  });
  return { ...view, rows, gaps: [...places.values()].filter(({ cluster }) => silent.has(cluster)) };
}

export function listerOf(sources: Sources, namespace?: string): () => Promise<Listing> {
  const seen = new Map<string, readonly RolloutView[]>();
  const read = async (cluster: string): Promise<RolloutView[]> =>
    (await sources.client(cluster)).list(namespace);
  let canvass: Canvass | undefined;
  let askedAt = 0;

  /** With no other to delay, it is waited for, and its failure is the page's. */
  async function alone(cluster: string): Promise<Listing> {
    const view = fleetViewOf([{ cluster, state: 'read', rollouts: await read(cluster) }], systemClock.now());
    return { ...view, gaps: [], namespace, address: (await sources.client(cluster)).address };
  }

  return async (): Promise<Listing> => {
    const [first = '', ...others] = sources.names;
    if (others.length === 0) return alone(first);
    if (!canvass || systemClock.now() - askedAt > FRESH_MS) canvass = new Canvass(sources.names, read);
    askedAt = systemClock.now();
    const reports = await canvass.ask(WAIT_MS);
    for (const { cluster, state, rollouts } of reports) if (state === 'read') seen.set(cluster, rollouts);
    return { ...withGaps(fleetViewOf(reports, askedAt), reports, seen), namespace };
  };
}

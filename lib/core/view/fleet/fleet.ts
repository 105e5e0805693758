/** One view of many clusters. The client puts it together from what each has told the caller, so it reveals no more. */
import type { Instant } from '../../kube/kube.ts';
import type { Place } from '../../model/upstream.ts';
import type { RolloutView } from '../../model/view.ts';
import { causeOf, waitText } from '../explanation.ts';
import { phaseOf } from '../labels.ts';
import { type Estimate, isPromoted, type Obstacle, outlooksIn } from './outlook.ts';

/** What one cluster has said. */
export interface Report {
  cluster: string;
  /** `pending` has only just been asked, and `slow` too long ago. `absent` has no Rollout of the name asked for. */
  state: 'read' | 'pending' | 'slow' | 'down' | 'forbidden' | 'absent' | 'failed';
  problem?: string;
  rollouts: readonly RolloutView[];
}

export interface Forecast {
  /** Absent if it is stopped. */
  earliest?: string;
  obstacle?: Obstacle;
}

export interface FleetRow {
  cluster: string;
  /** From 1. A Rollout is in the wave after the last of those that it follows. */
  wave: number;
  version: string;
  phase: string;
  /** The percent of traffic on the revision that the spec asks for. */
  share: number;
  waitingFor: string[];
  /** When it may next move. Absent once it is promoted or aborted. */
  go?: Forecast;
  /** When it may be stable and baked. Absent once it is, or if it is aborted. */
  done?: Forecast;
  rollout: RolloutView;
}

export interface FleetView {
  /** Each that was asked. One that has no rows has a `wave` if a row follows it. */
  clusters: (Omit<Report, 'rollouts'> & { wave?: number })[];
  /** By namespace and name, and then in wave order. */
  rows: FleetRow[];
  observedAt: string;
}

const placeIn = (cluster: string, { namespace, name }: RolloutView): Place =>
  `${cluster}/${namespace}/${name}`;

const upstreamsOf = (view: RolloutView | undefined): Place[] =>
  (view?.passage?.after ?? []).map(({ upstream }) => upstream);

/** One that is not in view is taken to follow nothing. */
function wavesIn(views: ReadonlyMap<Place, RolloutView>): (place: Place) => number {
  const waves = new Map<Place, number>();
  return function waveOf(place: Place): number {
    if (!waves.has(place)) {
      // This ends a cycle.
      waves.set(place, 0);
      waves.set(place, 1 + Math.max(0, ...upstreamsOf(views.get(place)).map(waveOf)));
    }
    return waves.get(place) ?? 1;
  };
}

/** The declared version, or else the images that the release brings, or else all. */
export function versionText({ passage, images }: RolloutView): string {
  const { parts = images, version = [] } = passage ?? {};
  const declared = parts.find((part) => part.startsWith('version '));
  return declared?.slice('version '.length) ?? (version.length > 0 ? version : parts).join(', ');
}

function senderText({ lastCommand }: RolloutView): string | undefined {
  if (lastCommand?.verb !== 'abort' && lastCommand?.verb !== 'rollback') return undefined;
  const { verb, sender, reason } = lastCommand;
  return `${verb} by ${sender}${reason ? `: ${reason}` : ''}`;
}

function waitsOf(view: RolloutView): string[] {
  if (view.aborted) return [causeOf(view) || senderText(view) || 'a retry, or another version'];
  const pressing = view.waitingFor.filter(({ kind }) => kind !== 'drain');
  return pressing.map(waitText);
}

function forecastOf({ at, obstacle }: Estimate): Forecast {
  // No date lies beyond the year 275760, and a `for` may.
  const time = new Date(at);
  const never = obstacle?.kind === 'stopped' || Number.isNaN(time.getTime());
  return { earliest: never ? undefined : time.toISOString(), obstacle };
}

/** `now` stands in for the clusters' own clocks if none has answered. */
export function fleetViewOf(reports: readonly Report[], now: Instant): FleetView {
  const found = reports.flatMap(({ cluster, rollouts }) =>
    rollouts.map((view) => ({ cluster, view, place: placeIn(cluster, view) })),
  );
  const views = new Map(found.map(({ place, view }) => [place, view]));
  const observed = found.reduce((last, { view }) => Math.max(last, Date.parse(view.observedAt)), 0) || now;
  const [waveOf, outlookOf] = [wavesIn(views), outlooksIn(views, observed)];

  const rows = found.map(({ cluster, view, place }): FleetRow => {
    const { go, baked } = outlookOf(place, view);
    const releasing = !view.aborted && !isPromoted(view);
    const baking = isPromoted(view) && view.waitingFor.some(({ kind }) => kind === 'gate');
    return {
      cluster,
      wave: waveOf(place),
      version: versionText(view),
      phase: baking && view.phase === 'Healthy' ? 'Baking' : phaseOf(view),
      share: view.revisions.find(({ revision }) => revision === view.revision)?.traffic ?? 0,
      waitingFor: waitsOf(view),
      go: releasing ? forecastOf(go) : undefined,
      done: releasing || baking ? forecastOf(baked) : undefined,
      rollout: view,
    };
  });
  const order = (a: string, b: string): number => Number(a > b) - Number(a < b);
  rows.sort(
    (a, b) =>
      order(a.rollout.namespace, b.rollout.namespace) ||
      order(a.rollout.name, b.rollout.name) ||
      a.wave - b.wave,
  );

  const followed = new Set(
    found.flatMap(({ view }) => upstreamsOf(view)).map((place) => place.split('/')[0]),
  );
  const clusters = reports.map(({ rollouts, ...report }) => ({
    ...report,
    wave: rollouts.length === 0 && followed.has(report.cluster) ? 1 : undefined,
  }));
  return { clusters, rows, observedAt: new Date(observed).toISOString() };
}

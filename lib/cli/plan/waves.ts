/** The waves' timeline: the fleet's own view, as it would be if every cluster were given the change's version now. */
import { type Place, partsOf, type Wave } from '../../core/model/upstream.ts';
import type { RolloutView } from '../../core/model/view.ts';
import { type Forecast as Earliest, fleetViewOf, type Report } from '../../core/view/fleet/fleet.ts';
import type { Obstacle } from '../../core/view/fleet/outlook.ts';
import { durationText } from '../../core/view/time.ts';

/** A Rollout to which the change brings a version. */
export interface Arrival {
  /** At the end of its rehearsal. */
  view: RolloutView;
  after: Wave[];
}

export interface WaveEntry {
  wave: number;
  place: Place;
  after: Wave[];
  /** From now, at the earliest. Each is absent if it is past, or will not come. */
  startSeconds?: number;
  doneSeconds?: number;
  obstacle?: Obstacle;
}

/** About to begin a release of this version. */
function given(view: RolloutView, version: string[], after: Wave[]): RolloutView {
  const { passage } = view;
  return {
    ...view,
    revision: view.revision + 1,
    aborted: false,
    waitingFor: after.map(({ upstream }) => ({ kind: 'gate', gate: `wave ${upstream}`, message: '' })),
    passage: passage && { ...passage, version, parts: version, after, stableSince: undefined },
  };
}

/** `others` are the clusters that were read, if any. Empty if no Rollout in them or in the change follows another. */
export function waveEntriesOf(
  cluster: string,
  arrivals: readonly Arrival[],
  others: readonly Report[],
  now: number,
): WaveEntry[] {
  const observedAt = new Date(now).toISOString();
  const own = arrivals.map(({ view, after }) =>
    given({ ...view, observedAt }, view.passage?.version ?? [], after),
  );
  const live = new Map(
    others.flatMap((report) =>
      report.rollouts.map((view) => [`${report.cluster}/${view.namespace}/${view.name}`, view]),
    ),
  );
  const reached = new Map<Place, RolloutView>(
    own.map((view) => [`${cluster}/${view.namespace}/${view.name}`, view]),
  );
  // The same Rollout in each cluster, and all that any of them follows.
  for (const { namespace, name, passage: { version = [], after = [] } = {} } of reached.values()) {
    for (const place of [
      ...others.map((other) => `${other.cluster}/${namespace}/${name}`),
      ...after.map(({ upstream }) => upstream),
    ]) {
      const view = live.get(place);
      if (!view?.passage || reached.has(place)) continue;
      const { parts, after } = view.passage;
      reached.set(place, version.every((part) => parts.includes(part)) ? view : given(view, version, after));
    }
  }
  const reports = [...reached].map(
    ([place, view]): Report => ({ cluster: partsOf(place).cluster, state: 'read', rollouts: [view] }),
  );
  const { rows, observedAt: from } = fleetViewOf(reports, now);
  const secondsTo = ({ earliest }: Earliest = {}): number | undefined =>
    earliest === undefined ? undefined : Math.round((Date.parse(earliest) - Date.parse(from)) / 1000);
  const entries = rows.map(({ wave, cluster, rollout, go, done }): WaveEntry => {
    const place = `${cluster}/${rollout.namespace}/${rollout.name}`;
    const rejection: Obstacle | undefined = rollout.aborted
      ? { kind: 'stopped', place, text: 'a rejection' }
      : undefined;
    return {
      wave,
      place,
      after: rollout.passage?.after ?? [],
      startSeconds: secondsTo(go),
      doneSeconds: secondsTo(done),
      obstacle: done?.obstacle ?? rejection,
    };
  });
  return entries.some(({ after }) => after.length > 0) ? entries.sort((a, b) => a.wave - b.wave) : [];
}

export const WAVE_HEADINGS = ['Wave', 'Rollout', 'Starts', 'Done', 'Waits for'];
export const WAVE_LEGEND =
  'The waves count bakes, timed pauses and each `for`, as if every cluster got this version now. Nothing can be sooner.';

export function waveCellsOf({
  wave,
  place,
  after,
  startSeconds,
  doneSeconds,
  obstacle,
}: WaveEntry): string[] {
  const timeOf = (seconds?: number): string => (seconds === undefined ? '-' : durationText(seconds * 1000));
  const upstreams = after.map(
    ({ upstream, seconds }) => `${upstream}${seconds ? ` for ${timeOf(seconds)}` : ''}`,
  );
  const also = obstacle
    ? [`${obstacle.kind === 'stopped' ? 'stopped by ' : ''}${obstacle.text} (${obstacle.place})`]
    : [];
  return [
    String(wave),
    place,
    timeOf(startSeconds),
    timeOf(doneSeconds),
    [upstreams.join(', '), ...also].filter(Boolean).join('; ') || '-',
  ];
}

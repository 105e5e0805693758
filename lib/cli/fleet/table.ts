import { percentText } from '../../core/view/explanation.ts';
import type { FleetRow, FleetView, Forecast, Report } from '../../core/view/fleet/fleet.ts';
import { spanText } from '../../core/view/time.ts';
import { markOf } from '../show/marks.ts';
import { headingsOf, type Line, type Span, type Tone, tableOf, toned } from '../terminal/text.ts';

const STATES: Record<Report['state'], [word: string, tone: Tone]> = {
  read: ['No Rollouts', 'dim'],
  absent: ['Not there', 'dim'],
  pending: ['… Asking', 'dim'],
  slow: ['? Slow', 'yellow'],
  down: ['! Down', 'red'],
  forbidden: ['! Forbidden', 'red'],
  failed: ['! Failed', 'red'],
};

/** Such as `in 2h, after a person`. */
function forecastText(forecast: Forecast | undefined, now: string): string {
  if (!forecast) return '-';
  const { earliest, obstacle } = forecast;
  if (!earliest) return 'stopped';
  const when = Date.parse(earliest) - Date.parse(now) < 500 ? undefined : `in ${spanText(now, earliest)}`;
  const unless = obstacle && (obstacle.kind === 'person' ? 'needs a person' : 'unknown');
  return unless ? `${unless}${when ? `, ${when} at best` : ''}` : (when ?? 'now');
}

/** What holds it here, and what holds it further up. */
function waitingText({ cluster, waitingFor, go, rollout }: FleetRow): string {
  const { kind, place, text } = go?.obstacle ?? {};
  const told = kind === 'stopped' && rollout.waitingFor.some(({ rejected }) => rejected);
  const elsewhere =
    !told && place !== undefined && place !== `${cluster}/${rollout.namespace}/${rollout.name}`;
  return `${waitingFor.join('; ')}${elsewhere ? ` (${place}: ${text})` : ''}`;
}

/** `named` has a column for the Rollout, and `namespaced` one for its namespace. */
export function fleetLines(
  { clusters, rows, observedAt }: FleetView,
  columns: { namespaced?: boolean; named?: boolean } = {},
): Line[] {
  const leading = (namespace: Span, name: Span): Span[] => [
    ...(columns.namespaced ? [namespace] : []),
    ...(columns.named ? [name] : []),
  ];
  const cellsOf = (row: FleetRow): Span[] => [
    ...leading(row.rollout.namespace, row.rollout.name),
    String(row.wave),
    row.cluster,
    row.version,
    markOf(row.phase, row.phase),
    percentText(row.share),
    forecastText(row.go, observedAt),
    forecastText(row.done, observedAt),
    waitingText(row) || '-',
  ];
  const silentOf = ({ cluster, state, problem, wave }: FleetView['clusters'][number]): Span[] => {
    const [word, tone] = STATES[state];
    return [
      ...leading('-', '-'),
      String(wave ?? '-'),
      cluster,
      '-',
      toned(tone, word),
      '-',
      '-',
      '-',
      problem ?? '-',
    ];
  };
  const heard = new Set(rows.map(({ cluster }) => cluster));
  const silent = clusters.filter(({ cluster }) => !heard.has(cluster));
  return tableOf([
    [
      ...leading(toned('dim', 'NAMESPACE'), toned('dim', 'NAME')),
      ...headingsOf('WAVE', 'CLUSTER', 'VERSION', 'PHASE', 'SHARE', 'CAN GO', 'DONE', 'WAITING FOR'),
    ],
    ...silent.filter(({ wave }) => wave).map(silentOf),
    ...rows.map(cellsOf),
    ...silent.filter(({ wave }) => !wave).map(silentOf),
  ]);
}

import type { Instant } from '../../core/kube/kube.ts';
import type { RolloutView } from '../../core/model/view.ts';
import { percentText } from '../../core/view/explanation.ts';
import { markOf } from '../show/marks.ts';
import { type Line, plainTextOf, type Span, toned } from '../terminal/text.ts';
import { colourOf } from './examples.ts';
import { COUNT_HEADINGS, type Counts, countCells, elapsedText, numberText, padded, TIME } from './table.ts';

const CELL = 14;

export const isBaking = ({ phase, waitingFor }: RolloutView): boolean =>
  phase === 'Healthy' && waitingFor.some(({ kind }) => kind === 'gate');

export const isStopped = ({ waitingFor }: RolloutView): boolean =>
  waitingFor.some(({ rejected }) => rejected);

/** How the version that the spec asks for stands in one cluster. */
function cellOf(view: RolloutView): Span {
  const colour = colourOf(view.images[0]);
  const revision = view.revisions.find(({ revision }) => revision === view.revision);
  if (view.aborted) return markOf('Aborted', view.rolledBack ? 'rolled back' : 'aborted');
  if (isStopped(view)) return markOf('Paused', 'stopped');
  if (!revision) return toned('dim', '· waiting');
  if (isBaking(view)) return markOf('Progressing', 'baking');
  if (view.phase === 'Healthy') return markOf('Healthy', colour);
  return markOf('Progressing', `${percentText(Math.round(revision.traffic))} ${colour}`);
}

const rowOf = (first: string, cells: readonly Span[], ...last: Span[]): Line => [
  toned('dim', `${first}  `.padStart(TIME)),
  ...cells.flatMap((cell) => padded([cell], CELL)),
  ' ',
  ...last,
];

export const headingOf = (clusters: readonly string[]): Line =>
  rowOf(
    'time',
    clusters.map((name) => toned('dim', `  ${name}`)),
    COUNT_HEADINGS,
  );

/** The requests that reached one version, under each cluster. */
export const reachedRowOf = (colour: string, counts: readonly number[]): Line =>
  rowOf(
    '',
    counts.map((count) => `  ${numberText(count)}`),
    toned('dim', `went to ${colour}`),
  );

/** One application across the fleet: a column for each cluster, and a row for each change. */
export class FleetTable {
  readonly #start: Instant;
  #last = '';

  constructor(start: Instant) {
    this.#start = start;
  }

  next(views: readonly RolloutView[], now: Instant, counts: Counts): Line[] {
    const cells = views.map(cellOf);
    const [last, state] = [this.#last, cells.map(plainTextOf).join()];
    this.#last = state;
    return state === last ? [] : [rowOf(elapsedText(now - this.#start), cells, ...countCells(counts))];
  }
}

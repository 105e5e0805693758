import type { Instant } from '../../core/kube/kube.ts';
import type { RolloutView } from '../../core/model/view.ts';
import { percentText } from '../../core/view/explanation.ts';
import { phaseOf } from '../../core/view/labels.ts';
import { markOf, type RevisionView, stepOf } from '../show/marks.ts';
import { hanging, type Line, plainTextOf, type Span, type Tone, toned, widthOf } from '../terminal/text.ts';
import { colourOf } from './examples.ts';

export interface Layout {
  /** A column for each, from the start. */
  colours: readonly string[];
}

export interface Counts {
  served: number;
  /** Found no ready pod. */
  failed: number;
}

export const WIDTH = 78;
export const TIME = 7;
const PHASE = 19;
const COUNT = 7;
const SHARE = 5;
const INDENT = ' '.repeat(TIME);
const TONES: Record<string, Tone> = { red: 'red', yellow: 'yellow', blue: 'cyan' };

export const numberText = (count: number): string => count.toLocaleString('en-US');

export const actionOf = (text: string): Line => hanging([INDENT, toned('bold', '▸ ')], toned('bold', text));

export const noteOf = (...body: Span[]): Line => hanging([INDENT, '  '], ...body);

export const COUNT_HEADINGS = toned('dim', 'served'.padStart(COUNT) + 'failed'.padStart(COUNT));

export const countCells = ({ served, failed }: Counts): Span[] => [
  numberText(served).padStart(COUNT),
  toned(failed > 0 ? 'red' : 'green', numberText(failed).padStart(COUNT)),
];

export function elapsedText(ms: number): string {
  const seconds = Math.max(0, Math.round(ms / 1000));
  return `${Math.floor(seconds / 60)}:${`${seconds % 60}`.padStart(2, '0')}`;
}

const nameOf = ({ images }: RevisionView): string => colourOf(images[0]);

export function padded(spans: readonly Span[], width: number): Span[] {
  const used = spans.reduce((sum, span) => sum + widthOf(span), 0);
  return [...spans, ' '.repeat(Math.max(1, width - used))];
}

/** A revision's share of the traffic, and a dot for each pod if there is room. */
function cellOf(revision: RevisionView | undefined, width: number): Span[] {
  if (!revision) return padded([], width);
  const { traffic, size, available } = revision;
  if (size === 0 && traffic === 0) return padded([toned('dim', '–'.padStart(SHARE - 1))], width);
  const dots = '●'.repeat(Math.min(available, size)) + '○'.repeat(Math.max(0, size - available));
  const share = toned(
    traffic > 0 ? undefined : 'dim',
    `${percentText(Math.round(traffic))} `.padStart(SHARE),
  );
  return padded(
    [share, toned(TONES[nameOf(revision)], SHARE + size < width ? dots : `${available}/${size}`)],
    width,
  );
}

/** The life of one Rollout, as a row for each change, with notes on what the columns cannot show. */
export class Table {
  readonly #start: Instant;
  readonly #declared: readonly string[];
  #colours: readonly string[] = [];
  #last?: RolloutView;
  #lastState = '';

  constructor({ colours }: Layout, start: Instant) {
    this.#declared = colours;
    this.#start = start;
  }

  /** What there is to say of a view, after the ones before it. */
  next(view: RolloutView, counts: Counts): Line[] {
    const lines: Line[] = [];
    const live = view.revisions.filter(({ size }) => size > 0).map(nameOf);
    if (live.some((colour) => !this.#colours.includes(colour))) {
      this.#colours = this.#last ? [...new Set(live.toReversed())] : this.#declared;
      lines.push(this.#heading());
    }
    const last = this.#last ?? view;
    const state = this.#stateOf(view).map(plainTextOf).join('');
    lines.push(...measurementNotes(last, view));
    if (state !== this.#lastState) lines.push(this.rowOf(view, counts));
    lines.push(
      ...previewNotes(last, view),
      ...this.#deadlineNotes(last, view),
      ...this.#gateNotes(last, view),
    );
    this.#last = view;
    this.#lastState = state;
    return lines;
  }

  rowOf(view: RolloutView, counts: Counts): Line {
    return [
      toned('dim', `${this.#timeOf(view.observedAt)}  `.padStart(TIME)),
      ...this.#stateOf(view),
      ...countCells(counts),
    ];
  }

  get #cellWidth(): number {
    return Math.floor((WIDTH - TIME - PHASE - 2 * COUNT) / this.#colours.length);
  }

  #columns(first: readonly Span[], cell: (colour: string) => Span[]): Span[] {
    const rest = WIDTH - TIME - PHASE - 2 * COUNT - this.#cellWidth * this.#colours.length;
    return [...padded(first, PHASE), ...this.#colours.flatMap(cell), ' '.repeat(rest)];
  }

  #heading(): Line {
    return [
      toned('dim', 'time  '.padStart(TIME)),
      ...this.#columns([toned('dim', 'phase')], (colour) =>
        padded([' '.repeat(SHARE), toned(TONES[colour], colour)], this.#cellWidth),
      ),
      COUNT_HEADINGS,
    ];
  }

  #stateOf(view: RolloutView): Span[] {
    const phase = phaseOf(view);
    const step = phase === 'Paused' || phase === 'Progressing' ? stepOf(view) : undefined;
    return this.#columns([markOf(phase, phase), toned('dim', step ? ` ${step}` : '')], (colour) =>
      cellOf(
        view.revisions.find((revision) => nameOf(revision) === colour),
        this.#cellWidth,
      ),
    );
  }

  #timeOf(time: string): string {
    return elapsedText(Date.parse(time) - this.#start);
  }

  #gateNotes(last: RolloutView, { waitingFor }: RolloutView): Line[] {
    return waitingFor
      .filter(({ gate }) => gate && !last.waitingFor.some((wait) => wait.gate === gate))
      .map(({ subject, until }) =>
        noteOf(toned('dim', `waiting for ${subject}${until ? `, at ${this.#timeOf(until)}` : ''}`)),
      );
  }

  #deadlineNotes(last: RolloutView, { revisions }: RolloutView): Line[] {
    return revisions.flatMap((revision) => {
      const { hash, deadline } = revision;
      if (!deadline || deadline === last.revisions.find((each) => each.hash === hash)?.deadline) return [];
      return [
        noteOf(toned('dim', `deadline: ${nameOf(revision)} keeps every pod until ${this.#timeOf(deadline)}`)),
      ];
    });
  }
}

function previewNotes(last: RolloutView, { routes, revisions }: RolloutView): Line[] {
  return routes.flatMap(({ id, role, to }) => {
    const revision = revisions.find(({ hash }) => hash === to);
    if (role !== 'preview' || !revision || to === last.routes.find((each) => each.id === id)?.to) return [];
    return [noteOf(toned('dim', `the preview Service moves to ${nameOf(revision)}`))];
  });
}

/** One note for each metric, as its run ends. */
function measurementNotes(last: RolloutView, { runs }: RolloutView): Line[] {
  const isOver = (phase = 'Pending'): boolean => phase !== 'Pending' && phase !== 'Running';
  return runs
    .filter(({ name, phase }) => isOver(phase) && !isOver(last.runs.find((run) => run.name === name)?.phase))
    .flatMap(({ metrics }) => metrics)
    .map(({ name, measurements }) =>
      noteOf(
        toned('dim', `analysis of ${name}:`),
        ...measurements.flatMap(({ phase, value = '' }) => [
          '  ',
          markOf(phase, value.replace(/^\[|\]$/g, '')),
        ]),
      ),
    );
}

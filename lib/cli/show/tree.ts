import type { RolloutView } from '../../core/model/view.ts';
import { causeOf, countText, explanationOf, percentText } from '../../core/view/explanation.ts';
import { phaseOf, strategyOf, targetOf } from '../../core/view/labels.ts';
import { spanText } from '../../core/view/time.ts';
import { type Hanging, hanging, type Line, type Span, type Tone, tableOf, toned } from '../terminal/text.ts';
import {
  barOf,
  lastCommandOf,
  markOf,
  outcomeMarkOf,
  type RevisionView,
  ROLE_TONES,
  stepOf,
} from './marks.ts';

interface Branch {
  line: Hanging;
  children?: Branch[];
}

type PodView = RevisionView['pods'][number];
type RunView = RolloutView['runs'][number];

const PODS_LISTED = 5;
const MEASUREMENTS_SHOWN = 10;
const POD_PHASES = { available: 'Healthy', ready: 'Running', starting: 'Running', terminating: 'Running' };

/** The picture that `sluice get` prints. */
export function treeOf(view: RolloutView): Line[] {
  const live = view.revisions.filter(
    ({ role, size, pods, traffic }) => role !== 'old' || size > 0 || pods.length > 0 || traffic > 0,
  );
  const older = view.revisions.length - live.length;
  return [
    titleOf(view),
    ...(view.phase === 'Degraded' && causeOf(view) ? [toned('red', causeOf(view))] : []),
    '',
    ...field('Steps', stepsOf(view)),
    ...field('Traffic', trafficOf(live)),
    ...field('Routes', routesOf(view)),
    ...field('Waiting', waitsOf(view)),
    ...field('Command', commandOf(view)),
    ...live.flatMap((revision) => ['', ...linesOf(revisionOf(revision, view), '', '')]),
    ...(older > 0
      ? ['', toned('dim', `${countText(older, 'older revision')} without pods: see sluice history`)]
      : []),
  ];
}

function titleOf(view: RolloutView): Line {
  const step = stepOf(view);
  const facts = [strategyOf(view), countText(view.replicas, 'replica'), `revision ${view.revision}`];
  if (step) facts.push(`step ${step}`);
  const phase = phaseOf(view);
  return hanging(
    [toned('bold', `${view.namespace}/${view.name}`), '  ', markOf(phase, phase), '  '],
    facts.join(', '),
  );
}

function field(name: string, rows: readonly Hanging[]): Hanging[] {
  return rows.map(({ lead, body }, index) =>
    hanging([toned('dim', (index ? '' : name).padEnd(9)), ...lead], ...body),
  );
}

function stepsOf({ steps }: RolloutView): Hanging[] {
  if (steps.every(({ state }) => state === 'done')) return [];
  return steps.map(({ text, state }) => {
    if (state === 'done') return hanging([markOf('Successful'), ' '], toned('dim', text));
    return state === 'current'
      ? hanging([toned('cyan', '▸ ')], toned('bold', text))
      : hanging([toned('dim', '· ')], text);
  });
}

function trafficOf(revisions: readonly RevisionView[]): Hanging[] {
  return revisions.map(({ traffic, role, revision }) =>
    hanging(
      [...barOf(traffic, ROLE_TONES[role]), percentText(traffic).padStart(7), '  '],
      `revision ${revision} (${role})`,
    ),
  );
}

function routesOf({ routes, revisions }: RolloutView): Hanging[] {
  const rows = routes.flatMap((route) => {
    const target = targetOf(route, revisions);
    return target === undefined ? [] : [[route.id, toned('dim', '→'), target]];
  });
  return tableOf(rows);
}

function waitsOf(view: RolloutView): Hanging[] {
  return explanationOf(view).reasons.map(({ text, since, ends }) => {
    const time = ends ? `ends ${ends}` : since;
    return hanging([], toned('yellow', text), toned('dim', time ? ` (${time})` : ''));
  });
}

function commandOf(view: RolloutView): Hanging[] {
  return view.lastCommand ? [hanging([], ...lastCommandOf(view))] : [];
}

function leafOf(tone: Tone | undefined, text: string | undefined): Branch[] {
  return text ? [{ line: hanging([], toned(tone, text)) }] : [];
}

function revisionOf(revision: RevisionView, view: RolloutView): Branch {
  const { role, images, available, size, deadline } = revision;
  const lead = [toned('bold', `revision ${revision.revision}`), '  ', toned(ROLE_TONES[role], role), '  '];
  const outcome = outcomeMarkOf(revision);
  if (outcome) lead.push(outcome, '  ');
  const drain =
    deadline && size > 0 ? [toned('yellow', `, shrinks in ${spanText(view.observedAt, deadline)}`)] : [];
  const runs = view.runs.filter((run) => run.revision === revision.revision);
  return {
    line: hanging(lead, images.join(', '), `, ${available}/${size} available`, ...drain),
    children: [...podsOf(revision.pods, view.observedAt), ...runs.map(runOf)],
  };
}

function podsOf(pods: readonly PodView[], now: string): Branch[] {
  const interest = ({ problem, state }: PodView): number => (problem ? 2 : Number(state !== 'available'));
  const sorted = pods.toSorted((a, b) => interest(b) - interest(a) || a.name.localeCompare(b.name));
  const listed = sorted.length > PODS_LISTED + 1 ? sorted.slice(0, PODS_LISTED) : sorted;
  const rows = listed.map(({ name, state, problem, createdAt }): Span[] => [
    name,
    markOf(problem ? 'Error' : POD_PHASES[state], state),
    toned('dim', createdAt ? spanText(createdAt, now) : ''),
  ]);
  const rest = sorted.length - listed.length;
  return [
    ...tableOf(rows).map((line, index) => ({ line, children: leafOf('red', listed[index]?.problem) })),
    ...leafOf('dim', rest > 0 ? `and ${rest} more pods` : undefined),
  ];
}

function runOf({ kind, name, phase, message, metrics }: RunView): Branch {
  const children = metrics.map(({ name, measurements }) => {
    const marks = measurements.slice(-MEASUREMENTS_SHOWN).map((measurement) => markOf(measurement.phase));
    const last = measurements.at(-1);
    return { line: hanging([name, '  ', ...marks, '  '], last?.value ?? last?.message ?? '') };
  });
  const noun = kind === 'Experiment' ? 'experiment' : 'analysis';
  return {
    line: hanging([], `${noun} ${name}  `, markOf(phase, phase)),
    children: [...children, ...leafOf(undefined, message)],
  };
}

function linesOf({ line, children = [] }: Branch, twig: string, trunk: string): Hanging[] {
  return [
    hanging([toned('dim', twig), ...line.lead], ...line.body),
    ...children.flatMap((child, index) =>
      index === children.length - 1
        ? linesOf(child, `${trunk}└─ `, `${trunk}   `)
        : linesOf(child, `${trunk}├─ `, `${trunk}│  `),
    ),
  ];
}

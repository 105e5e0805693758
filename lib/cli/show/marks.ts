import type { RolloutView } from '../../core/model/view.ts';
import { isRejected, outcomeOf } from '../../core/view/labels.ts';
import { spanText } from '../../core/view/time.ts';
import { type Span, type Tone, toned } from '../terminal/text.ts';

export type RevisionView = RolloutView['revisions'][number];

/** Each state has a sign as well as a colour, so nothing is lost without colour. */
const MARKS: Record<string, [sign: string, tone: Tone]> = {
  Healthy: ['✓', 'green'],
  Successful: ['✓', 'green'],
  Paused: ['‖', 'yellow'],
  Inconclusive: ['?', 'yellow'],
  Aborted: ['✗', 'red'],
  'Rolled back': ['✗', 'red'],
  Degraded: ['✗', 'red'],
  Failed: ['✗', 'red'],
  Error: ['!', 'red'],
};

export const ROLE_TONES: Record<RevisionView['role'], Tone> = {
  stable: 'green',
  candidate: 'cyan',
  standby: 'magenta',
  old: 'dim',
};

const BAR_CELLS = 20;

export function markOf(phase: string, label = ''): Span {
  const [sign, tone] = MARKS[phase] ?? ['◌', 'cyan'];
  return toned(tone, label ? `${sign} ${label}` : sign);
}

export function outcomeMarkOf(revision: RevisionView): Span | undefined {
  const text = outcomeOf(revision);
  return text && toned(isRejected(revision) ? 'red' : revision.good ? 'green' : 'dim', text);
}

/** Empty if no command has been sent. */
export function lastCommandOf({ lastCommand, observedAt }: RolloutView): Span[] {
  if (!lastCommand) return [];
  const { verb, sender, reason, at } = lastCommand;
  return [
    `${verb} by ${sender}`,
    toned('dim', ` (${spanText(at, observedAt)} ago)`),
    reason ? `: ${reason}` : '',
  ];
}

/** As Argo prints it: steps done, which is what `promote --step` takes. */
export function stepOf({ step, steps }: RolloutView): string | undefined {
  return step === undefined || steps.length === 0 ? undefined : `${step}/${steps.length}`;
}

/** Empty only at 0% and full only at 100%, however the share rounds. */
export function barOf(percent: number, tone: Tone): Span[] {
  const rounded = Math.round((percent / 100) * BAR_CELLS);
  const cells = Math.min(percent < 100 ? BAR_CELLS - 1 : BAR_CELLS, Math.max(percent > 0 ? 1 : 0, rounded));
  return [toned(tone, '█'.repeat(cells)), toned('dim', '░'.repeat(BAR_CELLS - cells))];
}

import type { RolloutView } from '../../core/model/view.ts';
import { percentText, waitText } from '../../core/view/explanation.ts';
import { phaseOf } from '../../core/view/labels.ts';
import { durationText } from '../../core/view/time.ts';
import type { Shell } from '../shell.ts';
import { type Output, tell } from '../terminal/data.ts';
import { hanging, toned } from '../terminal/text.ts';
import { stepOf } from './marks.ts';

/** Where a release stands, with its most pressing wait, in one line that changes only when the release does. */
export function standingOf(view: RolloutView): string {
  const step = stepOf(view);
  const traffic = view.revisions.find(({ revision }) => revision === view.revision)?.traffic ?? 0;
  const facts = [
    `revision ${view.revision} ${phaseOf(view)}`,
    ...(step ? [`step ${step}`] : []),
    `${percentText(traffic)} of traffic`,
  ];
  const wait = view.waitingFor.find(({ kind }) => kind !== 'drain') ?? view.waitingFor[0];
  if (!wait) return facts.join(', ');
  // Gates open in any order, so none is more pressing than another.
  const gates = view.waitingFor.filter(({ kind }) => kind === 'gate');
  if (gates.includes(wait)) return [facts.join(', '), ...gates.map(waitText)].join('; ');
  const named = ['promote', 'pause', 'analysis', 'experiment'].includes(wait.kind);
  return `${facts.join(', ')}; ${named ? 'waiting for ' : ''}${waitText(wait)}`;
}

/** Prints each new standing of each subject once, with the time since the start. */
export function standingsOn(
  { terminal, clock }: Shell,
  output: Output,
): (standing: string, subject?: string) => void {
  const start = clock.now();
  const last = new Map<string | undefined, string>();
  return (standing: string, subject?: string): void => {
    if (standing === last.get(subject)) return;
    last.set(subject, standing);
    tell(terminal, output, [
      hanging([toned('dim', durationText(clock.now() - start).padStart(6)), '  '], standing),
    ]);
  };
}

export function progressOn(shell: Shell, output: Output): (view: RolloutView) => void {
  const progress = standingsOn(shell, output);
  return (view: RolloutView): void => progress(standingOf(view));
}

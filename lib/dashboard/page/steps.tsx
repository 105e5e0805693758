import type { VNode } from 'preact';
import type { RolloutView } from '../../core/model/view.ts';
import { Icon, type IconName } from './icons.tsx';
import { Card, markOf } from './parts.tsx';

type StepView = RolloutView['steps'][number];

const ICONS: Record<string, IconName> = { passed: 'check', skipped: 'skip', stopped: 'cross' };
const NOTES: Record<string, string> = { skipped: 'skipped', stopped: 'stopped here' };

const lookOf = ({ state, outcome }: StepView): string => outcome ?? state;

function progressOf({ steps, aborted, rolledBack }: RolloutView): string {
  if (aborted) return rolledBack ? 'rolled back' : 'aborted';
  const countOf = (look: string): number => steps.filter((step) => lookOf(step) === look).length;
  const skipped = countOf('skipped');
  return `${countOf('passed')} of ${steps.length} done${skipped > 0 ? `, ${skipped} skipped` : ''}`;
}

function absenceOf({ waitingFor, strategy, step }: RolloutView): string {
  if (strategy && !waitingFor.some(({ kind }) => kind === 'spec')) return 'This strategy has no steps.';
  return `They cannot be shown until the spec is valid. No step is taken meanwhile${step ? '; those done still count' : ''}.`;
}

export function Steps({ view }: { view: RolloutView }): VNode {
  const { steps, phase } = view;
  const [tone, icon] = markOf(phase);
  return (
    <Card title="Steps" aside={steps.length > 0 && progressOf(view)}>
      {steps.length === 0 && <p class="muted">{absenceOf(view)}</p>}
      <ol class="steps">
        {steps.map((step, index) => {
          const look = lookOf(step);
          return (
            <li key={index} class={`${look} ${tone}`} aria-current={look === 'current' ? 'step' : undefined}>
              <span class="stop" role="img" aria-label={look}>
                {look !== 'ahead' && <Icon name={ICONS[look] ?? icon} />}
              </span>
              {step.text}
              {NOTES[look] && <small>{NOTES[look]}</small>}
            </li>
          );
        })}
      </ol>
    </Card>
  );
}

/** The small pieces that every view is made of. */
import type { ComponentChildren, VNode } from 'preact';
import { spanText } from '../../core/view/time.ts';
import { Icon, type IconName } from './icons.tsx';

type Tone = 'good' | 'busy' | 'held' | 'bad';

/** Each phase has a sign as well as a colour, so nothing is lost without colour. */
const MARKS = new Map<string, [Tone, IconName]>([
  ['Healthy', ['good', 'check']],
  ['Successful', ['good', 'check']],
  ['Paused', ['held', 'pause']],
  ['Inconclusive', ['held', 'alert']],
  ['Aborted', ['bad', 'cross']],
  ['Rolled back', ['bad', 'cross']],
  ['Failed', ['bad', 'cross']],
  ['Degraded', ['bad', 'alert']],
  ['Baking', ['busy', 'clock']],
  ['Slow', ['held', 'clock']],
  ['Not there', ['held', 'alert']],
  ['Down', ['bad', 'alert']],
  ['Forbidden', ['bad', 'alert']],
  ['Error', ['bad', 'alert']],
]);

export const markOf = (phase: string): [Tone, IconName] => MARKS.get(phase) ?? ['busy', 'moving'];

export function Badge({ phase }: { phase: string }): VNode {
  const [tone, icon] = markOf(phase);
  return (
    <span class={`badge ${tone}`}>
      <Icon name={icon} />
      {phase}
    </span>
  );
}

interface CardProps {
  title: string;
  aside?: ComponentChildren;
  children: ComponentChildren;
}

export function Card({ title, aside, children }: CardProps): VNode {
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        <span class="muted">{aside}</span>
      </header>
      {children}
    </section>
  );
}

/** Sets what is between backticks as code. */
export function Prose({ text }: { text: string }): VNode {
  return (
    <>{text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? <code key={part}>{part}</code> : part))}</>
  );
}

/** How long ago, by the cluster's clock, with the exact time on hover. */
export function Ago({ at, now }: { at: string; now: string }): VNode {
  return (
    <time dateTime={at} title={new Date(at).toLocaleString()}>
      {spanText(at, now)} ago
    </time>
  );
}

export function Images({ images }: { images: readonly string[] }): VNode {
  return (
    <span class="images">
      {images.map((image, index) => (
        <span key={index}>{image}</span>
      ))}
    </span>
  );
}

import type { VNode } from 'preact';
import type { RolloutView } from '../../core/model/view.ts';
import { causeOf, conditionsOf, countText, explanationOf, type Reason } from '../../core/view/explanation.ts';
import { phaseOf } from '../../core/view/labels.ts';
import type { Shown } from '../protocol.ts';
import { Icon } from './icons.tsx';
import { Ago, markOf, Prose } from './parts.tsx';
import { Stop } from './stop.tsx';

/** One line, for the list. */
export function summaryOf(view: RolloutView): string {
  const { by, sender = 'a person', reason: words, runs = [] } = view.stop ?? {};
  if (by === 'person') return `${phaseOf(view)} by ${sender}${words ? `: ${words}` : ''}`;
  const [metric] = runs.flatMap(({ metrics }) => metrics);
  const value = metric?.measurements.findLast(({ phase }) => phase === 'Failed')?.value;
  if (metric && value)
    return [`${metric.name} failed at ${value}`, ...conditionsOf(metric).map((one) => one.join(' '))].join(
      '; ',
    );
  if (view.phase === 'Degraded')
    return causeOf(view) || `Revision ${view.revision} was ${phaseOf(view).toLowerCase()}`;
  const [reason] = explanationOf(view).reasons;
  if (reason) return `Waiting for ${reason.subject}${reason.ends ? ` · ends ${reason.ends}` : ''}`;
  const available = view.revisions.find(({ revision }) => revision === view.revision)?.available ?? 0;
  return `${available} of ${countText(view.replicas, 'pod')} available`;
}

/** Where metrics stopped it. Their charts follow, and so does the cause in Argo's words. */
function headlineOf(view: RolloutView): string | undefined {
  const names = view.stop?.runs.flatMap(({ metrics }) => metrics.map(({ name }) => name)) ?? [];
  if (names.length === 0) return undefined;
  return `Revision ${view.revision} was ${phaseOf(view).toLowerCase()}: ${names.join(' and ')} did not pass.`;
}

function Advice({ details, remedy }: Pick<Reason, 'details' | 'remedy'>): VNode {
  return (
    <>
      {details.map((detail) => (
        <p key={detail} class="fault">
          {detail}
        </p>
      ))}
      {remedy && (
        <p class="muted">
          <Prose text={remedy} />
        </p>
      )}
    </>
  );
}

function Wait({ reason }: { reason: Reason }): VNode {
  const { subject, text, since, ends } = reason;
  return (
    <li>
      <p>
        <strong>Waiting for {subject}</strong>
        {text !== subject && `: ${text.replace(`${subject}: `, '')}`}{' '}
        {(ends ?? since) && (
          <span class="timer">
            <Icon name="clock" />
            {ends ? `ends ${ends}` : since}
          </span>
        )}
      </p>
      <Advice {...reason} />
    </li>
  );
}

export function Explanation({ view }: { view: Shown }): VNode {
  const explanation = explanationOf(view, view.address);
  const [tone, icon] = markOf(phaseOf(view));
  // The command that stopped it is told with the stop.
  const command =
    view.lastCommand?.at === view.stop?.at && view.stop?.by === 'person' ? undefined : view.lastCommand;
  const charted = view.stop?.runs.every(({ metrics }) => metrics.length > 0);
  return (
    <section class={`card explanation ${tone}`} aria-label="Explanation">
      <span class="emblem">
        <Icon name={icon} />
      </span>
      <div>
        <h2 aria-live="polite">{headlineOf(view) ?? explanation.headline}</h2>
        <Stop view={view} />
        <ul class="waits">
          {explanation.reasons.map((reason) => (
            <Wait key={reason.text} reason={reason} />
          ))}
        </ul>
        <Advice {...explanation} details={charted ? [] : explanation.details} />
        {command && (
          <small>
            Last command: {command.verb}, by {command.sender}, <Ago at={command.at} now={view.observedAt} />
            {command.reason && `: ${command.reason}`}
          </small>
        )}
      </div>
    </section>
  );
}

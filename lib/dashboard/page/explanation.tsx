import type { VNode } from 'preact';
import type { RolloutView } from '../../core/model/view.ts';
import { causeOf, countText, explanationOf, type Reason } from '../../core/view/explanation.ts';
import { phaseOf } from '../../core/view/labels.ts';
import { Icon } from './icons.tsx';
import { Ago, markOf, Prose } from './parts.tsx';
import { CONNECTION } from './server.ts';

/** One line, for the list. */
export function summaryOf(view: RolloutView): string {
  if (view.phase === 'Degraded')
    return causeOf(view) || `Revision ${view.revision} was ${phaseOf(view).toLowerCase()}`;
  const [reason] = explanationOf(view).reasons;
  if (reason) return `Waiting for ${reason.subject}${reason.ends ? ` · ends ${reason.ends}` : ''}`;
  const available = view.revisions.find(({ revision }) => revision === view.revision)?.available ?? 0;
  return `${available} of ${countText(view.replicas, 'pod')} available`;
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

export function Explanation({ view }: { view: RolloutView }): VNode {
  const explanation = explanationOf(view, CONNECTION);
  const [tone, icon] = markOf(phaseOf(view));
  const command = view.lastCommand;
  return (
    <section class={`card explanation ${tone}`} aria-label="Explanation">
      <span class="emblem">
        <Icon name={icon} />
      </span>
      <div>
        <h2 aria-live="polite">{explanation.headline}</h2>
        <ul class="waits">
          {explanation.reasons.map((reason) => (
            <Wait key={reason.text} reason={reason} />
          ))}
        </ul>
        <Advice {...explanation} />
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

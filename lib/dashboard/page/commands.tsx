import type { VNode } from 'preact';
import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { MAX_REASON_LENGTH } from '../../core/model/command.ts';
import type { RolloutView } from '../../core/model/view.ts';
import { imagesOf } from '../../core/view/explanation.ts';
import { Icon } from './icons.tsx';
import { type Offer, offersOf } from './offers.ts';
import { Images } from './parts.tsx';
import { ask, type Failure, pathOf } from './server.ts';

/** The view is the one under the button when it was pressed. Later ones must not change what is confirmed. */
interface Choice {
  offer: Offer;
  view: RolloutView;
}

function Pin({ view, offer: { order } }: Choice): VNode {
  const current = view.steps.findIndex(({ state }) => state === 'current');
  const [now, next] = current < 0 ? [] : view.steps.slice(current);
  const subject = order.verb === 'rollback' ? order.toRevision : view.revision;
  return (
    <dl>
      <dt>Rollout</dt>
      <dd>
        {view.namespace}/{view.name}
      </dd>
      <dt>Images</dt>
      <dd>
        <Images images={imagesOf(view, subject)} />
      </dd>
      {now && (
        <>
          <dt>Step</dt>
          <dd>{now.text}</dd>
        </>
      )}
      {now && order.verb === 'promote' && !order.full && (
        <>
          <dt>Next</dt>
          <dd>{next?.text ?? 'it becomes the stable revision'}</dd>
        </>
      )}
    </dl>
  );
}

function Refused({ failure: { status, detail } }: { failure: Failure }): VNode {
  // Without a clear refusal, the command may have been stored before the reply was lost.
  const refused = status >= 400 && status < 500;
  return (
    <p class="notice bad" role="alert">
      <Icon name="alert" />
      <span>
        <strong>{refused ? 'Refused; nothing was changed.' : 'It may not have gone through.'}</strong>{' '}
        {detail}
      </span>
    </p>
  );
}

function Confirmation({ offer, view, onClosed }: Choice & { onClosed(): void }): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  const [sending, setSending] = useState(false);
  const [failure, setFailure] = useState<Failure>();
  const [reason, setReason] = useState('');
  useLayoutEffect(() => dialog.current?.showModal(), []);
  // The button that had the focus is gone.
  useLayoutEffect(() => failure && dialog.current?.querySelector('button')?.focus(), [failure]);

  async function confirm(): Promise<void> {
    setSending(true);
    const terms = { revision: view.revision, pin: view.pin, reason: reason.trim() || undefined };
    const answer = await ask(pathOf(view), { ...offer.order, ...terms });
    setSending(false);
    setFailure(answer.failure);
    if (!answer.failure) dialog.current?.close();
  }

  const [verb, ...rest] = offer.label.split(' ');
  const { title = `${[verb, 'revision', view.revision, ...rest].join(' ')}?` } = offer;
  return (
    <dialog
      ref={dialog}
      class="confirmation"
      aria-labelledby={titleId}
      onClose={onClosed}
      onCancel={(event): void => void (sending && event.preventDefault())}
    >
      <h2 id={titleId}>{title}</h2>
      <p class="muted">{offer.effect}</p>
      <Pin view={view} offer={offer} />
      <label class="reason">
        <span class="muted">{offer.needsReason ? 'Reason' : 'Reason (optional)'}</span>
        <input
          value={reason}
          maxLength={MAX_REASON_LENGTH}
          disabled={sending || failure !== undefined}
          onInput={(event): void => setReason(event.currentTarget.value)}
        />
      </label>
      {failure && <Refused failure={failure} />}
      <footer>
        <button
          type="button"
          class="button"
          autofocus
          disabled={sending}
          onClick={(): void => dialog.current?.close()}
        >
          {failure ? 'Close' : 'Cancel'}
        </button>
        {!failure && (
          <button
            type="button"
            class={`button ${offer.look === 'danger' ? 'grave' : 'primary'}`}
            disabled={sending || (offer.needsReason && !reason.trim())}
            onClick={confirm}
          >
            {sending && <Icon name="moving" />}
            {offer.label}
          </button>
        )}
      </footer>
    </dialog>
  );
}

export function Commands({ view, onDone }: { view: RolloutView; onDone(): void }): VNode {
  const [choice, setChoice] = useState<Choice>();
  function closed(): void {
    setChoice(undefined);
    onDone();
  }
  return (
    <div class="commands">
      {offersOf(view).map((offer) => (
        <button
          key={offer.label}
          type="button"
          class={`button ${offer.look}`}
          onClick={(): void => setChoice({ offer, view })}
        >
          {offer.label}
        </button>
      ))}
      {choice && <Confirmation {...choice} onClosed={closed} />}
    </div>
  );
}

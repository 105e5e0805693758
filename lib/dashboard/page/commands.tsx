import type { VNode } from 'preact';
import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { MAX_REASON_LENGTH } from '../../core/model/command.ts';
import type { OfferView } from '../../core/model/view.ts';
import { imagesOf } from '../../core/view/explanation.ts';
import type { Posted, Shown } from '../protocol.ts';
import { Icon } from './icons.tsx';
import { Images } from './parts.tsx';
import { ask, type Failure, pathOf } from './server.ts';
import { wordingOf } from './wording.ts';

/** The view is the one under the button when it was pressed. Later ones must not change what is confirmed. */
interface Choice {
  offer: OfferView;
  view: Shown;
}

function Pin({ view, offer }: Choice): VNode {
  const current = view.steps.findIndex(({ state }) => state === 'current');
  const [now, next] = current < 0 ? [] : view.steps.slice(current);
  const subject = offer.toRevision ?? view.revision;
  return (
    <dl>
      <dt>Cluster</dt>
      <dd>{view.cluster}</dd>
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
      {now && offer.verb === 'promote' && !offer.full && (
        <>
          <dt>After it</dt>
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

interface Outcomes {
  onClosed(): void;
  /** For a command that fails once its dialog has been closed. */
  onLateFailure(failure: Failure): void;
}

function Confirmation({ offer, view, onClosed, onLateFailure }: Choice & Outcomes): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  const [sending, setSending] = useState(false);
  const [failure, setFailure] = useState<Failure>();
  const [reason, setReason] = useState('');
  useLayoutEffect(() => dialog.current?.showModal(), []);
  // The button that had the focus is gone, or disabled.
  useLayoutEffect(() => {
    if (sending || failure) dialog.current?.querySelector('button')?.focus();
  }, [sending, failure]);

  async function confirm(): Promise<void> {
    setSending(true);
    const terms = { revision: view.revision, pin: view.pin, reason: reason.trim() || undefined };
    const { effect: _, ...order } = offer;
    const template = offer.verb === 'approve' ? view.template : undefined;
    const answer = await ask(pathOf(view), { ...order, ...terms, template } as Posted);
    setSending(false);
    setFailure(answer.failure);
    if (!answer.failure) dialog.current?.close();
    else if (!dialog.current?.open) onLateFailure(answer.failure);
  }

  const { label, title, look, needsReason } = wordingOf(offer, view.revision);
  return (
    <dialog ref={dialog} class="confirmation" aria-labelledby={titleId} onClose={onClosed}>
      <h2 id={titleId}>{title}</h2>
      <p class="muted">{offer.effect}</p>
      <Pin view={view} offer={offer} />
      <label class="reason">
        <span class="muted">{needsReason ? 'Reason' : 'Reason (optional)'}</span>
        <input
          value={reason}
          maxLength={MAX_REASON_LENGTH}
          disabled={sending || failure !== undefined}
          onInput={(event): void => setReason(event.currentTarget.value)}
        />
      </label>
      {failure && <Refused failure={failure} />}
      {sending && (
        <small role="status">Sent, and not yet answered. Closing this does not take it back.</small>
      )}
      <footer>
        <button type="button" class="button" autofocus onClick={(): void => dialog.current?.close()}>
          {failure || sending ? 'Close' : 'Cancel'}
        </button>
        {!failure && (
          <button
            type="button"
            class={`button ${look === 'danger' ? 'grave' : 'primary'}`}
            disabled={sending || (needsReason && !reason.trim())}
            onClick={confirm}
          >
            {sending && <Icon name="moving" />}
            {label}
          </button>
        )}
      </footer>
    </dialog>
  );
}

export function Commands({ view, onDone }: { view: Shown; onDone(): void }): VNode {
  const [choice, setChoice] = useState<Choice>();
  const [failure, setFailure] = useState<Failure>();
  function choose(offer: OfferView): void {
    setFailure(undefined);
    setChoice({ offer, view });
  }
  function closed(): void {
    setChoice(undefined);
    onDone();
  }
  return (
    <div class="commands">
      {view.offers?.map((offer) => {
        const { label, look } = wordingOf(offer, view.revision);
        return (
          <button key={label} type="button" class={`button ${look}`} onClick={(): void => choose(offer)}>
            {label}
          </button>
        );
      })}
      {failure && <Refused failure={failure} />}
      {choice && <Confirmation {...choice} onClosed={closed} onLateFailure={setFailure} />}
    </div>
  );
}

/** One Rollout's commands and record, over the fleet. A list has neither, so it is read by itself. */
import type { VNode } from 'preact';
import { useId, useLayoutEffect, useRef } from 'preact/hooks';
import { phaseOf } from '../../core/view/labels.ts';
import type { Located } from '../protocol.ts';
import { addressOf } from './address.ts';
import { Commands } from './commands.tsx';
import { Explanation } from './explanation.tsx';
import { Icon } from './icons.tsx';
import { Badge } from './parts.tsx';
import { ReleaseRecord } from './record.tsx';
import { useRollout } from './server.ts';
import { Stale, Unread } from './states.tsx';

export function Sheet({ rollout, onClosed }: { rollout: Located; onClosed(): void }): VNode {
  const polled = useRollout(rollout);
  const { data: view, failure, refresh } = polled;
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} class="sheet" aria-labelledby={titleId} onClose={onClosed}>
      <header>
        <h2 id={titleId}>
          {rollout.name} in {rollout.cluster}
        </h2>
        {view && <Badge phase={phaseOf(view)} />}
        <button
          type="button"
          class="button quiet"
          aria-label="Close"
          onClick={(): void => dialog.current?.close()}
        >
          <Icon name="cross" />
        </button>
      </header>
      {!view && <Unread polled={polled} what="this Rollout" />}
      {view && failure && <Stale failure={failure} />}
      {view && (
        <>
          <Commands view={view} onDone={refresh} />
          <Explanation view={view} />
          <ReleaseRecord view={view} />
        </>
      )}
      <a class="button" href={addressOf(rollout)}>
        Steps, pods and measurements <Icon name="arrow" />
      </a>
    </dialog>
  );
}

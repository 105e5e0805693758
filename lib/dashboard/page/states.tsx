/** What stands in for a view that is loading, empty or out of reach. */
import type { ComponentChildren, VNode } from 'preact';
import { Icon, type IconName } from './icons.tsx';
import type { Failure, Polled } from './server.ts';

interface BlankProps {
  icon: IconName;
  title: string;
  failed?: boolean;
  children?: ComponentChildren;
}

export function Blank({ icon, title, failed, children }: BlankProps): VNode {
  return (
    <div class={`card blank ${failed ? 'bad' : 'busy'}`} role={failed ? 'alert' : 'status'}>
      <span class="emblem">
        <Icon name={icon} />
      </span>
      <h2>{title}</h2>
      {children}
    </div>
  );
}

/** For a view that has nothing to show yet. */
export function Unread({
  polled: { failure, refresh },
  what,
}: {
  polled: Polled<unknown>;
  what: string;
}): VNode {
  if (!failure || failure.late)
    return (
      <Blank icon="moving" title={`Reading ${what}…`}>
        {failure && <p>{failure.detail}</p>}
      </Blank>
    );
  return (
    <Blank icon="alert" title={`Cannot read ${what}`} failed>
      <p>{failure.detail}</p>
      <button type="button" class="button" onClick={refresh}>
        <Icon name="retry" />
        Try again
      </button>
    </Blank>
  );
}

export function Stale({ failure }: { failure: Failure }): VNode {
  return (
    <p class="notice bad" role="alert">
      <Icon name="alert" />
      <span>
        <strong>Out of date, and trying again.</strong> {failure.detail}
      </span>
    </p>
  );
}

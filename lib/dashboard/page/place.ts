/** Where the reader was in the list, kept for the tab, so that going back or reloading finds it. */
import { useLayoutEffect } from 'preact/hooks';

const KEY = 'sluice-place';

interface Place {
  address?: string;
  top?: number;
  /** The address of the Rollout that was opened from there. */
  opened?: string;
}

/** A browser may forbid storage. The place is then lost, and nothing else. */
export function lastPlace(): Place {
  try {
    return JSON.parse(sessionStorage.getItem(KEY) ?? '{}');
  } catch {
    return {};
  }
}

function keep(place: Place): void {
  try {
    sessionStorage.setItem(KEY, JSON.stringify(place));
  } catch {}
}

/** For the list, once it is drawn and so has its height. */
export function usePlace(address: string): void {
  useLayoutEffect(() => {
    const { address: last, top = 0, opened } = lastPlace();
    if (last !== address) return;
    scrollTo(0, top);
    const links = [...document.querySelectorAll<HTMLAnchorElement>('main a')];
    links.find(({ hash }) => hash === opened)?.focus({ preventScroll: true });
  }, []);

  useLayoutEffect(() => {
    let opened: string | undefined;
    // A scroll is told in the next frame, up to 16 ms later, so it may follow the click. It must not undo that.
    function note(event?: Event): void {
      if (event?.target instanceof Element) opened = event.target.closest('a')?.hash;
      keep({ address, top: scrollY, opened });
    }
    const watching = new AbortController();
    for (const type of ['scroll', 'click', 'pagehide'])
      addEventListener(type, note, { signal: watching.signal });
    note();
    return (): void => watching.abort();
  }, [address]);
}

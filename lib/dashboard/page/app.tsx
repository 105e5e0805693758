import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { addressOf, listAddressOf, meaningOf, useHash } from './address.ts';
import { Release } from './release.tsx';
import { Rollouts } from './rollouts.tsx';
import { ThemeSwitch } from './theme.tsx';

// The browser would try before the list is read.
history.scrollRestoration = 'manual';

export function App({ target }: { target: string }): VNode {
  const [hash, replace] = useHash();
  const { rollout, sieve } = meaningOf(hash);
  const address = rollout && addressOf(rollout);
  const main = useRef<HTMLElement>(null);

  // A new address loads no page, so the title, the scroll and the focus have to be told.
  useLayoutEffect(() => {
    document.title = [rollout?.name, rollout?.cluster, 'Sluice'].filter(Boolean).join(' · ');
    scrollTo(0, 0);
    main.current?.focus({ preventScroll: true });
  }, [address]);

  return (
    <>
      <header class="masthead">
        <div>
          <a class="brand" href="#/">
            <img src="/icon.svg" alt="" width="26" height="26" />
            Sluice
          </a>
          <span class="target" title={target}>
            {target}
          </span>
          <ThemeSwitch />
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        {rollout ? (
          <Release key={address} rollout={rollout} />
        ) : (
          <Rollouts sieve={sieve} onSieve={(next): void => replace(listAddressOf(next))} />
        )}
      </main>
    </>
  );
}

import type { VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { FleetRow } from '../../core/view/fleet/fleet.ts';
import { Icon } from './icons.tsx';
import { GROUPS, isIn, type Sieve } from './sieve.ts';

export interface SieveProps {
  sieve: Sieve;
  onSieve(sieve: Sieve): void;
}

/** `found` is what the words alone find. */
export function Search({ sieve, onSieve, found }: SieveProps & { found: readonly FleetRow[] }): VNode {
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => {
    function onKey(event: KeyboardEvent): void {
      if (event.key !== '/' || event.target instanceof HTMLInputElement) return;
      event.preventDefault();
      input.current?.focus();
    }
    addEventListener('keydown', onKey);
    return (): void => removeEventListener('keydown', onKey);
  }, []);
  return (
    <div class="sieve">
      <label class="search">
        <Icon name="search" />
        <input
          ref={input}
          type="search"
          aria-label="Search Rollouts"
          placeholder="Name, namespace or image"
          value={sieve.query}
          onInput={({ currentTarget }): void => onSieve({ ...sieve, query: currentTarget.value })}
        />
        <kbd>/</kbd>
      </label>
      <div class="groups">
        {GROUPS.map((group) => (
          <button
            key={group}
            type="button"
            aria-pressed={group === sieve.group}
            onClick={(): void => onSieve({ ...sieve, group })}
          >
            {group} <span>{found.filter((row) => isIn(group, row)).length}</span>
          </button>
        ))}
      </div>
    </div>
  );
}

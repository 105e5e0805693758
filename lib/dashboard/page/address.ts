/** The part of the address after `#`: a Rollout, or the list with its search. */
import { useEffect, useState } from 'preact/hooks';
import type { Located } from '../protocol.ts';
import { GROUPS, type Sieve } from './sieve.ts';

function queryOf(fields: Record<string, string | undefined>): string {
  const query = new URLSearchParams(
    Object.entries(fields).flatMap(([key, value]) => (value ? [[key, value]] : [])),
  );
  return query.size > 0 ? `?${query}` : '';
}

export const addressOf = ({ namespace, name, cluster }: Located): string =>
  `#/${namespace}/${name}${queryOf({ cluster })}`;

export const listAddressOf = ({ query, group }: Sieve): string =>
  `#/${queryOf({ q: query, show: group === 'All' ? undefined : group })}`;

/** `rollout` is undefined for the list. */
export function meaningOf(hash: string): { rollout?: Located; sieve: Sieve } {
  const [, path = '', query] = /^([^?]*)\??(.*)$/.exec(hash) ?? [];
  const fields = new URLSearchParams(query);
  const [, namespace, name] = /^#\/([^/]+)\/([^/]+)$/.exec(path) ?? [];
  return {
    rollout: namespace && name ? { namespace, name, cluster: fields.get('cluster') ?? undefined } : undefined,
    sieve: { query: fields.get('q') ?? '', group: GROUPS.find((one) => one === fields.get('show')) ?? 'All' },
  };
}

/** The second replaces the address, so that a search adds nothing to the history. */
export function useHash(): [string, (hash: string) => void] {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = (): void => setHash(location.hash);
    follow();
    addEventListener('hashchange', follow);
    return (): void => removeEventListener('hashchange', follow);
  }, []);
  function replace(next: string): void {
    history.replaceState(null, '', next);
    setHash(next);
  }
  return [hash, replace];
}

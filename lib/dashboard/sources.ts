import type { RolloutView } from '../core/model/view.ts';
import type { Address } from '../core/view/address.ts';
import type { Name, Posted } from './protocol.ts';

/** Where one cluster's Rollouts are read and commands are sent. The CLI's `Client` is one. */
export interface Source {
  /** Where it leads, fit to show. */
  readonly target: string;
  /** For the commands that the page advises. */
  readonly address?: Address;
  list(namespace?: string): Promise<RolloutView[]>;
  view(name: Name): Promise<RolloutView>;
  send(name: Name, command: Posted): Promise<RolloutView>;
}

/** The clusters on show. The CLI's `Fleet` is one. */
export interface Sources {
  readonly target: string;
  readonly names: readonly string[];
  client(name: string): Promise<Source>;
}

export function sourcesOf(given: Source | Sources): Sources {
  if ('names' in given) return given;
  const { cluster, context = 'default' } = given.address ?? {};
  return { target: given.target, names: [cluster ?? context], client: async (): Promise<Source> => given };
}

import { Rejection } from './rejection.ts';
import { filterOf } from './selectors.ts';
import { jsonOf, type Store } from './store.ts';
import type { ResourcePath } from './target.ts';

/** The items of a list as they were at its first page. */
interface Listing {
  version: number;
  items: string[];
}

/** How many paged lists are remembered. */
const LISTINGS = 32;

export class Lists {
  readonly #store: Store;
  readonly #listings = new Map<number, Listing>();
  #count = 0;

  constructor(store: Store) {
    this.#store = store;
  }

  page(target: ResourcePath): string {
    const token = target.query.get('continue');
    let [id = 0, from = 0] = token ? token.split('-').map(Number) : [];
    const listing = token ? this.#listings.get(id) : this.#listingOf(target);
    if (!listing || listing.version < this.#store.horizon) {
      throw new Rejection(
        410,
        'The provided continue parameter is too old to display a consistent list result.',
      );
    }
    const to = from + (Number(target.query.get('limit')) || listing.items.length);
    const more = to < listing.items.length;
    if (more && !token) {
      id = ++this.#count;
      this.#listings.set(id, listing).delete(id - LISTINGS);
    }
    const metadata = `{"resourceVersion":"${listing.version}"${more ? `,"continue":"${id}-${to}"` : ''}}`;
    return `{"apiVersion":"v1","kind":"List","metadata":${metadata},"items":[${listing.items.slice(from, to).join(',')}]}`;
  }

  #listingOf({ apiVersion, resource, namespace, query }: ResourcePath): Listing {
    const passes = filterOf(resource, query);
    const items: string[] = [];
    for (const slot of this.#store.slots(resource, namespace)) {
      if (passes(slot.object)) items.push(jsonOf(slot, apiVersion));
    }
    return { version: this.#store.version, items };
  }
}

import { HASH_LABEL } from '../../core/kube/keys.ts';
import type { Hash, Instant } from '../../core/kube/kube.ts';
import type { EntryPoint, Leg } from './entry-points.ts';
import { type Change, Network, revisionOf } from './network.ts';
import type { Selector } from './routing.ts';

/** How long after a write the proxy acts on it. Either may be the longer. */
export interface Lags {
  weightsMs: number;
  selectorsMs: number;
}

export interface Tally {
  served: Record<Hash, number>;
  /** Sent to a selector with no ready pod. */
  failed: number;
  /** Sent to an entry point, Service or subset that the proxy does not know. */
  unrouted: number;
}

/** A way for a request to find no pod. */
export interface Gap {
  entryPoint: string;
  selector: string;
  /** The revision that the selector names, or `all`. Absent if there is no such selector. */
  revision?: Hash;
}

export const emptyTally = (): Tally => ({ served: {}, failed: 0, unrouted: 0 });

/** Simulates a proxy that hears of route changes late, and of pods at once: the worst case for a release. */
export class LateProxy {
  readonly network: Network;
  /** Of every request sent so far. */
  readonly tally = emptyTally();
  readonly #lags: Lags;
  /** Smooth weighted round robin: exact in the long run, with no random numbers. */
  readonly #credits = new Map<string, number>();
  readonly #turns = new Map<string, number>();

  constructor(lags: Lags) {
    this.#lags = lags;
    this.network = new Network(Math.max(lags.weightsMs, lags.selectorsMs));
  }

  see(change: Change): void {
    this.network.see(change);
  }

  /** Sends requests in at one entry point. They are added to `tally`, and to the tally that is returned. */
  send(entryPointId: string, count: number, now: Instant, into = emptyTally()): Tally {
    const entryPoint = this.network.routingAt(now - this.#lags.weightsMs).entryPoints.get(entryPointId);
    const { selectors } = this.network.routingAt(now - this.#lags.selectorsMs);
    for (let sent = 0; sent < count; sent++) {
      const id = entryPoint && this.#nextLeg(entryPoint)?.selector;
      const selector = id && selectors.get(id);
      const revision = selector && this.#nextRevision(id, selector);
      for (const tally of [this.tally, into]) {
        if (revision) tally.served[revision] = (tally.served[revision] ?? 0) + 1;
        else if (selector) tally.failed++;
        else tally.unrouted++;
      }
    }
    return into;
  }

  /**
   * Every way in which a request could find no pod now, behind any proxy that is at most this late: each mix of
   * the weights and selectors that held within the lags. Every Service is an entry point, since anyone may call it.
   */
  gaps(now: Instant): Gap[] {
    const views = this.network.routingsSince(now - this.#lags.selectorsMs);
    const gaps = new Map<string, Gap>();
    for (const { entryPoints } of this.network.routingsSince(now - this.#lags.weightsMs)) {
      for (const { id: entryPoint, legs } of entryPoints.values()) {
        for (const { selector, share } of legs) {
          if (share === 0) continue;
          const known = views.flatMap(({ selectors }) => selectors.get(selector) ?? []);
          if (known.length === 0 && entryPoint !== selector)
            gaps.set(`${entryPoint} ${selector}`, { entryPoint, selector });
          for (const value of known) {
            if (this.network.podsBehind(value).length > 0) continue;
            const revision = value.labels[HASH_LABEL] ?? 'all';
            gaps.set(`${entryPoint} ${selector} ${revision}`, { entryPoint, selector, revision });
          }
        }
      }
    }
    return [...gaps.values()];
  }

  #nextLeg({ id, legs }: EntryPoint): Leg | undefined {
    let best: { leg: Leg; key: string; credit: number } | undefined;
    for (const leg of legs) {
      if (leg.share === 0) continue;
      const key = `${id} ${leg.selector}`;
      const credit = (this.#credits.get(key) ?? 0) + leg.share;
      this.#credits.set(key, credit);
      if (!best || credit > best.credit) best = { leg, key, credit };
    }
    if (best) this.#credits.set(best.key, best.credit - 1);
    return best?.leg;
  }

  #nextRevision(id: string, selector: Selector): Hash | undefined {
    const pods = this.network.podsBehind(selector);
    const turn = this.#turns.get(id) ?? 0;
    this.#turns.set(id, turn + 1);
    const pod = pods[turn % pods.length];
    return pod && revisionOf(pod);
  }
}

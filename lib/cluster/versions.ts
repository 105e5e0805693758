import type { Kind } from '../core/kube/kube.ts';
import { otherVersionsOf } from '../core/routers/kinds.ts';
import { isUnserved } from './failures.ts';
import type { ApiReply } from './transport.ts';

const keyOf = ({ apiVersion, kind }: Kind): string => `${apiVersion}/${kind}`;

/** Learns from reads which version of a route's kind a cluster serves, which saves a discovery request. */
export class Versions {
  readonly #served = new Map<string, string>();

  /** The same, at the version that last answered. */
  served<T extends Kind>(asked: T): T {
    const apiVersion = this.#served.get(keyOf(asked));
    return apiVersion ? { ...asked, apiVersion } : asked;
  }

  /** The reply of the first version that is served. The others are tried anew each time, as CRDs get upgraded. */
  async read<T extends Kind>(asked: T, send: (at: T) => Promise<ApiReply>): Promise<ApiReply> {
    const first = this.served(asked);
    const reply = await send(first);
    if (!isUnserved(reply)) return reply;
    for (const apiVersion of [asked.apiVersion, ...otherVersionsOf(asked)]) {
      if (apiVersion === first.apiVersion) continue;
      const other = await send({ ...asked, apiVersion });
      if (isUnserved(other)) continue;
      if (other.status < 300 || other.status === 404) this.#served.set(keyOf(asked), apiVersion);
      return other;
    }
    return reply;
  }
}

import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { servingMsOf } from '../../../lib/local/embedded/kubelet.ts';
import { colourOf } from '../../support/shop.ts';

/** A server for each pod, which answers with its colour. It has no graceful shutdown. */
export class PodServers {
  readonly #running = new Map<string, { pod; server: Server; askedAt: number }>();
  /** Of each pod that was told to stop: when it did, and for how long after being told it still got requests. */
  readonly stops: { namespace: string; at: number; lateMs: number }[] = [];
  #addresses = 1;

  async start(pod) {
    const address = `198.18.${++this.#addresses >> 8}.${this.#addresses & 255}`;
    const server = createServer((_request, response) => {
      running.askedAt = Date.now();
      response.end(colourOf(pod));
    });
    const running = { pod, server, askedAt: 0 };
    // Closing an idle connection would race with Traefik's reuse of it.
    server.keepAliveTimeout = 0;
    this.#running.set(pod.metadata.uid, running);
    await once(server.listen(8080, address), 'listening');
    return address;
  }

  stop(pod) {
    const { uid, namespace, deletionTimestamp } = pod.metadata;
    const running = this.#running.get(uid);
    if (!running) return;
    running.server.close().closeAllConnections();
    this.#running.delete(uid);
    const at = Date.now();
    const lateMs = Math.max(0, running.askedAt - (at - servingMsOf(pod)));
    if (deletionTimestamp) this.stops.push({ namespace, at, lateMs });
  }

  runningIn(namespace: string) {
    return [...this.#running.values()]
      .map(({ pod }) => pod)
      .filter((pod) => pod.metadata.namespace === namespace);
  }
}

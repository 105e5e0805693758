import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';

export interface Link {
  server: string;
  close(): void;
}

/** Each chunk leaves `ms` after it came, in order, and none before `openAt`. */
function relay(from: Socket, to: Socket, ms: number, openAt = 0): void {
  const held: { dueAt: number; chunk?: Buffer }[] = [];
  function flush(): void {
    for (let [next] = held; next; [next] = held) {
      const leftMs = next.dueAt - performance.now();
      // Timers count whole milliseconds, so one may fire early.
      if (leftMs > 0.1) return void setTimeout(flush, leftMs);
      held.shift();
      if (next.chunk) to.write(next.chunk);
      else to.destroySoon();
    }
  }
  function hold(chunk?: Buffer): void {
    if (held.push({ dueAt: Math.max(performance.now(), openAt) + ms, chunk }) === 1) flush();
  }
  // An error is followed by `close`, which is passed on.
  from
    .on('data', hold)
    .on('close', () => hold())
    .on('error', () => undefined);
}

/**
 * A way to a server that is `roundTripMs` further off. It holds bytes and not requests, half of the time in each
 * direction, so a watch's events and a new connection's handshakes are as late as a network would make them.
 */
export async function delayedLink(server: string, roundTripMs: number): Promise<Link> {
  const { hostname: host, port } = new URL(server);
  const listener = createServer({ noDelay: true }, (near) => {
    const far = connect({ host, port: Number(port), noDelay: true });
    relay(near, far, roundTripMs / 2, performance.now() + roundTripMs);
    relay(far, near, roundTripMs / 2);
  }).listen(0, '127.0.0.1');
  await once(listener, 'listening');
  return {
    server: `https://127.0.0.1:${(listener.address() as AddressInfo).port}`,
    close: (): void => void listener.close(),
  };
}

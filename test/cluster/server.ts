import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { KINDS } from '../../lib/core/kube/kube.ts';

export const POD = { ...KINDS.pod, namespace: 'shop', name: 'web' };

/** A loopback server for one test. `answer` gets each reply, and the request with its number from 1. */
export async function serve(answer = (reply) => reply.end('{}')) {
  const seen = { requests: [], connections: 0 };
  const server = createServer(async (incoming, reply) => {
    const { method, url, headers } = incoming;
    const request = { method, url, headers, body: await text(incoming), number: seen.requests.length + 1 };
    seen.requests.push(request);
    answer(reply, request);
  });
  server.keepAliveTimeout = 0;
  server.on('connection', () => seen.connections++);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return Object.assign(seen, { server, url: `http://127.0.0.1:${server.address().port}` });
}

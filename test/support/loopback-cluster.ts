import { text } from 'node:stream/consumers';
import { onTestFinished, vi } from 'vitest';
import { systemClock } from '../../lib/cluster/clock.ts';
import { EmbeddedCluster } from '../../lib/local/embedded/cluster.ts';
import { LoopbackEks, listen } from './loopback-eks.ts';

/** Points the AWS SDK of this process at a loopback EKS, until the test ends. */
export async function eksForTest() {
  const eks = await LoopbackEks.start();
  vi.stubEnv('AWS_ENDPOINT_URL', eks.url);
  onTestFinished(() => {
    eks.close();
    vi.unstubAllEnvs();
  });
  return eks;
}

/** An embedded cluster that EKS describes, and that lets in only whom EKS vouches for. */
export async function clusterIn(eks: LoopbackEks, name: string, fields = {}) {
  const embedded = new EmbeddedCluster({ clock: systemClock });
  const tokens = new Set<string>();
  const server = await listen(async (request, response) => {
    const { method, url: path, headers } = request;
    const token = headers.authorization.replace('Bearer ', '');
    tokens.add(token);
    const reply = eks.userOf(token, name)
      ? await embedded.send({ method, path, headers, body: (await text(request)) || undefined })
      : { status: 401, body: '{"message":"Unauthorized"}' };
    response.writeHead(reply.status, reply.headers).end(reply.body);
  });
  eks.add(name, server.url, 'unused over plain HTTP', fields);
  onTestFinished(() => {
    server.close();
    embedded.close();
  });
  return { embedded, tokens, close: server.close };
}

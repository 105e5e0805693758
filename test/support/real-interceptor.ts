import { httpsTransport } from '../../lib/cluster/https.ts';
import type { ApiReply, ApiRequest, Transport } from '../../lib/cluster/transport.ts';
import type { ControlPlane } from './control-plane.ts';

/** One of Sluice's requests that was not a read. */
export interface Sent {
  request: ApiRequest;
  namespace?: string;
  at: number;
  /** Never rejects: it has no reply if the API server gave none. */
  answered: Promise<{ reply?: ApiReply; at: number }>;
}

/**
 * The way from Sluice's processes to the API server, as one of its users. It tells of each write, which is how the
 * history tells Sluice's from everyone else's, even when the sender is killed before it hears the reply. `answer` may
 * reply in the server's place.
 */
export function interceptorOf(
  plane: ControlPlane,
  user: string,
  onWrite: (sent: Sent) => void,
  answer: (request: ApiRequest, namespace?: string) => ApiReply | undefined = () => undefined,
): Transport {
  const { server, ca } = plane;
  const authorization = `Bearer ${plane.tokenOf(user)}`;
  const direct = httpsTransport({ server, ca, timeoutMs: 60_000, headers: async () => ({ authorization }) });
  const onward = ({ headers = {}, body, ...request }: ApiRequest) => ({
    ...request,
    body: body || undefined,
    headers: Object.fromEntries(
      Object.entries(headers).filter(([name]) => /^(accept|content-type)$/.test(name)),
    ),
  });
  return {
    lines: (request) => direct.lines(onward(request)),
    async send(request) {
      const namespace = /\/namespaces\/([^/?]+)\//.exec(request.path)?.[1];
      const instead = answer(request, namespace);
      if (instead) return instead;
      const at = Date.now();
      const sending = direct.send(onward(request));
      if (request.method !== 'GET') {
        const answered = sending.catch(() => undefined).then((reply) => ({ reply, at: Date.now() }));
        onWrite({ request, at, answered, namespace });
      }
      const { status, headers, body } = await sending;
      return { status, body, headers: { date: headers.date, 'content-type': headers['content-type'] ?? '' } };
    },
  };
}

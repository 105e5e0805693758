import type { IncomingMessage, ServerResponse } from 'node:http';
import { lazily } from '../cluster/aws-call.ts';
import { ApiError } from '../cluster/cluster.ts';
import { messageOf } from '../cluster/failures.ts';
import { Refusal } from '../core/kube/refusal.ts';
import { type HttpReply, problemOf, WrongMethod } from '../lambda/http/reply.ts';
import type { ServeOptions } from '../local/server.ts';
import { dataOn } from './data.ts';
import { filesOf } from './files.ts';
import { DATA_PATH } from './protocol.ts';
import { type Source, type Sources, sourcesOf } from './sources.ts';

/** Nothing is loaded from elsewhere, no string becomes markup, and no other page can frame the buttons. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join('; ');

const HEADERS = {
  'content-security-policy': POLICY,
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
  'cache-control': 'no-store',
};

/** The reader owns this process, so the cause of any failure, such as an expired login, is theirs to see. */
function failureOf(error: unknown): HttpReply {
  const known = error instanceof Refusal || error instanceof ApiError;
  return problemOf(known ? error : new Refusal(500, messageOf(error)));
}

/** The dashboard, as the `extra` of the local server, which guards its origin and host. */
export function dashboardOn(shown: Source | Sources, namespace?: string): NonNullable<ServeOptions['extra']> {
  const files = lazily(() => filesOf(shown.target));
  const dataFor = dataOn(sourcesOf(shown), namespace);

  async function replyTo(request: IncomingMessage): Promise<HttpReply | undefined> {
    const { method = 'GET', url = '/' } = request;
    const [path = ''] = url.split('?');
    if (path === DATA_PATH || path.startsWith(`${DATA_PATH}/`)) {
      const data = await dataFor(request);
      return { statusCode: 200, headers: { 'content-type': 'application/json' }, body: JSON.stringify(data) };
    }
    const file = (await files()).get(path);
    if (file && method !== 'GET' && method !== 'HEAD') throw new WrongMethod(method, 'GET, HEAD');
    return file;
  }

  return async (request: IncomingMessage, response: ServerResponse): Promise<boolean> => {
    const reply = await replyTo(request).catch(failureOf);
    if (reply) response.writeHead(reply.statusCode, { ...reply.headers, ...HEADERS }).end(reply.body);
    return reply !== undefined;
  };
}

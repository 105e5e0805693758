import { ApiError } from '../../cluster/cluster.ts';
import { Refusal } from '../../core/kube/refusal.ts';

export interface HttpReply {
  statusCode: number;
  headers: Record<string, string>;
  body: string;
}

const TITLES: Record<number, string> = {
  400: 'Bad Request',
  403: 'Forbidden',
  404: 'Not Found',
  405: 'Method Not Allowed',
  409: 'Conflict',
  413: 'Content Too Large',
  422: 'Unprocessable Content',
  500: 'Internal Server Error',
  502: 'Bad Gateway',
  503: 'Service Unavailable',
  504: 'Gateway Timeout',
};

/** Lambda refuses a reply of more than 6 MB, and API Gateway would then say only "Internal Server Error". */
const MAX_REPLY_BYTES = 5_000_000;

export class WrongMethod extends Refusal {
  readonly allow: string;

  constructor(method: string, allow: string) {
    super(405, `this path takes ${allow}, not ${method}`);
    this.allow = allow;
  }
}

function replyOf(statusCode: number, type: string, value: unknown): HttpReply {
  const headers = { 'content-type': type, 'cache-control': 'no-store', 'x-content-type-options': 'nosniff' };
  return { statusCode, headers, body: JSON.stringify(value) };
}

export function jsonReply(value: unknown): HttpReply {
  const reply = replyOf(200, 'application/json', value);
  if (Buffer.byteLength(reply.body) <= MAX_REPLY_BYTES) return reply;
  throw new Refusal(
    422,
    'the reply would be larger than 5 MB; ask for less, or for a list by pages with ?limit=',
  );
}

/** The cluster's 401, 403 or 404 is about Sluice, not about the caller, so it is never passed on as such. */
function statusOf(error: unknown): number {
  if (error instanceof Refusal) return error.status;
  if (!(error instanceof ApiError)) return 500;
  if (error.status === 0) return 504;
  return error.status === 429 || error.conflict ? 503 : 502;
}

/** An RFC 9457 problem. A bug's message stays in the log. */
export function problemOf(error: unknown): HttpReply {
  const status = statusOf(error);
  const known = error instanceof Refusal || error instanceof ApiError;
  const reply = replyOf(status, 'application/problem+json', {
    type: 'about:blank',
    title: TITLES[status] ?? 'Error',
    status,
    detail: known ? error.message : 'Sluice failed unexpectedly; its log has the cause',
    ...(known && 'problems' in error && { problems: error.problems }),
  });
  if (error instanceof WrongMethod) reply.headers.allow = error.allow;
  if (status === 503) reply.headers['retry-after'] = '1';
  return reply;
}

/** One HTTP request to an address that has been checked. Not `undici`, for the reason in `cluster/https.ts`. */
import { type IncomingMessage, request as plainRequest } from 'node:http';
import { request as secureRequest } from 'node:https';
import { isIP, type LookupFunction } from 'node:net';

/** AWS WAF's common rules block a request that has none. */
export const USER_AGENT = { 'user-agent': 'sluice' };

export const MAX_REPLY_BYTES = 2 ** 20;
export const TOO_LARGE = 'the reply is larger than 1 MiB; narrow the query';

export interface HttpRequest {
  url: URL;
  method: string;
  /** Names are lower case. */
  headers: Record<string, string>;
  body?: string;
  /** Accept any TLS certificate. */
  insecure?: boolean;
}

export interface Hop extends HttpRequest {
  addresses: readonly string[];
  signal: AbortSignal;
}

export interface HttpReply {
  status: number;
  headers?: Record<string, string | undefined>;
  body: string;
}

/** A second lookup could give another answer than the one that was checked, so there is none. */
function pinnedTo(addresses: readonly string[]): LookupFunction {
  const all = addresses.map((address) => ({ address, family: isIP(address) }));
  return (_host, options, callback) =>
    options.all ? callback(null, all) : callback(null, all[0]?.address ?? '', all[0]?.family);
}

async function readBody(response: IncomingMessage): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of response) {
    size += chunk.length;
    if (size > MAX_REPLY_BYTES) throw new Error(TOO_LARGE);
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

export async function exchange(hop: Hop): Promise<HttpReply> {
  const { url, method, headers, body, signal } = hop;
  const send = url.protocol === 'https:' ? secureRequest : plainRequest;
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    const options = { method, headers, signal, lookup: pinnedTo(hop.addresses) };
    // No pool: a kept connection would outlive both its check and a frozen function.
    const request = send(url, { ...options, agent: false, rejectUnauthorized: !hop.insecure }, resolve);
    request.on('error', reject).on('close', () => reject(new Error('the connection closed without a reply')));
    request.end(body);
  });
  return {
    status: response.statusCode ?? 0,
    headers: { location: response.headers.location },
    body: await readBody(response),
  };
}

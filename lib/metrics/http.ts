import type * as z from 'zod';
import { codeOf, messageOf } from '../cluster/failures.ts';
import { Fault } from '../core/analysis/fault.ts';
import { type HttpReply, type HttpRequest, USER_AGENT } from './exchange.ts';
import { addressesOf, checkHost } from './guard.ts';
import type { Inquiry } from './inquiry.ts';
import { serviceOf, viaProxy } from './service-proxy.ts';

const MAX_REDIRECTS = 5;
const REDIRECTS = [301, 302, 303, 307, 308];

export function urlOf(text: string): URL {
  if (!URL.canParse(text)) throw new Fault('the address is not an http or https URL');
  return new URL(text);
}

/** `path` below an address that may have a path and a query of its own. */
export function urlUnder(address: string, path: string): URL {
  const url = urlOf(address);
  url.pathname = url.pathname.replace(/\/$/, '') + path;
  return url;
}

/** Values are trimmed, because a Secret that was made from a file ends in a newline. */
export function headersOf(list: readonly { key: string; value: string }[] = []): Record<string, string> {
  return Object.fromEntries(
    list.map(({ key, value }) => {
      if (/[^\t\x20-\x7e\x80-\xff]/.test(value.trim()))
        throw new Fault(`the header ${key} holds a line break, or another character that no header can`);
      return [key.toLowerCase(), value.trim()];
    }),
  );
}

async function hop(request: HttpRequest, inquiry: Inquiry): Promise<HttpReply> {
  const { access, signal } = inquiry;
  const { url } = request;
  checkHost(access, url);
  const service = await serviceOf(url, inquiry);
  if (service) return viaProxy(request, service, inquiry);
  const addresses = await addressesOf(access, url);
  try {
    return await access.exchange({ ...request, addresses, signal });
  } catch (error) {
    throw new Fault(`${url.host}: ${messageOf(error) || codeOf(error)}`, { cause: error });
  }
}

function redirected(request: HttpRequest, status: number, location: string): HttpRequest {
  if (!URL.canParse(location, request.url.href))
    throw new Fault(`${request.url.host} redirects to something that is not a URL`);
  const url = new URL(location, request.url);
  const next = status >= 307 ? { ...request, url } : { ...request, url, method: 'GET', body: undefined };
  const upgrade = url.protocol === 'https:' && url.host === request.url.host;
  if (url.origin === request.url.origin || upgrade) return next;
  // Any header, and the body, may hold a credential that was meant for the first host alone.
  if (next.body) throw new Fault(`${request.url.host} redirects the request's body to another host`);
  return { ...next, headers: {} };
}

/** The only way out for a provider: every hop is checked, and a Service is reached through the API server. */
export async function send(first: HttpRequest, inquiry: Inquiry): Promise<HttpReply> {
  let request = first;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
    const reply = await hop({ ...request, headers: { ...USER_AGENT, ...request.headers } }, inquiry);
    const location = reply.headers?.location;
    if (!location || !REDIRECTS.includes(reply.status)) return reply;
    request = redirected(request, reply.status, location);
  }
  throw new Fault(`${first.url.host} redirects more than ${MAX_REDIRECTS} times`);
}

export function isOk({ status }: HttpReply): boolean {
  return status >= 200 && status < 300;
}

/** Undefined if the body is not JSON. */
export function jsonOf({ body }: Pick<HttpReply, 'body'>): unknown {
  try {
    return JSON.parse(body);
  } catch {
    return undefined;
  }
}

/** The body of a reply that is no refusal. */
export function textOf(reply: HttpReply, source: string): string {
  if (!isOk(reply)) throw new Fault(`${source} answered ${reply.status}: ${reply.body.trim()}`);
  return reply.body;
}

/** The body of a reply from an API whose shape is known. */
export function bodyOf<T>(reply: HttpReply, shape: z.ZodType<T>, source: string): T {
  const json = jsonOf({ body: textOf(reply, source) });
  if (json === undefined) throw new Fault(`the reply from ${source} is malformed: it is not JSON`);
  const { data, error } = shape.safeParse(json);
  if (!error) return data;
  const where = error.issues[0]?.path.join('.');
  throw new Fault(`the reply from ${source} is malformed${where ? ` at ${where}` : ''}`);
}

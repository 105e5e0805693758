import * as z from 'zod';
import { Fault } from '../core/analysis/fault.ts';
import { inForm } from '../core/analysis/placeholders.ts';
import { isSet } from '../core/analysis/provider-problems.ts';
import type { Authentication } from '../core/api/analysis.ts';
import type { HttpRequest } from './exchange.ts';
import { bodyOf, isOk, send, urlOf } from './http.ts';
import type { Inquiry } from './inquiry.ts';

export const FORM = 'application/x-www-form-urlencoded';

const tokenReply = z.object({ access_token: z.string().regex(/^[\x21-\x7e]+$/) });

function basic(user: string, password: string, { secrets }: Inquiry): string {
  return `Basic ${secrets.hide(Buffer.from(`${user}:${password}`).toString('base64'))}`;
}

/** The client credentials grant. Servers differ on where the credentials go, so the other place is tried too. */
async function tokenOf(
  { tokenUrl = '', clientId = '', clientSecret = '', scopes = [] }: NonNullable<Authentication['oauth2']>,
  insecure: boolean | undefined,
  inquiry: Inquiry,
): Promise<string> {
  const grant = { grant_type: 'client_credentials', ...(scopes.length > 0 && { scope: scopes.join(' ') }) };
  const request = { url: urlOf(tokenUrl), method: 'POST', insecure };
  const headers = { 'content-type': FORM, accept: 'application/json' };
  const authorization = basic(inForm(clientId), inForm(clientSecret), inquiry);
  let reply = await send(
    { ...request, headers: { ...headers, authorization }, body: `${new URLSearchParams(grant)}` },
    inquiry,
  );
  if (reply.status === 400 || reply.status === 401) {
    const body = `${new URLSearchParams({ ...grant, client_id: clientId, client_secret: clientSecret })}`;
    reply = await send({ ...request, headers, body }, inquiry);
  }
  if (!isOk(reply)) throw new Fault(`the OAuth2 server refused a token with ${reply.status}`);
  return inquiry.secrets.hide(bodyOf(reply, tokenReply, 'the OAuth2 server').access_token);
}

export async function authenticated(
  request: HttpRequest,
  { oauth2, basicAuth, sigv4 }: Authentication = {},
  inquiry: Inquiry,
): Promise<HttpRequest> {
  const as = (authorization: string): HttpRequest => ({
    ...request,
    headers: { ...request.headers, authorization },
  });
  if (isSet(sigv4)) return (await import('./sigv4.ts')).signed(request, sigv4, inquiry);
  if (isSet(oauth2)) return as(`Bearer ${await tokenOf(oauth2, request.insecure, inquiry)}`);
  if (isSet(basicAuth)) return as(basic(basicAuth.username ?? '', basicAuth.password ?? '', inquiry));
  return request;
}

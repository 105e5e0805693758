import { Refusal } from '../../core/kube/refusal.ts';
import { MAX_BYTES } from '../../core/manifest/limits.ts';

/** What Sluice reads of an API Gateway HTTP API (payload 2.0) event. A hand-made one may leave most of it out. */
export interface HttpEvent {
  routeKey?: string;
  rawPath?: string;
  rawQueryString?: string;
  queryStringParameters?: Record<string, string | undefined>;
  pathParameters?: Record<string, string | undefined>;
  headers?: Record<string, string | undefined>;
  body?: string | null;
  isBase64Encoded?: boolean;
  requestContext?: {
    requestId?: string;
    stage?: string;
    http?: { method?: string; path?: string };
    authorizer?: { iam?: { userArn?: string; callerId?: string } };
  };
}

export interface HttpRequest {
  method: string;
  /** With its query. */
  path: string;
  body?: string | Uint8Array;
  headers?: Record<string, string | undefined>;
  sender?: string;
  requestId?: string;
}

export function tooLarge(what: string): Refusal {
  return new Refusal(413, `${what} is larger than ${MAX_BYTES / 1024 / 1024} MiB; send it in parts`);
}

export function isHttpEvent(event: unknown): event is HttpEvent {
  if (typeof event !== 'object' || event === null) return false;
  return 'rawPath' in event || 'routeKey' in event || 'requestContext' in event;
}

/** The event in which API Gateway would deliver a request. */
export function httpEventOf({ method, path, body, headers, sender, requestId }: HttpRequest): HttpEvent {
  const [rawPath = '', ...query] = path.split('?');
  return {
    rawPath,
    rawQueryString: query.join('?'),
    headers,
    body: body instanceof Uint8Array ? Buffer.from(body).toString('base64') : body,
    isBase64Encoded: body instanceof Uint8Array,
    requestContext: { requestId, http: { method, path: rawPath }, authorizer: { iam: { userArn: sender } } },
  };
}

/** The path is what IAM authorised, so it counts before the route's key and parameters. */
export function requestLineOf(event: HttpEvent): { method: string; path: string } {
  const { http, stage } = event.requestContext ?? {};
  const [, keyMethod, template = ''] = /^([A-Z]+) (\/.*)$/.exec(String(event.routeKey)) ?? [];
  const filled = template.replace(/\{(\w+)\}/g, (_, key) =>
    encodeURIComponent(event.pathParameters?.[key] ?? ''),
  );
  const method = http?.method ?? keyMethod;
  const path = event.rawPath ?? http?.path ?? filled;
  if (typeof method !== 'string' || typeof path !== 'string') {
    throw new Refusal(
      400,
      'the event names no method and path; send an HTTP API event of payload version 2.0',
    );
  }
  const staged = stage && path.startsWith(`/${stage}/clusters/`);
  return { method: method.toUpperCase(), path: staged ? path.slice(stage.length + 1) : path };
}

export function headerOf({ headers }: HttpEvent, name: string): string | undefined {
  return Object.entries(headers ?? {}).find(([key]) => key.toLowerCase() === name)?.[1];
}

export function queryOf({ rawQueryString, queryStringParameters }: HttpEvent): Record<string, unknown> {
  return rawQueryString
    ? Object.fromEntries(new URLSearchParams(rawQueryString))
    : { ...queryStringParameters };
}

export function senderOf({ requestContext }: HttpEvent): string {
  const iam = requestContext?.authorizer?.iam;
  return String(iam?.userArn || iam?.callerId || 'unknown');
}

export function bytesOf({ body, isBase64Encoded }: HttpEvent): Uint8Array {
  if (typeof (body ?? '') !== 'string') throw new Refusal(400, "the event's body is not a string");
  const bytes = Buffer.from(body ?? '', isBase64Encoded ? 'base64' : 'utf8');
  if (bytes.length > MAX_BYTES) throw tooLarge('the body');
  return bytes;
}

/** No body is an empty object. */
export function jsonOf(event: HttpEvent): unknown {
  const text = new TextDecoder().decode(bytesOf(event)).trim();
  try {
    return text === '' ? {} : JSON.parse(text);
  } catch (cause) {
    throw new Refusal(400, 'the body is not JSON; send an object such as {"revision": 7}, or nothing', {
      cause,
    });
  }
}

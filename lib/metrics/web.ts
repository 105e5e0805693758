import type { Value } from '../core/analysis/expression/value.ts';
import { Fault } from '../core/analysis/fault.ts';
import { firstMatch, parseJsonPath } from '../core/analysis/json-path.ts';
import type { WebMetric } from '../core/api/analysis.ts';
import { authenticated } from './authentication.ts';
import { headersOf, isOk, jsonOf, send, urlOf } from './http.ts';
import type { Answer, Inquiry } from './inquiry.ts';

export async function askWeb(metric: WebMetric, inquiry: Inquiry): Promise<Answer> {
  const { jsonBody = null, insecure } = metric;
  const headers = headersOf(metric.headers);
  if (jsonBody !== null) headers['content-type'] = 'application/json';
  const body = jsonBody === null ? metric.body || undefined : JSON.stringify(jsonBody);
  const request = { url: urlOf(metric.url), method: metric.method || 'GET', headers, body, insecure };
  const reply = await send(await authenticated(request, metric.authentication, inquiry), inquiry);
  if (!isOk(reply)) throw new Fault(`received non 2xx response code: ${reply.status}`);
  const json = jsonOf(reply) as Value | undefined;
  if (json === undefined) return { result: reply.body, samples: reply.body.trim() || [] };
  const path = metric.jsonPath || '{$}';
  const result = firstMatch(parseJsonPath(path), json);
  if (result === undefined) throw new Fault(`the reply has nothing at ${path}`);
  return { result, text: JSON.stringify(result) };
}

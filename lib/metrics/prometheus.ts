import * as z from 'zod';
import { numberOf } from '../core/analysis/expression/value.ts';
import { Fault, orFault } from '../core/analysis/fault.ts';
import { instantFrom } from '../core/analysis/judge.ts';
import type { PrometheusMetric } from '../core/api/analysis.ts';
import { secondsOf } from '../core/kube/duration.ts';
import type { Instant } from '../core/kube/kube.ts';
import { authenticated, FORM } from './authentication.ts';
import type { HttpReply } from './exchange.ts';
import { bodyOf, headersOf, jsonOf, send, urlUnder } from './http.ts';
import type { Answer, Inquiry } from './inquiry.ts';

const sample = z.tuple([z.number(), z.string()]);
const failure = z.object({ status: z.literal('error'), errorType: z.string().optional(), error: z.string() });
const success = z.object({
  warnings: z.array(z.string()).optional(),
  data: z.discriminatedUnion('resultType', [
    z.object({ resultType: z.enum(['scalar', 'string']), result: sample }),
    z.object({ resultType: z.literal('vector'), result: z.array(z.object({ value: sample })).nullable() }),
    z.object({
      resultType: z.literal('matrix'),
      result: z.array(z.object({ values: z.array(sample) })).nullable(),
    }),
  ]),
});

function parametersOf({ query = '', rangeQuery }: PrometheusMetric, now: Instant): Record<string, string> {
  if (!rangeQuery) return { query };
  function bound(field: 'start' | 'end'): string {
    const at = orFault(() => instantFrom(rangeQuery?.[field] ?? '', now));
    if (at instanceof Fault) throw new Fault(`rangeQuery.${field}: ${at.message}`);
    return String(at / 1000);
  }
  return { query, start: bound('start'), end: bound('end'), step: String(secondsOf(rangeQuery.step ?? '')) };
}

async function ask(metric: PrometheusMetric, method: 'GET' | 'POST', inquiry: Inquiry): Promise<HttpReply> {
  const address = metric.address || inquiry.access.prometheusAddress;
  if (!address) throw new Fault('the metric gives no address, and SLUICE_PROMETHEUS_ADDRESS is not set');
  const url = urlUnder(address, metric.rangeQuery ? '/api/v1/query_range' : '/api/v1/query');
  const form = new URLSearchParams(parametersOf(metric, inquiry.now));
  const request = { url, method, headers: headersOf(metric.headers), insecure: metric.insecure };
  if (method === 'GET') for (const [name, value] of form) url.searchParams.set(name, value);
  else request.headers['content-type'] = FORM;
  const body = method === 'POST' ? `${form}` : undefined;
  return send(await authenticated({ ...request, body }, metric.authentication, inquiry), inquiry);
}

function resultOf(data: z.infer<typeof success>['data']): number | number[] {
  if (data.resultType === 'vector') return (data.result ?? []).map(({ value }) => numberOf(value[1]));
  if (data.resultType === 'matrix')
    return (data.result ?? []).flatMap(({ values }) => values.map(([, value]) => numberOf(value)));
  if (data.resultType === 'scalar') return numberOf(data.result[1]);
  throw new Fault('the query gives a string; it must give numbers');
}

export async function askPrometheus(metric: PrometheusMetric, inquiry: Inquiry): Promise<Answer> {
  let reply = await ask(metric, 'POST', inquiry);
  // A proxy in front of it may pass only reads.
  if ([403, 405, 501].includes(reply.status)) reply = await ask(metric, 'GET', inquiry);
  const { data: refusal } = failure.safeParse(jsonOf(reply));
  if (refusal) throw new Fault(`Prometheus refused the query: ${refusal.error}`);
  const { data, warnings = [] } = bodyOf(reply, success, 'Prometheus');
  const quoted = warnings.map((warning) => `"${warning}"`).join(', ');
  return { result: resultOf(data), metadata: quoted ? { warnings: quoted } : undefined };
}

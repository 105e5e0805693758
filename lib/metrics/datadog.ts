import * as z from 'zod';
import { Fault } from '../core/analysis/fault.ts';
import type { Profile } from '../core/analysis/provider-needs.ts';
import type { DatadogMetric } from '../core/api/analysis.ts';
import { secondsOf } from '../core/kube/duration.ts';
import type { HttpRequest } from './exchange.ts';
import { bodyOf, headersOf, send, urlUnder } from './http.ts';
import type { Answer, Inquiry } from './inquiry.ts';

const DEFAULT_ADDRESS = 'https://api.datadoghq.com';
const NO_DATA: Answer = { result: null, text: '[]' };

const point = z.tuple([z.number(), z.number().nullable()]);
const seriesReply = z.union([
  z.object({ error: z.string().min(1) }),
  z.object({ series: z.array(z.object({ pointlist: z.array(point).nullish() })).nullable() }),
]);

const column = z.union([
  z.object({ type: z.literal('group'), values: z.array(z.array(z.string())) }),
  z.object({ type: z.literal('number').optional(), values: z.array(z.number().nullable()) }),
]);
const refusal = z.object({ errors: z.string().min(1) });
const scalarReply = z.union([
  refusal,
  z.object({ data: refusal }).transform(({ data }) => data),
  z.object({ data: z.object({ attributes: z.object({ columns: z.array(column).nullish() }).optional() }) }),
]);

interface Query {
  address: string;
  headers: HttpRequest['headers'];
  /** In whole seconds. */
  from: number;
  to: number;
}

async function askV1(metric: DatadogMetric, query: Query, inquiry: Inquiry): Promise<Answer> {
  const { address, headers, from, to } = query;
  const url = urlUnder(address, '/api/v1/query');
  url.search = `${new URLSearchParams({ query: metric.query ?? '', from: `${from}`, to: `${to}` })}`;
  const reply = bodyOf(await send({ url, method: 'GET', headers }, inquiry), seriesReply, 'Datadog');
  if ('error' in reply) throw new Fault(`Datadog refused the query: ${reply.error}`);
  // A null marks a period with no data. It is not a zero.
  const last = reply.series?.[0]?.pointlist?.findLast(([, value]) => value !== null);
  return last ? { result: last[1] } : NO_DATA;
}

async function askV2(metric: DatadogMetric, query: Query, inquiry: Inquiry): Promise<Answer> {
  const { address, headers, from, to } = query;
  const queries = Object.entries(metric.query ? { query: metric.query } : (metric.queries ?? {})).map(
    ([name, query]) => ({ data_source: 'metrics', name, query, aggregator: metric.aggregator || 'last' }),
  );
  const formulas = metric.formula ? [{ formula: metric.formula }] : [];
  const attributes = { from: from * 1000, to: to * 1000, queries, formulas };
  const request = {
    url: urlUnder(address, '/api/v2/query/scalar'),
    method: 'POST',
    headers: { ...headers, 'content-type': 'application/json' },
    body: JSON.stringify({ data: { type: 'scalar_request', attributes } }),
  };
  const reply = bodyOf(await send(request, inquiry), scalarReply, 'Datadog');
  if ('errors' in reply) throw new Fault(`Datadog refused the query: ${reply.errors}`);
  const columns = reply.data.attributes?.columns ?? [];
  const tags = columns.filter((each) => each.type === 'group');
  const groups = (columns.find((each) => each.type !== 'group')?.values ?? []).flatMap((value, row) =>
    value === null ? [] : { name: tags.flatMap(({ values }) => values[row] ?? []).join(','), value },
  );
  if (!groups[0]) return NO_DATA;
  if (tags.length === 0) return { result: groups[0].value };
  return { result: groups.map(({ value }) => value), metadata: { groups: JSON.stringify(groups) } };
}

export async function askDatadog(metric: DatadogMetric, profile: Profile, inquiry: Inquiry): Promise<Answer> {
  const { secrets, now } = inquiry;
  const { name: secret, addressKey } = profile;
  const headers = headersOf([
    { key: 'DD-API-KEY', value: await secrets.value(secret, 'api-key') },
    { key: 'DD-APPLICATION-KEY', value: await secrets.value(secret, 'app-key') },
  ]);
  const address = (await secrets.setting(secret, addressKey))?.trim() || DEFAULT_ADDRESS;
  const to = Math.floor(now / 1000);
  const from = to - Math.ceil(secondsOf(metric.interval || '5m') ?? 0);
  return (metric.apiVersion === 'v2' ? askV2 : askV1)(metric, { address, headers, from, to }, inquiry);
}

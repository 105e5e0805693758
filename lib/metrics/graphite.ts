import * as z from 'zod';
import { numberOf } from '../core/analysis/expression/value.ts';
import type { GraphiteMetric } from '../core/api/analysis.ts';
import { bodyOf, send, urlUnder } from './http.ts';
import type { Answer, Inquiry } from './inquiry.ts';

/** Graphite writes an infinite value as 1e9999, which `z.number()` would refuse. */
const value = z.union([z.number(), z.literal([Infinity, -Infinity]), z.string(), z.null()]);
const renderReply = z.array(z.object({ datapoints: z.array(z.tuple([value, z.unknown()])) }));

/** The query is the render API's own query string, such as `target=…&from=-5min`, laid out over any number of lines. */
export async function askGraphite(
  { address = '', query = '' }: GraphiteMetric,
  inquiry: Inquiry,
): Promise<Answer> {
  const url = urlUnder(address, '/render');
  for (const [name, text] of new URLSearchParams(query.replace(/\s+/g, '')))
    url.searchParams.append(name, text);
  url.searchParams.set('format', 'json');
  const [series] = bodyOf(await send({ url, method: 'GET', headers: {} }, inquiry), renderReply, 'Graphite');
  if (!series?.datapoints.length) return { result: [], error: 'no values found' };
  // A null marks a period with no data. It is not a zero.
  const result = series.datapoints.flatMap(([point]) =>
    typeof point === 'string' ? numberOf(point) : (point ?? []),
  );
  return { result, text: `[${result.map((point) => point.toFixed(6)).join()}]` };
}

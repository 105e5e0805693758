import { CsvError, parse } from 'csv-parse/sync';
import { formatValue, numberOf, timeAt, type Value } from '../core/analysis/expression/value.ts';
import { Fault } from '../core/analysis/fault.ts';
import type { Profile } from '../core/analysis/provider-needs.ts';
import type { InfluxdbMetric } from '../core/api/analysis.ts';
import { headersOf, send, textOf, urlUnder } from './http.ts';
import type { Answer, Inquiry } from './inquiry.ts';

const MALFORMED = 'the reply from InfluxDB is malformed: it is not annotated CSV';

function rowsOf(text: string): string[][] {
  try {
    return parse(text, {
      relax_column_count: true,
      skip_empty_lines: true,
      record_delimiter: ['\r\n', '\n'],
    });
  } catch (error) {
    throw error instanceof CsvError ? new Fault(MALFORMED) : error;
  }
}

function typed(text: string | undefined, datatype = ''): Value {
  if (!text) return null;
  if (['double', 'long', 'unsignedLong'].includes(datatype)) return numberOf(text);
  if (datatype.startsWith('dateTime')) return timeAt(Date.parse(text));
  return datatype === 'boolean' ? text === 'true' : text;
}

/** The `_value` of each record. Each table with new columns begins with its annotations, then a header. */
function valuesIn(text: string): Value[] {
  const values: Value[] = [];
  const annotations = new Map<string, string[]>();
  let header: string[] | undefined;
  for (const row of rowsOf(text)) {
    const datatypes = annotations.get('#datatype');
    if (row[0]?.startsWith('#')) {
      annotations.set(row[0], row);
      header = undefined;
    } else if (datatypes?.length !== row.length) throw new Fault(MALFORMED);
    else if (!header) header = row;
    // A query that fails after its first record still has the status 200. What came before is not the whole result.
    else if (header[1] === 'error') throw new Fault(`InfluxDB could not finish the query: ${row[1]}`);
    else {
      const column = header.indexOf('_value');
      values.push(typed(row[column] || annotations.get('#default')?.[column], datatypes[column]));
    }
  }
  return values;
}

export async function askInfluxdb(
  { query }: InfluxdbMetric,
  profile: Profile,
  inquiry: Inquiry,
): Promise<Answer> {
  const { secrets } = inquiry;
  async function setting(key: string): Promise<string> {
    const value = (await secrets.setting(profile.name, key))?.trim();
    if (!value) throw new Fault(`Secret ${profile.name} has no key "${key}"`);
    return value;
  }
  const url = urlUnder(await setting(profile.addressKey), '/api/v2/query');
  url.searchParams.set('org', await setting('org'));
  const headers = headersOf([
    { key: 'Authorization', value: `Token ${secrets.hide(await setting('authToken'))}` },
    { key: 'Content-Type', value: 'application/json' },
  ]);
  const body = JSON.stringify({ query, type: 'flux', dialect: { annotations: ['datatype', 'default'] } });
  const result = valuesIn(textOf(await send({ url, method: 'POST', headers, body }, inquiry), 'InfluxDB'));
  if (result.length === 0) return { result, error: 'no results returned from flux query' };
  const samples = result.filter((value) => value !== null);
  return { result, samples, text: `[${result.map(formatValue).join(' ')}]` };
}

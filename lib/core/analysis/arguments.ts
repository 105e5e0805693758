import type { Argument, Metric, WebMetric } from '../api/analysis.ts';
import { Fault } from './fault.ts';
import { type Encoding, fill, inCondition, inForm, inJson, inUrl, type Lookup } from './placeholders.ts';

const MAX_DEPTH = 64;

/** `secrets` is by argument name. Without it a Secret's placeholder stays as it is, which does for planning. */
export function argumentLookup(
  args: readonly Argument[] = [],
  secrets?: ReadonlyMap<string, string>,
): Lookup {
  const values = new Map(
    args.map(({ name, value, valueFrom }) => [
      `args.${name}`,
      valueFrom?.secretKeyRef ? (secrets?.get(name) ?? `{{args.${name}}}`) : value,
    ]),
  );
  return (name) => values.get(name);
}

function bodyEncodingOf({ headers = [], body = '' }: WebMetric): Encoding | undefined {
  const type = headers.find(({ key }) => key.toLowerCase() === 'content-type')?.value ?? '';
  if (/x-www-form-urlencoded/i.test(type)) return (value, before) => (before ? inForm(value) : value);
  return /json/i.test(type) || /^\s*(?:\[|\{(?!\{))/.test(body) ? inJson : undefined;
}

function encodingAt(path: string, { provider }: Metric): Encoding | undefined {
  if (/^\.(?:success|failure)Condition$|^\.provider\.prometheus\.rangeQuery\.(?:start|end)$/.test(path))
    return inCondition;
  if (
    /^\.provider\.(?:web|prometheus|graphite)\.(?:url|address|authentication\.oauth2\.tokenUrl)$/.test(path)
  )
    return inUrl;
  // This query is a form, from which all white space is dropped.
  if (path === '.provider.graphite.query')
    return (value, before) => (before.trim() ? inForm(value.replace(/\s+/g, '')) : value);
  return path === '.provider.web.body' && provider.web ? bodyEncodingOf(provider.web) : undefined;
}

/** The metric with its arguments in place. Strings are filled one by one, so a value never adds a field. */
export function resolveMetric(metric: Metric, lookup: Lookup): Metric {
  function resolved(value: unknown, path: string, depth: number): unknown {
    if (depth > MAX_DEPTH) throw new Fault(`the metric is nested more than ${MAX_DEPTH} deep`);
    if (typeof value === 'string') return fill(value, lookup, encodingAt(path, metric));
    if (Array.isArray(value)) return value.map((item) => resolved(item, `${path}[]`, depth + 1));
    if (value === null || typeof value !== 'object') return value;
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [
        fill(key, lookup),
        resolved(item, `${path}.${key}`, depth + 1),
      ]),
    );
  }
  return resolved(metric, '', 0) as Metric;
}

/** The Secrets that a metric draws on, by argument name. No other is read for it. */
export function secretsUsedBy(
  metric: Metric,
  args: readonly Argument[] = [],
): Map<string, { name: string; key: string }> {
  const used = new Map<string, { name: string; key: string }>();
  const lookup = argumentLookup(args);
  resolveMetric(metric, (placeholder) => {
    const arg = args.findLast(({ name }) => `args.${name}` === placeholder);
    if (arg?.valueFrom?.secretKeyRef) used.set(arg.name, arg.valueFrom.secretKeyRef);
    return lookup(placeholder);
  });
  return used;
}

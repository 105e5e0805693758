import type {
  Authentication,
  CloudWatchMetric,
  DatadogMetric,
  GraphiteMetric,
  MetricProvider,
  PrometheusMetric,
  WebMetric,
} from '../api/analysis.ts';
import { PROVIDERS } from '../api/schema/providers.ts';
import { type Problem, under, when } from '../kube/problem.ts';
import {
  choiceProblems,
  durationProblems,
  expressionProblems,
  faultProblems,
  isKnown,
  urlProblems,
} from './field-problems.ts';
import { parseJsonPath } from './json-path.ts';
import { wholeNumberOf } from './limits.ts';
import { hasPlaceholder } from './placeholders.ts';

const AGGREGATORS = ['avg', 'min', 'max', 'sum', 'last', 'percentile', 'mean', 'l2norm', 'area'];
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
/** These would send a request somewhere else than its URL says, or change where it ends. */
const FRAMING = /^(?:host|content-length|transfer-encoding|upgrade)$/i;

/** Argo writes `{}` for each way of authenticating that is not used. */
export function isSet<T extends object>(settings: T | undefined): settings is T {
  return Object.values(settings ?? {}).some(Boolean);
}

function missing<T extends object>(settings: T, fields: readonly (keyof T & string)[]): Problem[] {
  return fields.flatMap((field) => when(!settings[field], [field], 'is required', 'add it'));
}

function headerProblems(headers: WebMetric['headers'] = []): Problem[] {
  return headers.flatMap(({ key }, at) => [
    ...when(isKnown(key) && !HEADER_NAME.test(key), ['headers', at, 'key'], 'must be the name of a header'),
    ...when(FRAMING.test(key), ['headers', at, 'key'], `${key} is set by Sluice`, 'remove it'),
  ]);
}

function authenticationProblems({ sigv4, oauth2, basicAuth }: Authentication = {}): Problem[] {
  return under(
    ['authentication'],
    [
      ...when(
        [sigv4, oauth2, basicAuth].filter(isSet).length > 1,
        [],
        'must have only one of sigv4, oauth2 and basicAuth',
      ),
      ...when(
        sigv4?.profile,
        ['sigv4', 'profile'],
        'is not supported',
        'name a roleArn that the operator granted',
      ),
      ...under(['oauth2'], isSet(oauth2) ? missing(oauth2, ['tokenUrl', 'clientId', 'clientSecret']) : []),
      ...urlProblems(oauth2?.tokenUrl, ['oauth2', 'tokenUrl']),
      ...under(['basicAuth'], isSet(basicAuth) ? missing(basicAuth, ['username', 'password']) : []),
    ],
  );
}

function prometheusProblems(metric: PrometheusMetric): Problem[] {
  const range = metric.rangeQuery;
  return [
    ...missing(metric, ['query']),
    ...urlProblems(metric.address, ['address']),
    ...headerProblems(metric.headers),
    ...authenticationProblems(metric.authentication),
    ...under(
      ['rangeQuery'],
      [
        ...(range ? missing(range, ['start', 'end', 'step']) : []),
        ...expressionProblems(range?.start, ['start'], []),
        ...expressionProblems(range?.end, ['end'], []),
        ...durationProblems(range?.step, ['step']),
      ],
    ),
  ];
}

function webProblems(metric: WebMetric): Problem[] {
  const { url, method, headers, body, jsonBody, jsonPath, authentication } = metric;
  const json = jsonBody !== undefined && jsonBody !== null;
  return [
    ...urlProblems(url, ['url']),
    ...choiceProblems(method, ['method'], ['GET', 'POST', 'PUT']),
    ...when(body && json, ['jsonBody'], 'cannot be used together with body', 'remove one'),
    ...when((body || json) && (method || 'GET') === 'GET', ['method'], 'must be POST or PUT to send a body'),
    ...(isKnown(jsonPath)
      ? faultProblems(['jsonPath'], 'correct the path', () => parseJsonPath(jsonPath))
      : []),
    ...when(
      isSet(authentication?.sigv4),
      ['authentication', 'sigv4'],
      'is supported only for prometheus',
      'remove it',
    ),
    ...headerProblems(headers),
    ...authenticationProblems(authentication),
  ];
}

function datadogProblems(metric: DatadogMetric): Problem[] {
  const { apiVersion, query, formula, aggregator } = metric;
  const queries = Object.keys(metric.queries ?? {}).length;
  const v1 = (apiVersion || 'v1') === 'v1';
  return [
    ...choiceProblems(apiVersion, ['apiVersion'], ['v1', 'v2']),
    ...when(!query === (queries === 0), [], 'must have either query or queries'),
    ...when(v1 && queries > 0, ['queries'], 'needs apiVersion v2', 'set that, or use query'),
    ...when(v1 && aggregator, ['aggregator'], 'needs apiVersion v2', 'set that, or remove this'),
    ...when(formula && queries === 0, ['formula'], 'needs queries', 'name each query there'),
    ...when(
      !formula && queries > 1,
      ['formula'],
      'is required with more than one query',
      'add one that combines them',
    ),
    ...choiceProblems(aggregator, ['aggregator'], AGGREGATORS),
    ...durationProblems(metric.interval, ['interval']),
    ...durationProblems(metric.requestTimeout, ['requestTimeout']),
  ];
}

function graphiteProblems(metric: GraphiteMetric): Problem[] {
  const { address, query } = metric;
  return [
    ...missing(metric, ['address', 'query']),
    ...urlProblems(address, ['address']),
    ...when(
      isKnown(query) && !/(^|&)\s*target(\[\]|%5B%5D)?\s*=/i.test(query),
      ['query'],
      'names no target',
      'write it as target=…, with any other parameter after an &',
    ),
  ];
}

function cloudWatchProblems({ interval, metricDataQueries = [] }: CloudWatchMetric): Problem[] {
  const isBad = (period?: string | number): boolean =>
    !hasPlaceholder(period) && !(wholeNumberOf(period, 1) > 0);
  return [
    ...durationProblems(interval, ['interval']),
    ...metricDataQueries.flatMap(({ id, expression, metricStat, period }, at) => {
      const path = ['metricDataQueries', at];
      return [
        ...when(!id, [...path, 'id'], 'is required', 'add it'),
        ...when(!expression === !metricStat, path, 'must have either expression or metricStat'),
        ...when(isBad(period), [...path, 'period'], 'must be a number of seconds'),
        ...when(isBad(metricStat?.period), [...path, 'metricStat', 'period'], 'must be a number of seconds'),
      ];
    }),
  ];
}

export function providerKindProblems(provider: MetricProvider): Problem[] {
  const named = Object.entries(provider).flatMap(([name, settings]) => (settings ? name : []));
  const other = named.find((name) => !PROVIDERS.some((each) => each === name));
  if (other) return when(true, [other], 'is not supported', `use one of ${PROVIDERS.join(', ')}`);
  return when(named.length !== 1, [], `must have exactly one of ${PROVIDERS.join(', ')}`);
}

export function providerProblems(provider: MetricProvider): Problem[] {
  const unknown = providerKindProblems(provider);
  if (unknown.length > 0) return unknown;
  const { prometheus, web, datadog, newRelic, influxdb, graphite, cloudWatch } = provider;
  return [
    ...under(['prometheus'], prometheus ? prometheusProblems(prometheus) : []),
    ...under(['web'], web ? webProblems(web) : []),
    ...under(['datadog'], datadog ? datadogProblems(datadog) : []),
    ...under(['newRelic'], newRelic ? missing(newRelic, ['query']) : []),
    ...under(['influxdb'], influxdb ? missing(influxdb, ['query']) : []),
    ...under(['graphite'], graphite ? graphiteProblems(graphite) : []),
    ...under(['cloudWatch'], cloudWatch ? cloudWatchProblems(cloudWatch) : []),
  ];
}

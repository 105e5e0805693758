import { ARGO_NAMESPACE } from '../../dropin/argo.ts';
import { run } from './runs.ts';

/** Argo reads a provider's Secret in its own namespace, and Sluice in the run's. */
const secrets = (name: string, stringData: object) =>
  [undefined, ARGO_NAMESPACE].map((namespace) => ({
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name, namespace },
    stringData,
  }));

const asked = (
  name: string,
  metrics: [successCondition: string, settings: object][],
  beside: object[] = [],
) =>
  run(
    name,
    {
      metrics: metrics.map(([successCondition, settings], index) => ({
        name: `metric-${index}`,
        successCondition,
        consecutiveErrorLimit: 0,
        provider: { [name]: settings },
      })),
    },
    undefined,
    beside,
  );

const V2 = {
  apiVersion: 'v2',
  queries: { a: 'sum:errors{*}', b: 'sum:requests{*}' },
  formula: 'a/b',
  aggregator: 'sum',
  interval: '1m',
  requestTimeout: '20s',
  secretRef: { name: 'datadog', namespaced: true },
};

export const PROVIDERS = [
  asked(
    'datadog',
    [
      ['result < 1', { apiVersion: 'v1', interval: '5m', requestTimeout: '10s', query: 'sum:errors{*}' }],
      ['default(result, 0) < 1', V2],
    ],
    secrets('datadog', { address: 'METRICS/datadog', 'api-key': 'first-key', 'app-key': 'second-key' }),
  ),
  asked(
    'newRelic',
    [['result.rate < 1', { profile: 'relic', query: 'FROM Transaction SELECT rate', timeout: 10 }]],
    secrets('relic', {
      'personal-api-key': 'first-key',
      'account-id': '4711',
      'base-url-nerdgraph': 'METRICS/graphql',
    }),
  ),
  asked(
    'influxdb',
    [['result[0] < 1', { profile: 'flux', query: 'from(bucket: "shop")' }]],
    secrets('flux', { address: 'METRICS/influxdb', authToken: 'first-key', org: 'shop' }),
  ),
  asked('graphite', [['result[0] < 1', { address: 'METRICS', query: 'target=errors&from=-5min' }]]),
];

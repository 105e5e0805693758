/** What each provider needs before it can measure. */
import type { MetricProvider } from '../api/analysis.ts';

/** The Secret that holds a provider's address and credentials. A template cannot send them anywhere else. */
export interface Profile {
  name: string;
  /** Those that it must have. */
  keys: readonly string[];
  /** The key that has the address, unless the provider's public one is meant. */
  addressKey: string;
}

export function profileOf({ datadog, newRelic, influxdb }: MetricProvider): Profile | undefined {
  if (newRelic)
    return {
      name: newRelic.profile || 'newrelic',
      keys: ['personal-api-key', 'account-id'],
      addressKey: 'base-url-nerdgraph',
    };
  if (influxdb)
    return {
      name: influxdb.profile || 'influxdb',
      keys: ['address', 'authToken', 'org'],
      addressKey: 'address',
    };
  return (
    datadog && {
      name: datadog.secretRef?.name || 'datadog',
      keys: ['api-key', 'app-key'],
      addressKey: 'address',
    }
  );
}

/** The same address and credentials, with a query that needs no argument. */
export function harmless(provider: MetricProvider): MetricProvider {
  const { prometheus, datadog, newRelic, influxdb, graphite, cloudWatch, web, job } = provider;
  if (prometheus) return { prometheus: { ...prometheus, query: 'vector(1)', rangeQuery: undefined } };
  if (datadog) return { datadog: { secretRef: datadog.secretRef, query: 'avg:system.cpu.idle{*}' } };
  if (newRelic)
    return {
      newRelic: { profile: newRelic.profile, query: 'SELECT count(*) FROM Transaction SINCE 1 minute ago' },
    };
  if (influxdb) return { influxdb: { profile: influxdb.profile, query: 'buckets() |> limit(n: 1)' } };
  if (graphite) return { graphite: { address: graphite.address, query: 'target=constantLine(1)' } };
  if (web) return { web: { url: web.url, headers: web.headers, authentication: web.authentication } };
  if (!cloudWatch) return { job };
  const metricStat = { metric: { namespace: 'Sluice', metricName: 'Doctor' }, period: 60, stat: 'Sum' };
  return { cloudWatch: { metricDataQueries: [{ id: 'doctor', metricStat }] } };
}

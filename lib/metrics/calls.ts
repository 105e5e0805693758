/** The requests that a provider will make, in as much detail as decides whether they are allowed. */
import { isSet } from '../core/analysis/provider-problems.ts';
import type { MetricProvider } from '../core/api/analysis.ts';
import type { MetricPolicy } from './policy.ts';

export interface Call {
  address?: string;
  /** Below the address. */
  path?: string;
  method: string;
  /** Their names, in lower case. */
  headers: readonly string[];
}

const AUTHORIZED = ['authorization'];

/** Those to addresses that the template gives. */
export function callsOf({ prometheus, web, graphite }: MetricProvider, policy: MetricPolicy): Call[] {
  const { headers: given = [], authentication = {} } = prometheus ?? web ?? {};
  const { oauth2, basicAuth, sigv4 } = authentication;
  const headers = [
    ...given.map(({ key }) => key.toLowerCase()),
    ...(isSet(oauth2) || isSet(basicAuth) || isSet(sigv4) ? AUTHORIZED : []),
  ];
  const address = prometheus?.address || policy.prometheusAddress;
  return [
    prometheus && { address, path: '/api/v1/query', method: 'POST', headers },
    web && { address: web.url, method: web.method || 'GET', headers },
    graphite && { address: graphite.address, path: '/render', method: 'GET', headers: [] },
    oauth2 && { address: oauth2.tokenUrl, method: 'POST', headers: AUTHORIZED },
  ].flatMap((call) => call ?? []);
}

/** The one to the address in the provider's Secret. */
export function profileCallOf({ datadog, influxdb }: MetricProvider, address: string | undefined): Call {
  if (influxdb) return { address, path: '/api/v2/query', method: 'POST', headers: AUTHORIZED };
  return { address, path: datadog && '/api/v1/query', method: 'POST', headers: [] };
}

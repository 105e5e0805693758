/** What a metric is sure to lack, as far as can be told with no request to its provider. */
import { isIP } from 'node:net';
import { ApiError } from '../cluster/cluster.ts';
import { isGranted, type Right } from '../cluster/rights.ts';
import { argumentLookup, resolveMetric, secretsUsedBy } from '../core/analysis/arguments.ts';
import { Fault } from '../core/analysis/fault.ts';
import { profileOf } from '../core/analysis/provider-needs.ts';
import { isSet } from '../core/analysis/provider-problems.ts';
import type { Argument, Metric, MetricProvider } from '../core/api/analysis.ts';
import { proxyGrantOf, roleOf, secretGrantOf } from './grants.ts';
import { addressesOf, checkHost, hostOf } from './guard.ts';
import type { Inquiry } from './inquiry.ts';
import { atProfile, isShareable } from './profile.ts';
import { Secrets } from './secrets.ts';
import { proxyRightOf, serviceOf } from './service-proxy.ts';

export interface Foresight extends Omit<Inquiry, 'secrets'> {
  /** Whose rights count, if not the caller's own. */
  group?: string;
  /** Where a Secret that is missing might be shared from. */
  sharedFrom?: string;
}

export interface Lacks {
  /** Each with its remedy. */
  lacks: string[];
  /** The answer depends on who asks. */
  usesGrants: boolean;
}

/** In fixed words. The server's may differ each time, and each would be stored, and prompt another step. */
const UNANSWERED = 'the API server did not answer when its grants were checked';

/** Any other refusal, such as that of a server with no access reviews, would hold the release for good. */
const isPassing = ({ status }: ApiError): boolean => status < 400 || status === 429 || status >= 500;

interface Call {
  address?: string;
  method: string;
}

function callsOf({ prometheus, web, graphite }: MetricProvider, { access }: Inquiry): Call[] {
  const { oauth2 } = (prometheus ?? web)?.authentication ?? {};
  return [
    prometheus && { address: prometheus.address || access.prometheusAddress, method: 'POST' },
    web && { address: web.url, method: web.method || 'GET' },
    graphite && { address: graphite.address, method: 'GET' },
    oauth2 && { address: oauth2.tokenUrl, method: 'POST' },
  ].flatMap((call) => call ?? []);
}

class Survey implements Lacks {
  readonly lacks: string[] = [];
  usesGrants = false;
  readonly #foresight: Foresight;

  constructor(foresight: Foresight) {
    this.#foresight = foresight;
  }

  async noting<T>(look: () => T | Promise<T>, more = ''): Promise<T | undefined> {
    try {
      return await look();
    } catch (error) {
      if (error instanceof Fault) this.lacks.push(error.message + more);
      else if (!(error instanceof ApiError)) throw error;
      else if (isPassing(error)) this.lacks.push(UNANSWERED);
      return undefined;
    }
  }

  async #require(right: Right, grant: string): Promise<void> {
    const { cluster, group } = this.#foresight;
    const granted = await isGranted(cluster, right, group).catch((error) => {
      if (!group || !(error instanceof ApiError) || error.status !== 403) throw error;
      throw new Fault(`${grant} (unless that is done: you may not check)`);
    });
    if (granted === false) throw new Fault(grant);
  }

  /** The values of the keys, if they can be read. */
  async secret(
    { secrets, namespace }: Inquiry,
    name: string,
    keys: readonly string[],
    more = '',
  ): Promise<string[] | undefined> {
    this.usesGrants = true;
    const grant = secretGrantOf(namespace, name);
    const read = (): Promise<string[]> => Promise.all(keys.map((key) => secrets.value(name, key)));
    if (!this.#foresight.group) return this.noting(read, more);
    await this.noting(() => this.#require({ verb: 'get', resource: 'secrets', namespace, name }, grant));
    // That the caller may not read it says nothing of the group.
    return this.noting(
      () => read().catch((error) => (error.message === grant ? undefined : Promise.reject(error))),
      more,
    );
  }

  /** A name is not looked up: one that does not resolve now may in a minute. */
  async call(inquiry: Inquiry, { address = '', method }: Call): Promise<void> {
    const unknown = /^[^/]*(\/\/)?[^/]*\{\{/.test(address);
    if (unknown || !URL.canParse(address)) return;
    const url = new URL(address);
    await this.noting(async () => {
      checkHost(inquiry.access, url);
      const host = hostOf(url).replace(/^\[|\]$/g, '');
      if (isIP(host) || host === 'localhost') await addressesOf(inquiry.access, url);
      const service = await serviceOf(url, inquiry);
      if (!service) return;
      this.usesGrants = true;
      await this.#require(
        proxyRightOf(service, url, method),
        proxyGrantOf(service.namespace ?? '', service.name),
      );
    });
  }

  async profile(provider: MetricProvider, own: Inquiry): Promise<void> {
    const { name, keys = [], addressKey = '' } = profileOf(provider) ?? {};
    const inquiry = name && !name.includes('{{') && (await this.noting(() => atProfile(provider, own)));
    if (!inquiry) return;
    const { sharedFrom = 'NAMESPACE' } = this.#foresight;
    const sharing =
      inquiry === own && isShareable(provider)
        ? `. Or share one with every namespace: SLUICE_SHARED_SECRETS=${sharedFrom}/${name}`
        : '';
    if (!(await this.secret(inquiry, name, keys, sharing))) return;
    const address = await inquiry.secrets.setting(name, addressKey);
    await this.call(inquiry, { address: address?.trim(), method: 'POST' });
  }
}

export async function lacksOf(
  source: Metric,
  args: Argument[] | undefined,
  foresight: Foresight,
): Promise<Lacks> {
  const secrets = new Secrets(foresight.cluster, foresight.namespace);
  const inquiry = { ...foresight, secrets };
  const survey = new Survey(foresight);
  const values = new Map<string, string>();
  for (const [argument, { name, key }] of secretsUsedBy(source, args)) {
    const [value] = (await survey.secret(inquiry, name, [key])) ?? [];
    if (value !== undefined) values.set(argument, value);
  }
  const { provider } =
    (await survey.noting(() => resolveMetric(source, argumentLookup(args, values)))) ?? source;
  await survey.profile(provider, inquiry);
  for (const call of callsOf(provider, inquiry)) await survey.call(inquiry, call);
  if (provider.prometheus && !provider.prometheus.address && !inquiry.access.prometheusAddress)
    survey.lacks.push('the metric gives no address, and SLUICE_PROMETHEUS_ADDRESS is not set');
  const { sigv4 } = provider.prometheus?.authentication ?? {};
  const roleArn = isSet(sigv4) ? sigv4.roleArn : undefined;
  if ((provider.cloudWatch || isSet(sigv4)) && !roleArn?.includes('{{')) {
    survey.usesGrants = true;
    await survey.noting(() => roleOf(inquiry, roleArn));
  }
  return { lacks: survey.lacks.map((lack) => secrets.redact(lack)), usesGrants: survey.usesGrants };
}

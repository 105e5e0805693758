/** What a metric is sure to lack, as far as can be told with no request to its provider. */
import { isIP } from 'node:net';
import { ApiError } from '../cluster/cluster.ts';
import { isGranted, type Right } from '../cluster/rights.ts';
import { argumentLookup, resolveMetric, secretsUsedBy } from '../core/analysis/arguments.ts';
import { Fault } from '../core/analysis/fault.ts';
import { profileOf } from '../core/analysis/provider-needs.ts';
import { isSet } from '../core/analysis/provider-problems.ts';
import type { Argument, Metric, MetricProvider } from '../core/api/analysis.ts';
import { type Call, callsOf, profileCallOf } from './calls.ts';
import { proxyGrantOf, roleOf, secretGrantOf, sharingOf } from './grants.ts';
import { addressesOf, checkHost, hostOf } from './guard.ts';
import type { Inquiry } from './inquiry.ts';
import { atProfile, isShareable } from './profile.ts';
import { Secrets } from './secrets.ts';
import { checkProxied, proxyRightOf, serviceOf } from './service-proxy.ts';

export interface Foresight extends Omit<Inquiry, 'secrets'> {
  /** Whose rights count, if not the caller's own. */
  group?: string;
  /** Where a Secret that is missing might be shared from. */
  sharedFrom?: string;
}

/** An argument that is known only in the release stands in the scheme or the host. */
const UNKNOWN_HOST = /^[^/]*(\/\/)?[^/]*\{\{/;

/** Any other refusal, such as that of a server with no access reviews, would hold the release for good. */
const isPassing = ({ status }: ApiError): boolean => status < 400 || status === 429 || status >= 500;

class Survey {
  /** Each with its remedy. */
  readonly lacks: string[] = [];
  readonly #foresight: Foresight;

  constructor(foresight: Foresight) {
    this.#foresight = foresight;
  }

  /** A `Fault` is noted as a lack, with `more` after it. */
  async noting<T>(look: () => T | Promise<T>, more = ''): Promise<T | undefined> {
    try {
      return await look();
    } catch (error) {
      if (error instanceof Fault) this.lacks.push(error.message + more);
      else if (!(error instanceof ApiError)) throw error;
      else if (isPassing(error)) this.lacks.push(error.message);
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

  /** What `read` gives, if the Secret can be read. */
  async secret<T>(
    namespace: string,
    name: string,
    read: () => Promise<T>,
    more = '',
  ): Promise<T | undefined> {
    if (!this.#foresight.group) return this.noting(read, more);
    const grant = secretGrantOf(namespace, name);
    await this.noting(() => this.#require({ verb: 'get', resource: 'secrets', namespace, name }, grant));
    // That the caller may not read it says nothing of the group.
    return this.noting(
      () => read().catch((error) => (error.message === grant ? undefined : Promise.reject(error))),
      more,
    );
  }

  /** A name is not looked up: one that does not resolve now may in a minute. */
  async call(inquiry: Inquiry, { address = '', path = '', method, headers }: Call): Promise<void> {
    if (UNKNOWN_HOST.test(address) || !URL.canParse(address)) return;
    const url = new URL(address);
    url.pathname = url.pathname.replace(/\/$/, '') + path;
    const service = await this.noting(async () => {
      checkHost(inquiry.access, url);
      const host = hostOf(url).replace(/^\[|\]$/g, '');
      if (isIP(host) || host === 'localhost') await addressesOf(inquiry.access, url);
      return serviceOf(url, inquiry);
    });
    if (!service) return;
    const { namespace = '', name } = service;
    await this.noting(() => this.#require(proxyRightOf(service, url, method), proxyGrantOf(namespace, name)));
    await this.noting(async () => {
      await checkProxied(url, headers, service, inquiry);
      // One of the Rollout's own namespace may be an experiment's, which the release is yet to make.
      if (namespace !== this.#foresight.namespace && !(await inquiry.cluster.get(service)))
        throw new Fault(`Service ${namespace}/${name} not found; create it, or mend the metric's address`);
    });
  }

  async profile(provider: MetricProvider, own: Inquiry): Promise<void> {
    const profile = profileOf(provider);
    if (!profile || profile.name.includes('{{')) return;
    const { name, keys, addressKey } = profile;
    const inquiry = await this.noting(() => atProfile(provider, own));
    if (!inquiry) return;
    const { secrets, namespace } = inquiry;
    const { sharedFrom = 'NAMESPACE' } = this.#foresight;
    const sharing = inquiry === own && isShareable(provider) ? `. ${sharingOf(sharedFrom, name)}` : '';
    const data = await this.secret(namespace, name, () => secrets.dataOf(name), sharing);
    if (!data) return;
    for (const key of keys.filter((each) => !data[each]))
      this.lacks.push(`Secret ${namespace}/${name} has no key "${key}"`);
    await this.call(inquiry, profileCallOf(provider, (await secrets.setting(name, addressKey))?.trim()));
  }
}

export async function lacksOf(
  source: Metric,
  args: Argument[] | undefined,
  foresight: Foresight,
): Promise<string[]> {
  const { cluster, namespace, access } = foresight;
  const secrets = new Secrets(cluster, namespace);
  const inquiry = { ...foresight, secrets };
  const survey = new Survey(foresight);
  const values = new Map<string, string>();
  for (const [argument, { name, key }] of secretsUsedBy(source, args)) {
    const value = await survey.secret(namespace, name, () => secrets.value(name, key));
    if (value !== undefined) values.set(argument, value);
  }
  const { provider } =
    (await survey.noting(() => resolveMetric(source, argumentLookup(args, values)))) ?? source;
  await survey.profile(provider, inquiry);
  for (const call of callsOf(provider, access)) await survey.call(inquiry, call);
  if (provider.prometheus && !provider.prometheus.address && !access.prometheusAddress)
    survey.lacks.push('the metric gives no address, and SLUICE_PROMETHEUS_ADDRESS is not set');
  const { sigv4 } = provider.prometheus?.authentication ?? {};
  const roleArn = isSet(sigv4) ? sigv4.roleArn : undefined;
  if ((provider.cloudWatch || isSet(sigv4)) && !roleArn?.includes('{{'))
    await survey.noting(() => roleOf(inquiry, roleArn));
  return survey.lacks.map((lack) => secrets.redact(lack));
}

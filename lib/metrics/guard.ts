import { BlockList, isIP } from 'node:net';
import { codeOf, messageOf } from '../cluster/failures.ts';
import { Fault } from '../core/analysis/fault.ts';
import type { MetricPolicy } from './policy.ts';

/** An IPv4 range also covers its IPv4-mapped form, and is repeated under the prefix that NAT64 translates. */
function rangesOf(...ranges: string[]): BlockList {
  const list = new BlockList();
  for (const range of ranges) {
    const [address = '', bits] = range.split('/');
    if (isIP(address) === 6) list.addSubnet(address, Number(bits), 'ipv6');
    else {
      list.addSubnet(address, Number(bits), 'ipv4');
      list.addSubnet(`64:ff9b::${address}`, 96 + Number(bits), 'ipv6');
    }
  }
  return list;
}

/** Lambda's runtime API listens here. A connection to an unspecified address reaches this machine too. */
const LOOPBACK = rangesOf('127.0.0.0/8', '0.0.0.0/8', '::1/128', '::/128');
/** Where instance metadata and container credentials are served. */
const LINK_LOCAL = rangesOf('169.254.0.0/16', 'fe80::/10', 'fd00:ec2::/32');

export function hostOf(url: URL): string {
  return url.hostname.replace(/\.$/, '');
}

export function portOf(url: URL): string {
  return url.port || (url.protocol === 'https:' ? '443' : '80');
}

function matches(pattern: string, url: URL): boolean {
  const [, name = '', port] = /^(.*?)(?::(\d+))?$/.exec(pattern) ?? [];
  const named = name.startsWith('*.') ? hostOf(url).endsWith(name.slice(1)) : hostOf(url) === name;
  return named && (port === undefined || port === portOf(url));
}

/** Throws unless the operator lets templates name this host. */
export function checkHost({ allowedHosts }: MetricPolicy, url: URL): void {
  if (url.protocol !== 'http:' && url.protocol !== 'https:')
    throw new Fault(`only http and https are allowed, not ${url.protocol}`);
  if (allowedHosts && !allowedHosts.some((pattern) => matches(pattern, url)))
    throw new Fault(`${url.host} is not an allowed host; an operator can add it to SLUICE_METRIC_HOSTS`);
}

/** Where a request for the URL may connect. One forbidden address among a name's refuses them all. */
export async function addressesOf(access: MetricPolicy, url: URL): Promise<string[]> {
  const host = url.hostname.replace(/^\[|\]$/g, '');
  const addresses = isIP(host)
    ? [host]
    : await access.resolve(host).catch((error) => {
        throw new Fault(
          `cannot resolve ${host} (${codeOf(error) || messageOf(error)}); for a Service write NAME.NAMESPACE.svc`,
        );
      });
  for (const address of addresses) {
    const bare = address.replace(/%.*/, '');
    const family = isIP(bare) === 6 ? 'ipv6' : 'ipv4';
    if (LINK_LOCAL.check(bare, family))
      throw new Fault(`${url.host} is a link-local address, which no metric may reach`);
    if (!access.loopback && LOOPBACK.check(bare, family))
      throw new Fault(
        `${url.host} is a loopback address, which a metric may reach only under \`sluice run\``,
      );
  }
  return addresses;
}

import { lookup } from 'node:dns/promises';
import { lazily } from '../cluster/aws-call.ts';
import { exchange } from './exchange.ts';
import { type AwsGrant, type MetricPolicy, OWN_IDENTITY, type SharedSecret } from './policy.ts';
import type * as Providers from './providers.ts';

/** The policy, and the providers that work under it. */
export interface MetricAccess extends MetricPolicy {
  /** Loaded for the first measurement, so that no other work waits for them. */
  providers(): Promise<typeof Providers>;
}

const HOST_PATTERN = /^(?:(?:\*\.)?[a-z0-9_-]+(?:\.[a-z0-9_-]+)*|\[[0-9a-f:]+\])(?::\d{1,5})?$/;
const GRANT = /^(\*|[a-z0-9-]+)=(self|arn:[a-z-]+:iam::\d{12}:role\/\S+)$/;
const SECRET = /^([a-z0-9-]+)\/([a-z0-9.-]+)$/;

function entriesOf(setting: string | undefined): string[] {
  return (setting ?? '')
    .split(',')
    .map((entry) => entry.trim())
    .filter(Boolean);
}

function hostPatternOf(entry: string): string {
  if (HOST_PATTERN.test(entry.toLowerCase())) return entry.toLowerCase();
  throw new Error(`SLUICE_METRIC_HOSTS: "${entry}" is not a host; write name, name:port or *.domain`);
}

function grantOf(entry: string): AwsGrant {
  const [, namespace, role] = GRANT.exec(entry) ?? [];
  if (namespace && role) return { namespace, role };
  throw new Error(
    `SLUICE_METRIC_ROLES: "${entry}" is not a grant; write namespace=ROLE_ARN or namespace=self`,
  );
}

/** A template gives only the name, so two of one name could not be told apart. */
function sharedSecretOf(entry: string, index: number, entries: readonly string[]): SharedSecret {
  const [, namespace, name] = SECRET.exec(entry) ?? [];
  if (!namespace || !name)
    throw new Error(`SLUICE_SHARED_SECRETS: "${entry}" is not a Secret; write NAMESPACE/NAME`);
  if (entries.slice(0, index).some((other) => other.endsWith(`/${name}`)))
    throw new Error(`SLUICE_SHARED_SECRETS: two Secrets are named "${name}"; keep one`);
  return { namespace, name };
}

/** On `local`, a person's own machine, loopback works and AWS is read with their credentials. */
export function metricAccess(
  env: Record<string, string | undefined>,
  where: 'lambda' | 'local',
): MetricAccess {
  const hosts = entriesOf(env.SLUICE_METRIC_HOSTS).map(hostPatternOf);
  const grants = entriesOf(env.SLUICE_METRIC_ROLES).map(grantOf);
  const local = where === 'local';
  return {
    allowedHosts: hosts.length > 0 ? hosts : undefined,
    loopback: local,
    prometheusAddress: env.SLUICE_PROMETHEUS_ADDRESS || undefined,
    awsRegion: env.AWS_REGION || env.AWS_DEFAULT_REGION || undefined,
    awsGrants: grants.length === 0 && local ? [{ namespace: '*', role: OWN_IDENTITY }] : grants,
    sharedSecrets: entriesOf(env.SLUICE_SHARED_SECRETS).map(sharedSecretOf),
    resolve: async (host: string): Promise<string[]> =>
      (await lookup(host, { all: true })).map(({ address }) => address),
    exchange,
    providers: lazily(() => import('./providers.ts')),
  };
}

import type { Hop, HttpReply } from './exchange.ts';

/** Lets the analyses of a namespace (`*` for all) read AWS metrics as a role, or as Sluice itself. */
export interface AwsGrant {
  namespace: string;
  role: string;
}

export interface SharedSecret {
  namespace: string;
  name: string;
}

export const OWN_IDENTITY = 'self';

/** All that a template's author may use. Secrets, Jobs and the service proxy are granted by RBAC instead. */
export interface MetricPolicy {
  /** Names, or patterns such as `*.example.com`, each with an optional port. Any host if absent. */
  allowedHosts?: readonly string[];
  loopback: boolean;
  /** For a Prometheus metric that gives no address. */
  prometheusAddress?: string;
  awsRegion?: string;
  awsGrants: readonly AwsGrant[];
  /** Providers' Secrets that every namespace may use, and none may read. */
  sharedSecrets?: readonly SharedSecret[];
  resolve(host: string): Promise<string[]>;
  /** One request to addresses that the guard has checked. It follows no redirect. */
  exchange(hop: Hop): Promise<HttpReply>;
}

import { KINDS, type Kind } from '../kube/kube.ts';

const ISTIO = 'networking.istio.io/v1alpha3';
const GATEWAY = 'gateway.networking.k8s.io';

/** Every kind that a router reads or writes, at the version that it asks for first. */
export const ROUTE_KINDS = {
  service: KINDS.service,
  ingress: { apiVersion: 'networking.k8s.io/v1', kind: 'Ingress' },
  virtualService: { apiVersion: ISTIO, kind: 'VirtualService' },
  destinationRule: { apiVersion: ISTIO, kind: 'DestinationRule' },
  httpRoute: { apiVersion: `${GATEWAY}/v1`, kind: 'HTTPRoute' },
  grpcRoute: { apiVersion: `${GATEWAY}/v1`, kind: 'GRPCRoute' },
  tcpRoute: { apiVersion: `${GATEWAY}/v1alpha2`, kind: 'TCPRoute' },
  tlsRoute: { apiVersion: `${GATEWAY}/v1alpha2`, kind: 'TLSRoute' },
  traefikService: { apiVersion: 'traefik.io/v1alpha1', kind: 'TraefikService' },
  traefik2Service: { apiVersion: 'traefik.containo.us/v1alpha1', kind: 'TraefikService' },
  route: { apiVersion: 'route.openshift.io/v1', kind: 'Route' },
  trafficSplit: { apiVersion: 'split.smi-spec.io/v1alpha1', kind: 'TrafficSplit' },
} as const satisfies Record<string, Kind>;

/** Where a cluster may serve a kind instead. The fields that Sluice uses are the same in each. */
const OTHER_VERSIONS: Partial<Record<keyof typeof ROUTE_KINDS, readonly string[]>> = {
  virtualService: ['v1', 'v1beta1'],
  destinationRule: ['v1', 'v1beta1'],
  httpRoute: ['v1beta1'],
  grpcRoute: ['v1alpha2'],
  // Not first: where both are served, `v1` has stricter rules, which a route made at `v1alpha2` may break.
  tcpRoute: ['v1'],
  tlsRoute: ['v1', 'v1alpha3'],
  trafficSplit: ['v1alpha2', 'v1alpha3', 'v1alpha4'],
};

/** The API versions to try when a cluster does not serve the one that a router asks for. */
export function otherVersionsOf({ apiVersion, kind }: Kind): string[] {
  const names = Object.keys(OTHER_VERSIONS) as (keyof typeof ROUTE_KINDS)[];
  const name = names.find(
    (one) => ROUTE_KINDS[one].kind === kind && ROUTE_KINDS[one].apiVersion === apiVersion,
  );
  return (name && OTHER_VERSIONS[name]?.map((version) => apiVersion.replace(/[^/]+$/, version))) ?? [];
}

/** What ties a Service to a target group: the AWS Load Balancer Controller's kind, and EKS Auto Mode's. */
export const BINDING_KINDS: readonly Kind[] = ['elbv2.k8s.aws/v1beta1', 'eks.amazonaws.com/v1'].map(
  (apiVersion) => ({ apiVersion, kind: 'TargetGroupBinding' }),
);

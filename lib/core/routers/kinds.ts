import { KINDS, type Kind } from '../kube/kube.ts';

const ISTIO = 'networking.istio.io/v1alpha3';
const GATEWAY = 'gateway.networking.k8s.io';

/** Every kind that a router reads or writes, at the version that it asks for. */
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
  trafficSplit: { apiVersion: 'split.smi-spec.io/v1alpha1', kind: 'TrafficSplit' },
} as const satisfies Record<string, Kind>;

/** What ties a Service to a target group: the AWS Load Balancer Controller's kind, and EKS Auto Mode's. */
export const BINDING_KINDS: readonly Kind[] = ['elbv2.k8s.aws/v1beta1', 'eks.amazonaws.com/v1'].map(
  (apiVersion) => ({ apiVersion, kind: 'TargetGroupBinding' }),
);

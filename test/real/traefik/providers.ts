/** Traefik's three ways of being told about routes: for each, the router that Sluice drives and the way in. */
import { type CustomKinds, TRAEFIK_KINDS } from '../../support/control-plane-crds.ts';

/** The namespace is the test's own, so every port is free. */
export const TRAEFIK_PORT = 8000;

const GATEWAY = 'gateway.networking.k8s.io';

/** A provider reads nothing until every kind that it watches exists. */
export const PROVIDER_KINDS: readonly CustomKinds[] = [
  ...TRAEFIK_KINDS,
  { group: 'traefik.io', versions: ['v1alpha1'], kinds: ['TraefikService'] },
  { group: GATEWAY, versions: ['v1'], kinds: ['HTTPRoute', 'GRPCRoute', 'TLSRoute'] },
  { group: GATEWAY, versions: ['v1', 'v1beta1'], kinds: ['GatewayClass'], scope: 'Cluster' },
  { group: GATEWAY, versions: ['v1', 'v1beta1'], kinds: ['Gateway', 'ReferenceGrant', 'BackendTLSPolicy'] },
];

export const CLASSES = [
  {
    apiVersion: `${GATEWAY}/v1`,
    kind: 'GatewayClass',
    metadata: { name: 'traefik' },
    spec: { controllerName: 'traefik.io/gateway-controller' },
  },
  {
    apiVersion: 'networking.k8s.io/v1',
    kind: 'IngressClass',
    metadata: { name: 'nginx' },
    spec: { controller: 'k8s.io/ingress-nginx' },
  },
];

const specOf = (kind: string, manifests) => manifests.find((one) => one.kind === kind).spec;

/** `exposed` makes a router's manifests answer for a host name. */
export const PROVIDERS = {
  crd: {
    flag: '--providers.kubernetescrd',
    router: 'traefik',
    exposed(manifests, host: string) {
      const services = [{ kind: 'TraefikService', name: 'web' }];
      const spec = { routes: [{ kind: 'Rule', match: `Host(\`${host}\`)`, services }] };
      return [
        { apiVersion: 'traefik.io/v1alpha1', kind: 'IngressRoute', metadata: { name: 'web' }, spec },
        ...manifests,
      ];
    },
  },
  gateway: {
    flag: '--providers.kubernetesgateway',
    router: 'gateway-http',
    // The Gateway API's own CRDs would fill in the groups, kinds and `allowedRoutes`. These have no schema.
    exposed(manifests, host: string) {
      const route = specOf('HTTPRoute', manifests);
      route.hostnames = [host];
      route.parentRefs = [{ group: GATEWAY, kind: 'Gateway', name: 'edge' }];
      for (const backend of route.rules[0].backendRefs)
        Object.assign(backend, { group: '', kind: 'Service' });
      const allowedRoutes = { namespaces: { from: 'Same' } };
      const listeners = [{ name: 'web', protocol: 'HTTP', port: TRAEFIK_PORT, allowedRoutes }];
      const spec = { gatewayClassName: 'traefik', listeners };
      return [
        { apiVersion: `${GATEWAY}/v1`, kind: 'Gateway', metadata: { name: 'edge' }, spec },
        ...manifests,
      ];
    },
  },
  nginx: {
    flag: '--providers.kubernetesingressnginx',
    router: 'nginx',
    exposed(manifests, host: string) {
      const ingress = manifests.find(({ kind }) => kind === 'Ingress');
      ingress.spec.rules[0].host = host;
      // By default this provider tries up to three pods, which would hide most failures.
      ingress.metadata.annotations = { 'nginx.ingress.kubernetes.io/proxy-next-upstream': 'off' };
      return manifests;
    },
  },
};

import type { Canary, TrafficRouting } from '../../lib/core/api/rollout.ts';
import type { KubeObject, Labels } from '../../lib/core/kube/kube.ts';

export interface FixtureOptions {
  /** The Rollout's name, from which every other name is made. `web` if absent. */
  name?: string;
  /** `shop` if absent. */
  namespace?: string;
  /** The pods' labels. `{app: name}` if absent. */
  labels?: Labels;
  managedRoutes?: string[];
  pingPong?: boolean;
  maxTrafficWeight?: number;
}

export interface RouterFixture {
  /** To spread into `spec.strategy.canary`. */
  canary: Canary & { trafficRouting: TrafficRouting };
  /** What a user would apply beside the Rollout: its Services, then the router's objects, with all traffic on stable. */
  objects: KubeObject[];
}

/** What a valid Rollout may ask of a router. */
export type Ability = 'header' | 'mirror' | 'experiment' | 'pingPong' | 'maxTrafficWeight';

interface Names {
  name: string;
  stable: string;
  canary: string;
  labels: Labels;
}

type Body = [apiVersion: string, kind: string, name: string, spec: object, annotations?: Labels];

interface Shape {
  can: Ability[];
  /** It routes to subsets of the root Service, and names no Service of its own. */
  subsets?: boolean;
  routing(names: Names): TrafficRouting;
  bodies(names: Names): Body[];
}

const ISTIO = 'networking.istio.io/v1alpha3';
const GATEWAY = 'gateway.networking.k8s.io';
const PLUGIN = 'argoproj-labs/gatewayAPI';

const hosts = ({ stable, canary }: Names) => [
  { destination: { host: stable, port: { number: 80 } }, weight: 100 },
  { destination: { host: canary, port: { number: 80 } }, weight: 0 },
];

const backends = ({ stable, canary }: Names) => [
  { name: stable, port: 80, weight: 100 },
  { name: canary, port: 80, weight: 0 },
];

const virtualService = (name: string, rules: object): Body => [
  ISTIO,
  'VirtualService',
  name,
  { hosts: [name], ...rules },
];

function ingress(name: string, ingressClassName: string, service: object, annotations?: Labels): Body {
  const paths = [{ path: '/', pathType: 'Prefix', backend: { service } }];
  const rules = [{ host: `${name}.example.com`, http: { paths } }];
  return ['networking.k8s.io/v1', 'Ingress', name, { ingressClassName, rules }, annotations];
}

const albIngress = (name: string, root: string): Body =>
  ingress(
    name,
    'alb',
    { name: root, port: { name: 'use-annotation' } },
    { 'alb.ingress.kubernetes.io/target-type': 'ip' },
  );

function gateway(kind: string, version: string, key: string, rule: object, can: Ability[] = []): Shape {
  return {
    can: [...can, 'experiment', 'pingPong', 'maxTrafficWeight'],
    routing: ({ name }) => ({ plugins: { [PLUGIN]: { [key]: name } } }),
    bodies: (names) => [
      [
        `${GATEWAY}/${version}`,
        kind,
        names.name,
        { parentRefs: [{ name: 'edge' }], rules: [{ ...rule, backendRefs: backends(names) }] },
      ],
    ],
  };
}

const traefik = (...groups: string[]): Shape => ({
  can: [],
  routing: ({ name }) => ({ traefik: { weightedTraefikServiceName: name } }),
  bodies: (names) =>
    groups.map((group) => [
      `${group}/v1alpha1`,
      'TraefikService',
      names.name,
      { weighted: { services: backends(names) } },
    ]),
});

const SHAPES = {
  istio: {
    can: ['header', 'mirror', 'experiment', 'pingPong'],
    routing: ({ name }) => ({ istio: { virtualService: { name, routes: ['primary'] } } }),
    bodies: (names) => [
      virtualService(names.name, { http: [{ name: 'primary', timeout: '5s', route: hosts(names) }] }),
    ],
  },
  'istio-subsets': {
    can: ['header', 'mirror', 'experiment'],
    subsets: true,
    routing: ({ name }) => ({
      istio: {
        virtualService: { name },
        destinationRule: { name, stableSubsetName: 'stable', canarySubsetName: 'canary' },
      },
    }),
    bodies: ({ name, labels }) => {
      const route = [
        { destination: { host: name, subset: 'stable' }, weight: 100 },
        { destination: { host: name, subset: 'canary' }, weight: 0 },
      ];
      const subsets = ['stable', 'canary'].map((subset) => ({ name: subset, labels }));
      return [
        virtualService(name, { http: [{ route }] }),
        [ISTIO, 'DestinationRule', name, { host: name, subsets }],
      ];
    },
  },
  'istio-tls-tcp': {
    can: ['experiment', 'pingPong'],
    routing: ({ name }) => ({
      istio: {
        virtualServices: [
          { name: `${name}-tls`, tlsRoutes: [{ port: 443, sniHosts: ['shop.example.com'] }] },
          { name: `${name}-tcp`, tcpRoutes: [{ port: 9000 }] },
        ],
      },
    }),
    bodies: (names) => [
      virtualService(`${names.name}-tls`, {
        tls: [{ match: [{ port: 443, sniHosts: ['shop.example.com'] }], route: hosts(names) }],
      }),
      virtualService(`${names.name}-tcp`, { tcp: [{ match: [{ port: 9000 }], route: hosts(names) }] }),
    ],
  },
  alb: {
    can: ['header', 'experiment', 'pingPong'],
    routing: ({ name }) => ({ alb: { ingress: name, servicePort: 80, rootService: name } }),
    bodies: ({ name }) => [albIngress(name, name)],
  },
  'alb-several': {
    can: ['header', 'experiment', 'pingPong'],
    routing: ({ name }) => ({
      alb: { ingresses: [name, `${name}-internal`], servicePort: 80, rootService: name },
    }),
    bodies: ({ name }) => [albIngress(name, name), albIngress(`${name}-internal`, name)],
  },
  'gateway-http': gateway(
    'HTTPRoute',
    'v1',
    'httpRoute',
    { matches: [{ path: { type: 'PathPrefix', value: '/' } }] },
    ['header'],
  ),
  'gateway-grpc': gateway(
    'GRPCRoute',
    'v1',
    'grpcRoute',
    { matches: [{ method: { type: 'Exact', service: 'shop.Cart' } }] },
    ['header'],
  ),
  'gateway-tcp': gateway('TCPRoute', 'v1alpha2', 'tcpRoute', {}),
  'gateway-tls': gateway('TLSRoute', 'v1alpha2', 'tlsRoute', {}),
  nginx: {
    can: ['maxTrafficWeight'],
    routing: ({ name }) => ({ nginx: { stableIngress: name } }),
    bodies: ({ name, stable }) => [ingress(name, 'nginx', { name: stable, port: { number: 80 } })],
  },
  traefik: traefik('traefik.io'),
  smi: {
    can: ['experiment'],
    routing: ({ name }) => ({ smi: { rootService: name } }),
    bodies: () => [],
  },
  'istio-and-nginx': {
    can: [],
    routing: (names): TrafficRouting => ({ ...SHAPES.istio.routing(names), ...SHAPES.nginx.routing(names) }),
    bodies: (names): Body[] => [...SHAPES.istio.bodies(names), ...SHAPES.nginx.bodies(names)],
  },
  'traefik-2': traefik('traefik.containo.us'),
  openshift: {
    can: ['experiment', 'maxTrafficWeight'],
    routing: ({ name }) => ({ plugins: { 'argoproj-labs/openshift': { routes: [name] } } }),
    bodies: ({ name, stable }) => [
      [
        'route.openshift.io/v1',
        'Route',
        name,
        { to: { kind: 'Service', name: stable, weight: 100 }, port: { targetPort: 'http' } },
      ],
    ],
  },
} satisfies Record<string, Shape>;

export type RouterName = keyof typeof SHAPES;

export const ROUTER_NAMES = Object.keys(SHAPES) as RouterName[];

/** What a simulator seed picks from. A change to this list changes the history of every seed. */
export const DRAWN_ROUTERS = ROUTER_NAMES.filter((router) => !['traefik-2', 'openshift'].includes(router));

export const routerCan = (router: RouterName, ability: Ability): boolean =>
  (SHAPES[router] as Shape).can.includes(ability);

/** The Services are NAME (the root, which Sluice does not hold), and NAME-stable and -canary, or -ping and -pong. */
export function routerFixture(router: RouterName, options: FixtureOptions = {}): RouterFixture {
  const {
    name = 'web',
    namespace = 'shop',
    labels = { app: name },
    managedRoutes,
    pingPong,
    maxTrafficWeight,
  } = options;
  const shape: Shape = SHAPES[router];
  const [stable, canary] = pingPong ? [`${name}-ping`, `${name}-pong`] : [`${name}-stable`, `${name}-canary`];
  const names = { name, stable, canary, labels };
  const legs = pingPong
    ? { pingPong: { pingService: stable, pongService: canary } }
    : { stableService: stable, canaryService: canary };
  const services = (shape.subsets ? [name] : [name, stable, canary]).map(
    (service): Body => [
      'v1',
      'Service',
      service,
      { selector: labels, ports: [{ name: 'http', port: 80, targetPort: 8080 }] },
    ],
  );
  const trafficRouting = {
    ...shape.routing(names),
    ...(managedRoutes && { managedRoutes: managedRoutes.map((route) => ({ name: route })) }),
    ...(maxTrafficWeight && { maxTrafficWeight }),
  };
  const objects = [...services, ...shape.bodies(names)].map(
    ([apiVersion, kind, object, spec, annotations]) => ({
      apiVersion,
      kind,
      metadata: { name: object, namespace, ...(annotations && { annotations }) },
      spec,
    }),
  );
  // Through JSON, so that no two objects share a part that a test might edit.
  return JSON.parse(JSON.stringify({ canary: { ...(!shape.subsets && legs), trafficRouting }, objects }));
}

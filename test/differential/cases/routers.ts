import {
  abort,
  alsoAtOnce,
  at,
  degraded,
  given,
  healthy,
  paused,
  promote,
  release,
  retry,
  slowly,
} from '../script.ts';
import { routed } from './parts.ts';

const yellow = release('yellow');
const ONE = [25, 'pause'];
const ROUTERS = [
  'istio',
  'istio-subsets',
  'istio-tls-tcp',
  'alb',
  'alb-several',
  'nginx',
  'smi',
  'traefik',
  'istio-and-nginx',
] as const;

const ofKind = (objects, wanted: string) => objects.find(({ kind }) => kind === wanted);

const header = (headerValue?: object) => ({
  setHeaderRoute: { name: 'testers', match: headerValue && [{ headerName: 'x-tester', headerValue }] },
});
const MIRROR = {
  name: 'shadow',
  percentage: 35,
  match: [{ method: { exact: 'GET' }, path: { prefix: '/cart' }, headers: { 'x-team': { regex: 'a.*' } } }],
};
const managing = (...managedRoutes: string[]) => ({ fixture: { managedRoutes } });

function withLegacySubset(objects) {
  ofKind(objects, 'DestinationRule').spec.subsets.push({ name: 'legacy', labels: { app: 'old' } });
  const { route } = ofKind(objects, 'VirtualService').spec.http[0];
  route[0].weight = 90;
  route.push({ destination: { host: 'web', subset: 'legacy' }, weight: 10 });
}

function withSecondIngress(objects) {
  const ingress = ofKind(objects, 'Ingress');
  ingress.spec.tls = [{ hosts: ['shop.example.com'], secretName: 'shop' }];
  objects.push({ ...ingress, metadata: { name: 'inner', labels: { team: 'shop' } } });
}

function withPodTargets(objects) {
  ofKind(objects, 'Ingress').metadata.annotations = {
    'alb.ingress.kubernetes.io/target-type': 'ip',
    'alb.ingress.kubernetes.io/healthcheck-interval-seconds': '5',
  };
}

const SUBSETS = { name: 'web', stableSubsetName: 'stable', canarySubsetName: 'canary' };
const NGINX = {
  stableIngress: undefined,
  stableIngresses: ['web', 'inner'],
  annotationPrefix: 'edge.example.com',
  additionalIngressAnnotations: { 'canary-by-header': 'x-tester' },
  canaryIngressAnnotations: { 'example.com/note': 'canary' },
};
const ALB = {
  annotationPrefix: 'edge.example.com',
  stickinessConfig: { enabled: true, durationSeconds: 60 },
};

const TRAEFIK_2 = [
  '--traefik-api-group=traefik.containo.us',
  '--traefik-api-version=traefik.containo.us/v1alpha1',
];

export const ROUTING = [
  {
    ...given('traefik-2: promote', routed('traefik-2', ONE), yellow, paused, promote, healthy),
    argoFlags: TRAEFIK_2,
  },
  ...ROUTERS.map((router) =>
    given(
      `${router}: abort, retry and promote`,
      routed(router, ONE),
      yellow,
      paused,
      abort,
      degraded,
      retry,
      paused,
      promote,
      healthy,
    ),
  ),
  ...(['istio', 'alb'] as const).flatMap((router) =>
    alsoAtOnce(
      given(
        `${router}: pingPong`,
        routed(router, ONE, { fixture: { pingPong: true } }),
        yellow,
        paused,
        promote,
        healthy,
        release('blue'),
        paused,
      ),
    ),
  ),
  ...(['istio', 'istio-subsets'] as const).flatMap((router) => [
    given(
      `${router}: header routes`,
      routed(router, [25, header({ prefix: 'y' }), 'pause', header(), 'pause'], managing('testers')),
      yellow,
      at('Paused', 2),
      promote,
      at('Paused', 4),
    ),
    given(
      `${router}: mirror routes`,
      routed(
        router,
        [25, { setMirrorRoute: MIRROR }, header({ exact: 'yes' }), 'pause'],
        managing('testers', 'shadow'),
      ),
      yellow,
      paused,
      abort,
      degraded,
    ),
  ]),
  given(
    'alb: header routes',
    routed('alb', [25, header({ exact: 'yes' }), 'pause'], managing('testers')),
    yellow,
    paused,
    promote,
    healthy,
  ),
  given(
    'alb: pods as targets',
    routed('alb', ONE, { objects: withPodTargets }),
    yellow,
    slowly(paused, 90),
    promote,
    slowly(healthy, 90),
  ),
  given('alb: settings', routed('alb', ONE, { routing: ALB }), yellow, paused),
  given(
    'istio-subsets: an additional subset',
    routed('istio-subsets', ONE, {
      objects: withLegacySubset,
      routing: { destinationRule: { ...SUBSETS, additionalSubsetNames: ['legacy'] } },
    }),
    yellow,
    paused,
  ),
  given(
    'istio-subsets: an unknown destination',
    routed('istio-subsets', ONE, { objects: withLegacySubset }),
    yellow,
    paused,
  ),
  given(
    'nginx: settings',
    routed('nginx', [250, 'pause'], {
      routing: NGINX,
      objects: withSecondIngress,
      fixture: { maxTrafficWeight: 1000 },
    }),
    yellow,
    paused,
    promote,
    healthy,
  ),
  given(
    'smi: settings',
    routed('smi', ONE, { routing: { rootService: undefined, trafficSplitName: 'split' } }),
    yellow,
    paused,
  ),
];

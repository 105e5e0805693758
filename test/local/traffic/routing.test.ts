import { expect, test } from 'vitest';
import { routingOf } from '../../../lib/local/traffic/routing.ts';
import { pinned, placed } from '../../support/sketch.ts';

const object = (kind, spec, annotations?, name = 'web') =>
  placed({ kind, metadata: { name, annotations }, spec });

const ingress = (service, port, annotations, name?) =>
  object(
    'Ingress',
    { rules: [{ host: 'shop', http: { paths: [{ backend: { service: { name: service, port } } }] } }] },
    annotations,
    name,
  );

const entryPointsOf = (...objects) =>
  [...routingOf(objects).entryPoints.values()].map(
    ({ id, kind, legs }) =>
      `${kind} ${id}: ${legs.map(({ selector, share }) => `${selector} ${share}`).join(', ')}`,
  );

const SPLIT = 'service/shop/stable 0.75, service/shop/canary 0.25';
const to = (host, weight?, subset?) => ({ destination: { host, subset }, weight });
const forward = (...TargetGroups) => JSON.stringify({ Type: 'forward', ForwardConfig: { TargetGroups } });
const ACTION = { name: 'use-annotation' };

test.each([
  [
    'Istio HTTP',
    'virtualservice/shop/web/main',
    [
      object('VirtualService', {
        http: [{ name: 'main', route: [to('stable', 75), to('canary.shop.svc.cluster.local', 25)] }],
      }),
    ],
  ],
  [
    'Istio TLS',
    'virtualservice/shop/web/tls-0',
    [object('VirtualService', { tls: [{ route: [to('stable', 75), to('canary', 25)] }] })],
  ],
  [
    'Istio TCP',
    'virtualservice/shop/web/tcp-0',
    [object('VirtualService', { tcp: [{ route: [to('stable', 3), to('canary', 1)] }] })],
  ],
  [
    'Gateway API',
    'httproute/shop/web/0',
    [object('HTTPRoute', { rules: [{ backendRefs: [{ name: 'stable', weight: 3 }, { name: 'canary' }] }] })],
  ],
  [
    'Traefik',
    'traefikservice/shop/web',
    [
      object('TraefikService', {
        weighted: {
          services: [
            { name: 'stable', weight: 75 },
            { name: 'canary', weight: 25 },
          ],
        },
      }),
    ],
  ],
  [
    'SMI',
    'trafficsplit/shop/web',
    [
      object('TrafficSplit', {
        backends: [
          { service: 'stable', weight: '1500m' },
          { service: 'canary', weight: '500m' },
        ],
      }),
    ],
  ],
  [
    'ALB',
    'ingress/shop/web/root',
    [
      ingress('root', ACTION, {
        'alb.ingress.kubernetes.io/actions.root': forward(
          { ServiceName: 'stable', Weight: 75 },
          { serviceName: 'canary', weight: 25 },
        ),
      }),
    ],
  ],
  [
    'NGINX',
    'ingress/shop/web/stable',
    [
      ingress('stable', { number: 80 }),
      ingress(
        'canary',
        { number: 80 },
        {
          'nginx.ingress.kubernetes.io/canary': 'true',
          'nginx.ingress.kubernetes.io/canary-weight': '250',
          'nginx.ingress.kubernetes.io/canary-weight-total': '1000',
        },
        'twin',
      ),
    ],
  ],
])('a split is read from %s', (_, id, objects) => {
  expect(entryPointsOf(...objects)).toEqual([`split ${id}: ${SPLIT}`]);
});

test('header and mirror routes are entry points of their own', () => {
  const http = [
    { name: 'beta', match: [{ headers: { beta: { exact: 'yes' } } }], route: [to('canary')] },
    { name: 'copy', route: [to('stable', 75), to('canary', 25)], mirror: { host: 'canary' } },
  ];
  expect(entryPointsOf(object('VirtualService', { http }))).toEqual([
    'header virtualservice/shop/web/beta: service/shop/canary 1',
    `split virtualservice/shop/web/copy: ${SPLIT}`,
    'mirror virtualservice/shop/web/copy/mirror: service/shop/canary 1',
  ]);
});

test('an ALB action routes nothing if it is broken or no rule uses it', () => {
  expect(
    entryPointsOf(
      ingress('root', ACTION, {
        'alb/actions.root': '{',
        'alb/actions.spare': forward({ ServiceName: 'canary' }),
      }),
    ),
  ).toEqual([]);
});

test("a subset narrows its host's selector", () => {
  const rule = object('DestinationRule', {
    host: 'web.shop.svc',
    subsets: [{ name: 'canary', labels: { track: 'new' } }],
  });
  const service = object('VirtualService', { http: [{ route: [to('web', 100, 'canary')] }] });
  const { entryPoints, selectors } = routingOf([pinned('web'), rule, service]);
  const [{ selector }] = entryPoints.get('virtualservice/shop/web/http-0').legs;
  expect(selectors.get(selector)).toEqual({ namespace: 'shop', labels: { app: 'web', track: 'new' } });
});

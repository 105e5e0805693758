import { expect, test } from 'vitest';
import { fitProblem, supersedes } from '../../../lib/core/routers/routers.ts';
import { Bench, header, mirror } from './bench.ts';

const route = (stable = 'web-stable', canary = 'web-canary') => [
  { destination: { host: stable }, weight: 100 },
  { destination: { host: canary } },
];
const weightsOf = (rule) => rule.route.map(({ weight }) => weight);

function istio(reference, spec, options = {}) {
  const bench = new Bench('istio', options);
  bench.canary.trafficRouting.istio.virtualService = { name: 'web', ...reference };
  bench.edit('VirtualService', (object) => Object.assign(object, { spec }));
  return bench;
}

test('only the named routes are weighted, each as a place of its own', () => {
  const bench = istio(
    { routes: ['a', 'c'] },
    { http: ['a', 'b', 'c'].map((name) => ({ name, route: route() })) },
  );
  for (const routeRef of bench.routeRefs('split')) bench.weigh(0.25, {}, routeRef);

  expect(bench.routeRefs('split').map(({ id }) => id)).toEqual([
    'virtualservice/web/a',
    'virtualservice/web/c',
  ]);
  expect(bench.get('VirtualService').spec.http.map(weightsOf)).toEqual([
    [75, 25],
    [100, undefined],
    [75, 25],
  ]);
});

test('with no names, the one route of each protocol is weighted, and one that disagrees is reported', () => {
  const bench = istio(
    {},
    { http: [{ route: route() }], tls: [{ route: route() }], tcp: [{ route: route() }] },
  );
  bench.weigh(0.1);
  expect(Object.values(bench.get('VirtualService').spec).flat().map(weightsOf)).toEqual([
    [90, 10],
    [90, 10],
    [90, 10],
  ]);

  bench.edit('VirtualService', ({ spec }) => Object.assign(spec.tcp[0], { route: route() }));
  expect(bench.read().also).toEqual([
    { kind: 'split', weights: { 'service/web-stable': 1, 'service/web-canary': 0 } },
  ]);
});

test('a TLS route is found by its port and its exact set of hosts', () => {
  const tls = [
    [443, ['a']],
    [443, ['b', 'a']],
    [8443, ['a', 'b']],
  ].map(([port, sniHosts]) => ({ match: [{ port, sniHosts }], route: route() }));
  const bench = istio({ tlsRoutes: [{ port: 443, sniHosts: ['a', 'b'] }] }, { tls });
  bench.weigh(0.5);
  expect(bench.get('VirtualService').spec.tls.map((rule) => rule.route[0].weight)).toEqual([100, 50, 100]);
});

test.each([
  [{ routes: ['primary'] }, { http: [{ name: 'other', route: route() }] }, 'has no HTTP route "primary"'],
  [
    { tcpRoutes: [{ port: 1 }] },
    { tcp: [{ match: [{ port: 2 }], route: route() }] },
    'has no TCP route for port 1',
  ],
  [
    {},
    { http: [{ route: route() }, { route: route() }] },
    'name those to weight in istio.virtualService.routes',
  ],
  [{}, { http: [{ route: route('web-stable', 'typo') }] }, 'has no backend for Service "web-canary"'],
  [{}, { http: [{ route: [...route(), ...route()] }] }, 'has 2 backends for Service "web-stable"'],
])('%j is refused with its cause', (reference, spec, cause) => {
  expect(istio(reference, spec).read().problem).toContain(cause);
});

test.each(['my.web.mesh', 'my.web.mesh.cluster.local'])(
  '%s is in another namespace, where an experiment needs its full host',
  (name) => {
    const http = [{ route: route('web-stable.shop.svc.cluster.local', 'web-canary.shop.svc.cluster.local') }];
    const bench = istio({ name }, { http });
    bench.edit('VirtualService', (object) =>
      Object.assign(object.metadata, { name: 'my.web', namespace: 'mesh' }),
    );
    bench.weigh(0.2, { 'service/trial': 0.1 });

    expect(bench.get('VirtualService', 'my.web').spec.http[0].route.at(-1)).toEqual({
      destination: { host: 'trial.shop.svc.cluster.local' },
      weight: 10,
    });
  },
);

test.each([
  [0, [80, 0, 20]],
  [0.3, [50, 30, 20]],
  [0.9, [0, 90, 20]],
  [1, [0, 100, 20]],
])('an additional subset keeps its weight at %d, taken from stable', (share, weights) => {
  const bench = new Bench('istio-subsets');
  bench.edit('VirtualService', ({ spec }) =>
    spec.http[0].route.push({ destination: { host: 'web', subset: 'legacy' }, weight: 20 }),
  );
  const value = bench.weigh(share);

  expect(weightsOf(bench.get('VirtualService').spec.http[0])).toEqual(weights);
  for (const leg of bench.split.legs) expect(bench.read().value.weights[leg]).toBeCloseTo(value.weights[leg]);
});

test('managed routes lead in the order of managedRoutes, and a mirror route follows the weights', () => {
  const bench = new Bench('istio', { managedRoutes: ['beta', 'shadow'] });
  bench.match('beta', header('beta', { prefix: 'y' }));
  bench.match('shadow', mirror('shadow'));
  bench.weigh(0.4);

  const [beta, shadow, primary] = bench.get('VirtualService').spec.http;
  const destination = { host: 'web-canary', port: { number: 80 } };
  expect(beta).toEqual({
    name: 'beta',
    timeout: '5s',
    match: [{ headers: { 'x-beta': { prefix: 'y' } } }],
    route: [{ destination, weight: 100 }],
  });
  expect(weightsOf(primary)).toEqual([60, 40]);
  expect(shadow).toEqual({
    name: 'shadow',
    timeout: '5s',
    match: [{ method: { exact: 'GET' }, uri: { prefix: '/cart' } }],
    route: primary.route,
    mirror: destination,
    mirrorPercentage: { value: 35 },
  });
});

test('naming the only route takes its place over, and naming a second leaves the first held', () => {
  const [unnamed, a, b] = [{}, { routes: ['a'] }, { routes: ['b'] }].map(
    (reference) => istio(reference, {}).split,
  );
  expect([supersedes(a, unnamed), supersedes(unnamed, a), supersedes(a, a), supersedes(b, a)]).toEqual([
    true,
    true,
    true,
    false,
  ]);
});

test('a Service that another Rollout manages is refused and left alone', () => {
  const bench = new Bench('istio');
  const [routeRef] = bench.routeRefs('selector');
  bench.write(routeRef, { kind: 'selector', to: 'abc' });
  bench.rollout = { ...bench.rollout, metadata: { name: 'other', namespace: 'shop' } };

  expect(bench.read(routeRef).problem).toContain('Service "shop/web-stable" is managed by Rollout "web"');
  expect(bench.write(routeRef, { kind: 'selector', to: 'def' }) + bench.release(routeRef)).toBe(0);
});

test('a Service fits a template that has every label it selects, the hash aside', () => {
  const bench = new Bench('istio');
  const [routeRef] = bench.routeRefs('selector');
  bench.write(routeRef, { kind: 'selector', to: 'abc' });

  expect(fitProblem(routeRef, bench.routerInput, { app: 'web', tier: 'front' })).toBeUndefined();
  expect(fitProblem(routeRef, bench.routerInput, { app: 'cart' })).toContain(
    'Service "shop/web-stable" selects app=web',
  );
});

const httpOf = (bench) => bench.get('VirtualService').spec.http;

test('an experiment’s destination keeps the canary’s port and headers, but not its subset', () => {
  const bench = new Bench('istio-subsets');
  const [port, headers] = [{ number: 80 }, { request: { set: { 'x-track': 'new' } } }];
  bench.edit('VirtualService', ({ spec }) => {
    spec.http[0].route[1] = { destination: { host: 'web', subset: 'canary', port }, headers };
  });
  bench.weigh(0, { 'service/trial': 0.1 });
  expect(httpOf(bench)[0].route[2]).toEqual({ destination: { host: 'trial', port }, headers, weight: 10 });
});

test('a header route twins each named route where it stands, with its scope and settings', () => {
  const settings = {
    rewrite: { uri: '/' },
    timeout: '3s',
    corsPolicy: { maxAge: '1h' },
    mirror: { host: 'audit' },
  };
  const scope = { uri: { prefix: '/api/' }, gateways: ['edge'], headers: { 'x-shop': { exact: 'eu' } } };
  const http = [
    { name: 'cart', match: [{ uri: { prefix: '/api/cart' } }], route: [{ destination: { host: 'cart' } }] },
    { name: 'api', match: [scope], ...settings, route: route() },
    { name: 'pages', match: [{ uri: { prefix: '/pages' } }], route: route() },
  ];
  const bench = istio({ routes: ['api', 'pages'] }, { http }, { managedRoutes: ['beta'] });
  bench.match('beta', header('beta', { exact: 'yes' }, 'X-Beta'));

  expect(httpOf(bench).map(({ name }) => name)).toEqual(['cart', 'beta', 'api', 'beta', 'pages']);
  expect(httpOf(bench)[1]).toEqual({
    name: 'beta',
    match: [{ ...scope, headers: { ...scope.headers, 'x-beta': { exact: 'yes' } } }],
    ...settings,
    route: [{ destination: { host: 'web-canary' }, weight: 100 }],
  });
  expect(bench.read(bench.routeRefs('match')[0]).value.to).toBe('service/web-canary');
  bench.match('beta');
  expect(httpOf(bench)).toEqual(http);
});

test('a managed route that stands first, with no scope, is read, put in its place and removed', () => {
  const http = [
    { name: 'cart', route: [] },
    { name: 'primary', route: route() },
  ];
  const wide = { name: 'beta', match: [{ headers: { a: { exact: 'b' } } }], route: [route()[1]] };
  const bench = istio({}, { http: [wide, ...http] }, { managedRoutes: ['beta'] });
  expect(bench.read(bench.routeRefs('match')[0]).value.to).toBe('service/web-canary');
  bench.match('beta', header('beta'));
  expect(httpOf(bench).map(({ name }) => name)).toEqual(['cart', 'beta', 'primary']);
  bench.match('beta');
  expect(httpOf(bench)).toEqual(http);
});

function mirrored(settings, path) {
  const bench = istio({}, { http: [{ ...settings, route: route() }] }, { managedRoutes: ['shadow'] });
  const step = { setMirrorRoute: { name: 'shadow', match: [{ path }] } };
  bench.canary.steps = [step];
  const { problem } = bench.read(bench.routeRefs('match')[0]);
  bench.match('shadow', step);
  return { bench, problem, twins: httpOf(bench).slice(0, -1) };
}

test.each([
  [{ prefix: '/api' }, { prefix: '/' }, '/v2', { prefix: '/api' }, '/v2'],
  [{ prefix: '/api' }, { prefix: '/api/cart' }, '/v2', { prefix: '/api/cart' }, '/v2/cart'],
  [{ prefix: '/api' }, { exact: '/api/cart' }, '/v2', { exact: '/api/cart' }, '/v2/cart'],
  [undefined, { prefix: '/cart' }, '/v2/', { prefix: '/cart' }, '/v2/cart'],
  [{ regex: '/api/[a-z]+' }, { exact: '/api/cart' }, '/v2', { exact: '/api/cart' }, '/v2'],
  [{ exact: '/api/cart' }, { regex: '.*cart' }, '/v2', { exact: '/api/cart' }, '/v2'],
  [{ prefix: '/api' }, { regex: '/api/(a|b)' }, undefined, { regex: '/api/(a|b)' }, undefined],
])('a mirror of %j on %j leaves the path that pods get as it was', (uri, path, to, joint, rewritten) => {
  const { twins } = mirrored({ match: [{ uri }], rewrite: { uri: to } }, path);
  expect(twins.map(({ match, rewrite }) => [match, rewrite?.uri])).toEqual([[[{ uri: joint }], rewritten]]);
});

test.each([
  [{ match: [{ uri: { prefix: '/api' } }] }, { prefix: '/cart' }, 'matches none'],
  [{ match: [{ uri: { prefix: '/api' } }] }, { regex: '/api/a|/cart' }, 'cannot be joined'],
  [{ match: [{ uri: { prefix: '/api' } }] }, { regex: '/api?' }, 'cannot be joined'],
  [{ rewrite: { uri: '/v2/' } }, { regex: '/a.*' }, "would change what the route's rewrite replaces"],
])('a mirror of %j on %j is refused beforehand', (settings, path, cause) => {
  expect(mirrored(settings, path)).toMatchObject({ problem: expect.stringContaining(cause), twins: [] });
});

test('a mirror route keeps the mirror that its model has, and still follows the weights', () => {
  const { bench } = mirrored({ mirror: { host: 'audit' }, mirrorPercentage: { value: 5 } }, { prefix: '/' });
  bench.weigh(0.4);
  const [twin] = httpOf(bench);
  expect([twin.mirror, weightsOf(twin)]).toEqual([undefined, [60, 40]]);
  expect(twin.mirrors).toEqual([
    { destination: { host: 'audit' }, percentage: { value: 5 } },
    { destination: { host: 'web-canary' }, percentage: { value: 100 } },
  ]);
});

import { expect, test } from 'vitest';
import { routeRefsOf, searchesOf, searchProblem } from '../../../lib/core/routers/routers.ts';
import { Bench, header } from './bench.ts';

const PLUGIN = 'argoproj-labs/gatewayAPI';
const rulesOf = (bench) => bench.get('HTTPRoute').spec.rules;
const labelsOf = (bench) => bench.get('HTTPRoute').metadata.labels;

test('every rule to both Services is weighted; a rule to one, and any other backend, keep their weights', () => {
  const bench = new Bench('gateway-http');
  bench.edit('HTTPRoute', ({ spec: { rules } }) => {
    rules.push(
      { backendRefs: [{ name: 'web-stable' }] },
      { backendRefs: [...rules[0].backendRefs, { name: 'legacy', weight: 7 }] },
    );
  });
  bench.weigh(1);
  expect(rulesOf(bench).map((rule) => rule.backendRefs.map(({ weight }) => weight))).toEqual([
    [0, 100],
    [undefined],
    [0, 100, 7],
  ]);
});

const parent = (name, status, observedGeneration) => ({
  parentRef: { name, namespace: 'shop' },
  conditions: [{ type: 'Accepted', status, observedGeneration, reason: 'NotAllowedByListeners' }],
});

test.each([
  ['no parent reports', [], undefined],
  ['its parent has accepted this generation', [parent('edge', 'True', 5)], undefined],
  ['only a former parent lags', [parent('edge', 'True', 5), parent('former', 'True', 1)], undefined],
  ['its parent lags', [parent('edge', 'True', 4)], 'parent "edge" has not accepted generation 5 yet'],
  ['a second parent lags', [parent('edge', 'True', 5), parent('inner', 'True', 4)], 'parent "inner"'],
  ['its parent refuses it', [parent('edge', 'False', 5)], 'generation 5: NotAllowedByListeners'],
])('confirmation when %s', (_case, parents, unconfirmed) => {
  const bench = new Bench('gateway-http', { managedRoutes: ['beta'] });
  bench.edit('HTTPRoute', (route) => {
    route.metadata.generation = 5;
    route.spec.parentRefs.push({ name: 'inner' });
    route.status = { parents };
  });
  for (const routeRef of [bench.split, ...bench.routeRefs('match')]) {
    expect(bench.read(routeRef).unconfirmed).toEqual(unconfirmed && expect.stringContaining(unconfirmed));
  }
});

test.each([
  [{}, { 'rollouts.argoproj.io/gatewayapi-canary': 'in-progress' }],
  [{ inProgressLabelKey: 'release', inProgressLabelValue: 'on' }, { release: 'on' }],
  [{ disableInProgressLabel: true }, undefined],
])('with %j the route is labelled only while the canary has weight', (options, labels) => {
  const bench = new Bench('gateway-http');
  Object.assign(bench.canary.trafficRouting.plugins[PLUGIN], options);
  bench.weigh(0.1);
  expect(labelsOf(bench)).toEqual(labels);
  bench.weigh(0);
  expect(labelsOf(bench)).toBeUndefined();
});

test('a Rollout at rest leaves the label to another that shares its route', () => {
  const bench = new Bench('gateway-http');
  bench.edit('HTTPRoute', ({ spec }) =>
    spec.rules.push({
      backendRefs: [
        { name: 'a', weight: 100 },
        { name: 'b', weight: 0 },
      ],
    }),
  );
  bench.weigh(0.1);
  bench.rollout.metadata.name = 'cart';
  Object.assign(bench.canary, { stableService: 'a', canaryService: 'b' });

  expect(bench.write(bench.split, { kind: 'split', weights: { 'service/a': 1 } })).toBe(0);
});

test('a header route twins each weighted rule with its filters, and a prefix stays text', () => {
  const bench = new Bench('gateway-http', { managedRoutes: ['beta'] });
  const filters = [{ type: 'URLRewrite', urlRewrite: { hostname: 'inner' } }];
  bench.edit('HTTPRoute', ({ spec: { rules } }) =>
    rules.push({ filters, backendRefs: rules[0].backendRefs }),
  );
  bench.match('beta', header('beta', { prefix: 'v1.2+' }));

  const headers = [{ type: 'RegularExpression', name: 'x-beta', value: '^v1\\.2\\+.*' }];
  const twin = {
    matches: [{ path: { type: 'PathPrefix', value: '/' }, headers }],
    backendRefs: [{ name: 'web-canary', port: 80, weight: 100 }],
  };
  expect(rulesOf(bench).slice(2)).toEqual([
    { name: 'beta', ...twin },
    { name: 'beta-1', filters, ...twin },
  ]);
});

test('values of one header are alternatives, and different headers must all match', () => {
  const bench = new Bench('gateway-http', { managedRoutes: ['beta'] });
  const match = [
    ['x-a', '1'],
    ['x-b', '2'],
    ['X-A', '3'],
  ].map(([headerName, exact]) => ({ headerName, headerValue: { exact } }));
  bench.match('beta', { setHeaderRoute: { name: 'beta', match } });
  expect(rulesOf(bench)[1].matches.map(({ headers }) => headers.map(({ value }) => value))).toEqual([
    ['1', '2'],
    ['3', '2'],
  ]);
});

test('a header route is found again where the CRD drops the names of rules', () => {
  const bench = new Bench('gateway-http', { managedRoutes: ['alpha', 'beta'] });
  bench.admit = (route) => ({
    ...route,
    spec: { ...route.spec, rules: route.spec.rules.map(({ name: _name, ...rule }) => rule) },
  });
  for (const name of ['alpha', 'beta']) bench.match(name, header(name));

  expect(bench.match('beta', header('beta'))).toBe(0);
  bench.match('beta');
  expect(bench.routeRefs('match').map((routeRef) => bench.read(routeRef).value.to)).toEqual([
    'service/web-canary',
    undefined,
  ]);
  expect(rulesOf(bench)).toHaveLength(2);
});

test("a header route with no name is still Sluice's after a webhook has put it back", () => {
  const bench = new Bench('gateway-http', { managedRoutes: ['beta'] });
  const unnamed = ({ spec }) => ({ ...spec, rules: spec.rules.map(({ name: _name, ...rule }) => rule) });
  bench.admit = (route) => ({ ...route, spec: unnamed(route) });
  bench.match('beta', header('beta'));
  const { spec } = bench.get('HTTPRoute');
  bench.admit = (route) => ({ ...route, spec });
  bench.match('beta');
  expect(bench.read(bench.routeRefs('match')[0]).value.to).toBe('service/web-canary');
});

test('routes are named singly, in lists or by label, and only some take header routes', () => {
  const bench = new Bench('gateway-http', { managedRoutes: ['beta'] });
  bench.canary.trafficRouting.plugins[PLUGIN] = {
    namespace: 'edge',
    httpRoutes: [{ name: 'a' }, { name: 'b', useHeaderRoutes: true }],
    httpRouteSelector: { matchLabels: { app: 'web' } },
    tcpRoute: 'c',
  };
  const found = ['d', 'a'].map((name) => ({ kind: 'HTTPRoute', metadata: { name } }));

  expect(searchesOf(bench.rollout)).toMatchObject([
    { kind: 'HTTPRoute', namespace: 'edge', labelSelector: 'app=web' },
  ]);
  expect(
    routeRefsOf(bench.rollout, found)
      .slice(2)
      .map(({ id }) => id),
  ).toEqual([
    'httproute/edge/a',
    'httproute/edge/b',
    'httproute/edge/b/match:beta',
    'httproute/edge/d',
    'tcproute/edge/c',
  ]);
  expect(searchProblem(bench.rollout, found)).toBeUndefined();
  expect(searchProblem(bench.rollout, [])).toContain(
    'no HTTPRoute in namespace "edge" has the labels app=web',
  );
});

test('a managed route may have a name that a rule may not', () => {
  const names = ['staffOnly', 'StaffOnly', 'staff only!'];
  const bench = new Bench('gateway-http', { managedRoutes: names });
  for (const name of names) bench.match(name, header(name, { exact: name }, 'x-staff'));
  const made = rulesOf(bench)
    .slice(1)
    .map(({ name }) => name);
  expect(new Set(made).size).toBe(3);
  for (const name of made) expect(name).toMatch(/^staff-?only\.[a-z0-9]+$/);

  bench.match('staffOnly');
  expect(
    rulesOf(bench)
      .slice(1)
      .map(({ name }) => name),
  ).toEqual(made.slice(1));
});

const paths = (length) => Array.from({ length }, (_, at) => ({ path: { value: `/${at}` } }));
const gone = (name) => ({ setHeaderRoute: { name } });

test.each([
  [undefined, Array(8).fill({}), [header('a'), gone('a'), header('b')]],
  ['18 rules, and Gateway API allows 16', Array(6).fill({}), [header('a'), header('b')]],
  ['160 matches, and Gateway API allows 128', Array(2).fill({ matches: paths(40) }), [header('b')]],
  ['twice on the header "x-b"', [{ matches: [{ headers: [{ name: 'X-B', value: 'no' }] }] }], [header('b')]],
  ['two rules named "b-1"', [{}, {}, { name: 'b-1' }], [header('b')]],
])('the header routes that the steps will make are foreseen: %s', (problem, rules, steps) => {
  const bench = new Bench('gateway-http', { managedRoutes: ['a', 'b'] });
  bench.canary.steps = steps;
  bench.edit('HTTPRoute', ({ spec }) => {
    spec.rules = rules.map((rule) => ({ ...spec.rules[0], ...rule }));
  });
  // Those that stand are not counted twice.
  if (steps.length > 1) bench.match('a', header('a'));
  expect(bench.read(bench.routeRefs('match')[1]).problem).toEqual(
    problem && expect.stringContaining(problem),
  );
});

import { describe, expect, test } from 'vitest';
import { Bench, header } from './bench.ts';

const path = (path, name, port = { number: 80 }) => ({
  path,
  pathType: 'Prefix',
  backend: { service: { name, port } },
});

describe('ALB', () => {
  const ACTION = 'alb.ingress.kubernetes.io/actions.web';
  const annotationsOf = (bench) => bench.get('Ingress').metadata.annotations;
  const groupsOf = (bench) =>
    JSON.parse(annotationsOf(bench)[ACTION]).ForwardConfig.TargetGroups.map(
      (group) => `${group.ServiceName}=${group.Weight}`,
    );

  function withAction(text) {
    const bench = new Bench('alb');
    bench.edit('Ingress', ({ metadata }) => Object.assign(metadata.annotations, { [ACTION]: text }));
    return bench;
  }

  test('the action is written as Argo writes it, with stickiness while the spec asks for it', () => {
    const bench = new Bench('alb');
    bench.canary.trafficRouting.alb.stickinessConfig = { enabled: true, durationSeconds: 60 };
    bench.weigh(0.1);

    expect(JSON.parse(annotationsOf(bench)[ACTION])).toEqual({
      Type: 'forward',
      ForwardConfig: {
        TargetGroups: [
          { ServiceName: 'web-canary', ServicePort: '80', Weight: 10 },
          { ServiceName: 'web-stable', ServicePort: '80', Weight: 90 },
        ],
        TargetGroupStickinessConfig: { Enabled: true, DurationSeconds: 60 },
      },
    });
    expect(JSON.parse(annotationsOf(bench)['sluice/alb-annotations'])).toEqual({
      web: [ACTION],
    });

    bench.canary.trafficRouting.alb.stickinessConfig.enabled = false;
    bench.weigh(0.1);
    expect(annotationsOf(bench)[ACTION]).not.toContain('Stickiness');
  });

  test('an action in the spelling of the AWS manual is read, and a Service that it names is a leg until left out', () => {
    const bench = withAction(
      '{"type":"forward","forwardConfig":{"targetGroups":[{"serviceName":"old","servicePort":80}]}}',
    );
    expect(bench.read().value.weights).toEqual({
      'service/web-stable': 0,
      'service/web-canary': 0,
      'service/old': 1,
    });

    bench.weigh(0);
    expect(groupsOf(bench)).toEqual(['web-canary=0', 'web-stable=100']);
  });

  test.each(['{"type":', '{"type":"redirect"}', 'null'])(
    'the action %s is refused, not overwritten',
    (text) => {
      expect(withAction(text).read().problem).toContain(`${ACTION} is not JSON that forwards to a Service`);
    },
  );

  test('a path that would bypass the action is refused', () => {
    const bench = new Bench('alb');
    bench.edit('Ingress', ({ spec }) => Object.assign(spec.rules[0].http, { paths: [path('/', 'web')] }));
    expect(bench.read().problem).toContain('use-annotation');
  });

  test('a released action keeps serving, and names no idle Service', () => {
    const bench = new Bench('alb', { pingPong: true });
    bench.weigh(1);
    bench.release(bench.split);
    expect(groupsOf(bench)).toEqual(['web-pong=100']);
  });

  test('a header route twins only its own paths and conditions, in the order of managedRoutes', () => {
    const bench = new Bench('alb', { managedRoutes: ['alpha', 'beta'] });
    const office = { field: 'source-ip', sourceIpConfig: { values: ['198.51.100.0/24'] } };
    bench.edit('Ingress', ({ metadata, spec }) => {
      spec.rules[0].http.paths.unshift(path('/cart', 'cart'));
      metadata.annotations['alb.ingress.kubernetes.io/conditions.web'] = JSON.stringify([office]);
    });
    const match = ['a', 'b'].map((exact) => ({ headerName: 'x-group', headerValue: { exact } }));
    bench.match('beta', { setHeaderRoute: { name: 'beta', match } });
    bench.match('alpha', header('alpha'));

    expect(bench.get('Ingress').spec.rules[0].http.paths).toEqual([
      path('/cart', 'cart'),
      ...['alpha', 'beta', 'web'].map((name) => path('/', name, { name: 'use-annotation' })),
    ]);
    expect(JSON.parse(annotationsOf(bench)['alb.ingress.kubernetes.io/conditions.beta'])).toEqual([
      office,
      { field: 'http-header', httpHeaderConfig: { httpHeaderName: 'x-group', values: ['a', 'b'] } },
    ]);
  });

  const PREFIX = 'alb.ingress.kubernetes.io';

  test('a header route has the transforms of its original, for as long as it stands', () => {
    const bench = new Bench('alb', { managedRoutes: ['beta'] });
    const text = JSON.stringify([
      { type: 'url-rewrite', urlRewriteConfig: { rewrites: [{ regex: '^/a', replace: '/b' }] } },
    ]);
    bench.edit('Ingress', ({ metadata }) =>
      Object.assign(metadata.annotations, { [`${PREFIX}/transforms.web`]: text }),
    );
    const before = annotationsOf(bench);
    bench.match('beta', header('beta'));
    expect(annotationsOf(bench)[`${PREFIX}/transforms.beta`]).toBe(text);
    bench.match('beta');
    expect(annotationsOf(bench)).toEqual(before);
  });

  test('a Service with the name of an unused managed route keeps its conditions', () => {
    const bench = new Bench('alb', { managedRoutes: ['cart'] });
    bench.edit('Ingress', ({ metadata }) =>
      Object.assign(metadata.annotations, { [`${PREFIX}/conditions.cart`]: '[]' }),
    );
    expect(bench.match('cart')).toBe(0);
  });

  const own = (text) => path(text, 'web', { name: 'use-annotation' });
  const many = Array.from({ length: 30 }, (_, at) => own(`/${at}`));
  const listeners = { [`${PREFIX}/listen-ports`]: '[{"HTTP": 80}, {"HTTPS": 443}]' };
  const office = {
    [`${PREFIX}/conditions.web`]: '[{"field":"source-ip","sourceIpConfig":{"values":["10.0.0.0/8"]}}]',
  };

  test.each([
    [undefined, [own('/')], {}, ['a', 'b', 'c']],
    ['needs 6 condition values for web.example.com/api', [own('/api')], {}, ['a', 'b', 'c']],
    ['needs 6 condition values', [own('/')], office, ['a', 'b', 'c']],
    ['needs 7 wildcards', [own('/')], {}, ['*a*', '????']],
    ['has the name of a Service', [own('/'), path('/b', 'beta')], {}, ['a']],
    ['to 120 rules, and the quota is 100', many, listeners, ['a']],
    [undefined, many, { ...listeners, [`${PREFIX}/ssl-redirect`]: '443' }, ['a']],
    [undefined, many, { ...listeners, 'sluice.dev/alb-rule-quota': '200' }, ['a']],
  ])('a header route that ELB would refuse is foreseen (%#): %s', (problem, paths, annotations, values) => {
    const bench = new Bench('alb', { managedRoutes: ['beta'] });
    const match = values.map((exact) => ({ headerName: 'x-group', headerValue: { exact } }));
    bench.canary.steps = [{ setHeaderRoute: { name: 'beta', match } }];
    bench.edit('Ingress', ({ metadata, spec }) => {
      Object.assign(metadata.annotations, annotations);
      spec.rules[0].http.paths = paths;
    });
    expect(bench.read(bench.routeRefs('match')[0]).problem).toEqual(
      problem && expect.stringContaining(problem),
    );
  });
});

describe('NGINX', () => {
  const canaryOf = (bench) => bench.get('Ingress', 'web-web-canary');

  test('a total under 100 is written as a multiple that is not, and is read as 100', () => {
    const bench = new Bench('nginx', { maxTrafficWeight: 30 });
    const annotationsWith = (weight, total) => ({
      'nginx.ingress.kubernetes.io/canary-weight': weight,
      'nginx.ingress.kubernetes.io/canary-weight-total': total,
    });
    bench.weigh(1 / 30);
    expect(canaryOf(bench).metadata.annotations).toMatchObject(annotationsWith('4', '120'));

    bench.edit(
      'Ingress',
      ({ metadata }) => Object.assign(metadata.annotations, annotationsWith('15', '30')),
      'web-web-canary',
    );
    expect(bench.read().value.weights['service/web-canary']).toBe(0.15);
  });

  test('the canary Ingress copies class, TLS and the stable paths, and follows later edits', () => {
    const bench = new Bench('nginx');
    bench.weigh(0.2);
    const tls = [{ hosts: ['web.example.com'], secretName: 'web' }];
    bench.edit('Ingress', ({ spec }) => {
      spec.tls = tls;
      spec.rules[0].http.paths.push(path('/cart', 'cart'));
      spec.rules.push(
        { host: 'cart.example.com', http: { paths: [path('/', 'cart')] } },
        { host: 'bare.example.com' },
      );
    });
    bench.weigh(0.2);

    expect(canaryOf(bench).metadata.ownerReferences).toMatchObject([
      { kind: 'Rollout', name: 'web', controller: true },
    ]);
    expect(canaryOf(bench).spec).toEqual({
      ingressClassName: 'nginx',
      tls,
      rules: [{ host: 'web.example.com', http: { paths: [path('/', 'web-canary')] } }],
    });
  });

  test('annotations come from the spec and go with it, and cannot override the weight', () => {
    const bench = new Bench('nginx', { maxTrafficWeight: 1000 });
    const { nginx } = bench.canary.trafficRouting;
    Object.assign(nginx, {
      annotationPrefix: 'edge.example.com',
      additionalIngressAnnotations: { 'canary-by-header': 'x-beta', 'canary-weight': '999' },
      canaryIngressAnnotations: { 'example.com/team': 'shop' },
    });
    bench.weigh(0.005);
    const own = {
      'edge.example.com/canary': 'true',
      'edge.example.com/canary-weight': '5',
      'edge.example.com/canary-weight-total': '1000',
    };
    expect(canaryOf(bench).metadata.annotations).toMatchObject({
      ...own,
      'edge.example.com/canary-by-header': 'x-beta',
      'example.com/team': 'shop',
    });

    Object.assign(nginx, { additionalIngressAnnotations: {}, canaryIngressAnnotations: {} });
    bench.weigh(0.005);
    expect(canaryOf(bench).metadata.annotations).toEqual(own);
  });

  test('after the canary Service is renamed, the weight is read where it still goes', () => {
    const bench = new Bench('nginx');
    bench.weigh(0.25);
    bench.canary.canaryService = 'web-next';
    expect(bench.read().value.weights).toEqual({
      'service/web-stable': 0.75,
      'service/web-next': 0,
      'service/web-canary': 0.25,
    });
  });
});

test.each([
  ['nginx', 'Ingress', 'web-web-canary'],
  ['smi', 'TrafficSplit', 'web'],
])('%s neither writes nor deletes an object of its name that it does not control', (router, kind, name) => {
  const bench = new Bench(router);
  const value = bench.weigh(0.2);
  bench.edit(kind, ({ metadata }) => delete metadata.ownerReferences, name);

  expect(bench.read().problem).toContain('is not controlled by this Rollout');
  expect(bench.write(bench.split, { ...value, weights: {} }) + bench.release(bench.split)).toBe(0);
});

test('SMI splits the root Service, and reads weights that are quantities', () => {
  const bench = new Bench('smi');
  bench.weigh(0.1);
  const backends = (canary, stable) => [
    { service: 'web-canary', weight: canary },
    { service: 'web-stable', weight: stable },
  ];
  expect(bench.get('TrafficSplit').spec).toEqual({ service: 'web', backends: backends(10, 90) });

  bench.edit('TrafficSplit', ({ spec }) => Object.assign(spec, { backends: backends('250m', '1') }));
  expect(bench.read().value.weights['service/web-canary']).toBeCloseTo(0.2);
});

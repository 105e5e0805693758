import { expect, test } from 'vitest';
import { describeProblem } from '../../../lib/core/kube/problem.ts';
import { routeWarnings } from '../../../lib/core/validate/route-warnings.ts';
import { ROUTER_NAMES } from '../../support/router-fixtures.ts';
import { Bench, header, rolloutWith } from '../routers/bench.ts';

const warningsOf = (rollout, others) => routeWarnings(rollout, others).map(describeProblem);

test.each(ROUTER_NAMES)('%s, set up to be lossless, draws no warning', (router) => {
  expect(warningsOf(new Bench(router, { pingPong: router.startsWith('alb') }).rollout)).toEqual([]);
});

test('an ALB canary without pingPong is told of it', () => {
  expect(warningsOf(new Bench('alb').rollout)).toEqual([
    expect.stringMatching(/trafficRouting\.alb: .*; use pingPong/),
  ]);
});

test('stickiness and a weighted experiment are told that an ALB cannot make them lossless', () => {
  const { rollout, canary } = new Bench('alb', { pingPong: true });
  canary.trafficRouting.alb.stickinessConfig = { enabled: true, durationSeconds: 600 };
  canary.steps = [undefined, 5].map((weight) => ({ experiment: { templates: [{ name: 'trial', weight }] } }));
  expect(warningsOf(rollout)).toEqual([
    expect.stringMatching(/stickinessConfig: .*setHeaderRoute/),
    expect.stringMatching(/steps\[1\]\.experiment: .*use setWeight/),
  ]);
});

test('a stable that shrinks while it serves is told to let its pods linger', () => {
  const { rollout, canary } = new Bench('traefik');
  canary.dynamicStableScale = true;
  expect(warningsOf(rollout)).toEqual([expect.stringMatching(/dynamicStableScale: .*preStop/)]);
  rollout.spec.template.spec.containers[0].lifecycle = { preStop: { sleep: { seconds: 10 } } };
  expect(warningsOf(rollout)).toEqual([]);
});

test('blue-green behind an ALB that sends to pods is told of pingPong', () => {
  const bench = new Bench('alb');
  const rollout = rolloutWith({ blueGreen: { activeService: 'web' } });
  expect(warningsOf(rollout, [bench.get('Ingress')])).toEqual([
    expect.stringMatching(/activeService: .*pingPong/),
  ]);

  bench.edit('Ingress', ({ metadata }) =>
    Object.assign(metadata.annotations, { 'alb.ingress.kubernetes.io/target-type': 'instance' }),
  );
  expect(warningsOf(rollout, [bench.get('Ingress'), new Bench('nginx').get('Ingress')])).toEqual([]);
});

test('a settle time of 0, and each field that would do nothing, are named', () => {
  const { rollout, canary } = new Bench('gateway-tcp', { managedRoutes: ['beta'] });
  rollout.metadata.annotations = { 'sluice/settle-seconds': '0' };
  canary.steps = [header('beta')];
  canary.trafficRouting.plugins['argoproj-labs/gatewayAPI'] = {
    configMap: 'notes',
    tcpRoutes: [{ name: 'web', useHeaderRoutes: true }],
  };
  expect(routeWarnings(rollout).map(({ path }) => path.at(-1))).toEqual([
    'sluice/settle-seconds',
    'useHeaderRoutes',
    'configMap',
    'setHeaderRoute',
  ]);
});

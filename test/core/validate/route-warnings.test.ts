import { expect, test } from 'vitest';
import { describeProblem } from '../../../lib/core/kube/problem.ts';
import { routeWarnings } from '../../../lib/core/validate/route-warnings.ts';
import { ROUTER_NAMES } from '../../support/router-fixtures.ts';
import { Bench, header } from '../routers/bench.ts';

const warningsOf = (rollout) => routeWarnings(rollout).map(describeProblem);

test.each(ROUTER_NAMES)('%s draws no warning, even with a dynamic stable', (router) => {
  const { rollout, canary } = new Bench(router);
  canary.dynamicStableScale = true;
  expect(warningsOf(rollout)).toEqual([]);
});

test('neither a weighted experiment nor stickiness on an ALB needs a warning', () => {
  const { rollout, canary } = new Bench('alb', { pingPong: true });
  canary.trafficRouting.alb.stickinessConfig = { enabled: true, durationSeconds: 600 };
  canary.steps = [undefined, 5].map((weight) => ({ experiment: { templates: [{ name: 'trial', weight }] } }));
  expect(warningsOf(rollout)).toEqual([]);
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

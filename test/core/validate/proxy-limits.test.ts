import { expect, test } from 'vitest';
import { describeProblem, problemsOf } from '../../../lib/core/validate/validate.ts';
import { rollout } from '../../support/builders.ts';
import { routerFixture } from '../../support/router-fixtures.ts';

const on = (name, ...match) => ({ setHeaderRoute: { name, match } });
const is = (headerName, exact = 'yes') => ({ headerName, headerValue: { exact } });
const trials = (...names) => ({
  experiment: { templates: names.map((name) => ({ name, specRef: 'canary', weight: 1 })) },
});

function problemsWith(router, step, routing) {
  const name = (step.setHeaderRoute ?? step.setMirrorRoute)?.name;
  const { canary } = routerFixture(router, { managedRoutes: name && [name] });
  Object.assign(canary.trafficRouting, routing);
  return problemsOf(rollout('canary', { ...canary, steps: [step] })).map(describeProblem);
}

test.each([
  ['alb', 'name: cannot name a backend', on('staffOnly', is('x'))],
  ['alb', 'name: cannot name a backend', on('a'.repeat(53), is('x'))],
  ['alb', 'match: has 5 values', on('beta', ...['a', 'b', 'c', 'd', 'e'].map((name) => is(name)))],
  ['alb', 'headerName: is not one that an ALB can match', on('beta', is('Host'))],
  ['alb', 'headerValue: is too long', on('beta', is('x', 'y'.repeat(129)))],
  ['alb', 'have 4 weights, and the route has room for 3', trials('a', 'b', 'c', 'd')],
  ['alb', 'name: is also the name of a weighted route', on('web', is('x'))],
  ['alb', 'use at most 999', { setWeight: 1 }, { nginx: { stableIngress: 'web' }, maxTrafficWeight: 1000 }],
  ['gateway-http', 'use at most 1000000', { setWeight: 1 }, { maxTrafficWeight: 1_000_001 }],
  ['gateway-http', 'headerName: is not the name of a header', on('beta', is('x-beta:'))],
  ['istio', 'name: is also the name of a weighted route', on('primary', is('x'))],
  ['istio', 'regex: is not RE2', on('beta', { headerName: 'x', headerValue: { regex: '(?!a)' } })],
  [
    'istio',
    'path.regex: is not RE2',
    { setMirrorRoute: { name: 'beta', match: [{ path: { regex: '*' } }] } },
  ],
])('%s: %s', (router, problem, step, routing) => {
  expect(problemsWith(router, step, routing)).toEqual([expect.stringContaining(problem)]);
});

test.each([
  ['gateway-http', on('staffOnly', is('X-Staff'))],
  ['istio', on('staffOnly', is(':authority'))],
  ['alb', on('a'.repeat(52), is('x'.repeat(40), 'y'.repeat(128)))],
  ['alb', trials('a', 'b', 'c')],
])('%s takes what is within its limits (%#)', (router, step) => {
  expect(problemsWith(router, step)).toEqual([]);
});

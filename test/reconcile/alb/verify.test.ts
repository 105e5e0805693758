import { describe, expect, test } from 'vitest';
import { HASH_LABEL } from '../../../lib/core/kube/keys.ts';
import { listenerLag } from '../../../lib/core/routers/alb/listener.ts';
import { targetLag } from '../../../lib/core/routers/alb/targets.ts';
import { awsDeps } from '../../../lib/lambda/aws/deps.ts';
import { EmbeddedCluster } from '../../../lib/local/embedded/cluster.ts';
import { localSettings } from '../../../lib/local/runner.ts';
import { VirtualClock } from '../../../lib/local/virtual-clock.ts';
import { albVerifier } from '../../../lib/reconcile/alb/alb.ts';
import { Bench, header } from '../../core/routers/bench.ts';

const pod = (hash, podIP, ready = true) => ({
  metadata: { labels: { [HASH_LABEL]: hash } },
  status: { podIP, conditions: [{ type: 'Ready', status: ready ? 'True' : 'False' }] },
});

describe('targets', () => {
  const pods = [...'abcd'].map((address) => pod('new', address));
  pods.push(pod('new', 'starting', false), pod('old', 'old'), pod('old', 'a'));
  const healthy = { a: 'healthy', b: 'healthy', c: 'healthy', d: 'healthy' };
  const sick = { a: 'unhealthy', b: 'unhealthy', c: 'unhealthy', d: 'unhealthy' };

  test.each([
    ['every ready pod is healthy', {}, healthy, undefined],
    ['one is still being checked', {}, { ...healthy, d: 'initial' }, 'has 3 of 4 pods healthy'],
    ['none is registered', {}, {}, 'has 0 of 4 pods healthy'],
    ['a return to stable has three quarters', { urgent: true }, { ...healthy, d: 'initial' }, undefined],
    [
      'a return to stable has half',
      { urgent: true },
      { a: 'healthy', b: 'healthy' },
      'has 2 of 4 pods healthy',
    ],
    ['all fail their checks', {}, sick, 'has 0 of 4 pods healthy'],
    ['a stable that is being replaced fails its checks', { excused: true }, sick, undefined],
    ['one is in a zone that is not served', {}, { ...healthy, d: 'unused' }, undefined],
    ['all are unused', {}, { a: 'unused', b: 'unused', c: 'unused', d: 'unused' }, 'has 0 of 4 pods healthy'],
    ['an old pod still serves', {}, { ...healthy, old: 'healthy' }, 'still has pods of another revision'],
    ['an old pod serves in an overlap', { shared: true }, { ...healthy, old: 'healthy' }, undefined],
    [
      'an overlap still waits for the last pod',
      { shared: true },
      { ...healthy, d: 'initial' },
      'has 3 of 4 pods healthy',
    ],
    ['an old pod drains', {}, { ...healthy, old: 'draining' }, undefined],
    ['another cluster shares the group', {}, { ...healthy, stranger: 'healthy' }, undefined],
  ])('%s', (_name, selection, states, lag) => {
    const targets = Object.entries(states).map(([address, state]) => ({ address, state }));
    expect(targetLag({ hash: 'new', ...selection }, pods, targets)).toBe(lag);
  });

  test('the last of over 300 targets is waited for', () => {
    const many = Array.from({ length: 301 }, (_, index) => pod('new', `10.0.${index >> 8}.${index & 255}`));
    const targets = many.map(({ status }) => ({ address: status.podIP, state: 'healthy' }));
    expect(targetLag({ hash: 'new' }, many, targets.slice(1))).toBe('has 300 of 301 pods healthy');
    expect(targetLag({ hash: 'new' }, many, targets)).toBeUndefined();
  });
});

describe('listeners', () => {
  const split = (canary) => ({ weights: { 'web-stable': 100 - canary, 'web-canary': canary }, headers: [] });
  const match = (name) => ({
    weights: { 'web-canary': 100 },
    headers: [{ HttpHeaderName: `x-${name}`, Values: ['yes'] }],
  });

  test('every listener must have the weights, but for those of the user’s own actions', () => {
    const bench = new Bench('alb');
    bench.weigh(0.2);
    const lagAt = (...rules) => listenerLag(bench.split, bench.routerInput, rules);
    expect(lagAt(split(20), split(20))).toBeUndefined();
    expect(lagAt()).toContain('has no rule with the weights web-canary 20, web-stable 80 yet');
    expect(lagAt(split(20), split(50))).toContain('still has the weights web-canary 50, web-stable 50');

    const targetGroups = ['web-stable', 'web-canary'].map((serviceName) => ({ serviceName, weight: 50 }));
    bench.edit('Ingress', ({ metadata }) => {
      metadata.annotations['alb.ingress.kubernetes.io/actions.own'] = JSON.stringify({
        forwardConfig: { targetGroups },
      });
    });
    expect(lagAt(split(20), split(50))).toBeUndefined();
    expect(lagAt(split(50))).toContain('has no rule');
  });

  test('one header route is not taken for another', () => {
    const bench = new Bench('alb', { managedRoutes: ['beta', 'staff'] });
    bench.match('beta', header('beta'));
    const lagsAt = (...rules) =>
      bench.routeRefs('match').map((routeRef) => listenerLag(routeRef, bench.routerInput, rules));
    expect(lagsAt(match('beta'))).toEqual([undefined, undefined]);
    expect(lagsAt(match('staff'))).toEqual([
      expect.stringContaining('no rule for the header route "beta"'),
      expect.stringContaining('still has a header route'),
    ]);
  });
});

describe('bindings', () => {
  /** Verifies a canary Service that has just moved to a pod that no group has registered. */
  async function verify(router, { spec, group, apiVersion = 'elbv2.k8s.aws/v1beta1' }) {
    const bench = new Bench(router);
    const embedded = new EmbeddedCluster({ clock: new VirtualClock() });
    const canary = bench.routeRefs().find(({ id }) => id === 'service/web-canary');
    bench.write(canary, { kind: 'selector', to: 'new' });
    embedded.put({
      apiVersion,
      kind: 'TargetGroupBinding',
      metadata: { name: 'web', namespace: 'shop' },
      spec: { targetGroupARN: 'targetgroup/pods/1', serviceRef: { name: 'web-canary' }, ...spec },
    });
    const elb = async () => {
      if (!group) throw new Error('AWS was asked');
      const answer = {
        arn: 'targetgroup/pods/1',
        name: 'pods',
        ofPods: true,
        balancers: ['balancer'],
        ...group,
      };
      return { group: async () => answer, targets: async () => [], rules: async () => [] };
    };
    const inquiry = { routeRefs: bench.routeRefs(), routerInput: bench.routerInput, pods: [pod('new', 'a')] };
    return (await albVerifier(embedded.connect(), elb)(inquiry)).unconfirmed;
  }

  test.each(['elbv2.k8s.aws/v1beta1', 'eks.amazonaws.com/v1'])(
    'one of %s leads to its group',
    async (apiVersion) => {
      expect(await verify('istio', { apiVersion, group: {} })).toEqual({
        'service/web-canary': 'target group pods of Service "web-canary" has 0 of 1 pods healthy',
      });
    },
  );

  test.each([
    ['is for another Service', { spec: { serviceRef: { name: 'other' } } }],
    ['is to another account', { spec: { iamRoleArnToAssume: 'role' } }],
    ['is to a group of nodes', { group: { ofPods: false } }],
    ['is to a group that no balancer uses', { group: { balancers: [] } }],
  ])('one that %s holds nothing up', async (_name, options) => {
    expect(await verify('istio', options)).toEqual({});
  });

  test('a leg of an ALB waits for the group of its own Ingress', async () => {
    const group = { ofPods: false, resource: 'shop/web-web-canary:80' };
    expect(await verify('alb', { group })).toEqual({});
    expect(await verify('alb-several', { group })).toEqual({
      'service/web-canary': expect.stringContaining('no target group behind Ingress "web-internal"'),
    });
  });
});

test.each([awsDeps, localSettings])('verification is off unless SLUICE_VERIFY_ALB is on: %o', (depsOf) => {
  expect(depsOf({}).verify).toBeUndefined();
  expect(depsOf({ SLUICE_VERIFY_ALB: 'true' }).verify({ name: 'default' })).toBeTypeOf('function');
});

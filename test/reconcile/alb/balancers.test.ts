import { describe, expect, test } from 'vitest';
import { balancersOf } from '../../../lib/core/routers/alb/balancers.ts';
import { serviceRouteRef } from '../../../lib/core/routers/service.ts';
import { contextOf } from '../../../lib/lambda/context.ts';
import { observe } from '../../../lib/reconcile/step/observe.ts';
import { Bench, header } from '../../core/routers/bench.ts';
import { ALB, ingressTo, pathTo } from '../../support/balancer/fronts.ts';
import { basicCanary, blueGreen, paint } from '../../support/builders.ts';
import { World } from '../../support/world.ts';
import { refuse, WORDS } from '../../way-back/refusals.ts';

const NLB = 'service.beta.kubernetes.io/aws-load-balancer-';

const binding = (maker?: string, spec = {}, name = 'bound') => ({
  apiVersion: 'elbv2.k8s.aws/v1beta1',
  kind: 'TargetGroupBinding',
  metadata: { name, labels: maker ? { [`${maker}/stack-name`]: 'web' } : {} },
  spec: { targetGroupARN: 'arn', targetType: 'ip', serviceRef: { name: 'web' }, ...spec },
});

function balancerOf({ bindings = [], ingresses = [], annotations = {}, spec = {} }, asking = true) {
  const input = {
    rollout: { metadata: {} },
    lookup: () => ({ metadata: { name: 'web', annotations }, spec }),
  };
  return balancersOf([serviceRouteRef('web')], input, { bindings, ingresses }, asking)['service/web'];
}

const ingress = (annotations = {}) => ingressTo('web', 'web', annotations);
const untyped = ingress({ [`${ALB}target-type`]: undefined });
const exposed = (loadBalancerClass?: string) => ({ type: 'LoadBalancer', loadBalancerClass });
const external = { [`${NLB}type`]: 'external', [`${NLB}nlb-target-type`]: 'ip' };

test.each([
  ['an Ingress with ip targets', { ingresses: [ingress()] }, 60],
  ['its health check', { ingresses: [ingress({ [`${ALB}healthcheck-interval-seconds`]: '40' })] }, 110],
  [
    'the Service’s health check, over the Ingress’s',
    {
      ingresses: [ingress({ [`${ALB}healthy-threshold-count`]: '9' })],
      annotations: { [`${ALB}healthy-threshold-count`]: '4' },
    },
    90,
  ],
  [
    'a health check that is no number',
    { ingresses: [ingress({ [`${ALB}healthy-threshold-count`]: '-1' })] },
    60,
  ],
  [
    'ip targets that only the binding shows',
    { ingresses: [untyped], bindings: [binding('ingress.eks.amazonaws.com')] },
    60,
  ],
  ['a binding whose Ingress is not seen', { bindings: [binding('ingress.k8s.aws')] }, 180],
  ['a binding made by hand, beside an Ingress', { ingresses: [ingress()], bindings: [binding()] }, 330],
  ['an NLB', { spec: exposed(), annotations: external }, 210],
  [
    'its own health check',
    { spec: exposed(), annotations: { ...external, [`${NLB}healthcheck-interval`]: '5' } },
    195,
  ],
  ['an NLB of EKS Auto Mode', { spec: exposed('eks.amazonaws.com/nlb') }, 210],
  ['an NLB that only its binding shows', { spec: exposed(), bindings: [binding('service.k8s.aws')] }, 210],
])('a Service is followed by %s', (_name, cluster, warmSeconds) => {
  expect(balancerOf(cluster)).toMatchObject({ warmSeconds, direct: true });
});

test.each([
  ['an Ingress to another Service', { ingresses: [ingressTo('web', 'other')] }],
  ['an Ingress with the default, instance targets', { ingresses: [untyped] }],
  [
    'an Ingress whose class overrules it',
    { ingresses: [ingress()], bindings: [binding('ingress.k8s.aws', { targetType: 'instance' })] },
  ],
  ['a binding to nodes', { bindings: [binding(undefined, { targetType: 'instance' })] }],
  ['another cloud’s load balancer', { spec: exposed() }],
  ['an NLB to nodes', { spec: exposed('service.k8s.aws/nlb') }],
])('it is not followed by %s', (_name, cluster) => {
  expect(balancerOf(cluster)).toBeUndefined();
});

test('it is verified only if ELB is asked about every group', () => {
  const foreign = binding(undefined, { iamRoleArnToAssume: 'role' }, 'foreign');
  expect(balancerOf({ bindings: [binding()] })).toMatchObject({ verified: true, bindings: ['bound'] });
  expect(balancerOf({ bindings: [binding()] }, false).verified).toBe(false);
  expect(balancerOf({ bindings: [binding(), foreign] }).verified).toBe(false);
  expect(balancerOf({ ingresses: [ingress()] }).verified).toBe(false);
});

test('the legs of the Rollout’s own split and header route are direct only by a path of their own', () => {
  const bench = new Bench('alb', { managedRoutes: ['beta'] });
  bench.edit('Ingress', ({ metadata }) =>
    Object.assign(metadata.annotations, { [`${ALB}target-type`]: 'ip' }),
  );
  bench.weigh(0.2);
  bench.match('beta', header('beta'));
  const directs = () => {
    const leads = { bindings: [], ingresses: [bench.get('Ingress')] };
    return Object.values(balancersOf(bench.routeRefs(), bench.routerInput, leads, true)).map(
      ({ direct }) => direct,
    );
  };
  expect(directs()).toEqual([false, false]);
  bench.edit('Ingress', ({ spec }) => spec.rules[0].http.paths.push(pathTo('web-canary', '/preview')));
  expect(directs()).toEqual([false, true]);
});

describe('looking for them', () => {
  const observed = (world: World) =>
    world.clock.run(observe(contextOf(world.runner.deps, world.cluster), world.rollout));

  async function releasing(manifests = [ingressTo('web', 'web-active'), ...blueGreen()]) {
    const world = await World.given(manifests);
    const atRest = await observed(world);
    world.embedded.edit(world.ref, (rollout) => paint(rollout, 'yellow'));
    return { world, atRest };
  }

  test('is left out at rest, and with no Service to move', async () => {
    const { world, atRest } = await releasing();
    expect([atRest.balancers, Object.keys((await observed(world)).balancers)]).toEqual([
      undefined,
      ['service/web-active'],
    ]);
    expect((await observed((await releasing(basicCanary())).world)).balancers).toBeUndefined();
  });

  test('passes over a kind that is forbidden, and notes any other failure', async () => {
    const { world } = await releasing();
    const forbidden = refuse(world, { resource: 'targetgroupbindings', access: 'reads', status: 403 });
    expect(Object.keys((await observed(world)).balancers)).toEqual(['service/web-active']);
    await forbidden.lift();
    refuse(world, { resource: 'targetgroupbindings', access: 'reads', status: 500 });
    const { balancers, unread } = await observed(world);
    expect([balancers, unread.get('balancers')]).toEqual([undefined, expect.stringContaining(WORDS)]);
  });
});

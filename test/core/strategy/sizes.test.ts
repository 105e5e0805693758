import { expect, test } from 'vitest';
import { digestOf } from '../../../lib/core/kube/digest.ts';
import { sizesAt } from '../../../lib/core/strategy/canary-sizes.ts';
import { surgePace } from '../../../lib/core/strategy/pace.ts';

const routed = { trafficRouting: {} };

test.each([
  ['without a router', {}, 10, 20, 2, 8],
  ['without a router', {}, 10, 25, 3, 8],
  ['without a router or surge', { maxSurge: 0 }, 10, 25, 3, 7],
  ['without a router', {}, 10, 1, 1, 10],
  ['without a router or surge', { maxSurge: 0 }, 10, 99, 9, 1],
  ['without a router', {}, 3, 50, 2, 2],
  ['without a router', {}, 1, 10, 1, 1],
  ['without a router or surge', { maxSurge: 0 }, 1, 10, 0, 1],
  ['without a router', {}, 0, 50, 0, 0],
  ['without a router, keeping a pod behind the stable Service', { stableService: 'web' }, 4, 100, 4, 1],
  ['with a router', routed, 10, 25, 3, 10],
  ['with a dynamic stable', { ...routed, dynamicStableScale: true }, 10, 25, 3, 8],
  ['with a dynamic stable, which keeps a pod', { ...routed, dynamicStableScale: true }, 10, 100, 10, 1],
  ['with minPodsPerReplicaSet', { ...routed, minPodsPerReplicaSet: 3 }, 10, 5, 3, 10],
  ['with minPodsPerReplicaSet above replicas', { ...routed, minPodsPerReplicaSet: 3 }, 2, 5, 2, 2],
  ['with a total weight of 1000', { trafficRouting: { maxTrafficWeight: 1000 } }, 10, 5, 1, 10],
  ['where floating point would round 7 up to 8', routed, 100, 7, 7, 100],
])(
  '%s (%j), %i replicas at weight %i are %i new and %i stable',
  (_, spec, replicas, weight, candidate, stable) => {
    expect(sizesAt(spec, replicas, weight)).toEqual({ candidate, stable });
  },
);

test.each([
  [{ weight: 50 }, 5, 5],
  [{ replicas: 2 }, 50, 2],
  [{ replicas: 0 }, 0, 0],
  [{ replicas: 0 }, 10, 1],
])('setCanaryScale %j at weight %i gives %i of 10 pods', (scale, weight, candidate) => {
  expect(sizesAt(routed, 10, weight, scale).candidate).toBe(candidate);
});

test.each([
  [{}, 10, 3, 2],
  [{}, 1, 1, 0],
  [{ maxSurge: 0, maxUnavailable: '10%' }, 5, 0, 1],
  [{ maxSurge: '100%', maxUnavailable: 7 }, 4, 4, 4],
])('the budget %j of %i replicas is %i over and %i under', (spec, replicas, maxSurge, maxUnavailable) => {
  expect(surgePace(spec, replicas)).toEqual({ kind: 'surge', maxSurge, maxUnavailable });
});

test('a digest, which states store, ignores the order of keys and never changes', () => {
  expect(digestOf([{ setWeight: 20 }, { b: 1, a: undefined, pause: {} }])).toBe(
    digestOf([{ setWeight: 20 }, { pause: {}, b: 1 }]),
  );
  expect(digestOf('shop/web')).toBe('vhwho2');
});

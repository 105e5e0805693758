import { expect, test } from 'vitest';
import { lint } from '../../../lib/core/manifest/lint.ts';
import { problemsOf } from '../../../lib/core/validate/validate.ts';
import { snapshotFor } from '../../../lib/operations/export.ts';
import { steps } from '../../support/builders.ts';
import { World } from '../../support/world.ts';
import { Bench } from './bench.ts';
import { routed } from './routed.ts';

const PLUGIN = 'argoproj-labs/openshift';
const backend = (name, weight) => ({ kind: 'Service', name, weight });
const bytesOf = (objects) => Buffer.from(objects.map((object) => JSON.stringify(object)).join('\n---\n'));

function benchWith(spec) {
  const bench = new Bench('openshift');
  bench.edit('Route', (route) => Object.assign(route.spec, spec));
  return bench;
}

test('the canary joins the Route with its weight, and leaves it with an abort, so that no cookie leads there', async () => {
  const options = { abortScaleDownDelaySeconds: 0, steps: steps(25, 'pause') };
  const manifests = routed('openshift', options);
  const declared = structuredClone(manifests.find(({ kind }) => kind === 'Route').spec);
  const world = await World.given(manifests);
  await world.release('yellow');
  await world.untilPhase('Paused');
  expect(world.object('Route').spec).toEqual({
    ...declared,
    to: backend('web-stable', 75),
    alternateBackends: [backend('web-canary', 25)],
  });
  await world.abort();
  expect([world.object('Route').spec, world.behind('web-canary')]).toEqual([declared, 'yellow/1']);
});

test('a canary that the user declared with no weight is left as it is', () => {
  const bench = benchWith({ alternateBackends: [backend('web-canary', 0)] });
  expect(bench.write(bench.split, bench.read().value)).toBe(0);
});

test('a backend with no weight has 100', () => {
  const bench = benchWith({ to: { name: 'web-stable' }, alternateBackends: [backend('web-canary', 25)] });
  expect(bench.read().value.weights).toEqual({ 'service/web-stable': 0.8, 'service/web-canary': 0.2 });
});

test('the sides are known by name, and the user’s other backends stay', () => {
  const alternateBackends = [backend('old-shop', 5), backend('web-stable', 70)];
  const bench = benchWith({ to: backend('web-canary', 30), alternateBackends });
  bench.weigh(0);
  expect(bench.get('Route').spec).toMatchObject({
    to: backend('web-canary', 0),
    alternateBackends: [backend('old-shop', 5), backend('web-stable', 100)],
  });
});

test('a Route with three other alternates is named before any weight is written', () => {
  const bench = benchWith({ alternateBackends: ['a', 'b', 'c'].map((name) => backend(name, 1)) });
  expect(bench.read().problem).toContain('has no room for Service "web-canary"');
});

test.each([
  ['web', 25],
  ['shop/web', 25],
  ['bank/web', undefined],
])(
  'routes: [%s] gives the canary %s, and another namespace’s Route is never asked for',
  async (name, weight) => {
    const manifests = routed('openshift', { steps: steps(25, 'pause') });
    const world = await World.given(manifests);
    const paths = [];
    world.embedded.intercept = ({ path }) => void paths.push(path);
    await world.edit(({ spec }) => {
      spec.strategy.canary.trafficRouting.plugins[PLUGIN] = { routes: [name], namespace: 'bank' };
    });
    await world.release('yellow');
    await world.advance(60);
    expect(world.object('Route').spec.alternateBackends?.[0].weight).toBe(weight);
    expect(paths.filter((path) => path.includes('/bank/'))).toEqual([]);
    if (!weight) expect(world.status.message).toContain('name a Route in "shop"');
  },
);

test.each([
  ['http', { name: 'other' }, 0],
  [8080, { targetPort: 9090 }, 0],
  [8080, { targetPort: 'http' }, 1],
  ['8080', { port: 81 }, 1],
])(
  'with the targetPort %j and a canary port changed by %j, the release is at step %d',
  async (targetPort, change, step) => {
    const manifests = routed('openshift', { steps: steps(0, 'pause') });
    manifests.find(({ kind }) => kind === 'Route').spec.port = { targetPort };
    const world = await World.given(manifests);
    await world.edit(({ spec }) => Object.assign(spec.ports[0], change), 'Service', 'web-canary');
    await world.release('yellow');
    await world.advance(60);
    expect(world.status.currentStepIndex).toBe(step);
    expect(JSON.stringify((await world.view()).waitingFor).includes('has the targetPort')).toBe(step === 0);
  },
);

const trials = ['a', 'b', 'c'].map((name) => ({ name, specRef: 'canary', weight: 5 }));

test.each([
  [(canary) => delete canary.canaryService, 'is required with OpenShift'],
  [({ trafficRouting }) => delete trafficRouting.plugins[PLUGIN].routes, 'names no route'],
  [({ trafficRouting }) => trafficRouting.plugins[PLUGIN].routes.push('a/b/c'), 'is not the name of a Route'],
  [
    ({ trafficRouting }) => Object.assign(trafficRouting, { maxTrafficWeight: 257 }),
    'an OpenShift Route takes',
  ],
  [(canary) => Object.assign(canary, { steps: [{ experiment: { templates: trials } }] }), 'room for 2'],
])('what a Route cannot do is refused: %#', (spoil, message) => {
  const bench = new Bench('openshift');
  spoil(bench.canary);
  expect(problemsOf(bench.rollout)).toMatchObject([{ message: expect.stringContaining(message) }]);
});

test('the plugin’s namespace is a warning, unless it is the Rollout’s', () => {
  const warningsWith = (namespace) => {
    const { rollout, canary } = new Bench('openshift');
    canary.trafficRouting.plugins[PLUGIN].namespace = namespace;
    return JSON.stringify(lint(bytesOf([rollout])).warnings);
  };
  expect(warningsWith('bank')).toContain('has no effect');
  expect(warningsWith('shop')).not.toContain('has no effect');
});

test('a Route’s private key is not exported for a plan', async () => {
  const manifests = routed('openshift');
  const route = manifests.find(({ kind }) => kind === 'Route');
  route.spec.tls = { termination: 'edge', key: 'PRIVATE' };
  const world = await World.given(manifests);
  await world.edit(({ metadata }) => {
    metadata.annotations = { 'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify(route) };
  }, 'Route');
  const objects = await snapshotFor(
    { cluster: world.cluster, clock: world.clock },
    'shop',
    bytesOf(manifests.slice(-1)),
  );
  expect(objects.find(({ kind }) => kind === 'Route').spec.tls).toEqual({ termination: 'edge' });
  expect(JSON.stringify(objects)).not.toContain('PRIVATE');
});

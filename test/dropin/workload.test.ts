import { describe, expect, test } from 'vitest';
import { pathOf } from '../../lib/cluster/paths.ts';
import { FINALIZER, HASH_LABEL } from '../../lib/core/kube/keys.ts';
import { refOf, timestampOf } from '../../lib/core/kube/kube.ts';
import { serves } from '../../lib/local/traffic/network.ts';
import {
  alb,
  basicCanary,
  blueGreen,
  istioHosts,
  istioSubsets,
  paint,
  rollout,
  steps,
} from '../support/builders.ts';
import { World } from '../support/world.ts';
import { borrowing, deployment, migrate, sizeOfDeployment } from './deployment.ts';

const available = (world) => world.all('Pod').filter(serves).length;

async function paused(manifests) {
  const world = await World.given(manifests);
  await world.release('yellow');
  await world.untilPhase('Paused');
  await world.advance(30);
  return world;
}

describe('restartAt', () => {
  const restartIn = (world, seconds) =>
    world.edit(({ spec }) => (spec.restartAt = timestampOf(world.clock.now() + seconds * 1000)));

  test.each([basicCanary, blueGreen])('waits for its time, then keeps within maxUnavailable', async (of) => {
    const world = await World.given(of({ replicas: 8, maxUnavailable: 2 }));
    let least = 8;
    world.always(() => (least = Math.min(least, available(world))));
    await restartIn(world, 300);
    await world.advance(298);
    expect([world.stopped, world.status.phase]).toEqual([[], 'Healthy']);
    await world.until(() => world.status.message === 'rollout is restarting');
    await world.untilPhase('Healthy');
    expect([least, world.stopped.length, world.sizes]).toEqual([6, 8, { red: 8 }]);
    expect(world.status.restartedAt).toBe(world.rollout.spec.restartAt);
  });

  test('a disruption budget holds it up, and is named', async () => {
    const budget = {
      apiVersion: 'policy/v1',
      kind: 'PodDisruptionBudget',
      metadata: { name: 'web' },
      spec: { minAvailable: 4, selector: { matchLabels: { app: 'web' } } },
    };
    const world = await World.given([budget, ...basicCanary()], { drive: 'watch' });
    await restartIn(world, 1);
    await world.advance(120);
    expect([world.stopped, world.status.phase]).toEqual([[], 'Progressing']);
    expect(world.status.message).toMatch(/^rollout is restarting.*disruption budget/);
    await world.edit(({ spec }) => (spec.minAvailable = 3), 'PodDisruptionBudget');
    await world.untilPhase('Healthy');
    expect(world.stopped).toHaveLength(4);
  });

  test('stops while the new pods do not start', async () => {
    const world = await World.given(basicCanary({ maxUnavailable: 1 }));
    world.startsIn('red', 'never');
    await restartIn(world, 1);
    await world.advance(900);
    expect([available(world), world.status.phase]).toEqual([3, 'Degraded']);
  });

  test('a new template takes its place', async () => {
    const world = await World.given(blueGreen({ autoPromotionEnabled: false }));
    await world.edit((manifest) => {
      paint(manifest, 'yellow');
      manifest.spec.restartAt = timestampOf(world.clock.now());
    });
    await world.untilPhase('Paused');
    expect([world.stopped, world.status.restartedAt]).toEqual([[], world.rollout.spec.restartAt]);
  });

  test.each([
    ['a standby', { annotations: { 'sluice/standby-replicas': '2' } }, 'promote', { red: 2, yellow: 4 }],
    ['a kept preview', { abortScaleDownDelaySeconds: 0 }, 'abort', { red: 4, yellow: 4 }],
  ])('restarts %s too, at the same size', async (_, options, verb, sizes) => {
    const world = await paused(blueGreen({ autoPromotionEnabled: false, maxUnavailable: 0, ...options }));
    await world.command(verb);
    await world.advance(120);
    const before = [...world.uids('red'), ...world.uids('yellow')];
    await restartIn(world, 1);
    await world.advance(300);
    const after = [...world.uids('red'), ...world.uids('yellow')];
    expect([world.sizes, after.filter((uid) => before.includes(uid))]).toEqual([sizes, []]);
  });
});

describe('ephemeral metadata', () => {
  const marks = (role) => ({ labels: { role }, annotations: { 'example.com/role': role } });
  const rolesOf = (world, colour) => [
    ...new Set(
      [...world.pods(colour), world.replicaSet(colour).spec.template].flatMap(({ metadata }) => [
        metadata.labels.role,
        metadata.annotations?.['example.com/role'],
      ]),
    ),
  ];
  const [serving, underTest] = [marks('serving'), marks('on-trial')];

  test.each(
    [
      blueGreen({ autoPromotionEnabled: false, activeMetadata: serving, previewMetadata: underTest }),
      istioHosts({ steps: steps(100, 'pause'), stableMetadata: serving, canaryMetadata: underTest }),
    ].map((manifests) => [manifests]),
  )('follows the role, on the same pods', async (manifests) => {
    const world = await paused(manifests);
    expect([rolesOf(world, 'red'), rolesOf(world, 'yellow')]).toEqual([['serving'], ['on-trial']]);
    const uids = world.uids('yellow');
    await world.promote();
    await world.untilPhase('Healthy');
    expect([rolesOf(world, 'red'), rolesOf(world, 'yellow')]).toEqual([[undefined], ['serving']]);
    expect(world.uids('yellow')).toEqual(uids);
  });

  test('is added, changed and removed with no new revision, and a covered label comes back', async () => {
    const manifests = basicCanary();
    manifests[1].spec.template.metadata.labels.role = 'own';
    const world = await World.given(manifests);
    for (const role of ['first', 'second']) {
      await world.edit(({ spec }) => (spec.strategy.canary.stableMetadata = marks(role)));
      expect(rolesOf(world, 'red')).toEqual([role]);
    }
    await world.edit(({ spec }) => delete spec.strategy.canary.stableMetadata);
    expect([rolesOf(world, 'red'), world.created, world.replicaSets.length]).toEqual([
      ['own', undefined],
      [],
      1,
    ]);
  });
});

describe('antiAffinity', () => {
  const resolvedSpecOf = (world, colour) =>
    world.replicaSet(colour).spec.template.spec.affinity?.podAntiAffinity;
  const awayFrom = (hash) => ({
    labelSelector: { matchExpressions: [{ key: HASH_LABEL, operator: 'In', values: [hash] }] },
    namespaces: ['shop'],
    topologyKey: 'kubernetes.io/hostname',
  });

  test.each([
    ['requiredDuringSchedulingIgnoredDuringExecution', {}, (term) => term],
    [
      'preferredDuringSchedulingIgnoredDuringExecution',
      { weight: 7 },
      (term) => ({ weight: 7, podAffinityTerm: term }),
    ],
  ])('%s keeps each candidate away from the stable of its day', async (mode, value, entryOf) => {
    const world = await World.given(blueGreen({ antiAffinity: { [mode]: value } }));
    expect(resolvedSpecOf(world, 'red')).toBeUndefined();
    for (const [colour, stable] of [
      ['yellow', 'red'],
      ['blue', 'yellow'],
      ['yellow', 'blue'],
    ]) {
      await world.release(colour);
      await world.advance(120);
      const terms = { [mode]: [entryOf(awayFrom(world.hash(stable)))] };
      expect([resolvedSpecOf(world, colour), world.pods(colour)[0].spec.affinity.podAntiAffinity]).toEqual([
        terms,
        terms,
      ]);
    }
    expect(world.replicaSets).toHaveLength(3);
  });

  test('taking it out of the spec frees the pods that stable makes from then on', async () => {
    const antiAffinity = { requiredDuringSchedulingIgnoredDuringExecution: {} };
    const world = await World.given(blueGreen({ antiAffinity }));
    await world.release('yellow');
    await world.advance(120);
    await world.edit(({ spec }) => delete spec.strategy.blueGreen.antiAffinity);
    expect([resolvedSpecOf(world, 'yellow'), world.stopped.includes('yellow')]).toEqual([undefined, false]);
  });
});

describe('workloadRef', () => {
  test('leaves the Deployment alone by default, and follows its template', async () => {
    const world = new World();
    await migrate(world, borrowing(basicCanary({ steps: steps(25, 'pause') })));
    await world.untilPhase('Healthy');
    await world.edit((manifest) => paint(manifest, 'yellow'), 'Deployment');
    await world.untilPhase('Paused');
    const { metadata, spec, status } = world.rollout;
    expect([sizeOfDeployment(world), world.sizes, spec.template]).toEqual([
      4,
      { red: 3, yellow: 1 },
      undefined,
    ]);
    const generations = [
      metadata.annotations['rollout.argoproj.io/workload-generation'],
      status.workloadObservedGeneration,
    ];
    expect(generations).toEqual(['2', '2']);
    await world.command('undo');
    await world.untilPhase('Healthy');
    expect(world.object('Deployment').spec.template.spec.containers[0].image).toBe('shop/web:red');
  });

  test.each([
    ['progressively', 2],
    ['onsuccess', 4],
  ])('with half of its pods ready, %s leaves the Deployment %i', async (mode, left) => {
    const world = new World();
    await migrate(world, borrowing(basicCanary(), mode), { starts: 'never' });
    for (const pod of world
      .pods('red')
      .filter((one) => !serves(one))
      .slice(0, 2))
      world.embedded.kubelet.setReady(refOf(pod), true);
    await world.advance(60);
    expect(sizeOfDeployment(world)).toBe(left);
  });

  test.each(['ReplicaSet', 'PodTemplate'])('borrows from a %s, and does not take it over', async (kind) => {
    const { spec, metadata } = deployment(0);
    const apiVersion = kind === 'ReplicaSet' ? 'apps/v1' : 'v1';
    const lender = {
      apiVersion,
      kind,
      metadata,
      ...(kind === 'ReplicaSet' ? { spec } : { template: spec.template }),
    };
    const manifests = borrowing(basicCanary(), undefined, (own) =>
      Object.assign(own, { selector: spec.selector, workloadRef: { apiVersion, kind, name: 'web' } }),
    );
    const world = await World.given([lender, ...manifests]);
    expect([world.sizes, world.object(kind).metadata.ownerReferences]).toEqual([{ red: 4 }, undefined]);
  });

  test('keeps serving if the Deployment is deleted', async () => {
    const world = await World.given([deployment(0), ...borrowing(blueGreen())]);
    await world.remove('Deployment', 'web');
    await world.advance(120);
    expect(world.behind('web-active')).toBe('red/4');
    expect(world.status.message).toContain('Deployment "web" not found');
  });
});

test('replicaProgressThreshold passes a step with enough pods, at the weight that they carry', async () => {
  const replicaProgressThreshold = { type: 'Percent', value: 80 };
  const world = await World.given(
    istioHosts({ replicas: 10, replicaProgressThreshold, steps: steps(50, 'pause') }),
  );
  world.startsIn('yellow', 'never');
  await world.release('yellow');
  await world.setReady('yellow', true, 3);
  await world.advance(60);
  expect(world.status.currentStepIndex).toBe(0);
  await world.setReady('yellow', true, 1);
  await world.untilPhase('Paused');
  expect(world.traffic()).toEqual({ red: 60, yellow: 40 });
  await world.setReady('yellow', true, 1);
  await world.advance(30);
  expect(world.traffic()).toEqual({ red: 50, yellow: 50 });
});

describe('deletion', () => {
  const deleteWith = (world, propagationPolicy: string) =>
    world.cluster.send({
      method: 'DELETE',
      path: pathOf(world.ref),
      headers: { 'user-agent': 'kubectl' },
      body: JSON.stringify({ propagationPolicy }),
    });
  const canary = { steps: steps(25, 'pause') };
  const strategies = [
    ['blue-green', () => blueGreen({ autoPromotionEnabled: false })],
    ['Istio hosts', () => istioHosts(canary)],
    ['Istio subsets', () => istioSubsets(canary)],
    ['ALB', () => alb(canary)],
  ] as const;

  test.each(strategies)(
    'of %s in mid-release leaves routes that the next workload can use',
    async (_, of) => {
      const world = await paused(of());
      world.tolerate.gaps = true;
      await world.remove('Rollout', 'web');
      await world.advance(60);
      const routes = ['Service', 'VirtualService', 'DestinationRule', 'Ingress'].flatMap((kind) =>
        world.all(kind),
      );
      const marks = routes.map(({ metadata, spec }) => [metadata.annotations, spec]);
      expect([world.rollout, world.all('Pod')]).toEqual([undefined, []]);
      expect(JSON.stringify(marks)).not.toMatch(/sluice|rollouts|eight\\?":(25|75)/);
    },
  );

  test.each(strategies)(
    'of %s with its pods orphaned lets the same Rollout take them back',
    async (_, of) => {
      const world = await World.given(of());
      await deleteWith(world, 'Orphan');
      await world.advance(60);
      expect(world.rollout).toBeUndefined();
      const again = of().at(-1);
      await world.cluster.create(
        { ...again, metadata: { name: 'web', namespace: 'shop' } },
        { fieldManager: 'kubectl' },
      );
      await world.untilPhase('Healthy');
      expect([world.sizes, world.traffic(), world.created, world.stopped]).toEqual([
        { red: 4 },
        { red: 100 },
        [],
        [],
      ]);
    },
  );

  test("in the foreground gives the Services to the Deployment's first pod", async () => {
    const world = await World.given([deployment(0), ...borrowing(blueGreen(), 'onsuccess')]);
    world.tolerate.gaps = true;
    world.startsIn('red', 'never');
    await deleteWith(world, 'Foreground');
    await world.advance(5);
    await world.setReady('red', true, 1);
    expect([sizeOfDeployment(world), world.behind('web-active')]).toEqual([4, 'red/1']);
  });

  test('is not held up by routes that went first', async () => {
    const world = await paused(istioHosts(canary));
    world.tolerate.gaps = true;
    await world.remove('VirtualService', 'web');
    await world.remove('Service', 'web-stable');
    await world.remove('Rollout', 'web');
    expect(world.rollout).toBeUndefined();
  });

  test('needs no finalizer where there is nothing to release', async () => {
    const [bare, routed] = [await World.given(basicCanary()), await World.given(blueGreen())];
    expect([bare, routed].map((world) => world.rollout.metadata.finalizers)).toEqual([
      undefined,
      [FINALIZER],
    ]);
  });
});

test('an orphan ReplicaSet serves until the Rollout can, and then drains', async () => {
  const { selector, template } = rollout('canary', { colour: 'old' }).spec;
  for (const labels of [selector.matchLabels, template.metadata.labels]) labels[HASH_LABEL] = 'former';
  const metadata = { name: 'web-old', labels: template.metadata.labels };
  const world = new World();
  const manifests = basicCanary({ maxUnavailable: 0 });
  await world.apply(manifests[0], {
    apiVersion: 'apps/v1',
    kind: 'ReplicaSet',
    metadata,
    spec: { replicas: 4, selector, template },
  });
  await world.advance(10);
  world.always(() => expect(available(world)).toBeGreaterThanOrEqual(4));
  await world.apply(manifests[1]);
  await world.untilPhase('Healthy');
  expect(world.sizes).toEqual({ old: 0, red: 4 });
});

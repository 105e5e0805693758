import { describe, expect, test } from 'vitest';
import { HASH_LABEL, INSTANCE_LABEL, MANAGED_BY } from '../../lib/core/kube/keys.ts';
import { refOf } from '../../lib/core/kube/kube.ts';
import { contextOf } from '../../lib/lambda/context.ts';
import { adopt, adoptable, release } from '../../lib/operations/handover.ts';
import { alb, basicCanary, blueGreen, istioSubsets, rollout, steps } from '../support/builders.ts';
import { bySuccessRate, prometheus, successRate } from '../support/measurements.ts';
import { USER } from '../support/shop.ts';
import { World } from '../support/world.ts';

const WEB = { namespace: 'shop', name: 'web' };
const ARGO_LEDGER = 'rollouts.argoproj.io/managed-alb-annotations';
const ACTION = 'alb.ingress.kubernetes.io/actions.web-stable';
const KINDS = [
  'Rollout',
  'ReplicaSet',
  'Service',
  'Ingress',
  'VirtualService',
  'DestinationRule',
  'AnalysisRun',
];

/** A world whose Sluice has the instance id `sluice`, and has made a release. */
async function managed(manifests, runner = {}) {
  manifests.at(-1).metadata.labels = { [INSTANCE_LABEL]: 'sluice' };
  const world = await World.given(manifests, { runner: { instanceId: 'sluice', ...runner } });
  await world.release('yellow');
  await world.advance(200);
  world.begin();
  return world;
}

async function on(world, move, options?, changes = {}) {
  const { deps } = world.runner;
  const context = { ...contextOf(deps, await deps.clusters.open('default')), ...changes };
  const answer = await world.clock.run(move(context, move === adoptable ? undefined : WEB, options));
  await world.settle();
  return answer;
}

/** With nothing of Sluice's left on it, and no Argo to run, it stands for one that Argo made. */
async function released(manifests) {
  const world = await managed(manifests);
  expect(await on(world, release)).toMatchObject({ outcome: 'moved' });
  await world.edit(({ metadata }) => delete metadata.labels);
  return world;
}

function marksIn(world) {
  const objects = KINDS.flatMap((kind) => world.all(kind));
  const contents = objects.map(({ metadata, status }) => [{ ...metadata, managedFields: 0 }, status]);
  return [...new Set(JSON.stringify(contents).match(/[\w./-]*sluice[\w./-]*/gi))];
}

const annotate = (world, kind, name, annotations) =>
  world.cluster.patch(refOf(world.object(kind, name)), { metadata: { annotations } }, USER);

const argoLease = (world) => ({
  apiVersion: 'coordination.k8s.io/v1',
  kind: 'Lease',
  metadata: { name: 'argo-rollouts-controller-lock', namespace: 'argo-rollouts' },
  spec: {
    holderIdentity: 'argo',
    leaseDurationSeconds: 15,
    renewTime: new Date(world.clock.now()).toISOString(),
  },
});

test.each([
  [
    'blue-green',
    () => blueGreen({ antiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: { weight: 1 } } }),
  ],
  ['Istio', () => istioSubsets({ steps: steps(50, { analysis: bySuccessRate }) })],
  ['ALB', () => alb({ steps: steps(50) })],
  ['a basic canary', basicCanary],
])('%s leaves with no mark and returns, with the same pods and traffic', async (_, manifestsOf) => {
  const world = await managed([successRate, ...manifestsOf()], { metrics: prometheus().metrics });
  world.always(() => expect(world.traffic()).toEqual({ yellow: 100 }));
  await on(world, release);
  await world.advance(120);
  expect(marksIn(world)).toEqual([]);
  expect(world.replicaSet('yellow').spec.template.spec.affinity).toBeUndefined();
  expect(await on(world, release)).toMatchObject({ outcome: 'there' });

  expect(await on(world, adopt)).toMatchObject({ outcome: 'moved' });
  await world.advance(120);
  expect([world.status.phase, world.created, world.stopped]).toEqual(['Healthy', [], []]);
  expect(
    world.all('AnalysisRun').filter(({ metadata }) => metadata.labels[INSTANCE_LABEL] !== 'sluice'),
  ).toEqual([]);
  expect(await on(world, adopt)).toMatchObject({ outcome: 'there' });
});

test('at no moment of an adoption has Argo an ALB action to reset or a selector to strip', async () => {
  const world = await released(alb());
  const listed = { web: [ACTION], other: ['x'] };
  const ledger = () => JSON.parse(world.object('Ingress').metadata.annotations[ARGO_LEDGER]);
  await annotate(world, 'Ingress', 'web', { [ARGO_LEDGER]: JSON.stringify(listed) });
  await annotate(world, 'Service', 'web-stable', { [MANAGED_BY]: null });
  world.always(() => {
    if (!world.rollout.metadata.labels?.[INSTANCE_LABEL]) return;
    if (ledger().web) expect(ledger()['sluice/web']).toEqual([expect.stringContaining('/actions.')]);
    expect(world.object('Service', 'web-stable').metadata.annotations[MANAGED_BY]).toBe('web');
  });
  // Argo is a second late, and puts its entry back.
  const late = world.clock
    .sleep(1000)
    .then(() =>
      annotate(world, 'Ingress', 'web', { [ARGO_LEDGER]: JSON.stringify({ ...ledger(), ...listed }) }),
    );
  expect(await on(world, adopt)).toMatchObject({ outcome: 'moved' });
  await world.clock.run(late);
  await world.release('blue');
  await world.untilPhase('Healthy');
  expect(ledger()).toEqual({ other: ['x'] });
});

test('a pingPong that Argo has never flipped has pong for stable', async () => {
  const pingPong = { pingService: 'web-stable', pongService: 'web-canary' };
  const trafficRouting = { alb: { ingress: 'web', servicePort: 80, rootService: 'web-stable' } };
  const world = await released(
    alb({ pingPong, trafficRouting, stableService: undefined, canaryService: undefined }),
  );
  expect(world.status.canary.stablePingPong).toBe('pong');
  await world.patchStatus({ canary: { stablePingPong: null } });
  expect(await on(world, adopt)).toMatchObject({ outcome: 'moved' });
  expect(world.status.canary.stablePingPong).toBe('pong');
});

test.each([1, 2, 3, 4, 5])('a release cut short at write %i is finished by asking again', async (fatal) => {
  const world = await managed(alb());
  let writes = 0;
  world.embedded.intercept = ({ method }) =>
    method !== 'GET' && ++writes >= fatal ? { status: 403, headers: {}, body: '{}' } : undefined;
  await expect(on(world, release)).rejects.toThrow();
  world.embedded.intercept = undefined;
  await on(world, release);
  expect([marksIn(world), world.traffic()]).toEqual([[], { yellow: 100 }]);
});

async function expectRefusal(world, move, obstacle: RegExp) {
  const { writes } = world;
  expect(await on(world, move)).toMatchObject({
    outcome: 'refused',
    obstacles: [expect.stringMatching(obstacle)],
  });
  expect(world.writes).toBe(writes);
}

describe('adopt writes nothing, and says why, if', () => {
  const observed = (world) =>
    world.patchStatus({ observedGeneration: `${world.rollout.metadata.generation}` });
  test.each([
    [
      'it is paused',
      (world) => world.patchStatus({ phase: 'Paused', message: 'BlueGreenPause' }),
      /Paused \(BlueGreenPause\); promote/,
    ],
    ['Argo has yet to see an edit', (world) => world.release('blue'), /not answered the latest spec/],
    [
      'the template is not the stable one',
      (world) => world.release('blue').then(() => observed(world)),
      /a release would start/,
    ],
    ['a Service is gone', (world) => world.remove('Service', 'web-preview'), /web-preview" not found/],
    [
      'the active Service selects every pod',
      (world) =>
        world.cluster.patch(
          refOf(world.object('Service', 'web-active')),
          { spec: { selector: { [HASH_LABEL]: null } } },
          USER,
        ),
      /service\/web-active .* traffic would move/,
    ],
  ])('%s', async (_, change, obstacle) => {
    const world = await released(blueGreen());
    await change(world);
    await expectRefusal(world, adopt, obstacle);
  });
});

describe('release writes nothing, and says why, for', () => {
  const covering = blueGreen({ activeMetadata: { labels: { role: 'active' } } });
  covering[2].spec.template.metadata.labels.role = 'own';
  test.each([
    ['a release under way', blueGreen({ autoPromotionEnabled: false }), /it is Paused/],
    ['a standby', blueGreen({ annotations: { 'sluice/standby-replicas': '1' } }), /stop the standby pods/],
    ['a spec that Argo refuses', alb({ dynamicStableScale: true, scaleDownDelaySeconds: 5 }), /Argo refuses/],
    ['a template that Argo would not recognise', covering, /Argo would start a release/],
    [
      'required anti-affinity',
      blueGreen({ antiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: {} } }),
      /share a node/,
    ],
  ])('%s', async (_, manifests, obstacle) => {
    await expectRefusal(await managed(manifests), release, obstacle);
  });
});

test('with no instance id, neither move is made where it would be undone or fought over', async () => {
  const world = await World.given(blueGreen());
  await expect(on(world, release)).rejects.toThrow(/take the Rollout straight back/);
  expect(await on(world, release, { dryRun: true })).toMatchObject({ outcome: 'movable' });
  await world.cluster.create(argoLease(world), USER);
  await expect(on(world, adopt)).rejects.toThrow(/Argo Rollouts is running.*instance id/);
  world.tolerate.errors = true;
  await on(world, release);
  expect(marksIn(world)).toEqual([]);
});

test("release names Argo's instance, and warns of a label in Git and of an Argo that is not running", async () => {
  const world = await managed(blueGreen());
  await annotate(world, 'Rollout', 'web', {
    'kubectl.kubernetes.io/last-applied-configuration': JSON.stringify({
      metadata: { labels: world.rollout.metadata.labels },
    }),
  });
  const { cautions } = await on(world, release, { argoId: 'east' });
  expect(cautions).toEqual([
    expect.stringMatching(/no live lease/),
    expect.stringMatching(/set it to "east"/),
  ]);
  expect(world.rollout.metadata.labels).toEqual({ [INSTANCE_LABEL]: 'east' });
  await expectRefusal(world, release, /instance id is "east"/);
});

test('a dry run answers for every Rollout of the cluster, and writes nothing', async () => {
  const world = await released(blueGreen());
  const meshed = rollout('canary', { trafficRouting: { appMesh: {} } });
  await world.apply({ ...meshed, metadata: { name: 'meshed', namespace: 'other' } });
  const { writes } = world;
  const answers = await on(world, adoptable);
  expect(answers.map(({ name, outcome, obstacles }) => [name, outcome, obstacles.join()])).toEqual([
    ['meshed', 'refused', expect.stringContaining('appMesh')],
    ['web', 'movable', ''],
  ]);
  expect(await on(world, adopt, { dryRun: true })).toMatchObject({ outcome: 'movable' });
  expect(world.writes).toBe(writes);
});

test('a release hands over the record that it takes off, and an adoption begins another', async () => {
  const world = await managed(basicCanary({ steps: steps(25) }));
  const { record } = await on(world, release, { sender: 'alice', reason: 'back to Argo' });
  expect(record.entries.slice(-2)).toMatchObject([
    { revision: 2, result: 'promoted' },
    { verb: 'release', sender: 'alice', reason: 'back to Argo' },
  ]);
  await on(world, adopt, { sender: 'bob', reason: 'a second try' });
  expect((await world.view()).record).toMatchObject({
    entries: [{ revision: 2, verb: 'adopt', sender: 'bob', reason: 'a second try' }],
    dropped: 0,
  });
});

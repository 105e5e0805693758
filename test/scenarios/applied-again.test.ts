import { describe, expect, test } from 'vitest';
import { HASH_LABEL } from '../../lib/core/kube/keys.ts';
import { refOf } from '../../lib/core/kube/kube.ts';
import { borrowing, migrate, sizeOfDeployment } from '../dropin/deployment.ts';
import { basicCanary, blueGreen, istioHosts, paint, steps } from '../support/builders.ts';
import { World } from '../support/world.ts';

// The writes of one `helm upgrade`, one by one, so that Sluice can take a step between any two.
const HELM = { fieldManager: 'helm' };

const put = (world, kind: string, name: string, spec: object) =>
  world.cluster.patch(refOf(world.object(kind, name)), { spec }, HELM);

async function unpin(world) {
  for (const { metadata } of world.all('Service'))
    await put(world, 'Service', metadata.name, { selector: { [HASH_LABEL]: null } });
}

const reweigh = (world, manifests) =>
  put(world, 'VirtualService', 'web', manifests.find(({ kind }) => kind === 'VirtualService').spec);

async function paused(manifests) {
  const world = await World.given(manifests);
  await world.release('yellow');
  await world.untilPhase('Paused');
  await world.advance(60);
  return world;
}

function scaledAndPainted(manifest) {
  manifest.spec.replicas = 8;
  paint(manifest, 'green');
}

describe('a chart that is applied again', () => {
  test('at rest, stable has its Service back before its new pods have started', async () => {
    const world = await World.given(blueGreen({ autoPromotionEnabled: false }));
    world.startsIn('red', 120);
    await unpin(world);
    await world.edit(scaledAndPainted);
    world.always(() => expect(world.traffic()).toEqual({ red: 100 }));
    await world.advance(60);
    expect([world.behind('web-active'), world.behind('web-preview')]).toEqual(['red/4', 'green/8']);
  });

  test('in mid-release, the next candidate gets no pod until the active Service is pinned', async () => {
    const world = await paused(blueGreen({ autoPromotionEnabled: false }));
    world.startsIn('red', 120);
    await unpin(world);
    await world.edit(scaledAndPainted);
    world.always(() => expect(world.traffic().green).toBeUndefined());
    await world.advance(300);
    expect([world.behind('web-active'), world.behind('web-preview')]).toEqual(['red/8', 'green/8']);
  });

  test('a dynamic stable is not pinned just before the weights come back to it', async () => {
    const manifests = istioHosts({ replicas: 10, dynamicStableScale: true, steps: steps(80, 'pause') });
    const world = await paused(manifests);
    world.startsIn('red', 45);
    await unpin(world);
    await world.advance(2);
    await reweigh(world, manifests);
    world.always(() => {
      const { red = 0, yellow = 0 } = world.traffic();
      expect(red).toBeLessThanOrEqual(10 * Number(/red\/(\d+)/.exec(world.behind('web-stable'))[1]));
      expect(yellow).toBeLessThanOrEqual(80);
    });
    await world.advance(300);
    expect([world.traffic(), world.sizes]).toEqual([
      { red: 20, yellow: 80 },
      { red: 2, yellow: 8 },
    ]);
  });

  test('a canary is not pinned just before a route with even weights comes back', async () => {
    const manifests = istioHosts({ replicas: 10, steps: steps(10, 'pause') });
    const world = await paused(manifests);
    await unpin(world);
    await world.advance(2);
    for (const backend of manifests[2].spec.http[0].route) backend.weight = 50;
    await reweigh(world, manifests);
    world.always(() => expect(world.traffic().yellow ?? 0).toBeLessThanOrEqual(10));
    await world.advance(120);
    expect(world.traffic()).toEqual({ red: 90, yellow: 10 });
  });

  test('six times with no change, it is no fight', async () => {
    const manifests = istioHosts({ steps: steps(25, 'pause') });
    const world = await paused(manifests);
    for (let round = 0; round < 6; round++) {
      await unpin(world);
      await reweigh(world, manifests);
      await world.advance(40);
      expect([world.status.phase, world.traffic()]).toEqual(['Paused', { red: 75, yellow: 25 }]);
    }
  });

  test("a workloadRef's Deployment does not run the new image beside a paused canary", async () => {
    const world = new World();
    await migrate(
      world,
      borrowing(basicCanary({ maxUnavailable: 0, steps: steps(25, 'pause') }), 'onsuccess'),
    );
    await world.advance(120);
    await world.edit((manifest) => paint(manifest, 'yellow'), 'Deployment');
    await put(world, 'Deployment', 'web', { replicas: 4 });
    await world.advance(60);
    expect([sizeOfDeployment(world), world.behind('web')]).toEqual([0, 'red/3 yellow/1']);
  });

  test('a sweep hands back what a Rollout at rest still owns, once', async () => {
    const manifests = blueGreen();
    const world = await World.given(manifests, { drive: 'sweep' });
    const { kind, apiVersion, metadata } = world.object('Service', 'web-active');
    const managedFields = [
      { manager: 'helm', operation: 'Apply', fieldsV1: { 'f:spec': { 'f:ports': {} } } },
      { manager: 'sluice', operation: 'Update', fieldsV1: { 'f:spec': { 'f:selector': {} } } },
    ];
    await world.advance(120);
    await world.cluster.patch({ kind, apiVersion, ...metadata }, { metadata: { managedFields } }, HELM);
    await world.advance(120);
    const { writes } = world;
    await world.advance(600);
    const owners = world.object('Service', 'web-active').metadata.managedFields;
    const ofSpec = owners.filter(({ fieldsV1 }) => fieldsV1['f:spec']).map(({ manager }) => manager);
    expect([ofSpec, world.writes]).toEqual([['helm'], writes]);
  });
});

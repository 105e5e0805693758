import { describe, expect, test } from 'vitest';
import { refOf } from '../../lib/core/kube/kube.ts';
import { borrowing, migrate, sizeOfDeployment } from '../dropin/deployment.ts';
import { basicCanary, blueGreen, istioHosts, paint, steps } from '../support/builders.ts';
import { World } from '../support/world.ts';

const ARGO_CD = { fieldManager: 'argocd-controller' };

describe.each([
  ['onsuccess', 'a canary', basicCanary],
  ['progressively', 'a canary', basicCanary],
  ['onsuccess', 'blue-green', blueGreen],
  ['progressively', 'an Istio canary', istioHosts],
])('scaleDown %s under %s', (mode, _, manifestsOf) => {
  test('a Rollout with no replicas takes the size of the Deployment that it replaces', async () => {
    const world = new World();
    await migrate(
      world,
      borrowing(manifestsOf(), mode, (spec) => delete spec.replicas),
      { replicas: 6 },
    );
    await world.until(() => sizeOfDeployment(world) === 0);
    expect([world.rollout.spec.replicas, world.sizes]).toEqual([6, { red: 6 }]);
  });

  test('deleting the Rollout brings the Deployment back before its pods go', async () => {
    const world = new World();
    await migrate(world, borrowing(manifestsOf(), mode));
    await world.advance(120);
    world.startsIn('red', 45);
    await world.remove('Rollout', 'web');
    await world.until(() => !world.rollout);
    await world.advance(60);
    expect([sizeOfDeployment(world), world.pods('red').length, world.replicaSets]).toEqual([4, 4, []]);
  });

  test('a Deployment that Git restores at a later revision is drained again', async () => {
    const world = new World();
    await migrate(world, borrowing(manifestsOf({ replicas: 8 }), mode));
    await world.advance(120);
    await world.edit((manifest) => paint(manifest, 'yellow'), 'Deployment');
    await world.advance(300);
    await world.cluster.patch(refOf(world.object('Deployment')), { spec: { replicas: 4 } }, ARGO_CD);
    await world.advance(60);
    expect([sizeOfDeployment(world), world.sizes]).toEqual([0, { red: 0, yellow: 8 }]);
  });

  test('a Deployment is drained by revision 2 if revision 1 never started', async () => {
    const world = new World();
    const manifests = borrowing(manifestsOf({ replicas: 8 }), mode);
    await migrate(world, manifests, { starts: 'never' });
    await world.untilPhase('Degraded');
    expect(sizeOfDeployment(world)).toBe(4);
    await world.edit((manifest) => {
      paint(manifest, 'yellow');
      manifest.spec.strategy = { rollingUpdate: { maxUnavailable: 0 } };
    }, 'Deployment');
    await world.advance(600);
    expect([world.status.phase, sizeOfDeployment(world), world.sizes]).toEqual([
      'Healthy',
      0,
      { red: 0, yellow: 8 },
    ]);
  });
});

describe('a VirtualService that Git also writes', () => {
  const routesOf = (world) => world.object('VirtualService').spec.http;
  const owners = (world) => world.object('VirtualService').metadata.managedFields.map((one) => one.manager);
  const mirrored = () =>
    istioHosts({
      trafficRouting: { managedRoutes: [{ name: 'shadow' }] },
      steps: steps(
        { setCanaryScale: { replicas: 1 } },
        { setMirrorRoute: { name: 'shadow', match: [{ method: { exact: 'GET' } }] } },
        'pause',
      ),
    });
  const fromGit = istioHosts().find(({ kind }) => kind === 'VirtualService').spec;
  async function heal(world, spec = fromGit) {
    await world.cluster.patch(refOf(world.object('VirtualService')), { spec }, ARGO_CD);
    await world.settle();
  }
  async function paused(manifests, options?) {
    const world = await World.given(manifests, options);
    await world.release('yellow');
    await world.untilPhase('Paused');
    await world.advance(30);
    return world;
  }

  test('a mirror route lasts for its step, owned by a manager that Git can ignore', async () => {
    const world = await paused(mirrored());
    expect(owners(world)).toContain('sluice');
    await heal(world);
    await world.advance(30);
    const { writes } = world;
    await world.advance(600);
    expect([routesOf(world).map(({ name }) => name), world.writes]).toEqual([['shadow', 'primary'], writes]);
  });

  test('ownership ends with the release, and a later edit from Git stays', async () => {
    const world = await paused(istioHosts({ steps: steps(20, 'pause') }));
    await world.promote();
    await world.untilPhase('Healthy');
    await world.advance(60);
    expect(owners(world)).not.toContain('sluice');
    const http = [{ ...fromGit.http[0], timeout: '5s' }];
    world.begin();
    await heal(world, { ...fromGit, http });
    await world.advance(120);
    expect([routesOf(world), world.journal]).toEqual([http, []]);
  });

  test('weights changed by hand are restored at once', async () => {
    const world = await paused(istioHosts({ steps: steps(20, 'pause') }), { drive: 'watch' });
    await heal(world);
    await world.advance(1);
    expect(world.traffic()).toEqual({ red: 80, yellow: 20 });
  });

  test.each([
    ['a weight', () => istioHosts({ dynamicStableScale: true, steps: steps(50, 'pause') })],
    ['a mirror route', mirrored],
  ])('after three rounds over %s, Sluice stops, names the writer and keeps stable whole', async (_, of) => {
    const world = await paused(of());
    const wanted = routesOf(world);
    for (let round = 0; round < 3; round++) {
      await heal(world);
      await world.advance(30);
      expect([routesOf(world), world.sizes.red]).toEqual([wanted, 4]);
    }
    await heal(world);
    await world.advance(60);
    expect([routesOf(world), world.status.phase]).toEqual([fromGit.http, 'Degraded']);
    expect(world.status.message).toMatch(/"argocd-controller" keeps reverting.*ignoreDifferences/);

    await world.command('retry');
    await world.untilPhase('Paused');
    await world.advance(30);
    expect(routesOf(world)).toEqual(wanted);
  });
});

import { expect } from 'vitest';
import { keyOf, refOf } from '../../../lib/core/kube/kube.ts';
import { routeRefsOf, routerOf } from '../../../lib/core/routers/routers.ts';
import { rollout } from '../../support/builders.ts';
import { ROUTER_NAMES, routerCan, routerFixture } from '../../support/router-fixtures.ts';

const HEADER = {
  setHeaderRoute: { name: 'beta', match: [{ headerName: 'x-beta', headerValue: { exact: '1' } }] },
};

function valueFor({ kind, id, legs }) {
  if (kind === 'split') return { kind, weights: { [legs[0]]: 0.75, [legs[1]]: 0.25 } };
  return kind === 'match' ? { kind, to: legs[1] } : { kind, to: id.includes('canary') ? 'new' : 'old' };
}

const stateOf = (routeRefs) =>
  JSON.stringify({
    ...{ v: 1, seq: 1, epoch: 1, turn: 1, replicas: 4, selectors: [], steps: '', aim: '', keys: [] },
    ...{ stable: 'old', candidate: 'new', revision: 2, former: [], stage: 1, since: 0, attempts: [0, 0] },
    routes: routeRefs.map((place) => ({ place, role: 'main', value: valueFor(place) })),
  });

/** Applies a router's manifests, and then leaves its routes as a release at 25% would. */
async function releasing({ cluster, namespace, send, get, ref }, router, header) {
  const { canary, objects } = routerFixture(router, {
    namespace,
    managedRoutes: header ? ['beta'] : undefined,
  });
  const steps = [...(header ? [HEADER] : []), { setWeight: 25 }, { pause: {} }];
  await send([...objects, rollout('canary', { ...canary, steps })]);
  const live = await get('rollout');
  const routeRefs = routeRefsOf(live, objects);
  const routerInputOf = async (place) => {
    const found = await Promise.all(
      routerOf(place)
        .refs(place, namespace)
        .map((each) => cluster.get(each)),
    );
    return {
      rollout: live,
      lookup: (wanted) => found.find((each) => each && keyOf(refOf(each)) === keyOf(wanted)),
    };
  };
  // A router's own object is made at weight 0, so it takes two rounds.
  for (const place of [...routeRefs, ...routeRefs]) {
    for (const { put } of routerOf(place).write(place, valueFor(place), await routerInputOf(place), HEADER)) {
      await (put.metadata.resourceVersion ? cluster.update(put) : cluster.create(put));
    }
  }
  await cluster.patch(ref('rollout'), { metadata: { annotations: { 'sluice/state': stateOf(routeRefs) } } });
  const status = { stableRS: 'old', currentPodHash: 'new', currentStepIndex: steps.length - 1 };
  await cluster.patch(ref('rollout'), { status }, { subresource: 'status' });
  return {
    objects,
    async expectHeld() {
      for (const place of routeRefs)
        expect(routerOf(place).read(place, await routerInputOf(place)).value).toEqual(valueFor(place));
    },
  };
}

const labelled = (object) => ({ ...object, metadata: { ...object.metadata, labels: { team: 'shop' } } });

export function holdPromises(promise) {
  for (const router of ROUTER_NAMES) {
    promise(
      `${router}: manifests sent during a release change what they declare, and move no traffic`,
      async (sender) => {
        const { objects, expectHeld } = await releasing(sender, router, routerCan(router, 'header'));
        await sender.send(objects.map(labelled));
        await expectHeld();
        expect((await sender.cluster.get(refOf(objects.at(-1)))).metadata.labels.team).toBe('shop');
      },
    );
  }

  const [router] = ROUTER_NAMES;
  for (const [how, canary] of [
    ['has turned invalid', { stepz: [] }],
    ['no longer names them', { trafficRouting: null, steps: null }],
  ]) {
    promise(`routes stay as they are under a Rollout that ${how}`, async (sender) => {
      const { objects, expectHeld } = await releasing(sender, router);
      await sender.cluster.patch(sender.ref('rollout'), { spec: { strategy: { canary } } });
      await sender.send(objects);
      await expectHeld();
    });
  }

  for (const [when, partsOf] of [
    ['in one request', (changed, route) => [[route, changed]]],
    ['after the Rollout', (changed, route) => [[changed], [route]]],
  ]) {
    promise(`a change to blue-green takes the split away during a release, ${when}`, async (sender) => {
      const route = structuredClone((await releasing(sender, router)).objects.at(-1));
      route.spec.http[0].route = [{ destination: { host: 'web-active' } }];
      const changed = rollout('blueGreen', { activeService: 'web-active' });
      for (const part of partsOf(changed, route)) await sender.send(part);
      expect((await sender.cluster.get({ ...refOf(route), namespace: sender.namespace })).spec).toEqual(
        route.spec,
      );
    });
  }

  promise(
    'a manifest that renames a route is refused during a release, and taken at rest',
    async (sender) => {
      const { objects, expectHeld } = await releasing(sender, router);
      const renamed = structuredClone(objects.slice(-1));
      renamed[0].spec.http[0].name = 'other';
      await expect(sender.send(renamed)).rejects.toMatchObject({
        status: 409,
        message: expect.stringContaining('would break a route that Rollout "web" is releasing through'),
      });
      await expectHeld();
      await sender.cluster.patch(
        sender.ref('rollout'),
        { status: { stableRS: 'new' } },
        { subresource: 'status' },
      );
      expect((await sender.send(renamed)).applied).toMatchObject([{ action: 'configured' }]);
    },
  );
}

import { describe, expect, test } from 'vitest';
import { STATE } from '../../lib/core/kube/keys.ts';
import { refOf } from '../../lib/core/kube/kube.ts';
import { ROUTE_KINDS } from '../../lib/core/routers/kinds.ts';
import { routeRefsOf } from '../../lib/core/routers/routers.ts';
import { Bench, header } from '../core/routers/bench.ts';
import { basicCanary, routedCanary, steps } from '../support/builders.ts';
import { USER } from '../support/shop.ts';
import { World } from '../support/world.ts';
import { rulesOf, SHAPES, weightsOf } from './routes.ts';

const NINETY = { steps: steps(90, 'pause') };

/** Another team's object, and a function that reads it again. */
async function planted(world, object) {
  const made = await world.cluster.create(object, USER);
  return [made, () => world.cluster.get(refOf(made))];
}

/** A Rollout of `shop` on a map of objects, beside a route of `edge`. */
function benchOn(shape, rules, managedRoutes = [], more?) {
  const bench = new Bench('istio');
  bench.canary.trafficRouting = {
    ...shape.routing('edge', more),
    managedRoutes: managedRoutes.map((name) => ({ name })),
  };
  const route = shape.route('edge', rules);
  bench.put(route);
  return [bench, () => bench.get(route.kind, 'pay')];
}

describe.each(Object.entries(SHAPES))('with %s', (_, shape) => {
  const mixed = shape.rule('shop');
  mixed[shape.backends].push(shape.rule('bank')[shape.backends][0]);

  test.each([
    ['short names', shape.rule()],
    ['its own namespace', shape.rule('bank')],
    ['a namespace that only begins alike', shape.rule('shopping')],
    ['both teams', mixed],
  ])("another team's rule to %s is never written", async (_, rule) => {
    const world = new World();
    const [theirs, reread] = await planted(world, shape.route('bank', [rule]));
    await world.apply(routedCanary(shape.routing('bank'), [], NINETY));
    await world.release('yellow');
    await world.advance(60);

    expect(await reread()).toEqual(theirs);
    expect(world.status.message).toContain('a Rollout may weight only backends in its own namespace');
  });

  test("a route in the Rollout's own namespace is not weighted toward another's Services", async () => {
    const world = new World();
    await world.apply(
      routedCanary(shape.routing('shop'), [shape.route('shop', [shape.rule('bank')])], NINETY),
    );

    expect(world.status.message).toContain("has a backend outside the Rollout's namespace");
  });

  test("a shared route is weighted in the team's own rule, though another's has the same names", async () => {
    const world = new World();
    const [, reread] = await planted(world, shape.route('edge', [shape.rule('bank'), shape.rule('shop')]));
    await world.apply(routedCanary(shape.routing('edge'), [], NINETY));
    await world.untilPhase('Healthy');
    await world.release('yellow');
    await world.untilPhase('Paused');
    expect(weightsOf(await reread())).toEqual(['100/0', '10/90']);

    await world.abort();
    await world.advance(60);
    expect(weightsOf(await reread())).toEqual(['100/0', '100/0']);
  });

  test('a route that a team has written into its state is neither weighted nor stamped', async () => {
    const world = await World.given(basicCanary(NINETY));
    const rule = shape.rule();
    rule[shape.backends][1].weight = 50;
    const [theirs, reread] = await planted(world, shape.route('bank', [rule]));
    const [ingress, rereadIngress] = await planted(world, {
      ...ROUTE_KINDS.ingress,
      metadata: { name: 'pay', namespace: 'bank', labels: { tier: 'gold' } },
    });
    const named = routedCanary(shape.routing('bank'), [], NINETY).at(-1);
    const split = routeRefsOf(named).at(-1);
    const disguised = { ...split, id: 'x', router: 'gateway', type: 'ingress', label: { key: 'tier' } };
    const state = JSON.parse(world.rollout.metadata.annotations[STATE]);
    const value = { kind: 'split', weights: { 'service/web-stable': 1 } };
    state.routes = [split, disguised].map((place) => ({ place, role: 'main', value }));
    const annotations = { [STATE]: JSON.stringify(state) };
    await world.cluster.patch(world.ref, { metadata: { annotations } }, USER);
    await world.release('yellow');
    await world.advance(60);

    expect([await reread(), await rereadIngress()]).toEqual([theirs, ingress]);
  });

  test("a snapshot holds a shared route, and not another team's", async () => {
    const world = new World();
    await planted(world, shape.route('bank', [shape.rule()]));
    await planted(world, shape.route('edge', [shape.rule('shop')]));
    const namespacesFor = async (namespace) => {
      const manifest = JSON.stringify(routedCanary(shape.routing(namespace), [], NINETY).at(-1));
      const { body } = await world.request('POST', '/clusters/default/namespaces/shop/snapshot', manifest);
      return JSON.parse(body).items.map(({ metadata }) => metadata.namespace);
    };

    expect([await namespacesFor('bank'), await namespacesFor('edge')]).toEqual([[], ['edge']]);
  });

  test("a managed route cannot take the name of another team's rule to remove it", () => {
    const theirs = { ...shape.rule('bank'), name: 'checkout' };
    theirs[shape.backends].pop();
    const [bench, route] = benchOn(shape, [theirs, shape.rule('shop')], ['checkout']);

    expect(bench.match('checkout') + bench.release(bench.routeRefs('match')[0])).toBe(0);
    expect(rulesOf(route())).toHaveLength(2);
  });

  test("Rollouts of one name in two namespaces each remove only their own experiment's backend", () => {
    const [bench, route] = benchOn(shape, [shape.rule('bank'), shape.rule('shop')]);
    const from = (namespace) => Object.assign(bench.rollout.metadata, { namespace });
    bench.weigh(0.2, { 'service/trial': 0.1 });
    from('bank');
    bench.weigh(0.5);
    from('shop');
    bench.weigh(0.2);

    expect(weightsOf(route())).toEqual(['50/50', '80/20']);
  });

  test("an experiment's backend that is noted under the Rollout's bare name is still removed", () => {
    const [bench, route] = benchOn(shape, [shape.rule('shop')]);
    bench.weigh(0.2, { 'service/trial': 0.1 });
    const key = 'sluice/added-backends';
    const bare = ({ metadata: { annotations } }) =>
      (annotations[key] = annotations[key].replace('"shop/', '"'));
    bench.edit(route().kind, bare, 'pay');
    bench.weigh(0.2);

    expect([weightsOf(route()), route().metadata.annotations?.[key]]).toEqual([['80/20'], undefined]);
  });
});

test("an Istio header route does not pass another team's rule that `managedRoutes` lists after it", () => {
  const { istio } = SHAPES;
  const rules = [{ ...istio.rule('bank'), name: 'checkout' }, istio.rule('shop')];
  const [bench, route] = benchOn(istio, rules, ['beta', 'checkout']);
  bench.match('beta', header('beta'));

  expect(rulesOf(route()).map(({ name }) => name)).toEqual(['checkout', 'beta', 'primary']);
});

test("a team chooses no label's key on a shared route", () => {
  const { gateway } = SHAPES;
  const more = { httpRoute: 'pay', inProgressLabelKey: 'app' };
  const [bench, route] = benchOn(gateway, [gateway.rule('shop')], [], more);
  bench.weigh(0.2);
  bench.weigh(0);

  expect(route().metadata.labels).toEqual({ app: 'pay' });
});

test("a selector finds no route of another team's", async () => {
  const { gateway } = SHAPES;
  const world = new World();
  await planted(world, gateway.route('bank', [gateway.rule()]));
  const routing = gateway.routing('bank', { httpRouteSelector: { matchLabels: { app: 'pay' } } });
  await world.apply(routedCanary(routing, [], NINETY));

  expect(world.status.message).toContain(
    'has the labels app=pay and a rule that leads only to namespace "shop"',
  );
});

test('a new image does not follow a workloadRef to a kind that is no workload', async () => {
  const world = new World();
  const template = { spec: { containers: [{ name: 'web', image: 'shop/web:red' }] } };
  const job = { apiVersion: 'batch/v1', kind: 'Job', metadata: { name: 'web', namespace: 'shop' } };
  const [theirs, reread] = await planted(world, { ...job, spec: { template } });
  await world.apply(basicCanary({ spec: { workloadRef: { ...refOf(job), namespace: undefined } } }));
  const body = JSON.stringify({ images: { web: 'shop/web:yellow' } });
  await world.request('POST', '/clusters/default/namespaces/shop/rollouts/web/image', body);

  expect((await reread()).spec).toEqual(theirs.spec);
});

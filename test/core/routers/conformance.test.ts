import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { keyOf } from '../../../lib/core/kube/kube.ts';
import { sameValue } from '../../../lib/core/model/route.ts';
import { ROUTE_KINDS } from '../../../lib/core/routers/kinds.ts';
import { routerOf } from '../../../lib/core/routers/routers.ts';
import { problemsOf } from '../../../lib/core/validate/validate.ts';
import { ROUTER_NAMES, routerCan } from '../../support/router-fixtures.ts';
import { Bench, header, mirror } from './bench.ts';

const SEED = { seed: 6, numRuns: 25 };

function expectReads(bench, routeRef, value) {
  const reading = bench.read(routeRef);
  const bypassed = routeRef.router === 'smi' ? !bench.get('TrafficSplit') : undefined;
  expect(reading, routeRef.id).toEqual({ value: expect.anything(), bypassed });
  expect(sameValue(reading.value, value), `${routeRef.id} reads ${JSON.stringify(reading.value)}`).toBe(true);
}

const resting = ({ legs }) => ({ kind: 'split', weights: { [legs[0]]: 1 } });

/** Gives every map in a spec a field that no router knows, and returns how many it gave. */
function plant(value, key = '') {
  if (!(value instanceof Object) || ['selector', 'labels'].includes(key)) return 0;
  const inner = Object.entries(value).reduce((count, [name, part]) => count + plant(part, name), 0);
  if (Array.isArray(value)) return inner;
  value.planted = true;
  return inner + 1;
}

function useAll(bench) {
  for (const routeRef of bench.routeRefs('selector')) bench.write(routeRef, { kind: 'selector', to: 'abc' });
  for (const routeRef of bench.routeRefs('split')) bench.weigh(0.3, {}, routeRef);
  bench.match('beta', header('beta'));
}

function releaseAll(bench, routeRefs) {
  for (const routeRef of routeRefs) if (routeRef.kind === 'split') bench.write(routeRef, resting(routeRef));
  for (const routeRef of routeRefs) bench.release(routeRef);
}

describe.each(ROUTER_NAMES)('%s', (router) => {
  const can = (ability) => routerCan(router, ability);
  const managed = can('header') ? { managedRoutes: ['beta', 'shadow'] } : {};

  test('its Rollout is valid, and its route refs are distinct, lead to its selectors and use listed kinds', () => {
    const bench = new Bench(router, managed);
    const ids = bench.routeRefs().map(({ id }) => id);
    const selectors = bench.routeRefs('selector').map(({ id }) => id);

    expect(problemsOf(bench.rollout)).toEqual([]);
    expect(new Set(ids).size).toBe(ids.length);
    expect(bench.routeRefs('split')).not.toEqual([]);
    for (const routeRef of bench.routeRefs()) {
      expect(selectors).toEqual(expect.arrayContaining(routeRef.legs ?? []));
      for (const { apiVersion, kind } of routerOf(routeRef).refs(routeRef, 'shop')) {
        expect(Object.values(ROUTE_KINDS)).toContainEqual({ apiVersion, kind });
      }
    }
  });

  test('untouched, it reads as all on stable, with no selector pinned and no match', () => {
    const bench = new Bench(router, managed);
    for (const routeRef of bench.routeRefs('split')) expectReads(bench, routeRef, resting(routeRef));
    for (const routeRef of bench.routeRefs('selector'))
      expectReads(bench, routeRef, { kind: 'selector', to: 'all' });
    for (const routeRef of bench.routeRefs('match')) expectReads(bench, routeRef, { kind: 'match' });
  });

  test('a selector reads what was written, and leaves the others alone', () => {
    const bench = new Bench(router);
    const [first, second] = bench.routeRefs('selector');
    bench.write(second, { kind: 'selector', to: 'other' });
    for (const to of ['abc', 'def', 'all']) {
      expect(bench.write(first, { kind: 'selector', to })).toBe(1);
      expect(bench.write(first, { kind: 'selector', to })).toBe(0);
      expectReads(bench, first, { kind: 'selector', to });
      expectReads(bench, second, { kind: 'selector', to: 'other' });
    }
  });

  const variants = [
    {},
    can('pingPong') && { pingPong: true },
    can('maxTrafficWeight') && { maxTrafficWeight: router === 'openshift' ? 250 : 1000 },
  ];
  test.each(variants.filter(Boolean))(
    'a split reads what was written, and a repeat changes nothing: %j',
    (options) => {
      const total = options.maxTrafficWeight ?? 100;
      const units = fc.oneof(fc.constantFrom(0, 1, total), fc.nat(total));
      const property = fc.property(fc.array(units, { minLength: 1, maxLength: 4 }), (steps) => {
        const bench = new Bench(router, options);
        for (const step of steps) {
          for (const routeRef of bench.routeRefs('split')) {
            const value = bench.weigh(step / total, {}, routeRef);
            expectReads(bench, routeRef, value);
            expect(bench.write(routeRef, value)).toBe(0);
          }
        }
      });
      fc.assert(property, SEED);
    },
  );

  test('a write changes only the first object that its route ref names, and a create moves no traffic', () => {
    const bench = new Bench(router);
    for (const routeRef of bench.routeRefs('split')) {
      const [ref] = routerOf(routeRef).refs(routeRef, 'shop');
      const before = new Map(bench.objects);
      const value = { kind: 'split', weights: { [routeRef.legs[1]]: 1 } };
      bench.write(routeRef, value);

      expect([...bench.objects.keys()].filter((key) => bench.objects.get(key) !== before.get(key))).toEqual([
        keyOf(ref),
      ]);
      expectReads(bench, routeRef, before.has(keyOf(ref)) ? value : resting(routeRef));
    }
  });

  test('writes keep every field, label and annotation that Sluice does not hold', () => {
    const bench = new Bench(router, managed);
    for (const object of [...bench.objects.values()].map((stored) => structuredClone(stored))) {
      expect(plant(object.spec)).toBeGreaterThan(0);
      object.metadata.labels = { team: 'shop' };
      object.metadata.annotations = { ...object.metadata.annotations, note: 'kept' };
      bench.put(object);
    }
    const before = new Map(bench.objects);

    useAll(bench);
    releaseAll(bench, bench.routeRefs());

    expect([...bench.objects.keys()]).toEqual([...before.keys()]);
    for (const [key, object] of bench.objects) {
      // An ALB path still needs its action once Sluice has gone.
      const { 'alb.ingress.kubernetes.io/actions.web': _action, ...annotations } =
        object.metadata.annotations;
      expect({ ...object, metadata: { ...object.metadata, annotations } }).toEqual(before.get(key));
    }
  });

  test('a stored route ref can be read, written and released after the spec has dropped it', () => {
    const bench = new Bench(router, managed);
    const routeRefs = bench.routeRefs();
    useAll(bench);
    bench.rollout = { ...bench.rollout, spec: { strategy: { blueGreen: { activeService: 'web' } } } };

    for (const routeRef of routeRefs.filter(({ kind }) => kind === 'split')) {
      expect(bench.read(routeRef).value.weights[routeRef.legs[1]]).toBeCloseTo(0.3);
      expectReads(bench, routeRef, bench.weigh(0.1, {}, routeRef));
    }
    releaseAll(bench, routeRefs);

    expect(routeRefs.map((routeRef) => bench.release(routeRef))).toEqual(routeRefs.map(() => 0));
    expect(JSON.stringify([...bench.objects.values()])).not.toMatch(/sluice|argoproj|template-hash|beta/);
  });

  test('a missing object is named, and nothing is written for it', () => {
    for (const routeRef of new Bench(router, managed).routeRefs()) {
      const bench = new Bench(router, managed);
      const ref = routerOf(routeRef).refs(routeRef, 'shop').at(-1);
      // A TrafficSplit is Sluice's to make.
      if (!bench.objects.delete(keyOf(ref))) continue;
      const value = { selector: { to: 'abc' }, split: { weights: {} }, match: { to: routeRef.legs?.[1] } }[
        routeRef.kind
      ];

      expect(bench.read(routeRef).problem).toContain(`${ref.kind} "shop/${ref.name}" not found`);
      expect(
        bench.write(routeRef, { kind: routeRef.kind, ...value }, header('beta')) + bench.release(routeRef),
      ).toBe(0);
    }
  });

  if (router !== 'smi')
    test('a route without its backend names it, and is not written', () => {
      const bench = new Bench(router);
      for (const object of [...bench.objects.values()].filter(({ kind }) => kind !== 'Service')) {
        const spec = JSON.stringify(object.spec).replace(
          /"(web-stable|stable)"|"web"(?=,"port")/g,
          '"elsewhere"',
        );
        bench.put({ ...object, spec: JSON.parse(spec) });
      }
      for (const routeRef of bench.routeRefs('split')) {
        expect(bench.read(routeRef).problem).toMatch(
          /has no (backend for|path to) (Service|subset) "(web-stable|stable|web)"/,
        );
        expect(bench.write(routeRef, { kind: 'split', weights: { [routeRef.legs[1]]: 1 } })).toBe(0);
      }
    });

  test('an object of any shape is read without throwing', () => {
    const paths = (value, path = []) =>
      Object.entries(value instanceof Object ? value : {}).flatMap(([key, inner]) => [
        [...path, key],
        ...paths(inner, [...path, key]),
      ]);
    const used = new Bench(router, managed);
    useAll(used);
    const routeRefs = used.routeRefs();
    for (const object of [...used.objects.values()].filter(({ kind }) => kind !== 'Service')) {
      for (const path of paths({ spec: object.spec })) {
        for (const junk of [undefined, null, 'text', 7, [], {}]) {
          const copy = structuredClone(object);
          path.slice(0, -1).reduce((inner, key) => inner[key], copy)[path.at(-1)] = junk;
          used.put(copy);
          for (const routeRef of routeRefs)
            expect(Object.keys(used.read(routeRef))[0]).toMatch(/^(value|problem)$/);
        }
      }
      used.put(object);
    }
  });

  if (can('experiment'))
    test('an experiment’s Service is added, read, and removed when left out', () => {
      const bench = new Bench(router);
      for (const routeRef of bench.routeRefs('split')) {
        bench.weigh(0.2, {}, routeRef);
        const before = structuredClone(bench.objects);

        expectReads(
          bench,
          routeRef,
          bench.weigh(0.2, { 'service/trial-a': 0.05, 'service/trial-b': 0 }, routeRef),
        );
        expect(bench.read(routeRef).value.weights).toHaveProperty(['service/trial-b'], 0);
        expectReads(bench, routeRef, bench.weigh(0.2, { 'service/trial-b': 0.01 }, routeRef));
        bench.weigh(0.2, {}, routeRef);

        expect(bench.objects).toEqual(before);
      }
    });

  const rules = [can('header') && header, can('mirror') && mirror].filter(Boolean);
  test.each(rules.map((rule) => [rule.name, rule]))(
    'a %s route comes, stays through a change of weight, and goes',
    (_name, rule) => {
      const bench = new Bench(router, managed);
      const weighAll = (share) =>
        bench.routeRefs('split').map((routeRef) => [routeRef, bench.weigh(share, {}, routeRef)]);
      weighAll(0.2);
      const before = structuredClone(bench.objects);

      expect(bench.match('beta', rule('beta'))).toBeGreaterThan(0);
      bench.match('shadow', header('shadow'));
      for (const [routeRef, value] of weighAll(0.6)) expectReads(bench, routeRef, value);
      expect(bench.match('beta', rule('beta')) + bench.match('shadow', header('shadow'))).toBe(0);
      for (const routeRef of bench.routeRefs('match'))
        expectReads(bench, routeRef, { kind: 'match', to: routeRef.legs[1] });

      bench.match('beta');
      for (const routeRef of bench.routeRefs('match')) {
        expectReads(bench, routeRef, {
          kind: 'match',
          to: routeRef.route === 'shadow' ? routeRef.legs[1] : undefined,
        });
      }
      bench.match('shadow');
      weighAll(0.2);
      expect(bench.objects).toEqual(before);
    },
  );
});

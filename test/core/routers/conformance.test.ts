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

function expectReads(bench, place, value) {
  const reading = bench.read(place);
  const bypassed = place.router === 'smi' ? !bench.get('TrafficSplit') : undefined;
  expect(reading, place.id).toEqual({ value: expect.anything(), bypassed });
  expect(sameValue(reading.value, value), `${place.id} reads ${JSON.stringify(reading.value)}`).toBe(true);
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
  for (const place of bench.places('selector')) bench.write(place, { kind: 'selector', to: 'abc' });
  for (const place of bench.places('split')) bench.weigh(0.3, {}, place);
  bench.match('beta', header('beta'));
}

function releaseAll(bench, places) {
  for (const place of places) if (place.kind === 'split') bench.write(place, resting(place));
  for (const place of places) bench.release(place);
}

describe.each(ROUTER_NAMES)('%s', (router) => {
  const can = (ability) => routerCan(router, ability);
  const managed = can('header') ? { managedRoutes: ['beta', 'shadow'] } : {};

  test('its Rollout is valid, and its places are distinct, lead to its selectors and use listed kinds', () => {
    const bench = new Bench(router, managed);
    const ids = bench.places().map(({ id }) => id);
    const selectors = bench.places('selector').map(({ id }) => id);

    expect(problemsOf(bench.rollout)).toEqual([]);
    expect(new Set(ids).size).toBe(ids.length);
    expect(bench.places('split')).not.toEqual([]);
    for (const place of bench.places()) {
      expect(selectors).toEqual(expect.arrayContaining(place.legs ?? []));
      for (const { apiVersion, kind } of routerOf(place).refs(place, 'shop')) {
        expect(Object.values(ROUTE_KINDS)).toContainEqual({ apiVersion, kind });
      }
    }
  });

  test('untouched, it reads as all on stable, with no selector pinned and no match', () => {
    const bench = new Bench(router, managed);
    for (const place of bench.places('split')) expectReads(bench, place, resting(place));
    for (const place of bench.places('selector')) expectReads(bench, place, { kind: 'selector', to: 'all' });
    for (const place of bench.places('match')) expectReads(bench, place, { kind: 'match' });
  });

  test('a selector reads what was written, and leaves the others alone', () => {
    const bench = new Bench(router);
    const [first, second] = bench.places('selector');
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
    can('maxTrafficWeight') && { maxTrafficWeight: 1000 },
  ];
  test.each(variants.filter(Boolean))(
    'a split reads what was written, and a repeat changes nothing: %j',
    (options) => {
      const total = options.maxTrafficWeight ?? 100;
      const units = fc.oneof(fc.constantFrom(0, 1, total), fc.nat(total));
      const property = fc.property(fc.array(units, { minLength: 1, maxLength: 4 }), (steps) => {
        const bench = new Bench(router, options);
        for (const step of steps) {
          for (const place of bench.places('split')) {
            const value = bench.weigh(step / total, {}, place);
            expectReads(bench, place, value);
            expect(bench.write(place, value)).toBe(0);
          }
        }
      });
      fc.assert(property, SEED);
    },
  );

  test('a write changes only the first object that its place names, and a create moves no traffic', () => {
    const bench = new Bench(router);
    for (const place of bench.places('split')) {
      const [ref] = routerOf(place).refs(place, 'shop');
      const before = new Map(bench.objects);
      const value = { kind: 'split', weights: { [place.legs[1]]: 1 } };
      bench.write(place, value);

      expect([...bench.objects.keys()].filter((key) => bench.objects.get(key) !== before.get(key))).toEqual([
        keyOf(ref),
      ]);
      expectReads(bench, place, before.has(keyOf(ref)) ? value : resting(place));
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
    releaseAll(bench, bench.places());

    expect([...bench.objects.keys()]).toEqual([...before.keys()]);
    for (const [key, object] of bench.objects) {
      // An ALB path still needs its action once Sluice has gone.
      const { 'alb.ingress.kubernetes.io/actions.web': _action, ...annotations } =
        object.metadata.annotations;
      expect({ ...object, metadata: { ...object.metadata, annotations } }).toEqual(before.get(key));
    }
  });

  test('a stored place can be read, written and released after the spec has dropped it', () => {
    const bench = new Bench(router, managed);
    const places = bench.places();
    useAll(bench);
    bench.rollout = { ...bench.rollout, spec: { strategy: { blueGreen: { activeService: 'web' } } } };

    for (const place of places.filter(({ kind }) => kind === 'split')) {
      expect(bench.read(place).value.weights[place.legs[1]]).toBeCloseTo(0.3);
      expectReads(bench, place, bench.weigh(0.1, {}, place));
    }
    releaseAll(bench, places);

    expect(places.map((place) => bench.release(place))).toEqual(places.map(() => 0));
    expect(JSON.stringify([...bench.objects.values()])).not.toMatch(/sluice|argoproj|template-hash|beta/);
  });

  test('a missing object is named, and nothing is written for it', () => {
    for (const place of new Bench(router, managed).places()) {
      const bench = new Bench(router, managed);
      const ref = routerOf(place).refs(place, 'shop').at(-1);
      // A TrafficSplit is Sluice's to make.
      if (!bench.objects.delete(keyOf(ref))) continue;
      const value = { selector: { to: 'abc' }, split: { weights: {} }, match: { to: place.legs?.[1] } }[
        place.kind
      ];

      expect(bench.read(place).problem).toContain(`${ref.kind} "shop/${ref.name}" not found`);
      expect(bench.write(place, { kind: place.kind, ...value }, header('beta')) + bench.release(place)).toBe(
        0,
      );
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
      for (const place of bench.places('split')) {
        expect(bench.read(place).problem).toMatch(
          /has no (backend for|path to) (Service|subset) "(web-stable|stable|web)"/,
        );
        expect(bench.write(place, { kind: 'split', weights: { [place.legs[1]]: 1 } })).toBe(0);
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
    const places = used.places();
    for (const object of [...used.objects.values()].filter(({ kind }) => kind !== 'Service')) {
      for (const path of paths({ spec: object.spec })) {
        for (const junk of [undefined, null, 'text', 7, [], {}]) {
          const copy = structuredClone(object);
          path.slice(0, -1).reduce((inner, key) => inner[key], copy)[path.at(-1)] = junk;
          used.put(copy);
          for (const place of places) expect(Object.keys(used.read(place))[0]).toMatch(/^(value|problem)$/);
        }
      }
      used.put(object);
    }
  });

  if (can('experiment'))
    test('an experiment’s Service is added, read, and removed when left out', () => {
      const bench = new Bench(router);
      for (const place of bench.places('split')) {
        bench.weigh(0.2, {}, place);
        const before = structuredClone(bench.objects);

        expectReads(bench, place, bench.weigh(0.2, { 'service/trial-a': 0.05, 'service/trial-b': 0 }, place));
        expect(bench.read(place).value.weights).toHaveProperty(['service/trial-b'], 0);
        expectReads(bench, place, bench.weigh(0.2, { 'service/trial-b': 0.01 }, place));
        bench.weigh(0.2, {}, place);

        expect(bench.objects).toEqual(before);
      }
    });

  const rules = [can('header') && header, can('mirror') && mirror].filter(Boolean);
  test.each(rules.map((rule) => [rule.name, rule]))(
    'a %s route comes, stays through a change of weight, and goes',
    (_name, rule) => {
      const bench = new Bench(router, managed);
      const weighAll = (share) =>
        bench.places('split').map((place) => [place, bench.weigh(share, {}, place)]);
      weighAll(0.2);
      const before = structuredClone(bench.objects);

      expect(bench.match('beta', rule('beta'))).toBeGreaterThan(0);
      bench.match('shadow', header('shadow'));
      for (const [place, value] of weighAll(0.6)) expectReads(bench, place, value);
      expect(bench.match('beta', rule('beta')) + bench.match('shadow', header('shadow'))).toBe(0);
      for (const place of bench.places('match'))
        expectReads(bench, place, { kind: 'match', to: place.legs[1] });

      bench.match('beta');
      for (const place of bench.places('match')) {
        expectReads(bench, place, {
          kind: 'match',
          to: place.route === 'shadow' ? place.legs[1] : undefined,
        });
      }
      bench.match('shadow');
      weighAll(0.2);
      expect(bench.objects).toEqual(before);
    },
  );
});

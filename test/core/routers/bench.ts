import { isDeepStrictEqual } from 'node:util';
import { keyOf, refOf } from '../../../lib/core/kube/kube.ts';
import { placesOf, routerOf } from '../../../lib/core/routers/routers.ts';
import { routerFixture } from '../../support/router-fixtures.ts';

function frozen(value) {
  if (value instanceof Object) for (const inner of Object.values(value)) frozen(inner);
  return Object.freeze(value);
}

export function rolloutWith(strategy, name = 'web', namespace = 'shop') {
  const labels = { app: name };
  const template = { metadata: { labels }, spec: { containers: [{ name: 'web', image: 'shop/web:red' }] } };
  return {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Rollout',
    metadata: { name, namespace, uid: `uid-of-${name}` },
    spec: { replicas: 4, selector: { matchLabels: labels }, template, strategy },
  };
}

/** Routers on a map of objects, with no governor. The objects are frozen, so a router that edits one throws. */
export class Bench {
  objects = new Map();
  /** Stands for what an API server does to an object as it stores it. */
  admit = (object) => object;

  constructor(router, options = {}) {
    const { canary, objects } = routerFixture(router, options);
    this.rollout = rolloutWith({ canary });
    for (const object of objects) this.put(object);
  }

  get canary() {
    return this.rollout.spec.strategy.canary;
  }

  get site() {
    return { rollout: this.rollout, lookup: (ref) => this.objects.get(keyOf(ref)) };
  }

  /** Through JSON, as the state stores them. */
  places(kind) {
    return JSON.parse(JSON.stringify(placesOf(this.rollout))).filter((place) => !kind || place.kind === kind);
  }

  get split() {
    return this.places('split')[0];
  }

  put(object) {
    const stored = this.admit(JSON.parse(JSON.stringify(object)));
    stored.metadata.resourceVersion = '1';
    this.objects.set(keyOf(refOf(stored)), frozen(stored));
  }

  get(kind, name = 'web') {
    return [...this.objects.values()].find((object) => object.kind === kind && object.metadata.name === name);
  }

  edit(kind, change, name = 'web') {
    const copy = structuredClone(this.get(kind, name));
    change(copy);
    this.objects.delete(keyOf(refOf(this.get(kind, name))));
    this.put(copy);
  }

  /** Returns how many edits changed something. */
  apply(edits) {
    const changes = edits.filter(
      ({ put }) => !put || !isDeepStrictEqual(put, this.objects.get(keyOf(refOf(put)))),
    );
    for (const { put, remove } of changes) {
      if (put) this.put(put);
      else this.objects.delete(keyOf(refOf(remove)));
    }
    return changes.length;
  }

  /** The router sees only the objects that it asked for. */
  siteOf(place) {
    const asked = routerOf(place).refs(place, this.rollout.metadata.namespace).map(keyOf);
    return {
      ...this.site,
      lookup: (ref) => (asked.includes(keyOf(ref)) ? this.site.lookup(ref) : undefined),
    };
  }

  read(place = this.split) {
    return routerOf(place).read(place, this.siteOf(place));
  }

  write(place, value, rule) {
    return this.apply(routerOf(place).write(place, value, this.siteOf(place), rule));
  }

  release(place) {
    return this.apply(routerOf(place).release(place, this.siteOf(place)));
  }

  /** Twice, as the first write may only make the object. */
  weigh(share, further = {}, place = this.split) {
    const rest = 1 - share - Object.values(further).reduce((sum, weight) => sum + weight, 0);
    const value = { kind: 'split', weights: { [place.legs[0]]: rest, [place.legs[1]]: share, ...further } };
    this.write(place, value);
    this.write(place, value);
    return value;
  }

  /** Adds or, with no rule, removes a managed route. */
  match(route, rule) {
    const places = this.places('match').filter((place) => place.route === route);
    const wanted = (place) => ({ kind: 'match', ...(rule && { to: place.legs[1] }) });
    return places.reduce((count, place) => count + this.write(place, wanted(place), rule), 0);
  }
}

export const header = (name, value = { exact: 'yes' }, headerName = `x-${name}`) => ({
  setHeaderRoute: { name, match: [{ headerName, headerValue: value }] },
});

export const mirror = (name) => ({
  setMirrorRoute: { name, percentage: 35, match: [{ method: { exact: 'GET' }, path: { prefix: '/cart' } }] },
});

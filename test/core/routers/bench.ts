import { isDeepStrictEqual } from 'node:util';
import { keyOf, refOf } from '../../../lib/core/kube/kube.ts';
import { routeRefsOf, routerOf } from '../../../lib/core/routers/routers.ts';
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
    this.found = objects.filter(({ kind }) => kind === 'TraefikService');
    for (const object of objects) this.put(object);
  }

  get canary() {
    return this.rollout.spec.strategy.canary;
  }

  get routerInput() {
    return { rollout: this.rollout, lookup: (ref) => this.objects.get(keyOf(ref)) };
  }

  /** Through JSON, as the state stores them. */
  routeRefs(kind) {
    return JSON.parse(JSON.stringify(routeRefsOf(this.rollout, this.found))).filter(
      (routeRef) => !kind || routeRef.kind === kind,
    );
  }

  get split() {
    return this.routeRefs('split')[0];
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
  routerInputOf(routeRef) {
    const asked = routerOf(routeRef).refs(routeRef, this.rollout.metadata.namespace).map(keyOf);
    return {
      ...this.routerInput,
      lookup: (ref) => (asked.includes(keyOf(ref)) ? this.routerInput.lookup(ref) : undefined),
    };
  }

  read(routeRef = this.split) {
    return routerOf(routeRef).read(routeRef, this.routerInputOf(routeRef));
  }

  write(routeRef, value, rule) {
    return this.apply(routerOf(routeRef).write(routeRef, value, this.routerInputOf(routeRef), rule));
  }

  release(routeRef) {
    return this.apply(routerOf(routeRef).release(routeRef, this.routerInputOf(routeRef)));
  }

  /** Twice, as the first write may only make the object. */
  weigh(share, further = {}, routeRef = this.split) {
    const rest = 1 - share - Object.values(further).reduce((sum, weight) => sum + weight, 0);
    const value = {
      kind: 'split',
      weights: { [routeRef.legs[0]]: rest, [routeRef.legs[1]]: share, ...further },
    };
    this.write(routeRef, value);
    this.write(routeRef, value);
    return value;
  }

  /** Adds or, with no rule, removes a managed route. */
  match(route, rule) {
    const routeRefs = this.routeRefs('match').filter((routeRef) => routeRef.route === route);
    const wanted = (routeRef) => ({ kind: 'match', ...(rule && { to: routeRef.legs[1] }) });
    return routeRefs.reduce((count, routeRef) => count + this.write(routeRef, wanted(routeRef), rule), 0);
  }
}

export const header = (name, value = { exact: 'yes' }, headerName = `x-${name}`) => ({
  setHeaderRoute: { name, match: [{ headerName, headerValue: value }] },
});

export const mirror = (name) => ({
  setMirrorRoute: { name, percentage: 35, match: [{ method: { exact: 'GET' }, path: { prefix: '/cart' } }] },
});

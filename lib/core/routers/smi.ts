import type { TrafficRouting } from '../api/rollout.ts';
import type { KubeObject, ObjectRef } from '../kube/kube.ts';
import { listOf, ownerProblem, ownObject } from '../kube/metadata.ts';
import { type RouteId, type RouteValue, serviceRoute } from '../model/route.ts';
import { ROUTE_KINDS } from './kinds.ts';
import type { Edit, Reading, RouteRef, Router, RouterInput } from './router.ts';
import {
  type Dialect,
  type Legged,
  nameOf,
  type Routing,
  readingOf,
  restingWeights,
  reweighed,
  weightsIn,
  wholeSplit,
  withBothLegs,
} from './split.ts';

interface SmiRef extends Legged {
  /** The Service that clients call. */
  root: string;
}

interface Backend {
  service: string;
  /** A Kubernetes quantity, such as `10`, `"10"` or `"500m"`. */
  weight?: number | string;
}

interface TrafficSplit extends KubeObject {
  spec?: { service?: string; backends?: Backend[] };
}

const dialect: Dialect<Backend> = {
  legOf: (backend: Backend): RouteId => serviceRoute(backend.service),
  weightOf: ({ weight }: Backend): number =>
    Number(String(weight).replace(/m$/, 'e-3').replace(/k$/, 'e3')) || 0,
  weighted: (backend: Backend, weight: number): Backend => ({ ...backend, weight }),
  toward: (_model: Backend, service: string): Backend => ({ service, weight: 0 }),
};

export function smiRefs({ smi }: TrafficRouting, { rollout, legs, total }: Routing): RouteRef[] {
  if (!smi) return [];
  const id = `trafficsplit/${smi.trafficSplitName || rollout}`;
  const routeRef: SmiRef = {
    id,
    router: 'smi',
    kind: 'split',
    legs,
    ...total,
    root: smi.rootService || nameOf(legs[0]),
  };
  return [routeRef];
}

function refTo(routeRef: RouteRef, namespace: string | undefined): ObjectRef {
  return { ...ROUTE_KINDS.trafficSplit, namespace, name: nameOf(routeRef.id) };
}

function objectOf(routeRef: RouteRef, input: RouterInput): TrafficSplit | undefined {
  return input.lookup(refTo(routeRef, input.rollout.metadata.namespace)) as TrafficSplit | undefined;
}

export const smiRouter: Router<SmiRef> = {
  refs: (routeRef: SmiRef, namespace: string): ObjectRef[] => [refTo(routeRef, namespace)],

  read(routeRef: SmiRef, input: RouterInput): Reading {
    const object = objectOf(routeRef, input);
    const backends = listOf(object?.spec?.backends);
    const reading =
      ownerProblem(object, input.rollout) ?? readingOf(wholeSplit(routeRef, dialect, backends), [backends]);
    const bypassed = !object && serviceRoute(routeRef.root) !== routeRef.legs[0];
    return 'problem' in reading ? reading : { ...reading, bypassed };
  },

  write(routeRef: SmiRef, value: RouteValue, input: RouterInput): Edit[] {
    const object = objectOf(routeRef, input);
    if (ownerProblem(object, input.rollout)) return [];
    // A create has no precondition, so a stalled invocation's must move nothing.
    const weights = object?.metadata.resourceVersion ? weightsIn(value) : restingWeights(routeRef);
    const before = listOf(object?.spec?.backends);
    const split = wholeSplit(routeRef, dialect, before);
    const backends = reweighed(split, withBothLegs(split, before, { service: '' }), weights);
    const base = object ?? ownObject(refTo(routeRef, input.rollout.metadata.namespace), input.rollout);
    return [{ put: { ...base, spec: { ...object?.spec, service: routeRef.root, backends } } }];
  },

  release(routeRef: SmiRef, input: RouterInput): Edit[] {
    const object = objectOf(routeRef, input);
    return object && !ownerProblem(object, input.rollout) ? [{ remove: object }] : [];
  },
};

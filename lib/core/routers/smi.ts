import type { TrafficRouting } from '../api/rollout.ts';
import type { KubeObject, ObjectRef } from '../kube/kube.ts';
import { listOf, ownerProblem, ownObject } from '../kube/metadata.ts';
import { type RouteId, type RouteValue, serviceRoute } from '../model/route.ts';
import { ROUTE_KINDS } from './kinds.ts';
import type { Edit, Place, Reading, Router, Site } from './router.ts';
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

interface SmiPlace extends Legged {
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

export function smiPlaces({ smi }: TrafficRouting, { rollout, legs, total }: Routing): Place[] {
  if (!smi) return [];
  const id = `trafficsplit/${smi.trafficSplitName || rollout}`;
  const place: SmiPlace = {
    id,
    router: 'smi',
    kind: 'split',
    legs,
    ...total,
    root: smi.rootService || nameOf(legs[0]),
  };
  return [place];
}

function refTo(place: Place, namespace: string | undefined): ObjectRef {
  return { ...ROUTE_KINDS.trafficSplit, namespace, name: nameOf(place.id) };
}

function objectOf(place: Place, site: Site): TrafficSplit | undefined {
  return site.lookup(refTo(place, site.rollout.metadata.namespace)) as TrafficSplit | undefined;
}

export const smiRouter: Router<SmiPlace> = {
  refs: (place: SmiPlace, namespace: string): ObjectRef[] => [refTo(place, namespace)],

  read(place: SmiPlace, site: Site): Reading {
    const object = objectOf(place, site);
    const backends = listOf(object?.spec?.backends);
    const reading =
      ownerProblem(object, site.rollout) ?? readingOf(wholeSplit(place, dialect, backends), [backends]);
    const bypassed = !object && serviceRoute(place.root) !== place.legs[0];
    return 'problem' in reading ? reading : { ...reading, bypassed };
  },

  write(place: SmiPlace, value: RouteValue, site: Site): Edit[] {
    const object = objectOf(place, site);
    if (ownerProblem(object, site.rollout)) return [];
    // A create has no precondition, so a stalled invocation's must move nothing.
    const weights = object?.metadata.resourceVersion ? weightsIn(value) : restingWeights(place);
    const before = listOf(object?.spec?.backends);
    const split = wholeSplit(place, dialect, before);
    const backends = reweighed(split, withBothLegs(split, before, { service: '' }), weights);
    const base = object ?? ownObject(refTo(place, site.rollout.metadata.namespace), site.rollout);
    return [{ put: { ...base, spec: { ...object?.spec, service: place.root, backends } } }];
  },

  release(place: SmiPlace, site: Site): Edit[] {
    const object = objectOf(place, site);
    return object && !ownerProblem(object, site.rollout) ? [{ remove: object }] : [];
  },
};

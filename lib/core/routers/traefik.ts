import type { TrafficRouting } from '../api/rollout.ts';
import type { KubeObject, ObjectRef } from '../kube/kube.ts';
import { listOf, missing, titleOf } from '../kube/metadata.ts';
import { type RouteId, type RouteValue, serviceRoute } from '../model/route.ts';
import { ROUTE_KINDS } from './kinds.ts';
import type { Edit, Place, Reading, Router, Site } from './router.ts';
import {
  type Dialect,
  faultOf,
  type Legged,
  nameOf,
  type Routing,
  readingOf,
  reweighed,
  type Split,
  splitOn,
  weightsIn,
  withAdded,
} from './split.ts';

interface Backend {
  name: string;
  weight?: number;
}

interface TraefikService extends KubeObject {
  spec?: { weighted?: { services?: Backend[] } };
}

const dialect: Dialect<Backend> = {
  legOf: (backend: Backend): RouteId => serviceRoute(backend.name),
  weightOf: (backend: Backend): number => backend.weight ?? 1,
  weighted: (backend: Backend, weight: number): Backend => ({ ...backend, weight }),
  toward: (model: Backend, name: string): Backend => ({ ...model, name, weight: 0 }),
};

export function traefikPlaces({ traefik }: TrafficRouting, { legs, total }: Routing): Place[] {
  if (!traefik) return [];
  return [
    {
      id: `traefikservice/${traefik.weightedTraefikServiceName}`,
      router: 'traefik',
      kind: 'split',
      legs,
      ...total,
    },
  ];
}

function refTo(place: Place, namespace: string | undefined): ObjectRef {
  return { ...ROUTE_KINDS.traefikService, namespace, name: nameOf(place.id) };
}

function find(
  place: Legged,
  site: Site,
): { object: TraefikService; split: Split<Backend>; backends: readonly Backend[] } | { problem: string } {
  const ref = refTo(place, site.rollout.metadata.namespace);
  const object = site.lookup(ref) as TraefikService | undefined;
  if (!object) return missing(ref);
  const split = splitOn(object, place, site, dialect);
  const backends = listOf(object.spec?.weighted?.services);
  const fault = faultOf(split, backends);
  return fault
    ? { problem: `${titleOf(ref)}: spec.weighted.services ${fault}` }
    : { object, split, backends };
}

export const traefikRouter: Router<Legged> = {
  refs: (place: Legged, namespace: string): ObjectRef[] => [refTo(place, namespace)],

  read(place: Legged, site: Site): Reading {
    const found = find(place, site);
    return 'problem' in found ? found : readingOf(found.split, [found.backends]);
  },

  write(place: Legged, value: RouteValue, site: Site): Edit[] {
    const found = find(place, site);
    if ('problem' in found) return [];
    const { object, split, backends } = found;
    const weighted = { ...object.spec?.weighted, services: reweighed(split, backends, weightsIn(value)) };
    return [
      { put: withAdded({ ...object, spec: { ...object.spec, weighted } }, place, site, weightsIn(value)) },
    ];
  },

  release: (): Edit[] => [],
};

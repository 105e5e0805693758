import type { TrafficRouting } from '../api/rollout.ts';
import { type KubeObject, type ObjectRef, refOf } from '../kube/kube.ts';
import { listOf, missing, titleOf } from '../kube/metadata.ts';
import { type RouteId, type RouteValue, serviceRoute } from '../model/route.ts';
import { heldBy, portFaultOf } from './faults.ts';
import { ROUTE_KINDS } from './kinds.ts';
import type { Edit, Reading, RouteRef, Router, RouterInput } from './router.ts';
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
  port?: number | string;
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

export function traefikRefs({ traefik }: TrafficRouting, { legs, total }: Routing): RouteRef[] {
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

function refTo(routeRef: RouteRef, namespace: string | undefined): ObjectRef {
  return { ...ROUTE_KINDS.traefikService, namespace, name: nameOf(routeRef.id) };
}

function find(
  routeRef: Legged,
  input: RouterInput,
): { object: TraefikService; split: Split<Backend>; backends: readonly Backend[] } | { problem: string } {
  const ref = refTo(routeRef, input.rollout.metadata.namespace);
  const object = input.lookup(ref) as TraefikService | undefined;
  if (!object) return missing(ref);
  const split = splitOn(object, routeRef, input, dialect);
  const backends = listOf(object.spec?.weighted?.services);
  const fault = faultOf(split, backends);
  return fault
    ? { problem: `${titleOf(ref)}: spec.weighted.services ${fault}` }
    : { object, split, backends };
}

export const traefikRouter: Router<Legged> = {
  refs: (routeRef: Legged, namespace: string): ObjectRef[] => [refTo(routeRef, namespace)],

  read(routeRef: Legged, input: RouterInput): Reading {
    const found = find(routeRef, input);
    if ('problem' in found) return found;
    const faults = found.backends.map((backend) => portFaultOf(dialect.legOf(backend), backend.port, input));
    return heldBy(faults, titleOf(refOf(found.object)), input, readingOf(found.split, [found.backends]));
  },

  write(routeRef: Legged, value: RouteValue, input: RouterInput): Edit[] {
    const found = find(routeRef, input);
    if ('problem' in found) return [];
    const { object, split, backends } = found;
    const weighted = { ...object.spec?.weighted, services: reweighed(split, backends, weightsIn(value)) };
    return [
      {
        put: withAdded({ ...object, spec: { ...object.spec, weighted } }, routeRef, input, weightsIn(value)),
      },
    ];
  },

  release: (): Edit[] => [],
};

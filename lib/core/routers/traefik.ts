import type { Rollout, TrafficRouting } from '../api/rollout.ts';
import { type KubeObject, keyOf, type ObjectRef, refOf } from '../kube/kube.ts';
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

/** Traefik 3 reads only the first group, Traefik up to 2.9 only the second, and 2.10 and 2.11 both. */
const GROUPS = [
  { router: 'traefik', prefix: 'traefikservice', kind: ROUTE_KINDS.traefikService },
  { router: 'traefik-2', prefix: 'traefikservice.containo.us', kind: ROUTE_KINDS.traefik2Service },
] as const;

/** The objects that the spec's one name may mean. */
export function traefikCandidatesOf({ metadata: { namespace }, spec }: Rollout): ObjectRef[] {
  const name = spec.strategy.canary?.trafficRouting?.traefik?.weightedTraefikServiceName;
  return name ? GROUPS.map(({ kind }) => ({ ...kind, namespace, name })) : [];
}

/** Nothing in the cluster says which Traefik is running, so where both groups have the object, both are weighted. */
export function traefikRefs(
  { traefik }: TrafficRouting,
  { namespace, legs, total }: Routing,
  found: readonly KubeObject[],
): RouteRef[] {
  if (!traefik) return [];
  const name = traefik.weightedTraefikServiceName;
  const keys = found.map((object) => keyOf(refOf(object)));
  const present = GROUPS.filter(({ kind }) => keys.includes(keyOf({ ...kind, namespace, name })));
  return (present.length > 0 ? present : [GROUPS[0]]).map(({ router, prefix }) => ({
    id: `${prefix}/${name}`,
    router,
    kind: 'split',
    legs,
    ...total,
  }));
}

function refTo(routeRef: RouteRef, namespace: string | undefined): ObjectRef {
  const { kind } = GROUPS.find(({ router }) => router === routeRef.router) ?? GROUPS[0];
  return { ...kind, namespace, name: nameOf(routeRef.id) };
}

function find(
  routeRef: Legged,
  input: RouterInput,
): { object: TraefikService; split: Split<Backend>; backends: readonly Backend[] } | { problem: string } {
  const ref = refTo(routeRef, input.rollout.metadata.namespace);
  const object = input.lookup(ref) as TraefikService | undefined;
  if (!object)
    return { problem: `${missing(ref).problem}, and for traefik.containo.us that Sluice's role allows it` };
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

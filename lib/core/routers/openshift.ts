import type { TrafficRouting } from '../api/rollout.ts';
import { OPENSHIFT_PLUGIN } from '../api/schema/routing.ts';
import { type KubeObject, type ObjectRef, refOf } from '../kube/kube.ts';
import { listOf, missing, titleOf } from '../kube/metadata.ts';
import { type RouteId, type RouteValue, serviceRoute } from '../model/route.ts';
import { heldBy, serviceAt } from './faults.ts';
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

/** The limits in the definition of Route. `to` is one of the backends. */
export const OPENSHIFT_MOST = { backends: 4, weight: 256 };

interface OpenShiftRef extends Legged {
  /** Set only if the spec names a Route outside the Rollout's namespace. */
  namespace?: string;
}

interface Backend {
  kind?: string;
  name: string;
  weight?: number;
}

interface OpenShiftRoute extends KubeObject {
  spec: { to: Backend; alternateBackends?: Backend[]; port?: { targetPort?: number | string } };
}

interface Found {
  route: OpenShiftRoute;
  split: Split<Backend>;
  /** `to` first. The canary's is among them, with no weight if the Route lacks it. */
  backends: readonly Backend[];
}

const backendFor = (name: string): Backend => ({ kind: 'Service', name, weight: 0 });

const dialect: Dialect<Backend> = {
  legOf: (backend: Backend): RouteId => serviceRoute(backend.name),
  weightOf: (backend: Backend): number => backend.weight ?? 100,
  weighted: (backend: Backend, weight: number): Backend => ({ ...backend, weight }),
  toward: (_model: Backend, name: string): Backend => backendFor(name),
};

/** Each of `routes` is `NAME` or `NAMESPACE/NAME`. */
export function openShiftRefs({ plugins }: TrafficRouting, routing: Routing): RouteRef[] {
  return (plugins?.[OPENSHIFT_PLUGIN]?.routes ?? []).map((reference): OpenShiftRef => {
    const [name, namespace = routing.namespace] = reference.split('/').reverse();
    const split = { router: 'openshift', kind: 'split', legs: routing.legs, ...routing.total } as const;
    return namespace === routing.namespace
      ? { id: `route/${name}`, ...split }
      : { id: `route/${reference}`, ...split, namespace };
  });
}

function refTo(routeRef: OpenShiftRef, namespace: string | undefined): ObjectRef {
  return { ...ROUTE_KINDS.route, namespace: routeRef.namespace ?? namespace, name: nameOf(routeRef.id) };
}

const alternatesOf = (route: OpenShiftRoute): readonly Backend[] => listOf(route.spec.alternateBackends);

function find(routeRef: OpenShiftRef, input: RouterInput): Found | { problem: string } {
  const { namespace } = input.rollout.metadata;
  const ref = refTo(routeRef, namespace);
  if (ref.namespace !== namespace)
    return {
      problem: `${titleOf(ref)} can lead only to Services of its own namespace; name a Route in "${namespace}"`,
    };
  const route = input.lookup(ref) as OpenShiftRoute | undefined;
  if (!route) return missing(ref);
  const [stable, canary] = routeRef.legs;
  if (!route.spec?.to?.name)
    return { problem: `${titleOf(ref)} has no spec.to; set its name to "${nameOf(stable)}"` };
  const present = [route.spec.to, ...alternatesOf(route)];
  const leadsTo = (leg: RouteId): boolean => present.some((backend) => dialect.legOf(backend) === leg);
  if (!leadsTo(stable))
    return { problem: `${titleOf(ref)} has no backend for Service "${nameOf(stable)}"; name it in spec.to` };
  const backends = leadsTo(canary) ? present : [...present, backendFor(nameOf(canary))];
  const split = splitOn(route, routeRef, input, dialect);
  const fault =
    backends.length > OPENSHIFT_MOST.backends
      ? `has no room for Service "${nameOf(canary)}"; remove one of its alternateBackends`
      : faultOf(split, backends);
  return fault ? { problem: `${titleOf(ref)} ${fault}` } : { route, split, backends };
}

/**
 * `targetPort` is the name of a Service's port, or the number of the pods'. The router passes over a Service that has
 * neither, so its canary would pass every step without a request.
 */
function targetPortFaultOf({ spec }: OpenShiftRoute, leg: RouteId, input: RouterInput): string | undefined {
  const wanted = spec.port?.targetPort;
  const ports = listOf(serviceAt(leg, input)?.spec?.ports);
  if (!wanted || ports.length === 0) return undefined;
  const fits = ports.some(({ name, port, targetPort = port }) =>
    // Only the pods know the number behind a named target.
    Number(wanted) ? typeof targetPort === 'string' || targetPort === Number(wanted) : name === wanted,
  );
  return fits
    ? undefined
    : `has the targetPort ${wanted}, which Service "${nameOf(leg)}" lacks; add it, or fix the Route`;
}

/**
 * A client with the router's cookie stays on its pod even at weight 0. So a canary that loses its weight leaves the
 * Route, or an abort would not take those clients back. One that the user declared at 0 has had no client, and stays.
 */
function withoutIdleCanary(alternates: readonly Backend[], { route, split }: Found): Backend[] {
  const isIdleCanary = (backend: Backend): boolean =>
    dialect.legOf(backend) === split.place.legs[1] && dialect.weightOf(backend) === 0;
  return alternates.filter((backend) => !isIdleCanary(backend) || alternatesOf(route).some(isIdleCanary));
}

export const openShiftRouter: Router<OpenShiftRef> = {
  // Another namespace's Route is not even read.
  refs: (routeRef: OpenShiftRef, namespace: string): ObjectRef[] =>
    routeRef.namespace === undefined ? [refTo(routeRef, namespace)] : [],

  read(routeRef: OpenShiftRef, input: RouterInput): Reading {
    const found = find(routeRef, input);
    if ('problem' in found) return found;
    const faults = routeRef.legs.map((leg) => targetPortFaultOf(found.route, leg, input));
    return heldBy(faults, titleOf(refOf(found.route)), input, readingOf(found.split, [found.backends]));
  },

  write(routeRef: OpenShiftRef, value: RouteValue, input: RouterInput): Edit[] {
    const found = find(routeRef, input);
    if ('problem' in found) return [];
    const { route, split, backends } = found;
    const [to, ...others] = reweighed(split, backends, weightsIn(value));
    const alternateBackends = withoutIdleCanary(others, found);
    const { alternateBackends: _, ...rest } = route.spec;
    const spec = { ...rest, to, ...(alternateBackends.length > 0 && { alternateBackends }) };
    return [{ put: withAdded({ ...route, spec }, routeRef, input, weightsIn(value)) }];
  },

  release: (): Edit[] => [],
};

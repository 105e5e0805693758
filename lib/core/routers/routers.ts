import type { Canary, Rollout } from '../api/rollout.ts';
import { digestOf } from '../kube/digest.ts';
import { without } from '../kube/fields.ts';
import { HASH_LABEL } from '../kube/keys.ts';
import type { KubeObject, Labels } from '../kube/kube.ts';
import { titleOf } from '../kube/metadata.ts';
import { serviceRoute } from '../model/route.ts';
import { albRefs, albRouter } from './alb/alb.ts';
import { albMatchRouter } from './alb/match.ts';
import { gatewayRouter } from './gateway/gateway.ts';
import { gatewayMatchRouter } from './gateway/match.ts';
import { gatewayRefs } from './gateway/refs.ts';
import { istioRefs, istioRouter } from './istio/istio.ts';
import { istioMatchRouter } from './istio/match.ts';
import { subsetRouter } from './istio/subset.ts';
import { nginxRefs, nginxRouter } from './nginx.ts';
import { openShiftRefs, openShiftRouter } from './openshift.ts';
import type { RouteRef, Router, RouterInput } from './router.ts';
import { serviceRouteRef, serviceRouter } from './service.ts';
import { smiRefs, smiRouter } from './smi.ts';
import type { Routing } from './split.ts';
import { traefikRefs, traefikRouter } from './traefik.ts';

export { searchesOf, searchProblem } from './gateway/refs.ts';
export { traefikCandidatesOf as candidatesOf } from './traefik.ts';

/** The keys are stored in every Rollout's state, so none may change. */
const ROUTERS: Record<string, Router> = {
  service: serviceRouter,
  istio: istioRouter,
  'istio-subset': subsetRouter,
  'istio-match': istioMatchRouter,
  alb: albRouter,
  'alb-match': albMatchRouter,
  gateway: gatewayRouter,
  'gateway-match': gatewayMatchRouter,
  nginx: nginxRouter,
  traefik: traefikRouter,
  'traefik-2': traefikRouter,
  smi: smiRouter,
  openshift: openShiftRouter,
};

const FINDERS = [istioRefs, albRefs, gatewayRefs, nginxRefs, traefikRefs, smiRefs, openShiftRefs];

export function routerOf(routeRef: RouteRef): Router {
  const router = ROUTERS[routeRef.router];
  if (router) return router;
  throw new Error(
    `route ${routeRef.id} needs the router "${routeRef.router}", which this version lacks; upgrade Sluice`,
  );
}

/** A digest of what a selector asks for beside the hash. */
export function labelsDigestOf(routeRef: RouteRef, input: RouterInput): string | undefined {
  const router = routerOf(routeRef);
  return router.labels && digestOf(without(router.labels(routeRef, input), [HASH_LABEL]));
}

/** Why a selector would select none of the pods that a template makes. */
export function fitProblem(
  routeRef: RouteRef,
  input: RouterInput,
  templateLabels: Labels,
): string | undefined {
  const router = routerOf(routeRef);
  const [ref] = router.refs(routeRef, input.rollout.metadata.namespace ?? '');
  const mismatch = Object.entries(router.labels?.(routeRef, input) ?? {}).find(
    ([key, value]) => key !== HASH_LABEL && templateLabels[key] !== value,
  );
  if (!mismatch || !ref) return undefined;
  return `${titleOf(ref)} selects ${mismatch.join('=')}, which the pod template does not have; add that label to the template, or change the selector`;
}

/** Why a route of another namespace was not seen. Whether it exists is not the team's to learn. */
export function boundaryProblem(routeRef: RouteRef, { rollout, lookup }: RouterInput): string | undefined {
  const { namespace = '' } = rollout.metadata;
  const [ref] = routerOf(routeRef).refs(routeRef, namespace);
  if (!ref || ref.namespace === namespace || lookup(ref)) return undefined;
  return `${titleOf(ref)} not found, or none of its rules leads only to namespace "${namespace}"; a Rollout may weight only backends in its own namespace, so have the route's owner name it in each of yours`;
}

function routingOf(rollout: Rollout, canary: Canary): Routing {
  const { pingPong, stableService, canaryService, trafficRouting, steps } = canary;
  const managed = trafficRouting?.managedRoutes?.map(({ name }) => name) ?? [];
  const total = trafficRouting?.maxTrafficWeight ?? 100;
  const sides = [serviceRoute(stableService ?? ''), serviceRoute(canaryService ?? '')] as const;
  const swapping =
    pingPong && ([serviceRoute(pingPong.pingService), serviceRoute(pingPong.pongService)] as const);
  return {
    rollout: rollout.metadata.name,
    namespace: rollout.metadata.namespace,
    legs: stableService && canaryService ? sides : (swapping ?? sides),
    swapping,
    total: total === 100 ? {} : { total },
    managed,
    headers: managed.filter((name) => !steps?.some(({ setMirrorRoute }) => setMirrorRoute?.name === name)),
  };
}

/**
 * Every route that a valid spec names: Services first, and a split before the matches that copy it.
 * `found` is what the lists of `searchesOf` returned, and those of `candidatesOf` that exist.
 */
export function routeRefsOf(rollout: Rollout, found: readonly KubeObject[] = []): RouteRef[] {
  const { blueGreen, canary } = rollout.spec.strategy;
  const services = [
    blueGreen?.activeService,
    blueGreen?.previewService,
    canary?.stableService,
    canary?.canaryService,
    canary?.pingPong?.pingService,
    canary?.pingPong?.pongService,
  ].flatMap((name) => (name ? [serviceRouteRef(name)] : []));
  const routers = canary?.trafficRouting;
  const routed = routers
    ? FINDERS.flatMap((routeRefsIn) => routeRefsIn(routers, routingOf(rollout, canary), found))
    : [];
  return [...new Map([...services, ...routed].map((routeRef) => [routeRef.id, routeRef])).values()];
}

/**
 * Whether a route ref that the spec names has taken over the rules of one that the state holds. The held one is then
 * dropped without a release, or the two would write against each other.
 */
export function supersedes(named: RouteRef, held: RouteRef): boolean {
  if (named.id === held.id) return true;
  // A VirtualService's only route can be named or not.
  const istio = named.router === 'istio' && held.router === 'istio';
  return istio && (named.id.startsWith(`${held.id}/`) || held.id.startsWith(`${named.id}/`));
}

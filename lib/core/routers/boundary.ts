/**
 * The team boundary. Sluice's rights span every namespace, but a Rollout's author may have only one. They can name any
 * route, in the spec or in the state, so it is the route that must say whose traffic it carries.
 */
import type { KubeObject } from '../kube/kube.ts';
import { ledgerOf, listOf, withLedger } from '../kube/metadata.ts';

/** What any router's backend may say of where it is. */
interface Located {
  namespace?: string;
  destination?: { host?: string };
}

type Rules = readonly { route?: Located[]; backendRefs?: Located[] }[];

const SERVICE_HOST = /^[^.]+\.([^.]+)(?:\.svc(?:\..*)?)?$/;

/** The namespace of a route's backend. A short name, or a host outside the cluster, is that of the route itself. */
export function homeOf(route: KubeObject, backend: unknown): string | undefined {
  const { namespace, destination } = backend as Located;
  const named =
    route.kind === 'VirtualService' ? SERVICE_HOST.exec(String(destination?.host))?.[1] : namespace;
  return named || route.metadata.namespace;
}

/** Weights are relative, so a rule that also leads elsewhere is not one namespace's to change. */
export const areAllIn = (
  namespace: string | undefined,
  route: KubeObject,
  backends: readonly unknown[],
): boolean => backends.length > 0 && backends.every((backend) => homeOf(route, backend) === namespace);

/** The backends of each rule. Only Istio's and the Gateway API's routes are ever shared between namespaces. */
function backendListsOf({ apiVersion, kind, spec }: KubeObject): (readonly Located[])[] {
  const { http, tls, tcp, rules } = (spec ?? {}) as Record<string, Rules | undefined>;
  if (kind === 'VirtualService') return [http, tls, tcp].flatMap(listOf).map(({ route }) => listOf(route));
  const isGateway = apiVersion.startsWith('gateway.networking.k8s.io/');
  return isGateway ? listOf(rules).map(({ backendRefs }) => listOf(backendRefs)) : [];
}

const leadsInto = (namespace: string | undefined, route: KubeObject): boolean =>
  backendListsOf(route).some((backends) => areAllIn(namespace, route, backends));

/** Whether a namespace's Rollouts may see an object: it is theirs, or its owner has given them a rule in it. */
export const isOpenTo = (namespace: string | undefined, object: KubeObject): boolean =>
  object.metadata.namespace === namespace || leadsInto(namespace, object);

export const isShared = (route: KubeObject, rollout: KubeObject): boolean =>
  route.metadata.namespace !== rollout.metadata.namespace;

/**
 * Under which owners a Rollout's entry in a ledger may stand, the one to write first. `shop/web` and `bank/web` can
 * share a route, so there a bare name is theirs only if no Rollout of the route's own namespace could have it.
 */
function ownersOf(route: KubeObject, rollout: KubeObject, suffix: string): string[] {
  const { namespace, name } = rollout.metadata;
  if (!isShared(route, rollout)) return [name + suffix];
  const bare = leadsInto(route.metadata.namespace, route) ? [] : [name + suffix];
  return [`${namespace}/${name}${suffix}`, ...bare];
}

/** What a Rollout has noted on a route. */
export const notesOn = (route: KubeObject, annotation: string, rollout: KubeObject, suffix = ''): string[] =>
  ownersOf(route, rollout, suffix).flatMap((owner) => ledgerOf(route, annotation, owner));

export function withNotes<T extends KubeObject>(
  route: T,
  annotation: string,
  rollout: KubeObject,
  notes: readonly string[],
  suffix = '',
): T {
  return ownersOf(route, rollout, suffix).reduce(
    (noted, owner, index) => withLedger(noted, annotation, owner, index === 0 ? notes : []),
    route,
  );
}

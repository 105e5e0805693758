import type { KubeObject, ObjectRef } from '../../kube/kube.ts';
import { listOf, missing, titleOf } from '../../kube/metadata.ts';
import { type RouteId, serviceOf, serviceRoute } from '../../model/route.ts';
import { ROUTE_KINDS } from '../kinds.ts';
import type { RouterInput } from '../router.ts';
import { type Dialect, faultOf, type Legged, nameOf, namesBothLegs, type Split, splitOn } from '../split.ts';

export const PROTOCOLS = ['http', 'tls', 'tcp'] as const;
export type Protocol = (typeof PROTOCOLS)[number];

export interface Destination {
  host?: string;
  subset?: string;
  port?: { number?: number };
}

export interface Backend {
  destination?: Destination;
  weight?: number;
}

export interface StringMatch {
  exact?: string;
  prefix?: string;
  regex?: string;
}

export interface Match {
  port?: number;
  sniHosts?: string[];
  uri?: StringMatch;
  method?: StringMatch;
  headers?: Record<string, StringMatch>;
}

export interface Rule {
  name?: string;
  match?: Match[];
  route?: Backend[];
  rewrite?: { uri?: string };
  mirror?: Destination;
  mirrorPercentage?: { value?: number };
  /** The older form of `mirrorPercentage`. */
  mirrorPercent?: number;
  mirrors?: { destination?: Destination; percentage?: { value?: number } }[];
}

export interface VirtualService extends KubeObject {
  spec?: Partial<Record<Protocol, readonly Rule[]>>;
}

/** Some of a VirtualService's rules: one that the spec names, and those that need no name. */
export interface IstioRef extends Legged {
  name: string;
  /** The Rollout's, if absent. */
  namespace?: string;
  http?: string;
  tls?: { port: number; sniHosts: string[] };
  tcp?: { port: number };
  /** Protocols for which the spec names nothing, so that the one rule to both legs is meant. */
  sole?: Protocol[];
  /** The names in `managedRoutes`, in order, if this is the route ref that they copy. */
  managed?: string[];
  /** For a match: the other HTTP routes that the spec names, which it twins too. */
  others?: string[];
}

export interface Found {
  object: VirtualService;
  split: Split<Backend>;
  /** Those that Sluice weights, HTTP first. */
  rules: Rule[];
}

export function refTo(routeRef: IstioRef, namespace: string | undefined): ObjectRef {
  return { ...ROUTE_KINDS.virtualService, namespace: routeRef.namespace ?? namespace, name: routeRef.name };
}

export function dialectOf({ legs }: IstioRef): Dialect<Backend> {
  return {
    percentages: true,
    legOf({ destination }: Backend): RouteId | undefined {
      const [service = ''] = String(destination?.host).split('.');
      if (serviceOf(legs[0]) || !destination?.subset) return serviceRoute(service);
      return legs.find((leg) => nameOf(leg) === destination.subset);
    },
    weightOf: (backend: Backend): number => backend.weight ?? 0,
    weighted: (backend: Backend, weight: number): Backend => ({ ...backend, weight }),
    // A short host would resolve in the VirtualService's namespace, so the model's domain is kept.
    toward(model: Backend, service: string): Backend {
      const { host, subset: _, ...rest } = model.destination ?? {};
      return { ...model, destination: { host: String(host).replace(/^[^.]*/, service), ...rest }, weight: 0 };
    },
  };
}

/** The leg to which a rule sends copies of its requests, if it does. Sluice's mirror comes after the user's. */
export function mirroredLegOf(routeRef: IstioRef, { mirror, mirrors }: Rule): RouteId | undefined {
  const destination = mirror ?? listOf(mirrors).at(-1)?.destination;
  const leg = destination && dialectOf(routeRef).legOf({ destination });
  return routeRef.legs.find((one) => one === leg);
}

function listensOn({ match }: Rule, port: number): boolean {
  const ports = listOf(match).map((entry) => entry.port ?? 0);
  return ports.length > 0 ? ports.every((other) => other === port) : port === 0;
}

function hostsOf({ match }: Rule): string {
  return [...new Set(listOf(match).flatMap((entry) => entry.sniHosts ?? []))].sort().join();
}

/** The rules that the route ref names, and how to speak of them. */
function named(
  { spec }: VirtualService,
  { http, tls, tcp }: IstioRef,
): { label: string; rules: Rule[] } | undefined {
  if (http !== undefined) {
    return { label: `HTTP route "${http}"`, rules: listOf(spec?.http).filter(({ name }) => name === http) };
  }
  if (tls) {
    const hosts = tls.sniHosts.join();
    const rules = listOf(spec?.tls).filter((rule) => listensOn(rule, tls.port) && hostsOf(rule) === hosts);
    return { label: `TLS route for port ${tls.port} and SNI hosts [${hosts}]`, rules };
  }
  if (!tcp) return undefined;
  return {
    label: `TCP route for port ${tcp.port}`,
    rules: listOf(spec?.tcp).filter((rule) => listensOn(rule, tcp.port)),
  };
}

function ownRules(object: VirtualService, routeRef: IstioRef, protocol: Protocol): Rule[] {
  return listOf(object.spec?.[protocol]).filter(({ name = '' }) => !routeRef.managed?.includes(name));
}

function soleCandidates(
  object: VirtualService,
  routeRef: IstioRef,
  split: Split<Backend>,
  protocol: Protocol,
): Rule[] {
  const rules = ownRules(object, routeRef, protocol).filter(({ route }) =>
    namesBothLegs(split, listOf(route)),
  );
  // A mirror route whose name has just left `managedRoutes` is still there, and looks like its original.
  const plain = rules.filter((rule) => !mirroredLegOf(routeRef, rule));
  return plain.length > 0 ? plain : rules;
}

/** The route ref names a rule of a protocol for which the VirtualService has no rule at all. */
function namesAbsentProtocol({ spec }: VirtualService, routeRef: IstioRef): boolean {
  return PROTOCOLS.some(
    (protocol) => routeRef[protocol] !== undefined && listOf(spec?.[protocol]).length === 0,
  );
}

const LISTS = { http: 'routes', tls: 'tlsRoutes', tcp: 'tcpRoutes' } as const;

/** `idle` if all that is wrong is that the route ref names a protocol which the VirtualService lacks. */
export function find(routeRef: IstioRef, input: RouterInput): Found | { problem: string; idle?: true } {
  const ref = refTo(routeRef, input.rollout.metadata.namespace);
  const object = input.lookup(ref) as VirtualService | undefined;
  if (!object) return missing(ref);
  const split = splitOn(object, routeRef, input, dialectOf(routeRef));
  const { label, rules: alike = [] } = named(object, routeRef) ?? {};
  // Two teams' rules may have one name.
  const within = alike.filter(({ route }) => !split.isBeyond?.(listOf(route)));
  const rules = within.length > 0 ? within : alike;
  const lack = label && rules.length === 0 && `${titleOf(ref)} has no ${label}; add it or fix the Rollout`;
  if (lack && !namesAbsentProtocol(object, routeRef)) return { problem: lack };

  for (const protocol of routeRef.sole ?? []) {
    const candidates = soleCandidates(object, routeRef, split, protocol);
    if (candidates.length > 1) {
      const remedy = `name those to weight in istio.virtualService.${LISTS[protocol]}`;
      return {
        problem: `${titleOf(ref)} has several ${protocol.toUpperCase()} routes to stable and canary; ${remedy}`,
      };
    }
    if (protocol === 'http') rules.unshift(...candidates);
    else rules.push(...candidates);
  }

  const all = PROTOCOLS.flatMap((protocol) => ownRules(object, routeRef, protocol));
  const nearest = all.find(({ route }) => !split.isBeyond?.(listOf(route))) ?? all[0];
  if (lack && rules.length === 0) return { problem: lack, idle: true };

  const suspects = rules.length > 0 ? rules : [nearest];
  const fault = suspects.map((rule) => faultOf(split, listOf(rule?.route))).find(Boolean);
  return fault
    ? { problem: `${titleOf(ref)}: ${(!lack && label) || 'its route'} ${fault}` }
    : { object, split, rules };
}

import type { TrafficRouting } from '../../api/rollout.ts';
import { type ObjectRef, refOf } from '../../kube/kube.ts';
import { listOf, titleOf } from '../../kube/metadata.ts';
import type { RouteValue } from '../../model/route.ts';
import { heldBy, portFaultOf } from '../faults.ts';
import type { Edit, Reading, RouteRef, Router, RouterInput } from '../router.ts';
import {
  type Legged,
  namesBothLegs,
  type Routing,
  readingOf,
  reweighed,
  weightsIn,
  withAdded,
} from '../split.ts';
import { type Found, find, type IstioRef, PROTOCOLS, type Rule, refTo } from './rules.ts';
import { subsetRef, subsetRoute } from './subset.ts';

type Reference = NonNullable<NonNullable<TrafficRouting['istio']>['virtualService']>;

/** `name.namespace` crosses namespaces. A namespace has no dot, so the last one divides them. */
function addressOf(reference: string): Pick<IstioRef, 'name' | 'namespace'> {
  const text = reference.replace(/\.cluster\.local$/, '');
  const dot = text.lastIndexOf('.');
  return dot < 0 ? { name: text } : { name: text.slice(0, dot), namespace: text.slice(dot + 1) };
}

/** Each named rule is a place of its own, so that one dropped from the list is still held, and alone. */
function namedRules({ routes, tlsRoutes, tcpRoutes }: Reference): [string, Partial<IstioRef>][] {
  return [
    ...(routes ?? []).map((http): [string, Partial<IstioRef>] => [`/${http}`, { http }]),
    ...(tlsRoutes ?? []).map(({ port = 0, sniHosts = [] }): [string, Partial<IstioRef>] => {
      const hosts = [...new Set(sniHosts)].sort();
      return [`/${['tls', port, ...hosts].join(':')}`, { tls: { port, sniHosts: hosts } }];
    }),
    ...(tcpRoutes ?? []).map(({ port = 0 }): [string, Partial<IstioRef>] => [
      `/tcp:${port}`,
      { tcp: { port } },
    ]),
  ];
}

function routeRefsOn(
  reference: Reference,
  legs: Legged['legs'],
  { total, managed }: Pick<Routing, 'total' | 'managed'>,
): IstioRef[] {
  const address = addressOf(reference.name);
  const id = `virtualservice/${Object.values(address).join('.')}`;
  const base = { router: 'istio', kind: 'split', legs, ...total, ...address } as const;
  const lists = { http: reference.routes, tls: reference.tlsRoutes, tcp: reference.tcpRoutes };
  const sole = PROTOCOLS.filter((protocol) => !lists[protocol]?.length);
  const [[suffix, rule] = ['', {}], ...rest] = namedRules(reference);
  const first: IstioRef = {
    id: `${id}${suffix}`,
    ...base,
    ...rule,
    ...(sole.length > 0 && { sole }),
    ...(managed.length > 0 && { managed }),
  };
  const others = reference.routes?.slice(1) ?? [];
  const servesHttp = first.http !== undefined || suffix === '';
  return [
    first,
    ...rest.map(([suffix, rule]): IstioRef => ({ id: `${id}${suffix}`, ...base, ...rule })),
    ...(servesHttp ? managed : []).map(
      (route): IstioRef => ({
        ...first,
        ...(others.length > 0 && { others }),
        id: `${id}/match:${route}`,
        router: 'istio-match',
        kind: 'match',
        route,
      }),
    ),
  ];
}

function referencesOf(istio: TrafficRouting['istio']): Reference[] {
  return istio?.virtualServices?.length ? istio.virtualServices : [istio?.virtualService ?? []].flat();
}

export function istioRefs({ istio }: TrafficRouting, routing: Routing): RouteRef[] {
  if (!istio) return [];
  const rule = istio.destinationRule;
  const subsets =
    rule &&
    ([subsetRoute(rule.name, rule.stableSubsetName), subsetRoute(rule.name, rule.canarySubsetName)] as const);
  return [
    ...(subsets ?? []).map(subsetRef),
    ...referencesOf(istio).flatMap((reference) => routeRefsOn(reference, subsets ?? routing.legs, routing)),
  ];
}

/** A mirror route also serves the requests that it copies, so its weights move with the split's. */
function weightedRules(routeRef: IstioRef, { object, split, rules }: Found): Rule[] {
  const mirrors = listOf(object.spec?.http).filter(
    ({ name = '', route }) => routeRef.managed?.includes(name) && namesBothLegs(split, listOf(route)),
  );
  return [...rules, ...mirrors];
}

/** The splits that the spec now names on a route ref's VirtualService. */
function namedBeside({ name, namespace, legs }: IstioRef, { rollout }: RouterInput): IstioRef[] {
  const { managedRoutes = [], istio } = rollout.spec.strategy.canary?.trafficRouting ?? {};
  const routing = { total: {}, managed: managedRoutes.map((route) => route.name) };
  return referencesOf(istio)
    .flatMap((reference) => routeRefsOn(reference, legs, routing))
    .filter((one) => one.kind === 'split' && one.name === name && one.namespace === namespace);
}

/** The rules that need no name go with the first that is named, so one that the spec has dropped gives them up. */
function findOwn(routeRef: IstioRef, input: RouterInput): ReturnType<typeof find> {
  const named = namedBeside(routeRef, input);
  const dropped = named.length > 0 && !named.some(({ id }) => id === routeRef.id);
  return find(dropped ? { ...routeRef, sole: [] } : routeRef, input);
}

/**
 * As in Argo, a list for a protocol that the VirtualService lacks, such as `routes` where it has only TLS, is passed
 * over. Its route ref has no rule to write, and reads as the first beside it that has one.
 */
function findToRead(routeRef: IstioRef, input: RouterInput): ReturnType<typeof find> {
  const own = findOwn(routeRef, input);
  const named = 'idle' in own ? namedBeside(routeRef, input) : [];
  if (!named.some(({ id }) => id === routeRef.id)) return own;
  return named.map((one) => find(one, input)).find((found) => !('idle' in found)) ?? own;
}

export const istioRouter: Router<IstioRef> = {
  refs: (routeRef: IstioRef, namespace: string): ObjectRef[] => [refTo(routeRef, namespace)],

  read(routeRef: IstioRef, input: RouterInput): Reading {
    const found = findToRead(routeRef, input);
    if ('problem' in found) return { problem: found.problem };
    const rules = weightedRules(routeRef, found).map(({ route }) => listOf(route));
    const faults = rules
      .flat()
      .map((one) => portFaultOf(found.split.dialect.legOf(one), one.destination?.port?.number, input));
    return heldBy(faults, titleOf(refOf(found.object)), input, readingOf(found.split, rules));
  },

  write(routeRef: IstioRef, value: RouteValue, input: RouterInput): Edit[] {
    const found = findOwn(routeRef, input);
    if ('problem' in found) return [];
    const weights = weightsIn(value);
    const held = weightedRules(routeRef, found);
    const spec = { ...found.object.spec };
    for (const protocol of PROTOCOLS) {
      const rules = listOf(spec[protocol]);
      if (!rules.some((rule) => held.includes(rule))) continue;
      spec[protocol] = rules.map((rule) =>
        held.includes(rule) ? { ...rule, route: reweighed(found.split, listOf(rule.route), weights) } : rule,
      );
    }
    return [{ put: withAdded({ ...found.object, spec }, routeRef, input, weights) }];
  },

  release: (): Edit[] => [],
};

import type { ObjectRef } from '../../kube/kube.ts';
import { listOf, missing, titleOf } from '../../kube/metadata.ts';
import type { RouteId, RouteValue } from '../../model/route.ts';
import type { Edit, MatchRule, Reading, Router, RouterInput } from '../router.ts';
import {
  type Backend,
  dialectOf,
  find,
  type IstioRef,
  type Rule,
  refTo,
  type VirtualService,
} from './rules.ts';

/** The weighted HTTP route, from which a managed route takes its destinations. */
function modelOf(
  routeRef: IstioRef,
  input: RouterInput,
): { backends: readonly Backend[] } | { problem: string } {
  const found = find(routeRef, input);
  if ('problem' in found) return found;
  const model = found.rules.find((rule) => listOf(found.object.spec?.http).includes(rule));
  if (model) return { backends: listOf(model.route) };
  const title = titleOf(refTo(routeRef, input.rollout.metadata.namespace));
  return { problem: `${title} has no HTTP route to stable and canary, which managedRoutes need; add one` };
}

function ruleFor(routeRef: IstioRef, to: RouteId, backends: readonly Backend[], rule: MatchRule): object {
  const { legOf } = dialectOf(routeRef);
  const destination = backends.find((backend) => legOf(backend) === to)?.destination;
  if (!rule.setMirrorRoute) {
    const match = rule.setHeaderRoute?.match?.map(({ headerName, headerValue }) => ({
      headers: { [headerName]: Object.fromEntries(Object.entries(headerValue).filter(([, text]) => text)) },
    }));
    return { name: routeRef.route, match, route: [{ destination, weight: 100 }] };
  }
  const { match = [], percentage = 100 } = rule.setMirrorRoute;
  return {
    name: routeRef.route,
    match: match.map(({ path, ...rest }) => ({ ...rest, ...(path && { uri: path }) })),
    route: backends,
    mirror: destination,
    mirrorPercentage: { value: percentage },
  };
}

/** Istio takes the first rule that matches, so managed routes lead, in the order of `managedRoutes`. */
function replacing(object: VirtualService, routeRef: IstioRef, made: Rule | undefined): Edit[] {
  const before = listOf(object.spec?.http);
  const others = before.filter(({ name }) => name !== routeRef.route);
  if (!made && others.length === before.length) return [{ put: object }];
  const managed = routeRef.managed ?? [];
  const rankOf = ({ name = '' }: Rule): number =>
    managed.includes(name) ? managed.indexOf(name) : managed.length;
  const http = made ? [made, ...others].sort((a, b) => rankOf(a) - rankOf(b)) : others;
  return [{ put: { ...object, spec: { ...object.spec, http } } }];
}

function objectOf(routeRef: IstioRef, input: RouterInput): VirtualService | undefined {
  return input.lookup(refTo(routeRef, input.rollout.metadata.namespace)) as VirtualService | undefined;
}

function removing(routeRef: IstioRef, input: RouterInput): Edit[] {
  const object = objectOf(routeRef, input);
  return object ? replacing(object, routeRef, undefined) : [];
}

export const istioMatchRouter: Router<IstioRef> = {
  refs: (routeRef: IstioRef, namespace: string): ObjectRef[] => [refTo(routeRef, namespace)],

  read(routeRef: IstioRef, input: RouterInput): Reading {
    const object = objectOf(routeRef, input);
    if (!object) return missing(refTo(routeRef, input.rollout.metadata.namespace));
    const rule = listOf(object.spec?.http).find(({ name }) => name === routeRef.route);
    if (!rule) {
      const model = modelOf(routeRef, input);
      return 'problem' in model ? model : { value: { kind: 'match' } };
    }
    // One that is there can be read, and so removed, whatever has become of its model.
    const to = dialectOf(routeRef).legOf(
      rule.mirror ? { destination: rule.mirror } : (listOf(rule.route)[0] ?? {}),
    );
    return { value: { kind: 'match', to: to ?? routeRef.legs[1] } };
  },

  write(routeRef: IstioRef, value: RouteValue, input: RouterInput, rule?: MatchRule): Edit[] {
    if (value.kind !== 'match' || !value.to) return removing(routeRef, input);
    const object = objectOf(routeRef, input);
    const model = modelOf(routeRef, input);
    if (!object || !rule || 'problem' in model) return [];
    return replacing(object, routeRef, ruleFor(routeRef, value.to, model.backends, rule));
  },

  release: removing,
};

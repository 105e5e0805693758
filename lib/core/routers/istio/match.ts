import type { ObjectRef } from '../../kube/kube.ts';
import { listOf, missing, titleOf } from '../../kube/metadata.ts';
import type { RouteId, RouteValue } from '../../model/route.ts';
import type { Edit, MatchRule, Reading, Router, Site } from '../router.ts';
import {
  type Backend,
  dialectOf,
  find,
  type IstioPlace,
  type Rule,
  refTo,
  type VirtualService,
} from './rules.ts';

/** The weighted HTTP route, from which a managed route takes its destinations. */
function modelOf(place: IstioPlace, site: Site): { backends: readonly Backend[] } | { problem: string } {
  const found = find(place, site);
  if ('problem' in found) return found;
  const model = found.rules.find((rule) => listOf(found.object.spec?.http).includes(rule));
  if (model) return { backends: listOf(model.route) };
  const title = titleOf(refTo(place, site.rollout.metadata.namespace));
  return { problem: `${title} has no HTTP route to stable and canary, which managedRoutes need; add one` };
}

function ruleFor(place: IstioPlace, to: RouteId, backends: readonly Backend[], rule: MatchRule): object {
  const { legOf } = dialectOf(place);
  const destination = backends.find((backend) => legOf(backend) === to)?.destination;
  if (!rule.setMirrorRoute) {
    const match = rule.setHeaderRoute?.match?.map(({ headerName, headerValue }) => ({
      headers: { [headerName]: Object.fromEntries(Object.entries(headerValue).filter(([, text]) => text)) },
    }));
    return { name: place.route, match, route: [{ destination, weight: 100 }] };
  }
  const { match = [], percentage = 100 } = rule.setMirrorRoute;
  return {
    name: place.route,
    match: match.map(({ path, ...rest }) => ({ ...rest, ...(path && { uri: path }) })),
    route: backends,
    mirror: destination,
    mirrorPercentage: { value: percentage },
  };
}

/** Istio takes the first rule that matches, so managed routes lead, in the order of `managedRoutes`. */
function replacing(object: VirtualService, place: IstioPlace, made: Rule | undefined): Edit[] {
  const before = listOf(object.spec?.http);
  const others = before.filter(({ name }) => name !== place.route);
  if (!made && others.length === before.length) return [{ put: object }];
  const managed = place.managed ?? [];
  const rankOf = ({ name = '' }: Rule): number =>
    managed.includes(name) ? managed.indexOf(name) : managed.length;
  const http = made ? [made, ...others].sort((a, b) => rankOf(a) - rankOf(b)) : others;
  return [{ put: { ...object, spec: { ...object.spec, http } } }];
}

function objectOf(place: IstioPlace, site: Site): VirtualService | undefined {
  return site.lookup(refTo(place, site.rollout.metadata.namespace)) as VirtualService | undefined;
}

function removing(place: IstioPlace, site: Site): Edit[] {
  const object = objectOf(place, site);
  return object ? replacing(object, place, undefined) : [];
}

export const istioMatchRouter: Router<IstioPlace> = {
  refs: (place: IstioPlace, namespace: string): ObjectRef[] => [refTo(place, namespace)],

  read(place: IstioPlace, site: Site): Reading {
    const object = objectOf(place, site);
    if (!object) return missing(refTo(place, site.rollout.metadata.namespace));
    const rule = listOf(object.spec?.http).find(({ name }) => name === place.route);
    if (!rule) {
      const model = modelOf(place, site);
      return 'problem' in model ? model : { value: { kind: 'match' } };
    }
    // One that is there can be read, and so removed, whatever has become of its model.
    const to = dialectOf(place).legOf(
      rule.mirror ? { destination: rule.mirror } : (listOf(rule.route)[0] ?? {}),
    );
    return { value: { kind: 'match', to: to ?? place.legs[1] } };
  },

  write(place: IstioPlace, value: RouteValue, site: Site, rule?: MatchRule): Edit[] {
    if (value.kind !== 'match' || !value.to) return removing(place, site);
    const object = objectOf(place, site);
    const model = modelOf(place, site);
    if (!object || !rule || 'problem' in model) return [];
    return replacing(object, place, ruleFor(place, value.to, model.backends, rule));
  },

  release: removing,
};

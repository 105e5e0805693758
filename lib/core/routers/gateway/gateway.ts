import type { ObjectRef } from '../../kube/kube.ts';
import { ledgerOf, listOf } from '../../kube/metadata.ts';
import { exceeds, type RouteValue } from '../../model/route.ts';
import type { Edit, Reading, Router, Site } from '../router.ts';
import { readingOf, reweighed, weightsIn, withAdded } from '../split.ts';
import type { GatewayPlace } from './refs.ts';
import { confirming, find, HEADER_ROUTES, labelled, refTo, routeOf } from './route.ts';

export const gatewayRouter: Router<GatewayPlace> = {
  refs: (place: GatewayPlace, namespace: string): ObjectRef[] => [refTo(place, namespace)],

  read(place: GatewayPlace, site: Site): Reading {
    const found = find(place, site);
    if ('problem' in found) return found;
    return confirming(
      found.route,
      readingOf(
        found.split,
        found.rules.map(({ backendRefs }) => listOf(backendRefs)),
      ),
    );
  },

  write(place: GatewayPlace, value: RouteValue, site: Site): Edit[] {
    const found = find(place, site);
    if ('problem' in found) return [];
    const { route, split } = found;
    const weights = weightsIn(value);
    const rules = listOf(route.spec?.rules).map((rule) =>
      found.rules.includes(rule)
        ? { ...rule, backendRefs: reweighed(split, listOf(rule.backendRefs), weights) }
        : rule,
    );
    const weighted = withAdded({ ...route, spec: { ...route.spec, rules } }, place, site, weights);
    // With `pingPong`, all on the second leg is as much at rest as all on the first.
    const resting = site.rollout.spec.strategy.canary?.pingPong ? place.legs : [place.legs[0]];
    const shared = resting.every((leg) => exceeds(1, weights[leg] ?? 0));
    const hasHeaders = ledgerOf(route, HEADER_ROUTES, site.rollout.metadata.name).length > 0;
    return [{ put: labelled(weighted, place, site, shared || hasHeaders) }];
  },

  release(place: GatewayPlace, site: Site): Edit[] {
    const route = routeOf(place, site);
    return route ? [{ put: labelled(route, place, site, false) }] : [];
  },
};

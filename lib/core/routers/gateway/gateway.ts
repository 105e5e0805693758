import type { ObjectRef } from '../../kube/kube.ts';
import { listOf } from '../../kube/metadata.ts';
import { exceeds, type RouteValue } from '../../model/route.ts';
import { notesOn } from '../boundary.ts';
import type { Edit, Reading, Router, RouterInput } from '../router.ts';
import { nameOf, readingOf, reweighed, weightsIn, withAdded } from '../split.ts';
import type { GatewayRef } from './refs.ts';
import { confirming, find, HEADER_ROUTES, labelled, refTo, routeOf } from './route.ts';

export const gatewayRouter: Router<GatewayRef> = {
  refs: (routeRef: GatewayRef, namespace: string): ObjectRef[] => [refTo(routeRef, namespace)],

  read(routeRef: GatewayRef, input: RouterInput): Reading {
    const found = find(routeRef, input);
    if ('problem' in found) return found;
    return confirming(
      found.route,
      input,
      readingOf(
        found.split,
        found.rules.map(({ backendRefs }) => listOf(backendRefs)),
      ),
    );
  },

  write(routeRef: GatewayRef, value: RouteValue, input: RouterInput): Edit[] {
    const found = find(routeRef, input);
    if ('problem' in found) return [];
    const { route, split } = found;
    const weights = weightsIn(value);
    const rules = listOf(route.spec?.rules).map((rule) =>
      found.rules.includes(rule)
        ? { ...rule, backendRefs: reweighed(split, listOf(rule.backendRefs), weights) }
        : rule,
    );
    const weighted = withAdded({ ...route, spec: { ...route.spec, rules } }, routeRef, input, weights);
    // With `pingPong`, all on the second leg is as much at rest as all on the first.
    const swaps = input.rollout.spec.strategy.canary?.pingPong?.pingService === nameOf(routeRef.legs[0]);
    const resting = swaps ? routeRef.legs : [routeRef.legs[0]];
    const shared = resting.every((leg) => exceeds(1, weights[leg] ?? 0));
    const hasHeaders = notesOn(route, HEADER_ROUTES, input.rollout).length > 0;
    return [{ put: labelled(weighted, routeRef, input, shared || hasHeaders) }];
  },

  release(routeRef: GatewayRef, input: RouterInput): Edit[] {
    const route = routeOf(routeRef, input);
    return route ? [{ put: labelled(route, routeRef, input, false) }] : [];
  },
};

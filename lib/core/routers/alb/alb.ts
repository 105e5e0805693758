import type { TrafficRouting } from '../../api/rollout.ts';
import type { ObjectRef } from '../../kube/kube.ts';
import { missing, titleOf } from '../../kube/metadata.ts';
import type { RouteValue } from '../../model/route.ts';
import { backendsOf, type Ingress, ingressOf, ingressRef, namesIn } from '../ingress.ts';
import type { Edit, Place, Reading, Router, Site } from '../router.ts';
import {
  faultOf,
  matchesOf,
  nameOf,
  type Routing,
  readingOf,
  reweighed,
  weightsIn,
  wholeSplit,
  withBothLegs,
} from '../split.ts';
import {
  type Action,
  type AlbPlace,
  actionOf,
  annotationOf,
  callsAction,
  dialect,
  forwarding,
  groupsOf,
  isManaged,
  withJson,
  withManaged,
} from './action.ts';

export function albPlaces({ alb }: TrafficRouting, routing: Routing): Place[] {
  if (!alb) return [];
  const action = alb.rootService || nameOf(routing.legs[0]);
  return namesIn(alb.ingress, alb.ingresses).flatMap((ingress) => {
    const split: AlbPlace = {
      id: `alb/${ingress}/${action}`,
      router: 'alb',
      kind: 'split',
      legs: routing.legs,
      ...routing.total,
      ingress,
      action,
      port: alb.servicePort,
      ...(alb.annotationPrefix && { prefix: alb.annotationPrefix }),
    };
    return [split, ...matchesOf(split, `alb/${ingress}`, routing)];
  });
}

const isCalled = (ingress: Ingress, place: AlbPlace): boolean =>
  backendsOf(ingress).some((backend) => callsAction(backend, place.action));

export function find(
  place: AlbPlace,
  site: Site,
): { ingress: Ingress; action?: Action } | { problem: string } {
  const ref = ingressRef(place.ingress, site.rollout.metadata.namespace);
  const ingress = ingressOf(place.ingress, site);
  if (!ingress) return missing(ref);
  if (!isCalled(ingress, place)) {
    const backend = `Service "${place.action}" with the port name use-annotation`;
    return { problem: `${titleOf(ref)} has no path to ${backend}; add one, or fix alb.rootService` };
  }
  const key = annotationOf(place, 'actions', place.action);
  if (ingress.metadata.annotations?.[key] === undefined) return { ingress };
  const action = actionOf(ingress, place, place.action);
  const groups = groupsOf(action);
  const split = wholeSplit(place, dialect, groups);
  const fault =
    split.added.length > 0
      ? faultOf(split, withBothLegs(split, groups, {}))
      : 'is not JSON that forwards to a Service; remove it, and Sluice will write it';
  return fault ? { problem: `${titleOf(ref)}: annotation ${key} ${fault}` } : { ingress, action };
}

export const albRouter: Router<AlbPlace> = {
  refs: (place: AlbPlace, namespace: string): ObjectRef[] => [ingressRef(place.ingress, namespace)],

  read(place: AlbPlace, site: Site): Reading {
    const found = find(place, site);
    if ('problem' in found) return found;
    const groups = groupsOf(found.action);
    return readingOf(wholeSplit(place, dialect, groups), [groups]);
  },

  write(place: AlbPlace, value: RouteValue, site: Site): Edit[] {
    const found = find(place, site);
    if ('problem' in found) return [];
    const ServicePort = String(place.port);
    const split = wholeSplit(place, dialect, groupsOf(found.action));
    const before = withBothLegs(split, groupsOf(found.action), { ServicePort }).map((group) => ({
      ...dialect.weighted(group, dialect.weightOf(group)),
      ...(place.legs.includes(dialect.legOf(group) ?? '') && { ServicePort }),
    }));
    const action = forwarding(found.action, reweighed(split, before, weightsIn(value)), site);
    return [{ put: withJson(found.ingress, site, annotationOf(place, 'actions', place.action), action) }];
  },

  release(place: AlbPlace, site: Site): Edit[] {
    const ingress = ingressOf(place.ingress, site);
    const key = annotationOf(place, 'actions', place.action);
    if (!ingress || !isManaged(ingress, site, key)) return [];
    // A path whose action is gone answers 503, and an action that names a deleted Service stalls the whole
    // balancer. So an action in use stays, with only the groups that serve.
    const action = actionOf(ingress, place, place.action);
    const TargetGroups = groupsOf(action).filter(
      (group) => !group.ServiceName || dialect.weightOf(group) > 0,
    );
    const used = isCalled(ingress, place) && TargetGroups.length > 0;
    const rest = used ? { ...action, ForwardConfig: { ...action?.ForwardConfig, TargetGroups } } : undefined;
    return [{ put: withManaged(withJson(ingress, site, key, rest), site, key, false) }];
  },
};

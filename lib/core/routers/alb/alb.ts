import type { TrafficRouting } from '../../api/rollout.ts';
import { type ObjectRef, refOf } from '../../kube/kube.ts';
import { missing, titleOf } from '../../kube/metadata.ts';
import type { RouteValue } from '../../model/route.ts';
import { heldBy, portFaultOf, serviceAt } from '../faults.ts';
import { backendsOf, type Ingress, ingressOf, ingressRef, namesIn } from '../ingress.ts';
import type { Edit, Reading, RouteRef, Router, RouterInput } from '../router.ts';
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
  type AlbRef,
  actionOf,
  annotationOf,
  callsAction,
  dialect,
  forwarding,
  groupsOf,
  isManaged,
  settingOf,
  withJson,
  withManaged,
} from './action.ts';

export function albRefs({ alb }: TrafficRouting, routing: Routing): RouteRef[] {
  if (!alb) return [];
  const legs = routing.swapping ?? routing.legs;
  const action = alb.rootService || nameOf(legs[0]);
  return namesIn(alb.ingress, alb.ingresses).flatMap((ingress) => {
    const split: AlbRef = {
      id: `alb/${ingress}/${action}`,
      router: 'alb',
      kind: 'split',
      legs,
      ...routing.total,
      ingress,
      action,
      port: alb.servicePort,
      ...(alb.annotationPrefix && { prefix: alb.annotationPrefix }),
    };
    return [split, ...matchesOf(split, `alb/${ingress}`, routing)];
  });
}

const isCalled = (ingress: Ingress, routeRef: AlbRef): boolean =>
  backendsOf(ingress).some((backend) => callsAction(backend, routeRef.action));

export function find(
  routeRef: AlbRef,
  input: RouterInput,
): { ingress: Ingress; action?: Action } | { problem: string } {
  const ref = ingressRef(routeRef.ingress, input.rollout.metadata.namespace);
  const ingress = ingressOf(routeRef.ingress, input);
  if (!ingress) return missing(ref);
  if (!isCalled(ingress, routeRef)) {
    const backend = `Service "${routeRef.action}" with the port name use-annotation`;
    const remedy = backendsOf(ingress).some((each) => each?.service?.name === routeRef.action)
      ? 'give its backend `port: {name: use-annotation}`, or the load balancer ignores every weight'
      : 'add one, or fix alb.rootService';
    return { problem: `${titleOf(ref)} has no path to ${backend}; ${remedy}` };
  }
  const key = annotationOf(routeRef, 'actions', routeRef.action);
  if (ingress.metadata.annotations?.[key] === undefined) return { ingress };
  const action = actionOf(ingress, routeRef, routeRef.action);
  const groups = groupsOf(action);
  const split = wholeSplit(routeRef, dialect, groups);
  const fault =
    split.added.length > 0
      ? faultOf(split, withBothLegs(split, groups, {}))
      : 'is not JSON that forwards to a Service; remove it, and Sluice will write it';
  return fault ? { problem: `${titleOf(ref)}: annotation ${key} ${fault}` } : { ingress, action };
}

/** ELB refuses a rule that weights groups with sticky sessions, unless the rule is sticky too. */
function stickinessFaultOf(ingress: Ingress, routeRef: AlbRef, input: RouterInput): string | undefined {
  const key = settingOf(routeRef, 'target-group-attributes');
  // A Service's annotation takes the place of the Ingress's.
  const sticky = routeRef.legs.some((leg) =>
    /(^|,)\s*stickiness\.enabled=true/.test(
      serviceAt(leg, input)?.metadata.annotations?.[key] ?? ingress.metadata.annotations?.[key] ?? '',
    ),
  );
  const alb = input.rollout.spec.strategy.canary?.trafficRouting?.alb;
  if (!sticky || !alb || alb.stickinessConfig?.enabled) return undefined;
  return 'has target groups with sticky sessions, which an ALB weights only in a sticky rule; enable alb.stickinessConfig';
}

export const albRouter: Router<AlbRef> = {
  refs: (routeRef: AlbRef, namespace: string): ObjectRef[] => [ingressRef(routeRef.ingress, namespace)],

  read(routeRef: AlbRef, input: RouterInput): Reading {
    const found = find(routeRef, input);
    if ('problem' in found) return found;
    const groups = groupsOf(found.action);
    const faults = [
      ...routeRef.legs.map((leg) => portFaultOf(leg, routeRef.port, input)),
      stickinessFaultOf(found.ingress, routeRef, input),
    ];
    return heldBy(
      faults,
      titleOf(refOf(found.ingress)),
      input,
      readingOf(wholeSplit(routeRef, dialect, groups), [groups]),
    );
  },

  write(routeRef: AlbRef, value: RouteValue, input: RouterInput): Edit[] {
    const found = find(routeRef, input);
    if ('problem' in found) return [];
    const ServicePort = String(routeRef.port);
    const split = wholeSplit(routeRef, dialect, groupsOf(found.action));
    const before = withBothLegs(split, groupsOf(found.action), { ServicePort }).map((group) => ({
      ...dialect.weighted(group, dialect.weightOf(group)),
      ...(routeRef.legs.includes(dialect.legOf(group) ?? '') && { ServicePort }),
    }));
    const action = forwarding(found.action, reweighed(split, before, weightsIn(value)), input);
    return [
      { put: withJson(found.ingress, input, annotationOf(routeRef, 'actions', routeRef.action), action) },
    ];
  },

  release(routeRef: AlbRef, input: RouterInput): Edit[] {
    const ingress = ingressOf(routeRef.ingress, input);
    const key = annotationOf(routeRef, 'actions', routeRef.action);
    if (!ingress || !isManaged(ingress, input, key)) return [];
    // A path whose action is gone answers 503, and an action that names a deleted Service stalls the whole
    // balancer. So an action in use stays, with only the groups that serve.
    const action = actionOf(ingress, routeRef, routeRef.action);
    const TargetGroups = groupsOf(action).filter(
      (group) => !group.ServiceName || dialect.weightOf(group) > 0,
    );
    const used = isCalled(ingress, routeRef) && TargetGroups.length > 0;
    const rest = used ? { ...action, ForwardConfig: { ...action?.ForwardConfig, TargetGroups } } : undefined;
    return [{ put: withManaged(withJson(ingress, input, key, rest), input, key, false) }];
  },
};

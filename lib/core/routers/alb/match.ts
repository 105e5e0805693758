import type { SetHeaderRoute } from '../../api/rollout.ts';
import { parsed } from '../../kube/fields.ts';
import type { ObjectRef } from '../../kube/kube.ts';
import { listOf } from '../../kube/metadata.ts';
import type { RouteValue } from '../../model/route.ts';
import {
  type Ingress,
  type IngressPath,
  ingressOf,
  ingressRef,
  pathsOf,
  pathTo,
  rulesWith,
} from '../ingress.ts';
import type { Edit, MatchRule, Reading, Router, RouterInput } from '../router.ts';
import { nameOf } from '../split.ts';
import {
  type AlbRef,
  actionOf,
  annotationOf,
  callsAction,
  dialect,
  forwarding,
  groupsOf,
  withJson,
} from './action.ts';
import { find } from './alb.ts';

interface AlbMatch extends AlbRef {
  route: string;
}

/** An ALB wants all of its conditions, and any one of a condition's values. */
function conditionsOf({ match = [] }: SetHeaderRoute): object[] {
  return [...new Set(match.map(({ headerName }) => headerName))].map((httpHeaderName) => {
    const values = match
      .filter(({ headerName }) => headerName === httpHeaderName)
      .map(({ headerValue }) => headerValue.exact);
    return { field: 'http-header', httpHeaderConfig: { httpHeaderName, values } };
  });
}

/**
 * Each path to the weighted action gets a twin ahead of it. The controller orders paths by type and length
 * before position, so a catch-all would never be reached, or would take other Services' requests.
 */
function withTwins(paths: readonly IngressPath[], routeRef: AlbMatch, input: RouterInput): IngressPath[] {
  const order =
    input.rollout.spec.strategy.canary?.trafficRouting?.managedRoutes?.map(({ name }) => name) ?? [];
  const later = order.slice(order.indexOf(routeRef.route) + 1);
  const result: IngressPath[] = [];
  for (const path of paths) {
    if (callsAction(path.backend, routeRef.action)) {
      const at = result.findLastIndex(({ backend }) => !later.some((name) => callsAction(backend, name))) + 1;
      result.splice(at, 0, pathTo(path, routeRef.route));
    }
    result.push(path);
  }
  return result;
}

const isPresent = (ingress: Ingress | undefined, routeRef: AlbMatch): boolean =>
  pathsOf(ingress).some(({ backend }) => callsAction(backend, routeRef.route));

function replacing(
  ingress: Ingress,
  routeRef: AlbMatch,
  input: RouterInput,
  made?: { action: object; conditions: object },
): Edit[] {
  const rules = rulesWith(ingress, (paths) => {
    const others = paths.filter(({ backend }) => !callsAction(backend, routeRef.route));
    return made ? withTwins(others, routeRef, input) : others;
  });
  const routed =
    made || isPresent(ingress, routeRef) ? { ...ingress, spec: { ...ingress.spec, rules } } : ingress;
  const acting = withJson(routed, input, annotationOf(routeRef, 'actions', routeRef.route), made?.action);
  return [
    { put: withJson(acting, input, annotationOf(routeRef, 'conditions', routeRef.route), made?.conditions) },
  ];
}

function removing(routeRef: AlbMatch, input: RouterInput): Edit[] {
  const ingress = ingressOf(routeRef.ingress, input);
  return ingress ? replacing(ingress, routeRef, input) : [];
}

export const albMatchRouter: Router<AlbMatch> = {
  refs: (routeRef: AlbMatch, namespace: string): ObjectRef[] => [ingressRef(routeRef.ingress, namespace)],

  read(routeRef: AlbMatch, input: RouterInput): Reading {
    const ingress = ingressOf(routeRef.ingress, input);
    if (ingress && isPresent(ingress, routeRef)) {
      const [group = {}] = groupsOf(actionOf(ingress, routeRef, routeRef.route));
      return { value: { kind: 'match', to: dialect.legOf(group) ?? routeRef.legs[1] } };
    }
    const found = find(routeRef, input);
    if ('problem' in found) return found;
    if (pathsOf(ingress).some(({ backend }) => callsAction(backend, routeRef.action)))
      return { value: { kind: 'match' } };
    return {
      problem: `Ingress "${routeRef.ingress}" has only a default backend, and managedRoutes need a path; add one`,
    };
  },

  write(routeRef: AlbMatch, value: RouteValue, input: RouterInput, rule?: MatchRule): Edit[] {
    if (value.kind !== 'match' || !value.to) return removing(routeRef, input);
    const found = find(routeRef, input);
    if ('problem' in found || !rule?.setHeaderRoute) return [];
    const group = { ServiceName: nameOf(value.to), ServicePort: String(routeRef.port), Weight: 100 };
    // The twin must be no wider than its original, which the user may have narrowed.
    const inherited = parsed(
      found.ingress.metadata.annotations?.[annotationOf(routeRef, 'conditions', routeRef.action)],
    );
    const conditions = [...listOf(inherited as object[]), ...conditionsOf(rule.setHeaderRoute)];
    return replacing(found.ingress, routeRef, input, {
      action: forwarding(undefined, [group], input),
      conditions,
    });
  },

  release: removing,
};

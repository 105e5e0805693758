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
import type { Edit, MatchRule, Reading, Router, Site } from '../router.ts';
import { nameOf } from '../split.ts';
import {
  type AlbPlace,
  actionOf,
  annotationOf,
  callsAction,
  dialect,
  forwarding,
  groupsOf,
  withJson,
} from './action.ts';
import { find } from './alb.ts';

interface AlbMatch extends AlbPlace {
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
function withTwins(paths: readonly IngressPath[], place: AlbMatch, site: Site): IngressPath[] {
  const order =
    site.rollout.spec.strategy.canary?.trafficRouting?.managedRoutes?.map(({ name }) => name) ?? [];
  const later = order.slice(order.indexOf(place.route) + 1);
  const result: IngressPath[] = [];
  for (const path of paths) {
    if (callsAction(path.backend, place.action)) {
      const at = result.findLastIndex(({ backend }) => !later.some((name) => callsAction(backend, name))) + 1;
      result.splice(at, 0, pathTo(path, place.route));
    }
    result.push(path);
  }
  return result;
}

const isPresent = (ingress: Ingress | undefined, place: AlbMatch): boolean =>
  pathsOf(ingress).some(({ backend }) => callsAction(backend, place.route));

function replacing(
  ingress: Ingress,
  place: AlbMatch,
  site: Site,
  made?: { action: object; conditions: object },
): Edit[] {
  const rules = rulesWith(ingress, (paths) => {
    const others = paths.filter(({ backend }) => !callsAction(backend, place.route));
    return made ? withTwins(others, place, site) : others;
  });
  const routed =
    made || isPresent(ingress, place) ? { ...ingress, spec: { ...ingress.spec, rules } } : ingress;
  const acting = withJson(routed, site, annotationOf(place, 'actions', place.route), made?.action);
  return [{ put: withJson(acting, site, annotationOf(place, 'conditions', place.route), made?.conditions) }];
}

function removing(place: AlbMatch, site: Site): Edit[] {
  const ingress = ingressOf(place.ingress, site);
  return ingress ? replacing(ingress, place, site) : [];
}

export const albMatchRouter: Router<AlbMatch> = {
  refs: (place: AlbMatch, namespace: string): ObjectRef[] => [ingressRef(place.ingress, namespace)],

  read(place: AlbMatch, site: Site): Reading {
    const ingress = ingressOf(place.ingress, site);
    if (ingress && isPresent(ingress, place)) {
      const [group = {}] = groupsOf(actionOf(ingress, place, place.route));
      return { value: { kind: 'match', to: dialect.legOf(group) ?? place.legs[1] } };
    }
    const found = find(place, site);
    if ('problem' in found) return found;
    if (pathsOf(ingress).some(({ backend }) => callsAction(backend, place.action)))
      return { value: { kind: 'match' } };
    return {
      problem: `Ingress "${place.ingress}" has only a default backend, and managedRoutes need a path; add one`,
    };
  },

  write(place: AlbMatch, value: RouteValue, site: Site, rule?: MatchRule): Edit[] {
    if (value.kind !== 'match' || !value.to) return removing(place, site);
    const found = find(place, site);
    if ('problem' in found || !rule?.setHeaderRoute) return [];
    const group = { ServiceName: nameOf(value.to), ServicePort: String(place.port), Weight: 100 };
    // The twin must be no wider than its original, which the user may have narrowed.
    const inherited = parsed(
      found.ingress.metadata.annotations?.[annotationOf(place, 'conditions', place.action)],
    );
    const conditions = [...listOf(inherited as object[]), ...conditionsOf(rule.setHeaderRoute)];
    return replacing(found.ingress, place, site, {
      action: forwarding(undefined, [group], site),
      conditions,
    });
  },

  release: removing,
};

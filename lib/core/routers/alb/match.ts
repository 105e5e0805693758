import type { SetHeaderRoute } from '../../api/rollout.ts';
import { parsed } from '../../kube/fields.ts';
import type { ObjectRef } from '../../kube/kube.ts';
import { listOf } from '../../kube/metadata.ts';
import type { RouteValue } from '../../model/route.ts';
import { rulesAhead } from '../foresight.ts';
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
  isManaged,
  withJson,
} from './action.ts';
import { find } from './alb.ts';
import { conditionExcessOf, ruleExcessOf } from './limits.ts';

interface AlbMatch extends AlbRef {
  route: string;
}

const FAMILIES = ['actions', 'conditions', 'transforms'] as const;

/** What the user has set for the weighted action. */
function inherited(
  ingress: Ingress,
  routeRef: AlbRef,
  family: 'conditions' | 'transforms',
): readonly object[] {
  return listOf(
    parsed(ingress.metadata.annotations?.[annotationOf(routeRef, family, routeRef.action)]) as object[],
  );
}

/** An ALB wants all of its conditions, and any one of a condition's values. */
function conditionsOf(ingress: Ingress, routeRef: AlbRef, { match = [] }: SetHeaderRoute): object[] {
  const byName = new Map<string, { httpHeaderName: string; values: (string | undefined)[] }>();
  for (const { headerName, headerValue } of match) {
    const config = byName.get(headerName.toLowerCase()) ?? { httpHeaderName: headerName, values: [] };
    byName.set(headerName.toLowerCase(), { ...config, values: [...config.values, headerValue.exact] });
  }
  const own = [...byName.values()].map((httpHeaderConfig) => ({ field: 'http-header', httpHeaderConfig }));
  // The twin must be no wider than its original, which the user may have narrowed.
  return [...inherited(ingress, routeRef, 'conditions'), ...own];
}

/** Why this header route could not be made, at any step that has it. Completes "the header route ...". */
function obstacleOf(ingress: Ingress, routeRef: AlbMatch, input: RouterInput): string | undefined {
  const ahead = rulesAhead(input).filter((rules) => rules.get(routeRef.route)?.setHeaderRoute);
  // Conditions go by the backend's name, so they would narrow that Service's paths too.
  if (ahead.length > 0 && pathsOf(ingress).some(({ backend }) => backend?.service?.name === routeRef.route))
    return 'has the name of a Service that a path leads to; rename it';
  for (const rules of ahead) {
    const steps = [...rules.values()].flatMap(({ setHeaderRoute }) => setHeaderRoute ?? []);
    const own = steps
      .filter(({ name }) => name === routeRef.route)
      .flatMap((step) => conditionsOf(ingress, routeRef, step));
    const excess =
      conditionExcessOf(ingress, routeRef, own) ??
      ruleExcessOf(ingress, routeRef, steps.length, managedIn(input));
    if (excess) return excess;
  }
  return undefined;
}

const managedIn = ({ rollout }: RouterInput): string[] =>
  rollout.spec.strategy.canary?.trafficRouting?.managedRoutes?.map(({ name }) => name) ?? [];

/**
 * Each path to the weighted action gets a twin ahead of it. The controller orders paths by type and length
 * before position, so a catch-all would never be reached, or would take other Services' requests.
 */
function withTwins(paths: readonly IngressPath[], routeRef: AlbMatch, input: RouterInput): IngressPath[] {
  const order = managedIn(input);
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
  made?: Partial<Record<(typeof FAMILIES)[number], object>>,
): Edit[] {
  const rules = rulesWith(ingress, (paths) => {
    const others = paths.filter(({ backend }) => !callsAction(backend, routeRef.route));
    return made ? withTwins(others, routeRef, input) : others;
  });
  const routed =
    made || isPresent(ingress, routeRef) ? { ...ingress, spec: { ...ingress.spec, rules } } : ingress;
  // With no twin and no note of one, an annotation of this name is the user's, for a Service.
  const keys = FAMILIES.map(
    (family) => [annotationOf(routeRef, family, routeRef.route), made?.[family]] as const,
  ).filter(([key]) => routed !== ingress || isManaged(ingress, input, key));
  return [{ put: keys.reduce((result, [key, value]) => withJson(result, input, key, value), routed) }];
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
    const title = `Ingress "${routeRef.ingress}"`;
    if (!pathsOf(ingress).some(({ backend }) => callsAction(backend, routeRef.action)))
      return { problem: `${title} has only a default backend, and managedRoutes need a path; add one` };
    const obstacle = obstacleOf(found.ingress, routeRef, input);
    return obstacle
      ? { problem: `${title}: the header route "${routeRef.route}" ${obstacle}` }
      : { value: { kind: 'match' } };
  },

  write(routeRef: AlbMatch, value: RouteValue, input: RouterInput, rule?: MatchRule): Edit[] {
    if (value.kind !== 'match' || !value.to) return removing(routeRef, input);
    const found = find(routeRef, input);
    if ('problem' in found || !rule?.setHeaderRoute) return [];
    const group = { ServiceName: nameOf(value.to), ServicePort: String(routeRef.port), Weight: 100 };
    const transforms = inherited(found.ingress, routeRef, 'transforms');
    return replacing(found.ingress, routeRef, input, {
      actions: forwarding(undefined, [group], input),
      conditions: conditionsOf(found.ingress, routeRef, rule.setHeaderRoute),
      transforms: transforms.length > 0 ? transforms : undefined,
    });
  },

  release: removing,
};

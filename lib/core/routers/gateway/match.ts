import { isDeepStrictEqual } from 'node:util';
import { type ObjectRef, refOf } from '../../kube/kube.ts';
import { listOf, titleOf } from '../../kube/metadata.ts';
import type { RouteValue } from '../../model/route.ts';
import { areAllIn, notesOn, withNotes } from '../boundary.ts';
import { rulesAhead } from '../foresight.ts';
import type { Edit, MatchRule, Reading, Router, RouterInput } from '../router.ts';
import type { GatewayRef } from './refs.ts';
import {
  confirming,
  dialect,
  find,
  type GatewayRoute,
  HEADER_ROUTES,
  labelled,
  type Rule,
  refTo,
  routeOf,
} from './route.ts';
import { excessOf, ruleNameOf, twinsOf } from './twins.ts';

interface GatewayMatch extends GatewayRef {
  route: string;
}

/** Older definitions of these kinds drop a rule's name, so a rule is also known by a header that it matches. */
function markOf(routeRef: GatewayMatch, { matches, backendRefs }: Rule): string {
  const last = listOf(listOf(matches)[0]?.headers).at(-1);
  return `${routeRef.route} ${last?.name}=${last?.value} ${backendRefs?.[0]?.name}`;
}

function ownRules(route: GatewayRoute, routeRef: GatewayMatch, input: RouterInput): Rule[] {
  const marks = notesOn(route, HEADER_ROUTES, input.rollout);
  const name = ruleNameOf(routeRef.route);
  return listOf(route.spec?.rules).filter((rule) => {
    const backends = listOf(rule.backendRefs);
    if (backends.length !== 1 || !areAllIn(input.rollout.metadata.namespace, route, backends)) return false;
    if (rule.name === undefined) return marks.includes(markOf(routeRef, rule));
    // All rules but the first are numbered, and `beta-1` may instead be a header route in its own right.
    const numbered = !marks.some((mark) => mark.startsWith(`${rule.name} `));
    return rule.name === name || (numbered && String(rule.name).replace(/-\d+$/, '') === name);
  });
}

const unnamed = (rules: readonly Rule[]): Rule[] => rules.map((rule) => ({ ...rule, name: '' }));

function replacing(
  route: GatewayRoute,
  routeRef: GatewayMatch,
  input: RouterInput,
  made: readonly Rule[],
): GatewayRoute {
  const own = ownRules(route, routeRef, input);
  const rules = [...listOf(route.spec?.rules).filter((rule) => !own.includes(rule)), ...made];
  const routed = isDeepStrictEqual(unnamed(own), unnamed(made))
    ? route
    : { ...route, spec: { ...route.spec, rules } };
  const others = notesOn(route, HEADER_ROUTES, input.rollout).filter(
    (mark) => !mark.startsWith(`${routeRef.route} `),
  );
  // A webhook may put a rule back, so one that has only its mark keeps it until it has been seen to go.
  const marked = [...made, ...own.filter(({ name }) => name === undefined)];
  const marks = new Set(marked.map((rule) => markOf(routeRef, rule)));
  return withNotes(routed, HEADER_ROUTES, input.rollout, [...others, ...marks]);
}

function removing(routeRef: GatewayMatch, input: RouterInput): Edit[] {
  const route = routeOf(routeRef, input);
  return route ? [{ put: replacing(route, routeRef, input, []) }] : [];
}

/** Why the API server would refuse this header route, at any step that has it. */
function obstacleOf(
  { route, rules: models }: { route: GatewayRoute; rules: readonly Rule[] },
  routeRef: GatewayMatch,
  input: RouterInput,
): string | undefined {
  const ahead = rulesAhead(input);
  const names = new Set(ahead.flatMap((rules) => [...rules.keys()]));
  const own = [...names].flatMap((name) => ownRules(route, { ...routeRef, route: name }, input));
  const others = listOf(route.spec?.rules).filter((rule) => !own.includes(rule));
  for (const rules of ahead.filter((inForce) => inForce.has(routeRef.route))) {
    const twins = [...rules.values()].flatMap(({ setHeaderRoute: step }) =>
      step ? twinsOf(models, routeRef, routeRef.legs[1], step) : [],
    );
    const excess = excessOf(others, twins);
    if (excess) return `${titleOf(refOf(route))}: with the header route "${routeRef.route}", it ${excess}`;
  }
  return undefined;
}

export const gatewayMatchRouter: Router<GatewayMatch> = {
  refs: (routeRef: GatewayMatch, namespace: string): ObjectRef[] => [refTo(routeRef, namespace)],

  read(routeRef: GatewayMatch, input: RouterInput): Reading {
    const route = routeOf(routeRef, input);
    const backend = route && ownRules(route, routeRef, input)[0]?.backendRefs?.[0];
    if (route && backend)
      return confirming(route, input, { value: { kind: 'match', to: dialect.legOf(backend) } });
    const found = find(routeRef, input);
    if ('problem' in found) return found;
    const problem = obstacleOf(found, routeRef, input);
    return problem ? { problem } : confirming(found.route, input, { value: { kind: 'match' } });
  },

  write(routeRef: GatewayMatch, value: RouteValue, input: RouterInput, rule?: MatchRule): Edit[] {
    const to = value.kind === 'match' ? value.to : undefined;
    if (!to) return removing(routeRef, input);
    const found = find(routeRef, input);
    if ('problem' in found || !rule?.setHeaderRoute) return [];
    const made = twinsOf(found.rules, routeRef, to, rule.setHeaderRoute);
    return [{ put: labelled(replacing(found.route, routeRef, input, made), routeRef, input, true) }];
  },

  release: removing,
};

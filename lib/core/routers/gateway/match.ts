import { isDeepStrictEqual } from 'node:util';
import type { SetHeaderRoute } from '../../api/rollout.ts';
import type { ObjectRef } from '../../kube/kube.ts';
import { ledgerOf, listOf, withLedger } from '../../kube/metadata.ts';
import type { RouteId, RouteValue } from '../../model/route.ts';
import type { Edit, MatchRule, Reading, Router, RouterInput } from '../router.ts';
import type { GatewayRef } from './refs.ts';
import {
  confirming,
  dialect,
  find,
  type GatewayRoute,
  HEADER_ROUTES,
  type HeaderMatch,
  labelled,
  type Match,
  type Rule,
  refTo,
  routeOf,
} from './route.ts';

interface GatewayMatch extends GatewayRef {
  route: string;
}

/** What the API server gives an HTTP rule that has no matches. */
const EVERY_PATH = { path: { type: 'PathPrefix', value: '/' } };

function headersOf({ match = [] }: SetHeaderRoute): HeaderMatch[] {
  return match.map(({ headerName: name, headerValue: { exact, prefix = '', regex } }) => {
    if (exact) return { type: 'Exact', name, value: exact };
    return {
      type: 'RegularExpression',
      name,
      value: regex || `${prefix.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')}.*`,
    };
  });
}

/**
 * A weighted rule's twin, for its requests that have the headers. A match may name a header only once,
 * so several values of one header are alternatives, each in a match of its own.
 */
function twinOf(model: Rule, routeRef: GatewayMatch, to: RouteId, headers: readonly HeaderMatch[]): Rule {
  const nameOf = ({ name }: HeaderMatch): string => name.toLowerCase();
  const names = [...new Set(headers.map(nameOf))];
  const choices = names.reduce<HeaderMatch[][]>(
    (sets, name) =>
      sets.flatMap((set) =>
        headers.filter((header) => nameOf(header) === name).map((header) => [...set, header]),
      ),
    [[]],
  );
  const everything = routeRef.type === 'httpRoute' ? EVERY_PATH : {};
  const originals: Match[] = model.matches?.length ? model.matches : [everything];
  const matches = originals.flatMap((match) => {
    const kept = listOf(match.headers).filter((header) => !names.includes(nameOf(header)));
    return choices.map((choice) => ({ ...match, headers: [...kept, ...choice] }));
  });
  const backends = listOf(model.backendRefs).filter((backend) => dialect.legOf(backend) === to);
  return { ...model, matches, backendRefs: backends.map((backend) => dialect.weighted(backend, 100)) };
}

/** Older definitions of these kinds drop a rule's name, so a rule is also known by a header that it matches. */
function markOf(routeRef: GatewayMatch, { matches, backendRefs }: Rule): string {
  const last = listOf(listOf(matches)[0]?.headers).at(-1);
  return `${routeRef.route} ${last?.name}=${last?.value} ${backendRefs?.[0]?.name}`;
}

function ownRules(route: GatewayRoute, routeRef: GatewayMatch, input: RouterInput): Rule[] {
  const marks = ledgerOf(route, HEADER_ROUTES, input.rollout.metadata.name);
  return listOf(route.spec?.rules).filter((rule) => {
    if (listOf(rule.backendRefs).length !== 1) return false;
    if (rule.name === undefined) return marks.includes(markOf(routeRef, rule));
    // All rules but the first are numbered, and `beta-1` may instead be a header route in its own right.
    const numbered = !marks.some((mark) => mark.startsWith(`${rule.name} `));
    return (
      rule.name === routeRef.route || (numbered && String(rule.name).replace(/-\d+$/, '') === routeRef.route)
    );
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
  const owner = input.rollout.metadata.name;
  const others = ledgerOf(route, HEADER_ROUTES, owner).filter(
    (mark) => !mark.startsWith(`${routeRef.route} `),
  );
  const marks = made.map((rule) => markOf(routeRef, rule));
  return withLedger(routed, HEADER_ROUTES, owner, [...others, ...marks]);
}

function removing(routeRef: GatewayMatch, input: RouterInput): Edit[] {
  const route = routeOf(routeRef, input);
  return route ? [{ put: replacing(route, routeRef, input, []) }] : [];
}

export const gatewayMatchRouter: Router<GatewayMatch> = {
  refs: (routeRef: GatewayMatch, namespace: string): ObjectRef[] => [refTo(routeRef, namespace)],

  read(routeRef: GatewayMatch, input: RouterInput): Reading {
    const route = routeOf(routeRef, input);
    const backend = route && ownRules(route, routeRef, input)[0]?.backendRefs?.[0];
    if (route && backend) return confirming(route, { value: { kind: 'match', to: dialect.legOf(backend) } });
    const found = find(routeRef, input);
    return 'problem' in found ? found : confirming(found.route, { value: { kind: 'match' } });
  },

  write(routeRef: GatewayMatch, value: RouteValue, input: RouterInput, rule?: MatchRule): Edit[] {
    const to = value.kind === 'match' ? value.to : undefined;
    if (!to) return removing(routeRef, input);
    const found = find(routeRef, input);
    if ('problem' in found || !rule?.setHeaderRoute) return [];
    const headers = headersOf(rule.setHeaderRoute);
    const made = found.rules.map((model, index) => ({
      ...twinOf(model, routeRef, to, headers),
      name: index === 0 ? routeRef.route : `${routeRef.route}-${index}`,
    }));
    return [{ put: labelled(replacing(found.route, routeRef, input, made), routeRef, input, true) }];
  },

  release: removing,
};

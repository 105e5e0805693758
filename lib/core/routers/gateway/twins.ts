/** The rules that make up a header route, and whether a route has room for them. */
import type { SetHeaderRoute } from '../../api/rollout.ts';
import { digestOf } from '../../kube/digest.ts';
import { listOf } from '../../kube/metadata.ts';
import type { RouteId } from '../../model/route.ts';
import type { GatewayRef } from './refs.ts';
import { dialect, type HeaderMatch, type Match, type Rule } from './route.ts';

/** The limits in the definitions of HTTPRoute and GRPCRoute. */
const MOST = { rules: 16, matches: 128, matchesInRule: 64, headers: 16 };
const RULE_NAME = /^(?=.{1,250}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;

/** What the API server gives an HTTP rule that has no matches. */
const EVERY_PATH = { path: { type: 'PathPrefix', value: '/' } };

const nameOf = ({ name }: HeaderMatch): string => String(name).toLowerCase();

function headersOf({ match = [] }: SetHeaderRoute): HeaderMatch[] {
  return match.map(({ headerName: name, headerValue: { exact, prefix = '', regex } }) => {
    if (exact) return { type: 'Exact', name, value: exact };
    // Envoy matches the whole value, but Traefik any part of it.
    return {
      type: 'RegularExpression',
      name,
      value: regex || `^${prefix.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')}.*`,
    };
  });
}

/**
 * A weighted rule's twin, for its requests that have the headers. A match may name a header only once,
 * so several values of one header are alternatives, each in a match of its own.
 */
function twinOf(model: Rule, routeRef: GatewayRef, to: RouteId, headers: readonly HeaderMatch[]): Rule {
  const names = [...new Set(headers.map(nameOf))];
  const choices = names.reduce<HeaderMatch[][]>(
    (sets, name) =>
      sets.flatMap((set) =>
        headers.filter((header) => nameOf(header) === name).map((header) => [...set, header]),
      ),
    [[]],
  );
  const everything = routeRef.type === 'httpRoute' ? EVERY_PATH : {};
  const originals: readonly Match[] = listOf(model.matches).length > 0 ? listOf(model.matches) : [everything];
  const matches = originals.flatMap((match) =>
    choices.map((choice) => ({ ...match, headers: [...listOf(match.headers), ...choice] })),
  );
  const backends = listOf(model.backendRefs).filter((backend) => dialect.legOf(backend) === to);
  return { ...model, matches, backendRefs: backends.map((backend) => dialect.weighted(backend, 100)) };
}

/** A managed route may be called anything, but a rule's name is a DNS name. The digest keeps `aB` and `Ab` apart. */
export function ruleNameOf(route: string): string {
  if (RULE_NAME.test(route)) return route;
  const words = route
    .toLowerCase()
    .slice(0, 63)
    .match(/[a-z0-9]+/g) ?? ['route'];
  return `${words.join('-')}.${digestOf(route)}`;
}

export function twinsOf(
  models: readonly Rule[],
  routeRef: GatewayRef,
  to: RouteId,
  step: SetHeaderRoute,
): Rule[] {
  const name = ruleNameOf(step.name);
  return models.map((model, index) => ({
    ...twinOf(model, routeRef, to, headersOf(step)),
    name: index === 0 ? name : `${name}-${index}`,
  }));
}

/** Why a route could not have these twins beside the user's rules. Completes "with the header route, it ...". */
export function excessOf(others: readonly Rule[], twins: readonly Rule[]): string | undefined {
  const rules = [...others, ...twins];
  const counts = rules.map(({ matches }) => listOf(matches).length);
  const headers = twins.flatMap(({ matches }) =>
    listOf(matches).map((match) => listOf(match.headers).map(nameOf)),
  );
  const over = [
    { count: rules.length, most: MOST.rules, of: 'rules' },
    { count: counts.reduce((sum, count) => sum + count, 0), most: MOST.matches, of: 'matches' },
    { count: Math.max(...counts), most: MOST.matchesInRule, of: 'matches in one rule' },
    {
      count: Math.max(...headers.map(({ length }) => length)),
      most: MOST.headers,
      of: 'headers in one match',
    },
  ].find(({ count, most }) => count > most);
  if (over)
    return `would have ${over.count} ${over.of}, and Gateway API allows ${over.most}; divide its rules among several routes, or match on less`;
  // Only the first condition on a header counts, so the twin would be wider than its rule, or never be reached.
  const [header] = headers.flatMap((names) => names.filter((name, index) => names.indexOf(name) < index));
  if (header)
    return `would match twice on the header "${header}"; use a header that its weighted rules do not`;
  const taken = twins.find((twin) => rules.some((rule) => rule !== twin && rule.name === twin.name));
  return taken && `would have two rules named "${taken.name}"; rename one`;
}

import type { Hash } from '../kube/kube.ts';
import type { Intent } from '../model/intent.ts';
import { podsFor, type Route, type RouteId, type RouteValue, selectedBy, weightsOf } from '../model/route.ts';
import type { Observed } from './observed.ts';

/** Which of a route's values to reckon with, and whether a selector with no hash counts as reaching a revision. */
export interface Outlook {
  valuesOf(route: Route): readonly RouteValue[];
  unpinned?: boolean;
}

export const PRESENT: Outlook = { valuesOf: ({ value }: Route): RouteValue[] => [value] };

export const LIVE: Outlook = { valuesOf: ({ live }: Route): readonly RouteValue[] => live };

/** What some proxy may still be doing. */
export const LAGGING: Outlook = { valuesOf: ({ live, fading }: Route): RouteValue[] => [...live, ...fading] };

/** These routes at the values given, and the rest as in another outlook. */
export const wantedBy = (routes: Intent['routes'], rest: Outlook = LIVE): Outlook => ({
  valuesOf(route: Route): readonly RouteValue[] {
    const wanted = routes[route.id];
    return wanted ? [wanted] : rest.valuesOf(route);
  },
});

export const orUnpinned = (outlook: Outlook): Outlook => ({ ...outlook, unpinned: true });

type Graph = Pick<Observed, 'routes' | 'doubted'>;

/** The most that a revision gets of what enters at a route, over every mix of the values in the outlook. */
export function shareOf(graph: Graph, hash: Hash, entry: Route, outlook: Outlook): number {
  const through = (id: RouteId | undefined): number => {
    const selector = graph.routes.get(id ?? '');
    return selector ? shareOf(graph, hash, selector, outlook) : 0;
  };
  const shares = outlook.valuesOf(entry).map((value) => {
    if (value.kind === 'match') return through(value.to);
    if (value.kind === 'split') {
      return Object.entries(value.weights).reduce((sum, [leg, weight]) => sum + weight * through(leg), 0);
    }
    return Number(selectedBy(value).includes(hash) || (outlook.unpinned === true && value.to === 'all'));
  });
  return Math.max(0, ...shares);
}

/** The splits that have this selector for a leg. */
export const splitsOver = ({ routes }: Graph, { id }: Route): Route[] =>
  [...routes.values()].filter(({ legs }) => legs?.stableLeg === id || legs?.canaryLeg === id);

/** The most weight that some proxy may be sending through a selector. */
export const loadOf = (split: Route, { id }: Pick<Route, 'id'>): number =>
  Math.max(...LAGGING.valuesOf(split).map((value) => weightsOf(value)[id] ?? 0));

/** A revision's largest share of any main route. */
export function mainShareOf(graph: Graph, hash: Hash, outlook: Outlook): number {
  const mains = [...graph.routes.values()].filter(({ role }) => role === 'main');
  return Math.max(0, ...mains.map((route) => shareOf(graph, hash, route, outlook)));
}

/** The fewest pods that carry a revision's traffic: its share of the main routes, and one behind any other. */
export function floorOf(graph: Graph, hash: Hash, replicas: number, outlook: Outlook): number {
  const reached =
    graph.doubted === hash ||
    [...graph.routes.values()].some((route) => shareOf(graph, hash, route, outlook) > 0);
  return Math.max(podsFor(mainShareOf(graph, hash, outlook), replicas), Math.min(Number(reached), replicas));
}

/** When the next route will have settled. */
export function fadesAt(graph: Graph): number | undefined {
  const times = [...graph.routes.values()].flatMap(({ settlesAt }) => settlesAt ?? []);
  return times.length > 0 ? Math.min(...times) : undefined;
}

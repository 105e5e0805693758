import { removal, type Write } from '../kube/write.ts';
import { type Route, type RouteId, targetOf } from '../model/route.ts';
import type { State } from '../model/state.ts';
import type { Facts } from '../snapshot/facts.ts';

const DEFAULT_HISTORY = 10;

/** Deletes the oldest ReplicaSets beyond `revisionHistoryLimit`, once they are empty and no route names them. */
export function pruningOf(
  { spec, revisions }: Facts,
  state: State,
  routes: ReadonlyMap<RouteId, Route>,
): Write[] {
  if (!spec) return [];
  const named = [...routes.values()].flatMap(({ live }) => live.map(targetOf));
  return revisions
    .filter(({ hash }) => hash !== state.stable && hash !== state.candidate)
    .sort((a, b) => b.number - a.number)
    .slice(spec.revisionHistoryLimit ?? DEFAULT_HISTORY)
    .filter(({ hash, size, surplus }) => size === 0 && !surplus && !named.includes(hash))
    .map(({ replicaSet }) => removal(replicaSet, 'beyond revisionHistoryLimit'));
}

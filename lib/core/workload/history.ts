import { removal, type Write } from '../kube/write.ts';
import type { Revision } from '../model/revision.ts';
import { type Route, type RouteId, selectedBy } from '../model/route.ts';
import type { State } from '../model/state.ts';
import type { Facts } from '../snapshot/facts.ts';

const DEFAULT_HISTORY = 10;

/**
 * Deletes the oldest ReplicaSets beyond `revisionHistoryLimit`, once they are empty and no route names them. The last
 * good revision has the first place, or a run of aborted releases would push out the way back. A bake
 * keeps that one even under a limit of 0.
 */
export function pruningOf(
  { spec, revisions }: Facts,
  state: State,
  routes: ReadonlyMap<RouteId, Route>,
  good: readonly Revision[],
  baking: boolean,
): Write[] {
  if (!spec) return [];
  const named = [...routes.values()].flatMap(({ live }) => live.flatMap(selectedBy));
  const wayBack = good.find(({ hash }) => hash !== state.stable && hash !== state.candidate);
  return revisions
    .filter(({ hash }) => hash !== state.stable && hash !== state.candidate)
    .sort((a, b) => Number(b === wayBack) - Number(a === wayBack) || b.number - a.number)
    .slice(Math.max(spec.revisionHistoryLimit ?? DEFAULT_HISTORY, Number(baking)))
    .filter(({ hash, size, surplus }) => size === 0 && !surplus && !named.includes(hash))
    .map(({ replicaSet }) => removal(replicaSet, 'beyond revisionHistoryLimit'));
}

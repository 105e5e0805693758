import type { Intent } from '../model/intent.ts';
import { type Route, type RouteId, selectedBy } from '../model/route.ts';
import { isSettled, type State } from '../model/state.ts';
import type { Facts } from '../snapshot/facts.ts';
import type { Strategy } from '../strategy/strategy.ts';
import { revisionVerdictOf } from './verdicts.ts';

/** Where `spec.paused` holds a first deploy, if it does: a canary before its pods, and blue-green before its switch. */
export function heldFirstDeploy(
  { spec, revisions }: Facts,
  state: State,
  routes: ReadonlyMap<RouteId, Route>,
  strategy: Strategy | undefined,
): Intent | undefined {
  const first = isSettled(state) && state.replicas > 0 && !revisionVerdictOf(revisions, state, state.stable);
  if (!strategy || !spec?.paused || !first || revisions.length > 1) return undefined;
  const { settled } = strategy;
  if (strategy.kind === 'canary')
    return revisions[0]?.size ? undefined : { ...settled, sizes: { [state.stable]: 0 }, routes: {} };
  const active = [...routes.values()].find(({ role, named }) => named && role === 'main');
  if (!active || selectedBy(active.value).includes(state.stable)) return undefined;
  const { [active.id]: _, ...others } = settled.routes;
  return { ...settled, routes: others };
}

/**
 * A server-side apply of a chart puts its selectors back, with no hash, and then its weights. Until they are pinned
 * again, requests spread evenly over every pod. That overloads none, but it goes around the gates.
 */
import { NOWHERE, podsToReturn, type Route, type RouteValue, targetOf, weightsOf } from '../model/route.ts';
import { availableOf, type Demand, type Hold } from './observed.ts';
import { splitsOver } from './shares.ts';

const hasLostPin = ({ value, fading }: Route): boolean =>
  targetOf(value) === 'all' && fading.some((former) => !['all', NOWHERE].includes(targetOf(former) ?? ''));

/** Only stable has pods, so it gains nothing by getting its pin back, however many it has yet to start. */
export function isIdleRepin(demand: Demand, route: Route, value: RouteValue): boolean {
  const { stable, replicas } = demand.intent;
  const alone = demand.revisions.every(({ hash, size, ready }) => hash === stable || size + ready === 0);
  // From a Deployment's pods it does gain. Only pods that waiting will not bring are then done without.
  const needed = !demand.sharesPods ? 1 : demand.health === 'sound' ? Infinity : podsToReturn(replicas);
  return (
    hasLostPin(route) &&
    targetOf(value) === stable &&
    alone &&
    availableOf(demand, stable) >= Math.max(1, needed)
  );
}

/**
 * Replicas 10, a dynamic stable, step 80: if the stable leg were pinned to its 2 pods at once, the chart's weights
 * would then send them 100%. So for a settle time a leg is pinned only to a stable that could carry everything.
 */
export function reapplyingOf(demand: Demand, route: Route, value: RouteValue): Hold | undefined {
  const { intent, health } = demand;
  const isLeg = splitsOver(demand, route).length > 0;
  if (!isLeg || !hasLostPin(route) || health === 'broken' || isIdleRepin(demand, route, value))
    return undefined;
  const pods = intent.urgent || health === 'ailing' ? podsToReturn(intent.replicas) : intent.replicas;
  if (targetOf(value) === intent.stable && availableOf(demand, intent.stable) >= pods) return undefined;
  const message = `${route.id} was applied again, and its weight may follow`;
  return { kind: 'settle', message, until: route.settlesAt, blocking: true };
}

/** A candidate gets neither its first pods nor more weight while requests would reach it through such a selector. */
export function leakOf({ intent, routes, goals, health }: Demand): Hold | undefined {
  const { stable, candidate, pace } = intent;
  if (candidate === undefined || pace.kind !== 'drain' || health === 'broken') return undefined;
  const all = [...routes.values()];
  const carries = ({ id, role }: Route): boolean =>
    role === 'canary'
      ? all.some(({ value }) => weightsOf(value)[id])
      : role !== 'preview' && targetOf(goals[id]) === stable;
  // One that rules out stable's pods has only the candidate's to hope for.
  const open = all.filter(({ live, named }) => named && live.some((value) => targetOf(value) === 'all'));
  const leak = all.some(({ labelMismatches }) => labelMismatches?.[stable]) ? undefined : open.find(carries);
  return leak && { kind: 'settle', message: `${leak.id} selects every pod`, blocking: true };
}

/**
 * Law 5. A write's fences are the objects on which a stalled write from an earlier epoch could make it unlawful. It
 * waits until those bear this epoch's stamp, and for no other.
 */
import type { Move } from '../governor/govern.ts';
import type { Sizing } from '../governor/observed.ts';
import { LAGGING, shareOf } from '../governor/shares.ts';
import { type KubeObject, keyOf, refOf } from '../kube/kube.ts';
import { keptSize } from '../model/revision.ts';
import { exceeds, type Route, sameValue, selecting, targetOf, weightsOf } from '../model/route.ts';
import { objectAt } from '../routes/marks.ts';
import { stampOn } from '../routes/stamps.ts';
import type { Facts } from '../snapshot/facts.ts';
import type { Situation } from './situation.ts';

const keysOf = (objects: readonly KubeObject[]): string[] => objects.map((object) => keyOf(refOf(object)));

type RouteTest = (route: Route) => boolean;

const routeObjects = ({ routerInput }: Facts, { state, routes }: Situation, test: RouteTest): KubeObject[] =>
  state.routes.flatMap(({ place }) => {
    const route = routes.get(place.id);
    return route && test(route) ? (objectAt(place, routerInput) ?? []) : [];
  });

const routeKeys = (facts: Facts, situation: Situation, test: RouteTest): string[] =>
  keysOf(routeObjects(facts, situation, test));

export const replicaSetKeys = ({ revisions }: Facts, test: (hash: string) => boolean): string[] =>
  keysOf(revisions.filter(({ hash }) => test(hash)).map(({ replicaSet }) => replicaSet));

/**
 * While a routed canary is under test, no write shrinks its stable revision or moves the stable selector. So where
 * those bear the stamp of the epoch that an abort ended, nothing can still land that the way back has to fear.
 */
function unthreatenedKeys(facts: Facts, situation: Situation): string[] {
  const { state, intent } = situation;
  const { after } = state.abort ?? {};
  const canary = facts.spec?.strategy.canary;
  if (after !== state.epoch - 1 || intent.pace.kind !== 'drain' || !canary || canary.dynamicStableScale)
    return [];
  const selectors = routeObjects(
    facts,
    situation,
    ({ named, role, value }) => named && role === 'stable' && sameValue(value, selecting(state.stable)),
  );
  const revisions = facts.revisions.filter(({ hash, epoch }) => hash === state.stable && epoch === after);
  return keysOf([
    ...revisions.map(({ replicaSet }) => replicaSet),
    ...selectors.filter((object) => stampOn(object, facts.rollout) === after),
  ]);
}

/** A stalled shrink would take the gainer's pods, and a stalled move on the same path would send the traffic elsewhere. */
export function moveFences(
  facts: Facts,
  situation: Situation,
  route: Route,
  { value, gainers = [] }: Move,
): string[] {
  if (sameValue(route.value, value) && gainers.length === 0) return [];
  const isFed = ({ id }: Route): boolean =>
    id === targetOf(value) || exceeds(weightsOf(value)[id] ?? 0, weightsOf(route.value)[id] ?? 0);
  const feeds = ({ value: { kind } }: Route): boolean => value.kind === 'selector' && kind !== 'selector';
  const own = routeKeys(facts, situation, (one) => one === route);
  const safe = value.kind === 'selector' ? own : [...own, ...unthreatenedKeys(facts, situation)];
  return [
    ...replicaSetKeys(facts, (hash) => gainers.includes(hash)),
    ...routeKeys(facts, situation, (one) => isFed(one) || feeds(one)),
  ].filter((key) => !safe.includes(key));
}

/** A stalled move would send traffic to pods that have gone. Where pods are the traffic, all sizes share one budget. */
export function sizingFences(
  facts: Facts,
  situation: Situation,
  { revision, size, deadline }: Sizing,
): string[] {
  const { replicas, pace } = situation.intent;
  const shrinks = size < keptSize(revision, replicas);
  const budgeted = pace.kind === 'surge' && (shrinks || size > revision.size);
  const couldReach = (route: Route): boolean =>
    route.value.kind === 'selector' ||
    Object.values(route.legs ?? {}).some(
      (id) => shareOf(situation, revision.hash, situation.routes.get(id) ?? route, LAGGING) > 0,
    );
  return [
    // A delay counts from a read that no stalled write can overturn.
    ...(shrinks || (deadline && !revision.deadline) ? routeKeys(facts, situation, couldReach) : []),
    ...(budgeted ? replicaSetKeys(facts, (hash) => hash !== revision.hash) : []),
  ];
}

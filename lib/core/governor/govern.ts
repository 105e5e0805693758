/**
 * One lawful step toward an intent. `goals.ts` says where each route goes next, and `demand.ts` how many pods each
 * revision wants. Routes move as law 1 (`capacity.ts`) and `quiet.ts` allow, and pods go as law 2 (`drain.ts`) or the
 * surge budget (`surge.ts`) does.
 */

import type { Hash } from '../kube/kube.ts';
import type { Intent } from '../model/intent.ts';
import { pairIn, pairLabelOf } from '../model/overlap.ts';
import {
  isReadable,
  type Route,
  type RouteId,
  type RouteValue,
  sameValue,
  selectedBy,
  targetOf,
} from '../model/route.ts';
import { lackOf } from './capacity.ts';
import { demandOf } from './demand.ts';
import { drained } from './drain.ts';
import {
  availableOf,
  type Demand,
  type Hold,
  isFixing,
  nameOf,
  type Observed,
  type Sizing,
} from './observed.ts';
import { settlingOf } from './quiet.ts';
import { loadOf } from './shares.ts';
import { steer } from './steer.ts';
import { surged } from './surge.ts';
import { leakOf } from './unpinned.ts';

export interface Move {
  value: RouteValue;
  reason: string;
  /** The revisions that it gives more traffic. */
  gainers?: readonly Hash[];
}

export interface Governed {
  sizings: readonly Sizing[];
  /** The value that each route may be given now, which is often the one it has. The others are not to be touched. */
  moves: ReadonlyMap<RouteId, Move>;
  holds: readonly Hold[];
  /** Nothing is left to do or to wait for but what may go on in the background, such as a drain. */
  reached: boolean;
  /** The candidate has every pod that it has been given, and waits for a drain to get its wanted size. */
  awaitsDrain: boolean;
}

function reasonFor(demand: Demand, { id }: Route, value: RouteValue): string {
  if (value.kind === 'selector' && value.joining) return 'both serve until the load balancer is ready';
  if (value.kind === 'selector')
    return `${nameOf(demand, value.to)} has ${availableOf(demand, value.to)} pods available`;
  if (value.kind === 'match') return value.to ? 'pods available' : 'not in use';
  const [goal = value, wanted = value] = [demand.goals[id], demand.intent.routes[id]];
  if (!sameValue(goal, wanted)) return 'freeing a selector to move';
  return sameValue(value, goal) ? 'pods available' : 'as far as the available pods carry';
}

/** A route's hold, as far as it concerns the release. */
function concerning(demand: Demand, { id, named, role, value }: Route, hold: Hold): Hold[] {
  const { stable, candidate, enough = Infinity } = demand.intent;
  const to = targetOf(demand.goals[id]);
  // A standby or a kept revision may have no pods for good.
  if (hold.kind === 'pods' && value.kind === 'selector' && to !== stable && to !== candidate) return [];
  const aside = !named || (role === 'preview' && candidate === undefined);
  const excused = hold.kind === 'route' && to === stable && isFixing(demand);
  const sufficient =
    hold.kind === 'pods' &&
    value.kind === 'split' &&
    !demand.regaining &&
    availableOf(demand, candidate) >= enough;
  return [aside || excused || sufficient ? { ...hold, blocking: false } : hold];
}

/** The release waits for the candidate's pods. It waits for stable's only when there is no candidate. */
function podHolds(demand: Demand): Hold[] {
  const { stable, candidate, enough = Infinity } = demand.intent;
  const ofStable = lackOf(demand, stable, demand.targets[stable] ?? 0);
  if (candidate === undefined) return ofStable ? [ofStable] : [];
  const ofCandidate: Hold | undefined = demand.yielding?.has(candidate)
    ? { kind: 'pods', message: 'the candidate gives way to stable under a quota', blocking: true }
    : lackOf(demand, candidate, Math.min(demand.targets[candidate] ?? 0, enough));
  return [ofCandidate, ofStable && { ...ofStable, blocking: false }].filter((hold) => hold !== undefined);
}

/** A balancer follows it, and it has yet to select the candidate. A broken stable's fix does not wait for that. */
const isToGate = (
  { intent: { candidate = '' }, goals, health }: Demand,
  { id, role, balancer, value }: Route,
): boolean =>
  balancer !== undefined &&
  (role === 'canary' || role === 'preview') &&
  health !== 'broken' &&
  targetOf(goals[id]) === candidate &&
  !selectedBy(value).includes(candidate);

/** A pod gets a readiness gate only if the Service selects it when it is made. Nor may the wrong one select it. */
function afterSelection(demand: Demand, sizing: Sizing, gating: Route | undefined): Sizing {
  if (sizing.revision.hash !== demand.intent.candidate || sizing.revision.size > 0) return sizing;
  const hold: Hold | undefined = gating
    ? {
        kind: 'settle',
        message: `${gating.id} selects the candidate before its pods are made`,
        blocking: true,
      }
    : leakOf(demand);
  return hold ? { ...sizing, size: 0, hold } : sizing;
}

/** Growing while pods are being removed would make those pods look as if they were staying. */
function afterRemovals(demand: Demand, sizing: Sizing): Sizing {
  const { revision, size } = sizing;
  if (!revision.surplus) return sizing;
  const hold: Hold = {
    kind: 'pods',
    message: `${nameOf(demand, revision.hash)} is removing pods`,
    blocking: size > revision.size,
  };
  return hold.blocking ? { ...sizing, size: revision.size, hold } : { ...sizing, hold: sizing.hold ?? hold };
}

function awaitsDrain({ intent, targets }: Demand, sizings: readonly Sizing[]): boolean {
  const isHeld = ({ revision: { hash, available }, size, hold }: Sizing): boolean =>
    hash === intent.candidate &&
    size !== (targets[hash] ?? 0) &&
    available >= size &&
    (!hold || hold.kind === 'drain');
  return sizings.some(isHeld) && sizings.some(({ deadline }) => deadline);
}

export function govern(observed: Observed, intent: Intent): Governed {
  const demand = demandOf(observed, intent);
  const { routes, revisions, goals } = demand;
  const moves = new Map<RouteId, Move>();
  const holds = podHolds(demand);
  const overlaps = [...routes.values()].map(({ value }) => value);
  let gating: Route | undefined;
  for (const route of routes.values()) {
    const goal = goals[route.id];
    const home = route.legs ? routes.get(route.legs.stableLeg) : route;
    if (!goal || !home || !isReadable(route) || !isReadable(home)) continue;
    const { value, gainers, hold, overlap } = steer(demand, route, goal);
    overlaps.push(...[overlap ?? value ?? []].flat());
    const coming =
      (value && selectedBy(value).includes(intent.candidate ?? '')) || overlap || hold?.kind === 'settle';
    if (coming && isToGate(demand, route)) gating = route;
    if (value) moves.set(route.id, { value, gainers, reason: reasonFor(demand, route, value) });
    if (hold) holds.push(...concerning(demand, route, hold));
    else if (route.unconfirmed)
      holds.push(...concerning(demand, route, { kind: 'route', message: route.unconfirmed, blocking: true }));
  }

  for (const route of intent.probed ? routes.values() : [])
    if (route.role === 'canary' || route.role === 'preview') holds.push(...[settlingOf(route) ?? []].flat());

  // Each move was judged against the routes as they are. So weight that a leg is taking to a candidate stays on it.
  for (const [id, { gainers = [] }] of moves) {
    const fed = gainers.some((hash) => hash !== intent.stable)
      ? [...routes.values()].filter((split) => loadOf(split, { id }) > 0)
      : [];
    for (const split of fed) moves.delete(split.id);
  }

  const gaining = new Set([...moves.values()].flatMap(({ gainers = [] }) => gainers));
  const { pace, stable, candidate } = intent;
  const paced =
    pace.kind === 'surge'
      ? surged(demand, pace, gaining)
      : revisions.map((one) => drained(demand, one, gaining));
  const pairs = [...new Set(overlaps.flatMap((value) => pairLabelOf(value) ?? []))];
  const sizings = paced.map((sizing) => ({
    ...afterRemovals(demand, afterSelection(demand, sizing, gating)),
    pairs: pairs.filter((label) => pairIn(label).includes(sizing.revision.hash)),
  }));
  holds.push(...sizings.flatMap(({ hold }) => hold ?? []));

  const moving = [...moves].some(([id, { value }]) =>
    routes.get(id)?.live.some((live) => !sameValue(live, value)),
  );
  const matters = ({ hash }: Sizing['revision']): boolean =>
    pace.kind === 'surge' || hash === stable || hash === candidate;
  const resizing = sizings.some(({ revision, size }) => size !== revision.size && matters(revision));
  const reached = !moving && !resizing && !holds.some(({ blocking }) => blocking);
  return { sizings, moves, holds, reached, awaitsDrain: awaitsDrain(demand, sizings) };
}

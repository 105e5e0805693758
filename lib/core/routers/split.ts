import { sameData } from '../kube/digest.ts';
import { type KubeObject, refOf } from '../kube/kube.ts';
import { type RouteId, type RouteValue, sameValue, serviceOf, type Weights } from '../model/route.ts';
import { areAllIn, homeOf, isShared, notesOn, withNotes } from './boundary.ts';
import type { Reading, RouteRef, RouterInput } from './router.ts';

/** The backends that Sluice added to a user's route. Any other that it finds there is the user's, and stays. */
const ADDED = 'sluice/added-backends';

export interface Legged extends RouteRef {
  legs: readonly [RouteId, RouteId];
}

/** What a canary's spec says to every router. */
export interface Routing {
  rollout: string;
  namespace?: string;
  /** The stable and canary Services, or ping and pong if the spec has only those. */
  legs: Legged['legs'];
  /** Ping and pong. As in Argo, only an ALB takes these where a spec has both pairs. */
  swapping?: Legged['legs'];
  /** To spread into a route ref. */
  total: Pick<RouteRef, 'total'>;
  /** The names in `managedRoutes`. */
  managed: string[];
  /** Those of them that no step makes a mirror route. */
  headers: string[];
}

/** How one router spells a weighted backend. */
export interface Dialect<B> {
  /** The selector that it leads to, if it is one that Sluice could hold. */
  legOf(backend: B): RouteId | undefined;
  weightOf(backend: B): number;
  weighted(backend: B, weight: number): B;
  /** A backend for a further Service, modelled on the canary's. */
  toward(model: B, service: string): B;
  /** Weights are percentages, so the user's other backends are paid for out of the first leg. */
  percentages?: boolean;
}

/** One list of weighted backends, and the legs in it that Sluice holds. */
export interface Split<B> {
  place: Legged;
  dialect: Dialect<B>;
  added: readonly RouteId[];
  /** Whether a rule with these backends is beyond the team boundary, and so never the Rollout's. */
  isBeyond?(backends: readonly B[]): boolean;
}

export const totalOf = (routeRef: RouteRef): number => routeRef.total ?? 100;

export const weightsIn = (value: RouteValue): Weights => (value.kind === 'split' ? value.weights : {});

export const restingWeights = ({ legs }: Legged): Weights => ({ [legs[0]]: 1, [legs[1]]: 0 });

/** The last part of a selector's id: a Service's or a subset's own name. */
export const nameOf = (leg: RouteId): string => leg.slice(leg.lastIndexOf('/') + 1);

export function splitOn<B>(
  object: KubeObject,
  routeRef: Legged,
  { rollout }: RouterInput,
  dialect: Dialect<B>,
): Split<B> {
  const { namespace } = rollout.metadata;
  // In its own route, a team may keep a backend elsewhere beside its legs.
  const isBeyond = (backends: readonly B[]): boolean =>
    isShared(object, rollout)
      ? !areAllIn(namespace, object, backends)
      : backends.some(
          (backend) =>
            routeRef.legs.includes(dialect.legOf(backend) ?? '') && homeOf(object, backend) !== namespace,
        );
  return { place: routeRef, dialect, added: notesOn(object, ADDED, rollout, `:${routeRef.id}`), isBeyond };
}

/** For a list that is Sluice's as a whole, where a Service that is no longer wanted goes, whoever put it there. */
export function wholeSplit<B>(routeRef: Legged, dialect: Dialect<B>, backends: readonly B[]): Split<B> {
  return { place: routeRef, dialect, added: backends.flatMap((backend) => dialect.legOf(backend) ?? []) };
}

/** Gives each absent leg a backend with no weight, the canary's first. */
export function withBothLegs<B>({ place, dialect }: Split<B>, backends: readonly B[], model: B): B[] {
  const absent = place.legs
    .toReversed()
    .filter((leg) => !backends.some((backend) => dialect.legOf(backend) === leg));
  return [...absent.map((leg) => dialect.toward(model, nameOf(leg))), ...backends];
}

function furtherLegs({ legs }: Legged, weights: Weights): RouteId[] {
  return Object.keys(weights)
    .filter((leg) => !legs.includes(leg))
    .sort();
}

/**
 * Records the further legs among `weights`, in the same write that adds them. One is forgotten only in a later write
 * than the one that removes it: a webhook may put it back, and it would then pass for the user's, and keep its 10%.
 */
export function withAdded<T extends KubeObject>(
  object: T,
  routeRef: Legged,
  input: RouterInput,
  weights: Weights,
): T {
  const suffix = `:${routeRef.id}`;
  const noted = notesOn(object, ADDED, input.rollout, suffix);
  const isSeen = noted.length === 0 || sameData(input.lookup(refOf(object))?.spec, object.spec);
  const legs = new Set([...(isSeen ? [] : noted), ...furtherLegs(routeRef, weights)]);
  return withNotes(object, ADDED, input.rollout, [...legs].sort(), suffix);
}

export function namesBothLegs<B>({ place, dialect, isBeyond }: Split<B>, backends: readonly B[]): boolean {
  if (isBeyond?.(backends)) return false;
  return place.legs.every((leg) => backends.some((backend) => dialect.legOf(backend) === leg));
}

/** What keeps Sluice from weighting these backends, to follow the name of their rule. */
export function faultOf<B>(
  { place, dialect, isBeyond }: Split<B>,
  backends: readonly B[],
): string | undefined {
  if (backends.length > 0 && isBeyond?.(backends))
    return "has a backend outside the Rollout's namespace, which it may not weight; name the Rollout's namespace in each";
  for (const leg of place.legs) {
    const count = backends.filter((backend) => dialect.legOf(backend) === leg).length;
    const what = `${serviceOf(leg) ? 'Service' : 'subset'} "${nameOf(leg)}"`;
    if (count === 0) return `has no backend for ${what}; add one with weight 0, or fix the name`;
    if (count > 1) return `has ${count} backends for ${what}; keep one, and give the other a rule of its own`;
  }
  const unreadable = backends.some(
    (backend) => !(Number.isFinite(dialect.weightOf(backend)) && dialect.weightOf(backend) >= 0),
  );
  return unreadable ? 'has a weight that is not a number from 0 up; correct it' : undefined;
}

function heldLeg<B>({ place, dialect, added }: Split<B>, backend: B): RouteId | undefined {
  const leg = dialect.legOf(backend);
  return leg !== undefined && (place.legs.includes(leg) || added.includes(leg)) ? leg : undefined;
}

const sumOf = (numbers: readonly number[]): number => numbers.reduce((sum, number) => sum + number, 0);

/** The weight of the user's other backends that comes out of the first leg's. */
function lentBy<B>(split: Split<B>, backends: readonly B[]): number {
  if (!split.dialect.percentages) return 0;
  return sumOf(backends.filter((backend) => !heldLeg(split, backend)).map(split.dialect.weightOf));
}

export function weightsOf<B>(split: Split<B>, backends: readonly B[]): Weights {
  const [first, second] = split.place.legs;
  const units: Weights = { [first]: 0, [second]: 0 };
  for (const backend of backends) {
    const leg = heldLeg(split, backend);
    if (leg) units[leg] = (units[leg] ?? 0) + split.dialect.weightOf(backend);
  }
  const own = units[first] ?? 0;
  const others = sumOf(Object.values(units)) - own;
  const lent = lentBy(split, backends);
  // With nothing left of its own, the first leg has lent only what the others leave of the total.
  units[first] = own > 0 ? own + lent : Math.min(lent, Math.max(0, totalOf(split.place) - others));
  const sum = sumOf(Object.values(units));
  if (sum === 0) return { ...units, ...restingWeights(split.place) };
  return Object.fromEntries(Object.entries(units).map(([leg, weight]) => [leg, weight / sum]));
}

/** Whole numbers that add up to the route ref's total. The first leg takes the rounding. */
export function unitsOf(routeRef: Legged, weights: Weights): Weights {
  const total = totalOf(routeRef);
  const others = [routeRef.legs[1], ...furtherLegs(routeRef, weights)].map((leg): [RouteId, number] => [
    leg,
    Math.round((weights[leg] ?? 0) * total),
  ]);
  const rest = total - sumOf(others.map(([, units]) => units));
  return { [routeRef.legs[0]]: Math.max(0, rest), ...Object.fromEntries(others) };
}

/** The same backends with these weights: further legs come and go, and all else stays as it was. */
export function reweighed<B>(split: Split<B>, backends: readonly B[], weights: Weights): B[] {
  const { place, dialect } = split;
  const further = furtherLegs(place, weights);
  const kept = backends.filter((backend) => {
    const leg = heldLeg(split, backend);
    return leg === undefined || place.legs.includes(leg) || further.includes(leg);
  });
  const model = kept.find((backend) => dialect.legOf(backend) === place.legs[1]);
  const fresh = further
    .filter((leg) => !kept.some((backend) => dialect.legOf(backend) === leg))
    .flatMap((leg) => (model ? [dialect.toward(model, nameOf(leg))] : []));

  const units = unitsOf(place, weights);
  const lent = lentBy({ ...split, added: further }, kept);
  units[place.legs[0]] = Math.max(0, (units[place.legs[0]] ?? 0) - lent);
  return [...kept, ...fresh].map((backend) => {
    const weight = units[dialect.legOf(backend) ?? ''];
    return weight === undefined || weight === dialect.weightOf(backend)
      ? backend
      : dialect.weighted(backend, weight);
  });
}

/** The header routes beside a split. */
export function matchesOf(split: RouteRef, base: string, { headers }: Routing): RouteRef[] {
  const router = `${split.router}-match`;
  return headers.map((route) => ({ ...split, id: `${base}/match:${route}`, router, kind: 'match', route }));
}

/** One reading from the rules of a route ref, of which there is at least one. */
export function readingOf<B>(split: Split<B>, rules: readonly (readonly B[])[]): Reading {
  const values = rules.map(
    (backends): RouteValue => ({ kind: 'split', weights: weightsOf(split, backends) }),
  );
  const [value = { kind: 'split', weights: restingWeights(split.place) }, ...rest] = values;
  const also = rest.filter((other) => !sameValue(other, value));
  return also.length > 0 ? { value, also } : { value };
}

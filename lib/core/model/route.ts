import type { Hash, Instant } from '../kube/kube.ts';
import type { Balancer } from './balancer.ts';

/** Unique within a Rollout, stable across releases and fit to show, such as `service/web`. */
export type RouteId = string;

/** Each selector's fraction of a split's requests, from 0 to 1. One left out has none. */
export type Weights = Record<RouteId, number>;

/** A Service or an Istio subset. With no hash it selects the pods of every revision. */
export type SelectorValue = {
  kind: 'selector';
  to: Hash | 'all';
  /** In an overlap it selects this revision too, so that a balancer can take up its pods before it drops the others. */
  joining?: Hash;
};
export type SplitValue = { kind: 'split'; weights: Weights };
/** A header or mirror route, which leads to a selector. With no `to` it is absent. */
export type MatchValue = { kind: 'match'; to?: RouteId };

/** Observed and wanted routes share one shape, so they can be compared. */
export type RouteValue = SelectorValue | SplitValue | MatchValue;

export const serviceRoute = (name: string): RouteId => `service/${name}`;

/** The Service that a selector's id names, if it names one. */
export function serviceOf(id: RouteId): string | undefined {
  return id.startsWith('service/') ? id.slice('service/'.length) : undefined;
}

const TOLERANCE = 1e-9;

/** Whether one share is larger than another by more than rounding. */
export const exceeds = (share: number, other: number): boolean => share > other + TOLERANCE;

/** The pods that carry a share of the traffic of `replicas` pods. */
export const podsFor = (share: number, replicas: number): number =>
  Math.max(0, Math.ceil(share * replicas - TOLERANCE));

/** A return to stable is urgent, so it does not wait for the last pods. */
export const podsToReturn = (pods: number): number => Math.ceil(pods * 0.75);

export function sameValue(a: RouteValue, b: RouteValue): boolean {
  if (a.kind === 'selector' && b.kind === 'selector') return a.to === b.to && a.joining === b.joining;
  if (a.kind !== 'split' || b.kind !== 'split')
    return a.kind === 'match' && b.kind === 'match' && a.to === b.to;
  return Object.keys({ ...a.weights, ...b.weights }).every(
    (leg) => Math.abs((a.weights[leg] ?? 0) - (b.weights[leg] ?? 0)) <= TOLERANCE,
  );
}

/** What a route that cannot be read selects. */
export const NOWHERE = '';

export const ROLES = [
  /** Carries the release's traffic: a split, or blue-green's active Service. */
  'main',
  /** Selects the stable revision, usually as a leg of a split. */
  'stable',
  /** Selects the candidate, usually as a leg of a split. */
  'canary',
  /** Carries traffic for which one pod is enough: a preview Service, a header or a mirror route. */
  'preview',
] as const;

export type Role = (typeof ROLES)[number];

/** A route as observed. */
export interface Route {
  id: RouteId;
  role: Role;
  /** The spec names it. If not, Sluice only sees it out. */
  named: boolean;
  value: RouteValue;
  /** `value`, and every other that is in force or is not confirmed to have gone. */
  live: readonly RouteValue[];
  /** Former values that a late proxy may still have, the last of them until `settlesAt`. */
  fading: readonly RouteValue[];
  settlesAt?: Instant;
  unconfirmed?: string;
  /** Its object could not be read, so `value` is the one last seen. */
  unread?: boolean;
  /** The load balancer that follows it, and when it last took in a revision or a leg. */
  balancer?: Balancer;
  joinedAt?: Instant;
  /** A split that is yet to be made. Making it takes requests from every revision, and gives them to its stable leg. */
  bypassed?: boolean;
  /** Another writer keeps reverting it, and Sluice has stopped: who, and the remedy. */
  contested?: string;
  /** The revisions whose pods a selector's other labels rule out, each with the reason. */
  labelMismatches?: Record<Hash, string>;
  /** A split's selectors: `stableLeg` leads to stable, and takes whatever `canaryLeg` cannot. */
  legs?: { stableLeg: RouteId; canaryLeg: RouteId };
  /** A split's weights are multiples of one over this. */
  total: number;
}

export const selecting = (to: Hash | 'all'): SelectorValue => ({ kind: 'selector', to });

/** What a selector selects: one revision, or in an overlap the one that it is leaving and then the one that joins. */
export const selectedBy = (value: RouteValue): string[] =>
  value.kind === 'selector' ? [value.to, ...(value.joining ? [value.joining] : [])] : [];

/** Where a selector or a match leads. */
export const targetOf = (value: RouteValue | undefined): string | undefined =>
  value?.kind === 'split' ? undefined : value?.to;

export const weightsOf = (value: RouteValue | undefined): Weights =>
  value?.kind === 'split' ? value.weights : {};

export const isReadable = ({ value }: Route): boolean =>
  value.kind === 'split' ? Object.keys(value.weights).length > 0 : value.to !== NOWHERE;

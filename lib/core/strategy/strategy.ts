import type { ExperimentStep, RolloutAnalysis } from '../api/rollout.ts';
import type { Hash } from '../kube/kube.ts';
import type { Intent } from '../model/intent.ts';
import type { MatchRule, RouteRef } from '../routers/router.ts';

/** What a strategy is told of the release, beside the spec. */
export interface Release {
  replicas: number;
  stable: Hash;
  candidate: Hash;
  standby?: { hash: Hash; replicas: number };
  /** With `pingPong`: the pong Service is the stable one. */
  pong: boolean;
  /** The routes that the spec names. */
  routeRefs: readonly RouteRef[];
  /** The size at which a revision keeps the pods that it has (law 4). */
  kept(hash: Hash): number;
}

export type Gate =
  /** Opens when the intent is reached. */
  | { kind: 'ready' }
  /** Opens on a promote, or after so many seconds. */
  | { kind: 'pause'; reason: 'CanaryPauseStep' | 'BlueGreenPause'; seconds?: number }
  | { kind: 'analysis'; slot: 'Step' | 'PrePromotion' | 'PostPromotion'; analysis: RolloutAnalysis }
  | { kind: 'experiment'; experiment: ExperimentStep }
  /** Stands in for one that the spec does not ask for, so that an edit does not renumber the stages. */
  | { kind: 'open' };

export interface Stage {
  /** As people read it, such as `setWeight: 20`. */
  text: string;
  intent: Intent;
  gate: Gate;
  /** The header and mirror routes in force, by name. */
  rules?: Record<string, MatchRule>;
}

export interface Strategy {
  kind: 'blueGreen' | 'canary';
  stages: readonly Stage[];
  background?: { analysis: RolloutAnalysis; from: number };
  aborted: Intent;
  settled: Intent;
}

export const DEFAULT_DELAY_SECONDS = 30;

/** A number of pods, or a percentage of `replicas`. */
export function podsOf(value: number | string, replicas: number, round: (pods: number) => number): number {
  if (typeof value === 'number' || !value.endsWith('%')) return Number(value);
  return round((Number.parseInt(value, 10) * replicas) / 100);
}

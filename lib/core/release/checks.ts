/** The analyses and experiments that bear on where a release stands. */

import {
  type Check,
  type CheckInput,
  experimentLegsOf,
  type Judged,
  verdictOf,
} from '../analysis/check/check.ts';
import { hasEnded } from '../analysis/phase.ts';
import type { Instant } from '../kube/kube.ts';
import type { Intent } from '../model/intent.ts';
import { type Route, type RouteId, type RouteValue, weightsOf } from '../model/route.ts';
import { isSettled, type State } from '../model/state.ts';
import { albStatusOf } from '../routers/alb/status.ts';
import type { Facts } from '../snapshot/facts.ts';
import type { Strategy } from '../strategy/strategy.ts';

export interface Checks {
  gate?: Judged;
  background?: Judged;
}

export function checkInputOf(facts: Facts, state: State): CheckInput {
  const { routerInput, revisions, checkObjects } = facts;
  const { stable, candidate, revision } = state;
  // An argument may read a target group's name in the step that first learns it, before status is written.
  const rollout = {
    ...routerInput.rollout,
    status: { ...facts.rollout.status, ...albStatusOf(facts, state) },
  };
  const replicaSets = revisions.map(({ replicaSet }) => replicaSet);
  const { balancer } = state.routes.find(({ role }) => role === 'canary') ?? {};
  const warmSeconds = balancer?.direct === false ? balancer.warmSeconds : undefined;
  return { rollout, stable, candidate, revision, replicaSets, checkObjects, warmSeconds };
}

export function checkAt(strategy: Strategy, stage: number, attempt: number): Check | undefined {
  const gate = strategy.stages[stage]?.gate;
  if (gate?.kind === 'experiment')
    return { slot: 'Experiment', experiment: gate.experiment, step: stage, attempt };
  if (gate?.kind !== 'analysis') return undefined;
  return {
    slot: gate.slot,
    analysis: gate.analysis,
    step: gate.slot === 'Step' ? stage : undefined,
    attempt,
  };
}

/** Those of an aborted release too, for status. */
export function checksAt(facts: Facts, state: State, strategy: Strategy | undefined): Checks {
  const baking = state.bake !== undefined;
  if (!baking && (!strategy || isSettled(state) || state.skip)) return {};
  const input = checkInputOf(facts, state);
  const judged = (check: Check | undefined): Judged | undefined =>
    check && { check, verdict: verdictOf(check, input) };
  // An invalid spec names no analysis, but the run that a bake has begun still counts.
  if (!strategy)
    return { background: judged({ slot: 'Background', analysis: {}, attempt: state.attempts[1] }) };
  const { analysis, from = 0 } = strategy.background ?? {};
  const background: Check | undefined =
    analysis && (baking || state.stage >= from)
      ? { slot: 'Background', analysis, attempt: state.attempts[1] }
      : undefined;
  const gate =
    baking || state.proof === 'awaited' ? undefined : checkAt(strategy, state.stage, state.attempts[0]);
  return { gate: judged(gate), background: judged(background) };
}

export const hasBegun = (judged: Judged | undefined): judged is Judged =>
  judged !== undefined && judged.verdict.phase !== 'Absent';

/** No data never passes a gate: a background analysis that has yet to show anything holds the last step. */
export function awaitsProof(
  { background }: Checks,
  { stage, proof }: State,
  strategy: Strategy | undefined,
): boolean {
  if (
    !background ||
    !strategy ||
    proof === 'waived' ||
    background.verdict.proven ||
    hasEnded(background.verdict.phase)
  )
    return false;
  return stage >= strategy.stages.length - 2;
}

/** An ALB makes a target group only for a leg of its rule, so an experiment's is added at weight 0 and warmed first. */
function warmAtOf(routes: ReadonlyMap<RouteId, Route>, leg: RouteId): Instant {
  const times = [...routes.values()].map(({ legs, value, joinedAt = 0 }) => {
    const { balancer } = routes.get(legs?.canaryLeg ?? '') ?? {};
    if (!balancer || balancer.direct) return 0;
    return leg in weightsOf(value) ? joinedAt + (balancer.warmSeconds + 1) * 1000 : Infinity;
  });
  return Math.max(0, ...times);
}

/** A running experiment's weights come out of stable's. */
export function withExperimentLegs(
  intent: Intent,
  routes: ReadonlyMap<RouteId, Route>,
  gate: Judged | undefined,
  input: CheckInput,
): Intent {
  const experimentLegs =
    hasBegun(gate) && !hasEnded(gate.verdict.phase) ? experimentLegsOf(gate.check, input) : [];
  if (experimentLegs.length === 0) return intent;
  const warmAts = new Map(experimentLegs.map(({ id, made }) => [id, made ? warmAtOf(routes, id) : 0]));
  const readyAts = experimentLegs.flatMap(({ id, ready }) =>
    ready ? [[id, warmAts.get(id) ?? 0] as const] : [],
  );
  function shared({ legs, total }: Route, value: RouteValue): RouteValue {
    if (!legs) return value;
    const weights = { ...weightsOf(value) };
    for (const { id, weight: asked } of experimentLegs) {
      const weight = warmAts.get(id) === Infinity ? 0 : asked;
      weights[id] = Math.min(weight / total, weights[legs.stableLeg] ?? 0);
      weights[legs.stableLeg] = (weights[legs.stableLeg] ?? 0) - weights[id];
    }
    return { kind: 'split', weights };
  }
  const wanted = Object.entries(intent.routes).map(([id, value]) => {
    const route = routes.get(id);
    return [id, route ? shared(route, value) : value];
  });
  return {
    ...intent,
    routes: Object.fromEntries(wanted),
    experimentLegs: Object.fromEntries(readyAts),
  };
}

/** Every leg to which some proxy may be sending requests. */
export function routedLegsOf(routes: ReadonlyMap<RouteId, Route>): Set<RouteId> {
  const values = [...routes.values()].flatMap(({ live, fading }) => [...live, ...fading]);
  return new Set(
    values.flatMap((value) =>
      Object.entries(weightsOf(value)).flatMap(([leg, weight]) => (weight > 0 ? leg : [])),
    ),
  );
}

/** The parts of status that belong to one strategy. */

import { experimentLegsOf, type Judged, verdictOf } from '../analysis/check/check.ts';
import { hasEnded } from '../analysis/phase.ts';
import type { RolloutStatus, RunStatus, WeightDestination } from '../api/rollout.ts';
import { type Role, type Route, type RouteId, serviceOf, targetOf, weightsOf } from '../model/route.ts';
import { isSettled } from '../model/state.ts';
import { checkAt, checkInputOf, hasBegun } from '../release/checks.ts';
import type { Situation } from '../release/situation.ts';
import type { Facts } from '../snapshot/facts.ts';
import { BLUE_GREEN_STAGE } from '../strategy/blue-green.ts';
import type { Strategy } from '../strategy/strategy.ts';

/** A sweep does not look for runs that have ended, so status keeps the result of one that is deleted. */
function runStatusOf(judged: Judged | undefined, last: RunStatus | undefined): RunStatus | undefined {
  if (!judged) return undefined;
  if (judged.verdict.phase === 'Absent')
    return last?.name === judged.verdict.name && hasEnded(last.status) ? last : undefined;
  return {
    name: judged.verdict.name,
    status: judged.verdict.phase,
    message: judged.verdict.message || undefined,
  };
}

const namedRoute = ({ routes }: Situation, role: Role): Route | undefined =>
  [...routes.values()].find((route) => route.named && route.role === role);

function hashAt(route: Route | undefined): string | undefined {
  const to = targetOf(route?.value);
  return to === 'all' ? undefined : to || undefined;
}

function blueGreenOf(facts: Facts, situation: Situation, strategy: Strategy): RolloutStatus['blueGreen'] {
  const { state } = situation;
  const last = facts.rollout.status?.blueGreen;
  function runAt(stage: number, shown: RunStatus | undefined): RunStatus | undefined {
    const check = checkAt(strategy, stage, state.attempts[0]);
    const run = check && runStatusOf({ check, verdict: verdictOf(check, checkInputOf(facts, state)) }, shown);
    // After the promotion, one that was cut short will not run again.
    return isSettled(state) && !hasEnded(run?.status) ? undefined : run;
  }
  const small = facts.spec?.strategy.blueGreen?.previewReplicaCount !== undefined;
  return {
    activeSelector: hashAt(namedRoute(situation, 'main')),
    previewSelector: hashAt(namedRoute(situation, 'preview')),
    scaleUpPreviewCheckPoint:
      (small && situation.stage && state.stage >= BLUE_GREEN_STAGE.switch) || undefined,
    prePromotionAnalysisRunStatus: runAt(BLUE_GREEN_STAGE.prePromotion, last?.prePromotionAnalysisRunStatus),
    postPromotionAnalysisRunStatus: runAt(
      BLUE_GREEN_STAGE.postPromotion,
      last?.postPromotionAnalysisRunStatus,
    ),
  };
}

function weightsStatusOf(
  facts: Facts,
  situation: Situation,
): NonNullable<RolloutStatus['canary']>['weights'] {
  const split = namedRoute(situation, 'main');
  if (!split?.legs) return undefined;
  const weights = weightsOf(split.value);
  const { gate } = situation.checks;
  const trials = gate ? experimentLegsOf(gate.check, checkInputOf(facts, situation.state)) : [];
  const destinationOf = (leg: RouteId): WeightDestination => ({
    weight: Math.round((weights[leg] ?? 0) * split.total),
    serviceName: serviceOf(leg),
    podTemplateHash: trials.find(({ id }) => id === leg)?.hash || hashAt(situation.routes.get(leg)),
  });
  const { stableLeg, canaryLeg } = split.legs;
  const additional = [...new Set([...trials.map(({ id }) => id), ...Object.keys(weights)])].filter(
    (leg) => leg in weights && leg !== stableLeg && leg !== canaryLeg,
  );
  return {
    canary: destinationOf(canaryLeg),
    stable: destinationOf(stableLeg),
    additional: additional.length > 0 ? additional.map(destinationOf) : undefined,
    verified: split.unconfirmed === undefined ? undefined : false,
  };
}

const stableSideOf = ({ state }: Situation): 'ping' | 'pong' => (state.pong ? 'pong' : 'ping');

function canaryOf(facts: Facts, situation: Situation): RolloutStatus['canary'] {
  const { spec, rollout } = facts;
  // One that an abort has cut short is over, and has nothing to show.
  const [gate, background] = [situation.checks.gate, situation.checks.background].map((judged) =>
    situation.state.abort && judged?.verdict.phase === 'Pending' ? undefined : judged,
  );
  const experiment = gate?.check.slot === 'Experiment';
  return {
    currentStepAnalysisRunStatus: experiment
      ? undefined
      : runStatusOf(gate, rollout.status?.canary?.currentStepAnalysisRunStatus),
    currentBackgroundAnalysisRunStatus: runStatusOf(
      background,
      rollout.status?.canary?.currentBackgroundAnalysisRunStatus,
    ),
    currentExperiment: experiment && hasBegun(gate) ? gate.verdict.name : undefined,
    stablePingPong: spec?.strategy.canary?.pingPong && stableSideOf(situation),
    weights: weightsStatusOf(facts, situation),
  };
}

export function strategyStatusOf(
  facts: Facts,
  situation: Situation,
): Pick<RolloutStatus, 'blueGreen' | 'canary'> {
  const { strategy } = situation;
  const { blueGreen, canary } = facts.rollout.status ?? {};
  // A rollback swaps the two, whatever is wrong with the spec.
  const sided = canary?.stablePingPong ? { ...canary, stablePingPong: stableSideOf(situation) } : canary;
  if (!strategy) return { blueGreen, canary: sided };
  return strategy.kind === 'blueGreen'
    ? { blueGreen: blueGreenOf(facts, situation, strategy), canary: {} }
    : { blueGreen: {}, canary: canaryOf(facts, situation) };
}

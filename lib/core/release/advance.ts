/** Walks the stages of any strategy, for as long as gates open. */
import { isFailure } from '../analysis/phase.ts';
import type { ReleaseEvent } from '../kube/write.ts';
import { targetOf } from '../model/route.ts';
import { isSettled, type State } from '../model/state.ts';
import type { Facts } from '../snapshot/facts.ts';
import type { Stage } from '../strategy/strategy.ts';
import { awaitsProof, type Judged } from './checks.ts';
import { verdictEvent } from './events.ts';
import { hasTimedOut, timeoutMessageOf } from './progress.ts';
import { type Situation, situationOf } from './situation.ts';
import { aborted, atStage, promoted, withNewEpoch } from './transitions.ts';

/** The next state, and the verdict that led to it, if one did. */
interface Step {
  state: State;
  judged?: Judged;
}

function passed({ spec, now }: Facts, { state, strategy, reached, checks }: Situation): State | undefined {
  if (awaitsProof(checks, state, strategy)) return undefined;
  const last = state.skip !== undefined || state.stage >= (strategy?.stages.length ?? 0) - 1;
  const has = {
    pingPong: spec?.strategy.canary?.pingPong !== undefined,
    standby: strategy?.kind === 'blueGreen',
  };
  if (last) return reached ? promoted(state, now, has) : undefined;
  const next = atStage(state, state.stage + 1, now);
  // Writes for this stage may still be under way.
  return reached ? next : withNewEpoch(next, now);
}

function throughGate(facts: Facts, situation: Situation, { gate }: Stage): Step | undefined {
  const { state, reached, checks } = situation;
  const { now } = facts;
  const opened = (open: boolean, judged?: Judged): Step | undefined => {
    const next = open ? passed(facts, situation) : undefined;
    return next && { state: next, judged };
  };
  if (gate.kind === 'open' || gate.kind === 'ready' || state.skip) return opened(reached);
  if (gate.kind === 'pause') {
    if (!state.pause)
      return reached ? { state: { ...state, pause: { reason: gate.reason, at: now } } } : undefined;
    return opened(state.pause.at + (gate.seconds ?? Infinity) * 1000 <= now);
  }
  const phase = checks.gate?.verdict.phase;
  if (phase !== 'Inconclusive' || state.pause) return opened(phase === 'Successful', checks.gate);
  const reason = gate.kind === 'analysis' ? 'InconclusiveAnalysisRun' : 'InconclusiveExperiment';
  return { state: { ...state, pause: { reason, at: now } }, judged: checks.gate };
}

function causeOf({ check, verdict }: Judged): string {
  const subject = {
    Step: 'Step-based analysis phase',
    Background: 'Background analysis phase',
    PrePromotion: 'Blue/green pre-promotion analysis phase',
    PostPromotion: 'Blue/green post-promotion analysis phase',
    Experiment: 'Experiment analysis phase',
  }[check.slot];
  return `${subject} error/failed${verdict.message ? `: ${verdict.message}` : ''}`;
}

/** The standby's turn ends when a later release has taken the preview Service. */
function isStandbyOver({ state, routes }: Situation): boolean {
  if (!state.standby || isSettled(state) || state.standby === state.candidate) return false;
  return [...routes.values()].some(
    ({ role, named, value }) => named && role === 'preview' && targetOf(value) === state.candidate,
  );
}

function nextStep(facts: Facts, situation: Situation): Step | undefined {
  const { state, stage, checks, stamps } = situation;
  const { now, spec } = facts;
  if (isStandbyOver(situation)) return { state: { ...state, standby: undefined } };
  if (!stage) return undefined;
  const failed = [checks.background, checks.gate].find((judged) => isFailure(judged?.verdict.phase));
  if (failed) return { state: aborted(state, now, causeOf(failed)), judged: failed };
  if (spec?.progressDeadlineAbort && hasTimedOut(facts, situation))
    return { state: aborted(state, now, timeoutMessageOf(facts, situation)) };
  if (checks.background?.verdict.phase === 'Inconclusive' && state.doubtAt === undefined) {
    return { state: { ...state, doubtAt: now }, judged: checks.background };
  }
  const held = spec?.paused || state.doubtAt !== undefined || stamps.length > 0;
  return held ? undefined : throughGate(facts, situation, stage);
}

export function advance(facts: Facts, from: Situation): { situation: Situation; events: ReleaseEvent[] } {
  const events: ReleaseEvent[] = [];
  let situation = from;
  for (let step = nextStep(facts, situation); step; step = nextStep(facts, situation)) {
    if (step.judged) events.push(verdictEvent(step.judged));
    situation = situationOf(facts, step.state);
  }
  return { situation, events };
}

/** Walks the stages of any strategy, for as long as gates open. */

import { lastAttempt, namesInStatus } from '../analysis/check/check.ts';
import { isFailure } from '../analysis/phase.ts';
import { PRESENT, shareOf } from '../governor/shares.ts';
import { sameData } from '../kube/digest.ts';
import type { ReleaseEvent } from '../kube/write.ts';
import { projectionIn } from '../model/projection.ts';
import { withHash } from '../model/revision.ts';
import { targetOf } from '../model/route.ts';
import { isSettled, type State } from '../model/state.ts';
import type { Facts } from '../snapshot/facts.ts';
import type { Stage } from '../strategy/strategy.ts';
import { awaitsProof, checkInputOf, hasBegun, type Judged } from './checks.ts';
import { abortOf } from './commands.ts';
import { verdictEvent } from './events.ts';
import { hasTimedOut, timeoutMessageOf } from './progress.ts';
import { isStableLost } from './promote.ts';
import { type Situation, situationOf } from './situation.ts';
import { atStage, promoted, proven, regained, withNewEpoch } from './transitions.ts';
import { revisionVerdictOf } from './verdicts.ts';
import { pauseEndOf } from './waits.ts';

/** The next state, and the verdict that led to it, if one did. */
interface Step {
  state: State;
  judged?: Judged;
}

function passed({ spec, now }: Facts, { state, strategy, reached, checks }: Situation): State | undefined {
  if (awaitsProof(checks, state, strategy))
    return state.proof ? undefined : { ...atStage(state, state.stage, now), proof: 'awaited' };
  const last = state.skip !== undefined || state.stage >= (strategy?.stages.length ?? 0) - 1;
  const has = {
    pingPong: spec?.strategy.canary?.pingPong !== undefined,
    standby: strategy?.kind === 'blueGreen',
  };
  if (last) return reached ? promoted(state, now, has) : undefined;
  const next = atStage(state, state.stage + 1, now);
  // Writes for this stage may still be under way. An experiment's weight may be, even once nothing asks for it.
  return reached && checks.gate?.check.slot !== 'Experiment' ? next : withNewEpoch(next, now);
}

function throughGate(facts: Facts, situation: Situation, { gate }: Stage): Step | undefined {
  const { state, reached, checks } = situation;
  const { now } = facts;
  const opened = (open: boolean, judged?: Judged): Step | undefined => {
    const next = open ? passed(facts, situation) : undefined;
    return next && { state: next, judged };
  };
  if (state.proof === 'awaited') return opened(reached || gate.kind !== 'ready');
  if (gate.kind === 'open' || gate.kind === 'ready' || state.skip) return opened(reached);
  if (gate.kind === 'pause') {
    if (!state.pause)
      return reached ? { state: { ...state, pause: { reason: gate.reason, at: now } } } : undefined;
    return opened(pauseEndOf(situation) <= now);
  }
  const phase = checks.gate?.verdict.phase;
  if (phase !== 'Inconclusive' || state.pause) return opened(phase === 'Successful', checks.gate);
  const reason = gate.kind === 'analysis' ? 'InconclusiveAnalysisRun' : 'InconclusiveExperiment';
  const held = gate.kind === 'analysis' ? state : withNewEpoch(state, now);
  return { state: { ...held, pause: { reason, at: now } }, judged: checks.gate };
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

/** A failed check aborts whatever else is wrong. With no spec to name the checks, the last status does. */
function failureOf(facts: Facts, { state, strategy, checks }: Situation): Step | undefined {
  const { rollout, checkObjects } = facts;
  const judged = [checks.background, checks.gate].find((one) => isFailure(one?.verdict.phase));
  if (judged) return { state: abortOf(facts, state, { cause: causeOf(judged) }), judged };
  const shown = projectionIn(rollout.status);
  const current =
    shown?.revision === state.revision &&
    shown.stage === state.stage &&
    sameData(shown.attempts, state.attempts);
  if (strategy || state.skip || !current) return undefined;
  // After a retry, that status still names the runs of the attempt before.
  if (lastAttempt(checkInputOf(facts, state)) < Math.min(...state.attempts)) return undefined;
  const failed = [...checkObjects.runs, ...checkObjects.experiments].find(
    ({ metadata, status }) => isFailure(status?.phase) && namesInStatus(rollout).includes(metadata.name),
  );
  return (
    failed && {
      state: abortOf(facts, state, {
        cause: `${failed.kind} '${failed.metadata.name}' ended ${failed.status?.phase}`,
      }),
    }
  );
}

/** Routes send the candidate traffic, and it has no pod. The governor takes that traffic back (law 1). */
function hasCollapsed({ revisions }: Facts, { state, routes }: Situation): boolean {
  if (state.replicas === 0 || withHash(revisions, state.candidate)?.ready) return false;
  return [...routes.values()].some((route) => {
    // A balancer's leg selects the candidate before it has pods.
    const entries = [
      route,
      ...Object.values(route.legs ?? {})
        .flatMap((id) => routes.get(id) ?? [])
        .filter(({ balancer }) => !balancer),
    ];
    return (
      route.role === 'main' &&
      entries.some((entry) => shareOf({ routes }, state.candidate, entry, PRESENT) > 0)
    );
  });
}

function nextStep(facts: Facts, situation: Situation): Step | undefined {
  const { state, stage, checks, stamped, reached, limited } = situation;
  const { now, spec } = facts;
  if (isStandbyOver(situation)) return { state: { ...state, standby: undefined } };
  // A first deploy is stable at once, but good only when it has served.
  if (
    isSettled(state) &&
    reached &&
    !facts.blind &&
    revisionVerdictOf(facts.revisions, state, state.stable)?.outcome !== 'promoted'
  )
    return { state: proven(state) };
  if (isSettled(state) || state.abort) return undefined;
  const failure = failureOf(facts, situation);
  if (failure || facts.blind) return failure;
  if (!state.withdrawn && hasCollapsed(facts, situation))
    return { state: { ...withNewEpoch(state, now), withdrawn: true } };
  if (!stage) return undefined;
  if (state.idle && !reached) return { state: { ...state, idle: undefined, since: now } };
  if (spec?.progressDeadlineAbort && hasTimedOut(facts, situation))
    return { state: abortOf(facts, state, { cause: timeoutMessageOf(facts, situation) }) };
  if (checks.background?.verdict.phase === 'Inconclusive' && state.doubtAt === undefined) {
    return { state: { ...state, doubtAt: now }, judged: checks.background };
  }
  if (spec?.paused || !stamped) return undefined;
  if (state.doubtAt !== undefined) {
    const { pause } = state;
    const ends = pause && !pause.over && pauseEndOf(situation) <= now;
    return ends ? { state: { ...state, pause: { ...pause, over: true } } } : undefined;
  }
  if (state.withdrawn)
    return reached && !limited ? { state: regained(state, now, hasBegun(checks.gate)) } : undefined;
  const held = limited || (isStableLost(facts, state) && !state.skip);
  const next = held ? undefined : throughGate(facts, situation, stage);
  const idles = reached && !state.idle && (held || state.proof === 'awaited');
  return next ?? (idles ? { state: { ...state, idle: true } } : undefined);
}

export function advance(facts: Facts, from: Situation): { situation: Situation; events: ReleaseEvent[] } {
  const events: ReleaseEvent[] = [];
  let situation = from;
  for (let step = nextStep(facts, situation); step; step = nextStep(facts, situation)) {
    if (step.judged) events.push(verdictEvent(step.judged));
    situation = situationOf(facts, step.state, situation);
  }
  return { situation, events };
}

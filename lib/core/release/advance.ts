/** Walks the stages of any strategy, for as long as gates open. */

import { attemptOf, type Judged, namesInStatus, objectOf } from '../analysis/check/check.ts';
import { verdictEvents } from '../analysis/check/events.ts';
import { isFailure } from '../analysis/phase.ts';
import { answerOf } from '../gates/gate.ts';
import { PRESENT, shareOf } from '../governor/shares.ts';
import { sameData } from '../kube/digest.ts';
import type { ReleaseEvent } from '../kube/write.ts';
import { bakeSecondsOf } from '../model/guard.ts';
import { projectionIn } from '../model/projection.ts';
import { withHash } from '../model/revision.ts';
import { targetOf } from '../model/route.ts';
import { isSettled, type State } from '../model/state.ts';
import type { Facts } from '../snapshot/facts.ts';
import type { Stage } from '../strategy/strategy.ts';
import { bakedIn, unbakedIn } from '../waves/milestones.ts';
import { evidentStableOf } from './belief.ts';
import { awaitsProof, checkInputOf, hasBegun } from './checks.ts';
import { abortOf, rollbackOf } from './commands.ts';
import { afterCutBake } from './cut-bake.ts';
import { hasTimedOut, timeoutMessageOf } from './progress.ts';
import { isStableLost } from './promote.ts';
import { type Situation, situationOf } from './situation.ts';
import { atStage, bakingAgain, promoted, proven, regained, settled, withNewEpoch } from './transitions.ts';
import { formerGoodOf, revisionVerdictOf } from './verdicts.ts';
import { stageAnswerOf } from './waits.ts';

const BARS_KEPT = 5;

/** The next state, and the verdict that led to it, if one did. */
interface Step {
  state: State;
  judged?: Judged;
}

function passed(facts: Facts, { state, strategy, reached, checks }: Situation): State | undefined {
  const { spec, rollout, now } = facts;
  if (awaitsProof(checks, state, strategy))
    return state.proof ? undefined : { ...atStage(state, state.stage, now), proof: 'awaited' };
  const last = state.skip !== undefined || state.stage >= (strategy?.stages.length ?? 0) - 1;
  const has = {
    pingPong: spec?.strategy.canary?.pingPong !== undefined,
    standby: strategy?.kind === 'blueGreen',
    bake: bakeSecondsOf(rollout) > 0,
  };
  if (last) {
    const done = reached ? promoted(state, now, has) : undefined;
    // The next step would disbelieve it.
    return done && evidentStableOf(facts, done) === done.stable ? done : undefined;
  }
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
  if (gate.kind === 'pause' && !state.pause)
    return reached ? { state: { ...state, pause: { reason: gate.reason, at: now } } } : undefined;
  if (checks.gate?.verdict.phase !== 'Inconclusive' || state.pause)
    return opened(stageAnswerOf(facts, situation).kind === 'open', checks.gate);
  const reason = gate.kind === 'analysis' ? 'InconclusiveAnalysisRun' : 'InconclusiveExperiment';
  const held = gate.kind === 'analysis' ? state : withNewEpoch(state, now);
  return { state: { ...held, pause: { reason, at: now } }, judged: checks.gate };
}

/** The first gate to have failed: a guard, the background analysis, or that of the stage. */
function failedGateOf(
  facts: Facts,
  { state, checks, guarding }: Situation,
): { cause: string; judged?: Judged } | undefined {
  if (guarding.failure) return { cause: guarding.failure };
  for (const judged of [checks.background, checks.gate]) {
    const answer = answerOf({ kind: 'background' }, { facts, state, exposed: guarding.exposed, judged });
    if (answer.kind === 'fail') return { cause: answer.cause, judged };
  }
  return undefined;
}

/** A failure is a rollback. A bake that has none to make, or was inconclusive, starts again: followers trust its end. */
function baked(facts: Facts, situation: Situation): Step | undefined {
  const { state, guarding, checks } = situation;
  const failed = failedGateOf(facts, situation);
  // One that is still draining is named, or the rollback would count as a repeat until its pods had gone.
  const former = failed && formerGoodOf(facts.revisions, state);
  const named = former?.size ? former.number : undefined;
  const back = failed && rollbackOf(facts, state, named, `it failed while baking: ${failed.cause}`);
  if (typeof back === 'object') return { state: back, judged: failed?.judged };
  if (guarding.waits.length > 0 || facts.unread.size > 0) return undefined;
  const doubted = failed || checks.background?.verdict.phase === 'Inconclusive';
  return {
    state: doubted && bakeSecondsOf(facts.rollout) > 0 ? bakingAgain(state, facts.now) : bakedIn(state),
  };
}

/** Time at a guard does not count against the progress deadline, and a write from before it may still be under way. */
function withBars({ now }: Facts, { state, barred, guarding }: Situation): State | undefined {
  const gates = barred ? guarding.waits.flatMap(({ gate }) => gate ?? []).slice(0, BARS_KEPT) : [];
  if (sameData(gates, state.barred ?? [])) return undefined;
  const turns = !state.abort && !isSettled(state) && (gates.length === 0 || !state.barred);
  return { ...(turns ? withNewEpoch(state, now) : state), barred: gates.length > 0 ? gates : undefined };
}

/** The standby's turn ends when a later release has taken the preview Service. */
function isStandbyOver({ state, routes }: Situation): boolean {
  if (!state.standby || isSettled(state) || state.standby === state.candidate) return false;
  return [...routes.values()].some(
    ({ role, named, value }) => named && role === 'preview' && targetOf(value) === state.candidate,
  );
}

/** A failed check aborts whatever else is wrong. With no spec to name the checks, the last status does. */
function failureOf(facts: Facts, situation: Situation): Step | undefined {
  const { rollout, checkObjects } = facts;
  const { state, strategy, guarding } = situation;
  const { cause, judged } = failedGateOf(facts, situation) ?? {};
  if (cause) {
    const hook = guarding.hook && objectOf(guarding.hook.check, checkInputOf(facts, state));
    return { state: { ...abortOf(facts, state, { cause }), hookFailed: hook?.metadata.uid }, judged };
  }
  const shown = projectionIn(rollout.status);
  const current =
    shown?.revision === state.revision &&
    shown.stage === state.stage &&
    sameData(shown.attempts, state.attempts);
  if (strategy || state.skip || !current) return undefined;
  // After a retry, that status still names the runs of the attempt before.
  const failed = [...checkObjects.runs, ...checkObjects.experiments]
    .filter((object) => attemptOf(object, checkInputOf(facts, state)) >= Math.min(...state.attempts))
    .find(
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

/** A first deploy is stable at once, but good only when it has served. The next release may have begun by then. */
function isNewlyGood({ revisions }: Facts, { state, routes, reached }: Situation): boolean {
  const verdict = revisionVerdictOf(revisions, state, state.stable);
  if (isSettled(state)) return reached && verdict?.outcome !== 'promoted';
  const { size = 0, available = 0 } = withHash(revisions, state.stable) ?? {};
  if (verdict || available < Math.max(1, size)) return false;
  const mains = [...routes.values()].filter(({ role }) => role === 'main');
  return mains.every((route) => shareOf({ routes }, state.stable, route, PRESENT) > 0);
}

function nextStep(facts: Facts, situation: Situation): Step | undefined {
  const { state, stage, checks, governed, stamped, reached, limited } = situation;
  const { now, spec } = facts;
  if (isStandbyOver(situation)) return { state: { ...state, standby: undefined } };
  if (!facts.blind && isNewlyGood(facts, situation)) return { state: proven(state) };
  const over = isSettled(state) || state.abort;
  const failure = over ? undefined : failureOf(facts, situation);
  if (failure || (facts.blind && !over)) return failure;
  const cut = afterCutBake(facts, situation);
  if (cut) return { state: cut };
  const bars = withBars(facts, situation);
  if (bars) return { state: bars };
  // A release that has been taken back cut stable's bake short.
  if (isSettled(state) && state.bake === undefined && unbakedIn(state))
    return { state: bakingAgain(state, now) };
  if (over) return state.bake === undefined ? undefined : baked(facts, situation);
  // A first deploy under a guard is stable once it has been let in.
  if (state.stable === '')
    return !situation.barred && withHash(facts.revisions, state.candidate)
      ? { state: settled(withNewEpoch(state, now), now) }
      : undefined;
  if (!state.withdrawn && !reached && hasCollapsed(facts, situation))
    return { state: { ...withNewEpoch(state, now), withdrawn: true } };
  if (!stage) return undefined;
  if (state.idle && !reached && !governed.awaitsDrain)
    return { state: { ...state, idle: undefined, since: now } };
  if (!state.idle && !reached && governed.awaitsDrain) return { state: { ...state, idle: true } };
  if (spec?.progressDeadlineAbort && hasTimedOut(facts, situation))
    return { state: abortOf(facts, state, { cause: timeoutMessageOf(facts, situation) }) };
  if (checks.background?.verdict.phase === 'Inconclusive' && state.doubtAt === undefined) {
    return { state: { ...state, doubtAt: now }, judged: checks.background };
  }
  if (spec?.paused || !stamped) return undefined;
  if (state.doubtAt !== undefined) {
    const { pause } = state;
    const ends =
      pause && !pause.over && stage.gate.kind === 'pause' && stageAnswerOf(facts, situation).kind === 'open';
    return ends ? { state: { ...state, pause: { ...pause, over: true } } } : undefined;
  }
  if (state.withdrawn)
    return reached && !limited ? { state: regained(state, now, hasBegun(checks.gate)) } : undefined;
  const held = limited || (isStableLost(facts, state) && !state.skip);
  const next = held ? undefined : throughGate(facts, situation, stage);
  const idles = reached && !state.idle && (held || state.proof === 'awaited');
  return next ?? (idles ? { state: { ...state, idle: true } } : undefined);
}

/** `trail` has every situation on the way, the first and the last too. */
export function advance(
  facts: Facts,
  from: Situation,
): { situation: Situation; events: ReleaseEvent[]; trail: Situation[] } {
  const trail = [from];
  const events: ReleaseEvent[] = [];
  let situation = from;
  for (let step = nextStep(facts, situation); step; step = nextStep(facts, situation)) {
    const { judged } = step;
    if (judged)
      events.push(...verdictEvents(judged.check, judged.verdict, checkInputOf(facts, situation.state)));
    situation = situationOf(facts, step.state, situation);
    trail.push(situation);
  }
  return { situation, events, trail };
}

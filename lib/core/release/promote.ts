/** What a promote does. One promote lifts one hold: `spec.paused`, then a doubt, then the gate. */
import { stepIndexOf } from '../model/projection.ts';
import { withHash } from '../model/revision.ts';
import { isSettled, type State } from '../model/state.ts';
import type { Facts } from '../snapshot/facts.ts';
import { finalStageOf } from '../strategy/compile.ts';
import { measuredAgain, skippedTo, skipping } from './transitions.ts';

const SKIPS_KEPT = 10;

export const isStableLost = ({ revisions, unread }: Facts, state: State): boolean =>
  !isSettled(state) &&
  state.stable !== '' &&
  !withHash(revisions, state.stable) &&
  !unread.has('replicaSets');

/** To end a pause is to pass it. So is the last gate passed, once only a proof is awaited. */
function passingOver(state: State, to?: number): State {
  const passed = state.proof === 'awaited' || (state.pause && !state.pause.reason.startsWith('Inconclusive'));
  const from = state.stage + (passed ? 1 : 0);
  if (to !== undefined && to <= from) return state;
  return {
    ...state,
    skipped: [...(state.skipped ?? []), to === undefined ? [from] : [from, to]].slice(-SKIPS_KEPT),
  };
}

export function fullyPromoted({ resolved: { spec }, now }: Facts, state: State): State {
  return spec && state.skip !== 'full'
    ? skipping(passingOver(state), 'full', finalStageOf(spec), now)
    : state;
}

/** Why a plain promote passes no gate now, if that is so. */
export function barrierOf(facts: Facts, state: State): string | undefined {
  if (state.abort) return 'is aborted; retry it, or promote it in full';
  if (state.barred) return `is held by ${state.barred.join(' and ')}, which no promote passes`;
  if (isStableLost(facts, state))
    return "has lost its stable revision's ReplicaSet; apply the stable template again, or promote it in full";
  return (
    state.withdrawn &&
    `has a candidate that lost its pods, and must regain its traffic first; wait, or abort it`
  );
}

/** Opens the gates before a stage. The wait for a background analysis's first result is a hold of its own. */
export function openedTo({ resolved: { spec }, now }: Facts, state: State, wanted: number): State {
  const final = spec ? finalStageOf(spec) : state.stage + 1;
  if (state.proof === 'awaited') return { ...skippedTo(state, final, now), proof: 'waived' };
  const stage = spec?.strategy.blueGreen ? wanted : Math.min(wanted, final);
  const proves = stage === final && spec?.strategy.canary?.analysis?.templates?.length;
  const marked = passingOver(state, stage);
  return proves ? { ...skippedTo(marked, final - 1, now), proof: 'awaited' } : skippedTo(marked, stage, now);
}

/** The next state, or why the promote does not apply. */
export function promotedBy(
  facts: Facts,
  state: State,
  { full, step, beforeAbort }: { full?: boolean; step?: number; beforeAbort?: boolean },
): State | string {
  const { resolved, rollout, now } = facts;
  // The release is frozen, so a promote would take effect whenever someone came to mend the spec.
  const [problem = resolved.problems[0]] = facts.problems;
  if (!resolved.spec || facts.problems.length > 0) return `has an invalid spec (${problem})`;
  const index = stepIndexOf(state, resolved.spec);
  if (step !== undefined && step !== index)
    return `is ${index === undefined ? 'not at any step' : `at step ${index}`}, not at step ${step}`;
  if (beforeAbort && state.abort) return 'was aborted while this promote was on its way; look at it again';
  if (full && !isSettled(state)) return fullyPromoted(facts, state);
  if (rollout.spec.paused === true) return state;
  if (isSettled(state)) return 'is already fully promoted';
  const barrier = barrierOf(facts, state);
  if (barrier) return barrier;
  if (state.doubtAt !== undefined) return measuredAgain(state, now);
  // Only a promote that names its step may skip one, or a repeated request would skip the gates after its own.
  const skips = step !== undefined && state.stage < finalStageOf(resolved.spec);
  if (state.pause || state.proof === 'awaited' || skips) return openedTo(facts, state, state.stage + 1);
  return 'is not paused; wait until it is, name the step to skip, or promote it in full';
}

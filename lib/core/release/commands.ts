/** What people ask of a release, by editing status or through the API. Each applies at most once (law 6). */

import { digestOf, sameData } from '../kube/digest.ts';
import { Refusal } from '../kube/refusal.ts';
import type { Command } from '../model/command.ts';
import { editsIn, stepIndexOf } from '../model/projection.ts';
import { isPaused, isSettled, type State } from '../model/state.ts';
import type { Facts } from '../snapshot/facts.ts';
import { finalStageOf } from '../strategy/compile.ts';
import { aborted, restarted, resumed, skippedTo, skipping, withNewEpoch } from './transitions.ts';

const KEYS_KEPT = 20;
const SENDER_LENGTH = 200;

function fullyPromoted({ resolved: { spec }, now }: Facts, state: State): State {
  return spec && state.skip !== 'full' ? skipping(state, 'full', finalStageOf(spec), now) : state;
}

/** Consumes the edits that the kubectl plugin or Argo CD made to status. */
export function withEdits(facts: Facts, state: State): State {
  const { rollout, resolved, now } = facts;
  const edits = editsIn(rollout.status, state);
  if (!edits) return state;
  const { projection, seen, abort, retry, full, resume, index } = edits;
  // The turn rises even if nothing else does, so that the next status is told from this one.
  const next = { ...state, seen, turn: state.turn + 1 };
  if (projection.revision !== state.revision || isSettled(state)) return next;
  if (abort) return state.abort ? next : aborted(next, now);
  if (full) return fullyPromoted(facts, next);
  if (retry) return state.abort ? restarted(next, now) : next;
  if (state.abort || projection.stage !== state.stage || !sameData(projection.attempts, state.attempts))
    return next;
  const stage = Math.min(index ?? 0, resolved.spec ? finalStageOf(resolved.spec) : state.stage + 1);
  if (stage > state.stage) return skippedTo(next, stage, now);
  return resume && isPaused(state) ? resumed(next, now) : next;
}

export const hasApplied = (state: State, { key }: Command): boolean => state.keys.includes(digestOf(key));

function promotedBy(
  facts: Facts,
  state: State,
  { full, step }: Extract<Command, { verb: 'promote' }>,
): State | string {
  const { resolved, rollout, now } = facts;
  if (!resolved.spec) return `has an invalid spec (${resolved.problems[0]})`;
  const index = stepIndexOf(state, resolved.spec);
  if (step !== undefined && step !== index)
    return `is ${index === undefined ? 'not at any step' : `at step ${index}`}, not at step ${step}`;
  const held = rollout.spec.paused === true;
  if (isSettled(state)) return held ? state : 'is already fully promoted';
  if (full) return fullyPromoted(facts, state);
  if (state.abort) return held ? state : 'is aborted; retry it, or promote it in full';
  if (state.pause) return skippedTo(state, state.stage + 1, now);
  if (isPaused(state)) return resumed(state, now);
  if (held) return state;
  // Only a promote that names its step may skip one, or a repeated request would skip the gates after its own.
  if (step !== undefined && state.stage < finalStageOf(resolved.spec))
    return skippedTo(state, state.stage + 1, now);
  return 'is not paused; wait until it is, name the step to skip, or promote it in full';
}

/** The next state, or why the command does not apply. */
function outcomeOf(facts: Facts, state: State, command: Command): State | string {
  if (command.revision !== undefined && command.revision !== state.revision) {
    return `is at revision ${state.revision}, not ${command.revision}`;
  }
  if (command.verb === 'promote') return promotedBy(facts, state, command);
  if (command.verb === 'abort') {
    if (isSettled(state)) return 'is fully promoted, so there is no release to abort; use undo to go back';
    return state.abort ? state : aborted(state, facts.now);
  }
  if (command.verb !== 'retry') return state;
  if (state.abort) return restarted(state, facts.now);
  return state.routes.some(({ reverts }) => reverts)
    ? withNewEpoch(state, facts.now)
    : 'is not aborted, so there is nothing to retry';
}

export function refusalOf({ rollout: { metadata } }: Pick<Facts, 'rollout'>, predicate: string): Refusal {
  return new Refusal(409, `${metadata.namespace}/${metadata.name} ${predicate}`);
}

/** Throws a `Refusal` if the Rollout is not where the command needs it to be. */
export function withCommand(facts: Facts, state: State, command: Command): State {
  const next = outcomeOf(facts, state, command);
  if (typeof next === 'string') throw refusalOf(facts, next);
  return {
    ...next,
    keys: [digestOf(command.key), ...state.keys].slice(0, KEYS_KEPT),
    command: { verb: command.verb, sender: command.sender.slice(0, SENDER_LENGTH), at: facts.now },
  };
}

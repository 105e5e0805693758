/** What people ask of a release, by editing status or through the API. Each applies at most once (law 6). */

import { digestOf, sameData } from '../kube/digest.ts';
import { Refusal } from '../kube/refusal.ts';
import { type Command, MAX_REASON_LENGTH, MAX_SENDER_LENGTH, verbOf } from '../model/command.ts';
import { type Edits, editsIn } from '../model/projection.ts';
import { withHash } from '../model/revision.ts';
import { isSettled, type State } from '../model/state.ts';
import type { Facts } from '../snapshot/facts.ts';
import { finalStageOf } from '../strategy/compile.ts';
import { barrierOf, fullyPromoted, openedTo, promotedBy } from './promote.ts';
import { isGoingBack, isSettling, rollbackTargetOf, undoTargetOf } from './rollback.ts';
import { aborted, measuredAgain, restarted, rolledBack, withNewEpoch } from './transitions.ts';

const KEYS_KEPT = 20;
const SENDER_LENGTH = 200;

/** The pods' error is kept, for they are about to go. */
export const abortOf = (
  { revisions, now }: Facts,
  state: State,
  why: { cause?: string; condemned?: boolean },
): State =>
  aborted(state, now, {
    ...why,
    problem: withHash(revisions, state.candidate)?.problem,
    after: state.abort ? undefined : state.epoch,
  });

export function rollbackOf(facts: Facts, state: State, toRevision?: number, why?: string): State | string {
  const to = rollbackTargetOf(facts, state, toRevision);
  if (typeof to === 'string') return to;
  if (to.hash === state.stable) return abortOf(facts, state, {});
  return rolledBack(state, facts.now, to, facts.rollout.spec?.strategy?.canary?.pingPong !== undefined, why);
}

/** An abort that comes while a promotion is settling or baking is a rollback. */
function abortedBy(facts: Facts, state: State): State | string {
  if (!isSettled(state)) return state.abort ? state : abortOf(facts, state, { condemned: true });
  if (isSettling(facts, state) || state.bake !== undefined) return rollbackOf(facts, state);
  if (isGoingBack(facts, state)) return 'is already going back to its stable revision';
  return 'is fully promoted, so there is no release to abort; use rollback to go back';
}

/** The state after an edit to a status of this revision, unless the edit is dropped. */
function editedBy(facts: Facts, state: State, edits: Edits): State | string | undefined {
  const { projection, abort, retry, full, resume, index = 0 } = edits;
  const { resolved, now } = facts;
  if (abort) return abortedBy(facts, state);
  if (isSettled(state)) return undefined;
  if (retry && !full) return state.abort && restarted(state, now);
  if (!sameData(projection.attempts, state.attempts) || (state.abort && !projection.abort)) return undefined;
  const moved = projection.stage !== state.stage || projection.proof !== state.proof;
  // Steps that pass by themselves do not void a full promotion, but a pause that someone else has ended does.
  if (full) return moved && projection.paused ? undefined : fullyPromoted(facts, state);
  // The plugin's promote clears `spec.paused` and the gate's pause at once. It is to lift only the first.
  if (moved || projection.held || barrierOf(facts, state)) return undefined;
  // Whoever lowers the index clears the pause too, and means anything but to go on.
  if (edits.index !== undefined && edits.index < state.stage) return undefined;
  if (state.doubtAt !== undefined) return resume ? measuredAgain(state, now) : undefined;
  const stage = Math.min(index, resolved.spec ? finalStageOf(resolved.spec) : Infinity);
  if (stage > state.stage) return openedTo(facts, state, stage);
  if (!resume || !state.pause) return undefined;
  return state.pause.reason.startsWith('Inconclusive')
    ? measuredAgain(state, now)
    : openedTo(facts, state, state.stage + 1);
}

/** Consumes the edits that the kubectl plugin or Argo CD made to status. */
export function withEdits(facts: Facts, state: State): State {
  const edits = editsIn(facts.rollout.status, state);
  if (!edits) return state;
  // The turn rises even if nothing else does, so that the next status is told from this one.
  const seen = { ...state, seen: edits.seen, turn: state.turn + 1 };
  const next = edits.projection.revision === state.revision ? editedBy(facts, seen, edits) : undefined;
  return typeof next === 'object' ? next : seen;
}

export const hasApplied = (state: State, { key }: Command): boolean => state.keys.includes(digestOf(key));

/** Two digests: of the attempt, and of the gate with its holds. */
export function pinOf({ rollout }: Facts, state: State): string {
  const { revision, attempts, stable, stage, abort, skip, pause, doubtAt, proof } = state;
  const holds = [abort, doubtAt, rollout.spec?.paused, pause?.reason.startsWith('Inconclusive')].map(Boolean);
  return `${digestOf([revision, attempts[1]])}.${digestOf([attempts[0], stable, stage, skip, proof, holds])}`;
}

export function isPinnedHere(
  facts: Facts,
  state: State,
  { verb, pin }: Pick<Command, 'verb' | 'pin'>,
): boolean {
  if (pin === undefined) return true;
  const here = pinOf(facts, state);
  // A release that has merely moved on since the person looked is all the more reason to stop it.
  const forward = verb === 'promote' || verb === 'retry' || verb === 'resume';
  return forward ? pin === here : pin.split('.')[0] === here.split('.')[0];
}

/** The next state, or why the command does not apply. */
export function stateAfter(facts: Facts, state: State, command: Command): State | string {
  if (command.revision !== undefined && command.revision !== state.revision)
    return `is at revision ${state.revision}, not ${command.revision}`;
  if (!isPinnedHere(facts, state, command)) return 'has moved on since it was shown; look at it again';
  switch (command.verb) {
    case 'promote':
      return promotedBy(facts, state, command);
    case 'abort':
      return abortedBy(facts, state);
    case 'rollback':
      return rollbackOf(facts, state, command.toRevision);
    case 'undo': {
      const to = undoTargetOf(facts, state, command.toRevision);
      return typeof to === 'string'
        ? to
        : { ...state, undoTo: to.hash, undoBy: command.sender.slice(0, MAX_SENDER_LENGTH) };
    }
    case 'resume':
      return facts.rollout.spec?.paused
        ? state
        : 'does not have spec.paused set, so there is nothing to resume; promote passes a gate';
    case 'retry':
      if (state.abort) return restarted(state, facts.now);
      return state.routes.some(({ reverts }) => reverts)
        ? withNewEpoch(state, facts.now)
        : 'is not aborted, so there is nothing to retry';
    default:
      return state;
  }
}

export function refusalOf({ rollout: { metadata } }: Pick<Facts, 'rollout'>, predicate: string): Refusal {
  return new Refusal(409, `${metadata.namespace}/${metadata.name} ${predicate}`);
}

/** Throws a `Refusal` if the Rollout is not where the command needs it to be. */
export function withCommand(facts: Facts, state: State, command: Command): State {
  const next = stateAfter(facts, state, command);
  if (typeof next === 'string') throw refusalOf(facts, next);
  const { sender, reason } = command;
  return {
    ...next,
    keys: [digestOf(command.key), ...state.keys].slice(0, KEYS_KEPT),
    command: {
      verb: verbOf(command),
      sender: sender.slice(0, SENDER_LENGTH),
      reason: reason?.slice(0, MAX_REASON_LENGTH),
      at: facts.now,
    },
  };
}

/** Who sent the candidate. */
import { UNKNOWN_SENDER } from '../model/command.ts';
import { ownProjectionIn } from '../model/projection.ts';
import { originOf, sentOn } from '../model/sent.ts';
import { isSettled, type State } from '../model/state.ts';
import type { Facts } from '../snapshot/facts.ts';

const known = (sender: string | undefined): string | undefined =>
  sender === UNKNOWN_SENDER ? undefined : sender;

/**
 * A revision's author is settled as it begins, and no later command or apply changes that. Status keeps the name too,
 * so it outlives the state.
 */
export function withAuthor(facts: Facts, before: State, followed: State): State {
  const { rollout, workload, problems, blind } = facts;
  // Whoever points `workloadRef` at a template sends it, whoever wrote it.
  const pointer = workload && problems.length === 0 && !blind ? originOf(rollout) : undefined;
  const pointed = pointer && pointer.id !== followed.pointed ? pointer : undefined;
  const state = pointed ? { ...followed, pointed: pointed.id } : followed;
  if (state.revision === before.revision) {
    const shown = ownProjectionIn(rollout.status);
    const author = shown?.revision === state.revision ? shown.author : undefined;
    return author && author !== state.author ? { ...state, author } : state;
  }
  const begun = { ...state, undoBy: undefined };
  if (state.undoTo === state.candidate && state.undoBy) return { ...begun, author: known(state.undoBy) };
  const holder = workload ?? rollout;
  const { origin } = sentOn(holder) ?? {};
  // kubectl leaves the annotation as it is, even when it changes the template and later changes it back.
  const unbroken = origin?.id !== state.origin || origin?.sender === state.author;
  // New values under a template that is already out are not its sender's doing, and nothing says whose they are.
  const reconfigured = isSettled(before) && before.config !== state.config && origin?.id === state.origin;
  const holds = origin && unbroken && !reconfigured && originOf(holder) !== undefined;
  return { ...begun, author: known((pointed ?? (holds ? origin : undefined))?.sender), origin: origin?.id };
}

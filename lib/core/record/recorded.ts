/**
 * The record goes in the write of the state, and in no other. So it costs no request, and an invocation that dies,
 * repeats or loses a race records nothing twice.
 */
import { RECORD, STATE } from '../kube/keys.ts';
import type { Instant, KubeObject } from '../kube/kube.ts';
import { marked } from '../kube/metadata.ts';
import type { ReleaseEvent } from '../kube/write.ts';
import type { Command } from '../model/command.ts';
import { ownProjectionIn } from '../model/projection.ts';
import { MAX_COUNT, type ReleaseRecord, recordIn } from '../model/record.ts';
import { sentOn } from '../model/sent.ts';
import type { State } from '../model/state.ts';
import { isTrusted } from '../release/recover.ts';
import type { Situation } from '../release/situation.ts';
import type { Facts } from '../snapshot/facts.ts';
import { encodeRecord, roomBeside } from './bound.ts';
import { type Draft, entryOf, eventOf } from './entry.ts';
import { gateDrafts } from './gates.ts';
import { outcomeDrafts, releaseDrafts, supersededDrafts } from './outcomes.ts';
import { commandDraft, editDraft, statusEditDrafts } from './senders.ts';

/** The states that one step went through. */
export interface Course {
  stored?: State;
  /** Recovered, then brought up to date with the spec, then with the edits to status. */
  before: State;
  followed: State;
  edited: State;
  commands: readonly Command[];
  /** From the one that the commands left to the last. */
  trail: readonly Situation[];
}

export interface Recorded {
  state: State;
  /** The annotation to write, and then those to make do with if the server refuses it. Undefined removes it. */
  texts: readonly (string | undefined)[];
  events: readonly ReleaseEvent[];
}

function recoveryDrafts(facts: Facts, { stored, before }: Course): Draft[] {
  if (isTrusted(facts, stored)) return outcomeDrafts(facts, stored, before);
  const message = 'the state was lost or put back, and has been rebuilt; entries may be missing';
  return ownProjectionIn(facts.rollout.status) ? [{ revision: before.revision, kind: 'gap', message }] : [];
}

function draftsOf(
  facts: Facts,
  course: Course,
  edits: readonly Draft[],
  known: ReleaseRecord['standing'],
): Pick<ReleaseRecord, 'standing'> & { drafts: Draft[] } {
  const { before, followed, edited, commands, trail } = course;
  const isEarlier = ({ revision }: Draft): boolean => revision !== followed.revision;
  const drafts = [
    ...recoveryDrafts(facts, course),
    ...edits.filter(isEarlier),
    ...supersededDrafts(before, followed),
    ...edits.filter((edit) => !isEarlier(edit)),
    ...releaseDrafts(facts, before, followed),
    ...outcomeDrafts(facts, before, followed),
    ...statusEditDrafts(facts, followed, edited),
    ...outcomeDrafts(facts, followed, edited),
    ...commands.map((command) => commandDraft(command, edited.revision)),
  ];
  let [last, standing] = [edited, before.revision === followed.revision ? known : []];
  for (const [index, situation] of trail.entries()) {
    const gates = gateDrafts(facts, situation, standing, index > 0);
    const isEnd = ({ result }: Draft): boolean => result !== 'waiting';
    // A promotion comes after the gates that it passed, and before the bake that it begins.
    const outcomes = outcomeDrafts(facts, last, situation.state);
    drafts.push(
      ...(outcomes.length > 0
        ? [...gates.drafts.filter(isEnd), ...outcomes, ...gates.drafts.filter((one) => !isEnd(one))]
        : gates.drafts),
    );
    [last, standing] = [situation.state, gates.standing];
  }
  return { drafts, standing };
}

/** An edit is met on its object and again as a command, and an approval again if the state is lost. */
function unrecorded(drafts: readonly Draft[], { entries }: ReleaseRecord, seen: readonly string[]): Draft[] {
  const ids = new Set([...seen, ...entries.map(({ id }) => id)]);
  return drafts.filter(({ id }) => id === undefined || (!ids.has(id) && ids.add(id)));
}

/** `state` is what the step is to store. */
export function recorded(facts: Facts, course: Course, state: State): Recorded {
  const { rollout, workload, now } = facts;
  const { stored, before, followed } = course;
  const { annotations } = rollout.metadata;
  const present = annotations?.[RECORD];
  if (state === stored) return { state, texts: [present], events: [] };
  // The record gives way, and the way back does not (law 8).
  const last = state.abort || state.skip === 'rollback' ? [present, undefined] : [present];
  const record = recordIn(rollout);
  if (!record) return { state, texts: [...new Set(last)], events: [] };

  const sents = [rollout, workload].flatMap((holder) => sentOn(holder) ?? []);
  const edits = sents.map((sent) => editDraft(sent, before, followed));
  const { drafts, standing } = draftsOf(facts, course, edits, record.standing);
  const added = unrecorded(drafts, record, stored?.sent ?? []).map((draft) => entryOf(draft, now));
  const entries = [...record.entries, ...added];
  const made = Math.min(MAX_COUNT, record.dropped + entries.length);
  const sent = facts.unread.has('workload') ? stored?.sent : [...new Set(sents.map(({ id }) => id))];
  const counted = { ...state, recorded: made || undefined, sent: sent?.length ? sent : undefined };
  const room = roomBeside({ ...annotations, [STATE]: JSON.stringify(counted) });
  const text =
    made > 0 || standing.length > 0
      ? encodeRecord({ ...record, entries, standing }, state.revision, room)
      : present;
  return { state: counted, texts: [...new Set([text, ...last])], events: added.map(eventOf) };
}

/** A Rollout with one more command in its record, for a write that is not a step's. */
export function withEntry<T extends KubeObject>(rollout: T, draft: Draft, now: Instant): T {
  const record = recordIn(rollout);
  if (!record) return rollout;
  const entries = [...record.entries, entryOf(draft, now)];
  const room = roomBeside(rollout.metadata.annotations ?? {});
  return marked(rollout, 'annotations', {
    [RECORD]: encodeRecord({ ...record, entries }, draft.revision, room),
  });
}

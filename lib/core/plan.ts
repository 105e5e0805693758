/** One step, with no I/O, clock or chance: recover state, read commands, advance, govern, project status. */

import { checksOf, unsettled } from './analysis/check/check.ts';
import type { Instant } from './kube/kube.ts';
import type { Write } from './kube/write.ts';
import type { Command } from './model/command.ts';
import { bakeSecondsOf } from './model/guard.ts';
import { ownProjectionIn } from './model/projection.ts';
import { isOfState, withFailures } from './model/refusals.ts';
import { STATE_VERSION, type State, storedIn } from './model/state.ts';
import { concluded } from './plans/concluded.ts';
import { adopting, allowedOf, blocked, leaving, unrecorded } from './plans/halted.ts';
import type { Plan } from './plans/plan.ts';
import { recorded } from './record/recorded.ts';
import { advance } from './release/advance.ts';
import { withApprovals } from './release/approvals.ts';
import { withAuthor } from './release/author.ts';
import { believed } from './release/belief.ts';
import { hasApplied, withCommand, withEdits } from './release/commands.ts';
import { type Effects, effectsOf } from './release/effects.ts';
import { commandEvent, eventsOf } from './release/events.ts';
import { followed } from './release/follow.ts';
import { isOpening, withLacks } from './release/lacks.ts';
import { numbered, recordOf, withRules } from './release/record.ts';
import { isTrusted, recovered } from './release/recover.ts';
import { type Situation, situationOf } from './release/situation.ts';
import { specEditOf } from './release/spec-commands.ts';
import { withReverts } from './routes/reverts.ts';
import { namesCopies } from './snapshot/config.ts';
import { type Facts, factsOf } from './snapshot/facts.ts';
import { guardsOf } from './snapshot/guards.ts';
import type { Snapshot } from './snapshot/snapshot.ts';
import { invalidClaim } from './status/phase.ts';
import { milestonesOf } from './waves/milestones.ts';
import { adoptions } from './workload/replica-sets.ts';

/** A change in a route counts against another writer only while Sluice itself has been asking for the same. */
function withRevertCounts(facts: Facts, stored: State | undefined, state: State): Situation {
  const situation = situationOf(facts, state);
  const steady = stored?.epoch === state.epoch && stored.stage === state.stage && situation.stamped;
  const routes = steady
    ? withReverts(stored.routes, situation.state.routes, situation.governed, facts)
    : undefined;
  return routes ? situationOf(facts, { ...situation.state, routes }, situation) : situation;
}

/** Whether no state can be written, or rebuilt from what could be read. */
function isHalted(facts: Facts, stored: State | undefined): boolean {
  const { rollout, blind, failures = [] } = facts;
  if (rollout.metadata.deletionTimestamp) return blind || failures.length > 0;
  return failures.some(isOfState) || (blind && !isTrusted(facts, stored) && !ownProjectionIn(rollout.status));
}

/** Set before the first run is made, and kept until the last is known to be wound up. */
function hasTrials(
  { checkObjects, unread, routerInput }: Facts,
  { state, stage }: Situation,
): true | undefined {
  const named = (stage !== undefined || state.bake !== undefined) && checksOf(routerInput.rollout).length > 0;
  return named || unsettled(checkObjects) || (unread.size > 0 && state.trials) || undefined;
}

/** An older Sluice would forget a guard, a bake or tracked config. While policies cannot be read, theirs cannot be told. */
function formatOf({ guards, policies, rollout, workload }: Facts, { v, config }: State): State['v'] {
  if (config || namesCopies({ rollout, workload })) return STATE_VERSION;
  const known = policies?.failure ? guardsOf({ rollout }) : guards;
  if (known.length > 0 || bakeSecondsOf(rollout) > 0) return STATE_VERSION;
  return policies?.failure ? v : 1;
}

function stepped(facts: Facts, stored: State | undefined, orphans: readonly Write[], sent?: Command): Plan {
  const { now, failures = [], stale } = facts;
  const known = believed(facts, recovered(facts, stored));
  const before = { ...known, refusals: withFailures(known.refusals, failures, now) };
  const authored = withAuthor(facts, before, followed(facts, before));
  const touched = withEdits(facts, authored);
  const { state: edited, signings } = withApprovals(facts, touched);
  const command = sent && !hasApplied(edited, sent) ? sent : undefined;
  const ordered = command ? withCommand(facts, edited, command) : edited;
  const opening = isOpening(facts, stored, before, ordered);
  const asked = withLacks(facts, ordered, opening);
  const edit = command && specEditOf(facts, asked, command);
  const current = stale
    ? { ...situationOf(facts, asked), state: asked }
    : withRevertCounts(facts, stored, asked);
  // A spec that is about to change opens no gate and moves nothing. Nor does a stale read.
  const recordOnly = edit !== undefined || stale;
  const { situation, events, trail } = recordOnly
    ? { situation: current, events: [], trail: [current] }
    : advance(facts, current);

  const next = {
    ...situation.state,
    v: formatOf(facts, situation.state),
    milestones: milestonesOf(facts, situation.state),
    trials: hasTrials(facts, situation),
  };
  const commands = command ? [...signings, command] : signings;
  const course = { stored, before, followed: authored, edited: touched, commands, trail };
  const kept = recorded(facts, course, withRules(facts, stored, numbered(facts, stored, next)));
  const { state } = kept;
  const told = [
    ...signings.map((signing) => commandEvent(signing, edited)),
    ...(command ? [commandEvent(command, asked)] : []),
    ...[...events, ...eventsOf(facts, before, state, situation)].map((one) => ({
      ...one,
      sender: command?.sender,
    })),
    ...kept.events,
  ];
  const record = recordOf(facts, stored, state, told, command && { fields: edit?.fields }, kept.texts);
  const final = { ...situation, state: { ...situation.state, seq: state.seq, turn: state.turn } };
  const effects: Effects = recordOnly
    ? { writes: edit?.write ? [edit.write] : [], wanted: [] }
    : effectsOf(facts, final);
  return {
    ...concluded(facts, final, record, { ...effects, wanted: [...orphans, ...effects.wanted] }),
    opening,
    commanded: command !== undefined,
    commandWrite: edit?.write,
  };
}

/** Throws a `Refusal` if the command does not apply. One that has been applied before is passed over. */
export function plan(snapshot: Snapshot, now: Instant, sent?: Command): Plan {
  const facts = factsOf(snapshot, now);
  const { state: stored, newerVersion } = storedIn(snapshot.rollout);
  if (newerVersion) {
    const message = `its state has format ${newerVersion}, and this Sluice reads up to ${STATE_VERSION}; upgrade Sluice`;
    return blocked(facts, { type: 'InvalidSpec', status: true, reason: 'NewerState', message }, sent);
  }
  if (isHalted(facts, stored)) return unrecorded(facts, stored, sent);
  if (snapshot.rollout.metadata.deletionTimestamp) return leaving(facts, stored, sent);
  const orphans = adoptions(facts);
  const adoptable = allowedOf(facts, stored, orphans);
  if (adoptable.length > 0) return adopting(facts, stored, adoptable);
  if (!stored && facts.problems.length > 0 && (!facts.resolved.spec || facts.revisions.length === 0))
    return blocked(facts, invalidClaim(facts, facts.problems), sent);
  return stepped(facts, stored, orphans, sent);
}

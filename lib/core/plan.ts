/** One step, with no I/O, clock or chance: recover state, read commands, advance, govern, project status. */
import { checksOf, unsettled } from './analysis/check/check.ts';
import type { RolloutStatus } from './api/rollout.ts';
import type { Instant } from './kube/kube.ts';
import { Refusal } from './kube/refusal.ts';
import type { Write } from './kube/write.ts';
import type { Command } from './model/command.ts';
import { notesOf, ownProjectionIn } from './model/projection.ts';
import { isOfState, Refusals, withFailures } from './model/refusals.ts';
import { STATE_VERSION, type State, storedIn } from './model/state.ts';
import { isForCluster, isForPerson, type Wait } from './model/wait.ts';
import { advance } from './release/advance.ts';
import { hasApplied, refusalOf, withCommand, withEdits } from './release/commands.ts';
import { deletionOf } from './release/deletion.ts';
import { type Effects, effectsOf } from './release/effects.ts';
import { commandEvent, eventsOf } from './release/events.ts';
import { followed, replicasOf } from './release/follow.ts';
import { progressDeadlineOf } from './release/progress.ts';
import { numbered, recordOf, withRules } from './release/record.ts';
import { isTrusted, recovered } from './release/recover.ts';
import { type Situation, situationOf } from './release/situation.ts';
import { specEditOf } from './release/spec-commands.ts';
import { distinct, hindrancesOf, steadied, waitsOf } from './release/waits.ts';
import { totalMarkOf } from './rest.ts';
import { withReverts } from './routes/reverts.ts';
import { type Facts, factsOf } from './snapshot/facts.ts';
import type { Snapshot } from './snapshot/snapshot.ts';
import type { Claim } from './status/conditions.ts';
import { invalidClaim } from './status/phase.ts';
import { blockedStatusOf, hinderedStatusOf, statusOf, statusWrites } from './status/status.ts';
import { adoptions } from './workload/replica-sets.ts';

/** What one step has decided: the next state, the writes, what it waits for and when to wake. */
export interface Plan {
  facts: Facts;
  /** Absent if there is no state to go by. */
  situation?: Situation;
  state?: State;
  /** Applied in order, stopping at the first failure. */
  writes: readonly Write[];
  /** The first write records the command. */
  commanded?: boolean;
  /** The write that carries it out, if that is to another object. */
  commandWrite?: Write;
  /** What status is to say. It is written only by a step that has nothing else to write. */
  status(): RolloutStatus;
  waitingFor: readonly Wait[];
  wakeAt?: Instant;
  /** It waits for the cluster, and has not given up. */
  polling: boolean;
}

/** A refused write has a wake of its own. Polling beside it would cost 100 requests a minute, for good. */
const isWorthPolling = (wait: Wait): boolean =>
  isForCluster(wait) && !(wait.kind === 'refused' && wait.until);

function nextOf(times: readonly (Instant | undefined)[], now: Instant): Instant | undefined {
  const next = Math.min(...times.map((at) => (at !== undefined && at > now ? at : Infinity)));
  return next < Infinity ? next : undefined;
}

const allowedOf = (
  { failures = [], now }: Facts,
  state: State | undefined,
  writes: readonly Write[],
): Write[] => {
  const refusals = new Refusals(state?.refusals, failures, now);
  return writes.filter((write) => refusals.allows(write));
};

function blocked(facts: Facts, claim: Claim, command: Command | undefined): Plan {
  if (command) throw refusalOf(facts, `cannot take commands: ${claim.message}`);
  const status = blockedStatusOf(facts, claim);
  const waitingFor: Wait[] = [{ kind: 'spec', message: claim.message ?? '' }];
  return {
    facts,
    writes: allowedOf(facts, undefined, statusWrites(facts.rollout, status)),
    status: () => status,
    waitingFor,
    polling: false,
  };
}

/**
 * The state cannot be written, or cannot be rebuilt from what could be read. Stable still follows `replicas`, and an
 * abort that is stored still goes on (law 8).
 */
function unrecorded(facts: Facts, stored: State | undefined, command: Command | undefined): Plan {
  const { rollout, unread, failures = [] } = facts;
  const messages = [
    ...new Set(steadied(facts, [...unread.values(), ...failures.map(({ message }) => message)])),
  ];
  if (command) throw new Refusal(502, `the ${command.verb} was not recorded: ${messages.join('; ')}`);
  const usable =
    isTrusted(facts, stored) &&
    !rollout.metadata.deletionTimestamp &&
    recovered(facts, stored).epoch === stored.epoch;
  const situation = usable
    ? situationOf(facts, {
        ...stored,
        replicas: replicasOf(facts, stored),
        refusals: withFailures(stored.refusals, failures, facts.now),
      })
    : undefined;
  const effects = situation ? effectsOf(facts, situation).writes : [];
  const status = hinderedStatusOf(facts, messages);
  return {
    facts,
    situation,
    state: stored,
    writes: effects.length > 0 ? effects : allowedOf(facts, undefined, statusWrites(rollout, status)),
    status: () => status,
    waitingFor: messages.map((message) => ({ kind: 'refused', message })),
    polling: true,
  };
}

function leaving(facts: Facts, stored: State | undefined, command: Command | undefined): Plan {
  if (command) throw refusalOf(facts, 'is being deleted');
  const { state, writes, waits } = deletionOf(facts, stored);
  const wakeAt = nextOf(
    waits.map(({ until }) => until),
    facts.now,
  );
  const status = { ...facts.rollout.status, phase: 'Progressing', message: 'being deleted' } as const;
  return {
    facts,
    state,
    writes,
    status: () => status,
    waitingFor: waits,
    wakeAt,
    polling: waits.some(isForCluster),
  };
}

/** A change in a route counts against another writer only while Sluice itself has been asking for the same. */
function withRevertCounts(facts: Facts, stored: State | undefined, state: State): Situation {
  const situation = situationOf(facts, state);
  const steady = stored?.epoch === state.epoch && stored.stage === state.stage && situation.stamped;
  const routes = steady
    ? withReverts(stored.routes, situation.state.routes, situation.governed, facts.now)
    : undefined;
  return routes ? situationOf(facts, { ...situation.state, routes }, situation) : situation;
}

function concluded(facts: Facts, situation: Situation, record: readonly Write[], effects: Effects): Plan {
  const { rollout, now, revisions, checkObjects } = facts;
  const hindrances = distinct(hindrancesOf(facts, situation, effects.wanted));
  const waits = waitsOf(facts, situation, hindrances);
  const deadline = progressDeadlineOf(facts, situation);
  const times = [
    deadline,
    ...waits.map(({ until }) => until),
    ...revisions.map(({ availableAt }) => availableAt),
  ];
  const resting = nextOf(times, now) === undefined && !unsettled(checkObjects) && waits.every(isForPerson);
  const rest = resting ? { mark: totalMarkOf(revisions), notes: notesOf(rollout) } : undefined;
  const status = (): RolloutStatus => statusOf(facts, situation, { waits, hindrances }, rest);
  const pressing = [...record, ...effects.writes];
  const projecting = pressing.length > 0 ? [] : statusWrites(rollout, status());
  // Status cannot tell of its own refusal, but a view can.
  const waitingFor = distinct([...waits, ...hindrancesOf(facts, situation, projecting)]);
  return {
    facts,
    situation,
    state: situation.state,
    writes: [...pressing, ...projecting.filter((write) => situation.refusals.allows(write))],
    status,
    waitingFor,
    wakeAt: nextOf([...times, ...waitingFor.map(({ until }) => until)], now),
    polling: waitingFor.some(isWorthPolling) && (deadline ?? Infinity) > now,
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
  const { failures = [] } = facts;
  const deleted = snapshot.rollout.metadata.deletionTimestamp !== undefined;
  const halted = deleted
    ? facts.blind || failures.length > 0
    : failures.some(isOfState) ||
      (facts.blind && !isTrusted(facts, stored) && !ownProjectionIn(snapshot.rollout.status));
  if (halted) return unrecorded(facts, stored, sent);
  if (deleted) return leaving(facts, stored, sent);
  const adopting = adoptions(facts);
  const orphans = allowedOf(facts, stored, adopting);
  if (orphans.length > 0)
    return {
      facts,
      state: stored,
      writes: orphans,
      status: () => ({ ...facts.rollout.status }),
      waitingFor: [],
      polling: false,
    };
  if (!stored && facts.problems.length > 0 && (!facts.resolved.spec || facts.revisions.length === 0)) {
    return blocked(facts, invalidClaim(facts, facts.problems), sent);
  }

  const known = recovered(facts, stored);
  const before = { ...known, refusals: withFailures(known.refusals, failures, now) };
  const edited = withEdits(facts, followed(facts, before));
  const command = sent && !hasApplied(edited, sent) ? sent : undefined;
  const asked = command ? withCommand(facts, edited, command) : edited;
  const edit = command && specEditOf(facts, asked, command);
  const current = facts.stale
    ? { ...situationOf(facts, asked), state: asked }
    : withRevertCounts(facts, stored, asked);
  // A spec that is about to change opens no gate.
  const { situation, events } =
    edit || facts.stale ? { situation: current, events: [] } : advance(facts, current);

  // Set before the first run is made, and kept until the last is wound up.
  const tried =
    unsettled(facts.checkObjects) ||
    (facts.unread.size > 0 && stored?.trials) ||
    (situation.stage && checksOf(facts.routerInput.rollout).length > 0);
  const state = withRules(
    facts,
    stored,
    numbered(stored, { ...situation.state, trials: tried ? true : undefined }, now),
  );
  const told = [
    ...(command ? [commandEvent(command, asked)] : []),
    ...[...events, ...eventsOf(before, state, situation.strategy)].map((one) => ({
      ...one,
      sender: command?.sender,
    })),
  ];
  const record = recordOf(facts, stored, state, told, command && { fields: edit?.fields });
  const final = { ...situation, state: { ...situation.state, seq: state.seq, turn: state.turn } };
  const effects =
    edit || facts.stale ? { writes: edit?.write ? [edit.write] : [], wanted: [] } : effectsOf(facts, final);
  return {
    ...concluded(facts, final, record, { ...effects, wanted: [...adopting, ...effects.wanted] }),
    commanded: command !== undefined,
    commandWrite: edit?.write,
  };
}

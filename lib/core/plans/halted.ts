/** The plans of a step that cannot go on with a release. */

import { Refusal } from '../kube/refusal.ts';
import type { Write } from '../kube/write.ts';
import type { Command } from '../model/command.ts';
import { Refusals, withFailures } from '../model/refusals.ts';
import type { State } from '../model/state.ts';
import { isForCluster, type Wait } from '../model/wait.ts';
import { believed } from '../release/belief.ts';
import { refusalOf } from '../release/commands.ts';
import { deletionOf } from '../release/deletion.ts';
import { effectsOf } from '../release/effects.ts';
import { replicasOf } from '../release/follow.ts';
import { steadied } from '../release/hindrances.ts';
import { isTrusted, recovered } from '../release/recover.ts';
import { type Situation, situationOf } from '../release/situation.ts';
import type { Facts } from '../snapshot/facts.ts';
import type { Claim } from '../status/conditions.ts';
import { blockedStatusOf, hinderedStatusOf, statusWrites } from '../status/status.ts';
import { nextOf, type Plan } from './plan.ts';

export const allowedOf = (
  { failures = [], now }: Facts,
  state: State | undefined,
  writes: readonly Write[],
): Write[] => {
  const refusals = new Refusals(state?.refusals, failures, now);
  return writes.filter((write) => refusals.allows(write));
};

/** There is no state to go by, and none can be made. */
export function blocked(facts: Facts, claim: Claim, command: Command | undefined): Plan {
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

/** State is written before its effects (law 5). A route that it does not list would never be let go. */
function onlyHeld(situation: Situation, stored: State | undefined): Situation {
  const moves = [...situation.governed.moves].filter(([id]) =>
    stored?.routes.some(({ place }) => place.id === id),
  );
  return { ...situation, governed: { ...situation.governed, moves: new Map(moves) } };
}

/**
 * The state cannot be written, or cannot be rebuilt from what could be read. Stable still follows `replicas`, and an
 * abort that is stored still goes on (law 8).
 */
export function unrecorded(facts: Facts, stored: State | undefined, command: Command | undefined): Plan {
  const { rollout, unread, failures = [] } = facts;
  const messages = [
    ...new Set(steadied(facts, [...unread.values(), ...failures.map(({ message }) => message)])),
  ];
  if (command) throw new Refusal(502, `the ${command.verb} was not recorded: ${messages.join('; ')}`);
  const usable =
    isTrusted(facts, stored) &&
    !rollout.metadata.deletionTimestamp &&
    believed(facts, recovered(facts, stored)).epoch === stored.epoch;
  const situation = usable
    ? situationOf(facts, {
        ...stored,
        replicas: replicasOf(facts, stored),
        refusals: withFailures(stored.refusals, failures, facts.now),
      })
    : undefined;
  const effects = situation ? effectsOf(facts, onlyHeld(situation, stored)).writes : [];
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

export function leaving(facts: Facts, stored: State | undefined, command: Command | undefined): Plan {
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

/** Nothing else is planned until the ReplicaSets that the selector matches are the Rollout's own. */
export const adopting = (facts: Facts, state: State | undefined, writes: readonly Write[]): Plan => ({
  facts,
  state,
  writes,
  status: () => ({ ...facts.rollout.status }),
  waitingFor: [],
  polling: false,
});

/** The end of an ordinary step: what it waits for, its status, and when to wake. */
import { unsettled } from '../analysis/check/check.ts';
import type { RolloutStatus } from '../api/rollout.ts';
import type { Write } from '../kube/write.ts';
import { isForCluster, isForPerson, type Wait } from '../model/wait.ts';
import type { Effects } from '../release/effects.ts';
import { hindrancesOf } from '../release/hindrances.ts';
import { progressDeadlineOf } from '../release/progress.ts';
import type { Situation } from '../release/situation.ts';
import { distinct, waitsOf } from '../release/waits.ts';
import { restOf } from '../rest.ts';
import type { Facts } from '../snapshot/facts.ts';
import { statusOf, statusWrites } from '../status/status.ts';
import { strandingTimes } from '../workload/balanced-pods.ts';
import { nextOf, type Plan } from './plan.ts';

/** A refused write has a wake of its own. Polling beside it would cost 100 requests a minute, for good. */
const isWorthPolling = (wait: Wait): boolean =>
  isForCluster(wait) && !(wait.kind === 'refused' && wait.until);

export function concluded(
  facts: Facts,
  situation: Situation,
  record: readonly Write[],
  effects: Effects,
): Plan {
  const { rollout, now, revisions, checkObjects } = facts;
  const hindrances = distinct(hindrancesOf(facts, situation, effects.wanted));
  const waits = waitsOf(facts, situation, hindrances);
  const deadline = progressDeadlineOf(facts, situation);
  const times = [
    deadline,
    ...waits.map(({ until }) => until),
    ...revisions.map(({ availableAt }) => availableAt),
    ...strandingTimes(revisions, situation.routes, now),
  ];
  const resting =
    !situation.guarding.watchful &&
    nextOf(times, now) === undefined &&
    !unsettled(checkObjects) &&
    waits.every(isForPerson);
  const rest = resting ? restOf(facts, situation.state) : undefined;
  const status = (): RolloutStatus => statusOf(facts, situation, { waits, hindrances }, rest);
  // Status is last, unless requests are failing: writes that hang could use up every step, and it would never be told.
  const projecting =
    record.length > 0 || (effects.writes.length > 0 && hindrances.length === 0)
      ? []
      : statusWrites(rollout, status());
  // Status cannot tell of its own refusal, but a view can.
  const waitingFor = distinct([...waits, ...hindrancesOf(facts, situation, projecting)]);
  return {
    facts,
    situation,
    state: situation.state,
    writes: [...record, ...projecting.filter((write) => situation.refusals.allows(write)), ...effects.writes],
    status,
    waitingFor,
    wakeAt: nextOf([...times, ...waitingFor.map(({ until }) => until)], now),
    polling: waitingFor.some(isWorthPolling) && (deadline ?? Infinity) > now,
  };
}

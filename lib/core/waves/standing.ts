/** How one version stands in one Rollout. This is all that a follower may tell its team of that Rollout. */
import type { Rollout } from '../api/rollout.ts';
import type { Instant } from '../kube/kube.ts';
import { bakeSecondsOf } from '../model/guard.ts';
import { storedIn } from '../model/state.ts';
import { isTenure, type Milestone, type Tenure } from '../model/version.ts';
import { digestsOf, milestonesIn } from './milestones.ts';

export type Standing =
  /** It has been stable for long enough, and has baked. */
  | { kind: 'proven' }
  /** It is stable now. With no `until`, its bake was cut short or cannot end. */
  | { kind: 'serving'; baking: boolean; until?: Instant }
  /** It was replaced before it was proven. */
  | { kind: 'overtaken' }
  | { kind: 'rejected' }
  /** Whether it is on its way there, or there is no such Rollout, is not told. */
  | { kind: 'absent' };

interface Stint {
  from: Instant;
  /** Absent while it lasts. */
  to?: Instant;
  baked: boolean;
}

/** Each unbroken time for which the version was stable, newest first. A new sidecar beside it is no break. */
function stintsOf(tenures: readonly Tenure[], has: (one: Milestone) => boolean): Stint[] {
  const stints: Stint[] = [];
  for (const [index, tenure] of tenures.entries()) {
    if (!has(tenure)) continue;
    const next = tenures[index - 1];
    const later = next && has(next) ? stints.pop() : undefined;
    stints.push({ from: tenure.at, to: later ? later.to : next?.at, baked: later?.baked || !tenure.baking });
  }
  return stints;
}

export function standingOf(
  rollout: Rollout | undefined,
  version: readonly string[],
  seconds: number,
  now: Instant,
): Standing {
  if (!rollout) return { kind: 'absent' };
  const digests = digestsOf(version);
  const has = ({ of }: Milestone): boolean => digests.every((digest) => of.includes(digest));
  const milestones = milestonesIn(rollout);
  const rejection = milestones.findIndex(
    (one) => !isTenure(one) && has(one) && digests.some((digest) => one.lost.includes(digest)),
  );
  const stints = stintsOf(
    (rejection < 0 ? milestones : milestones.slice(0, rejection)).filter(isTenure),
    has,
  );
  const [latest] = stints;
  if (!latest) return { kind: rejection < 0 ? 'absent' : 'rejected' };
  // Two clusters' clocks may differ, and that must not hold a wave that asks for no time.
  const lasted = ({ from, to = now }: Stint): boolean => Math.max(0, to - from) >= seconds * 1000;
  if (stints.some((stint) => stint.baked && lasted(stint))) return { kind: 'proven' };
  if (latest.to !== undefined) return { kind: 'overtaken' };
  const bakeEnd = latest.baked
    ? 0
    : (storedIn(rollout).state?.bake ?? Infinity) + bakeSecondsOf(rollout) * 1000;
  const until = Math.max(latest.from + seconds * 1000, bakeEnd);
  return { kind: 'serving', baking: bakeEnd >= until, until: Number.isFinite(until) ? until : undefined };
}

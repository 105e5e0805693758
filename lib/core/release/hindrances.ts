/** What keeps a release from being what it should, and only a person can mend (law 8). */
import { troubleOf } from '../analysis/run/status.ts';
import { keyOf, refOf } from '../kube/kube.ts';
import type { Write } from '../kube/write.ts';
import { shownFailureIn } from '../model/projection.ts';
import { retryAtOf } from '../model/refusals.ts';
import { targetOf, weightsOf } from '../model/route.ts';
import { isReleasing } from '../model/state.ts';
import type { Wait } from '../model/wait.ts';
import { objectAt } from '../routes/marks.ts';
import type { Facts } from '../snapshot/facts.ts';
import { isStableLost } from './promote.ts';
import type { Situation } from './situation.ts';

/** What has been changed behind Sluice's back, and costs requests until a person mends it. */
export function damageOf(
  facts: Facts,
  { state, routes }: Situation,
): (Wait & { reason: string }) | undefined {
  if (isStableLost(facts, state)) {
    const remedy = 'apply the stable template again, roll back to an earlier revision, or promote in full';
    return {
      kind: 'spec',
      reason: 'StableRevisionLost',
      message: "the stable revision's ReplicaSet is gone",
      remedy,
    };
  }
  const all = [...routes.values()];
  for (const { id, role, value, labelMismatches } of all) {
    const to = targetOf(value) ?? '';
    const selected =
      to === 'all' ? facts.revisions.filter(({ size }) => size > 0).map(({ hash }) => hash) : [to];
    const message = selected.every((hash) => labelMismatches?.[hash]) && labelMismatches?.[selected[0] ?? ''];
    const serves = role === 'main' || role === 'stable' || all.some((split) => weightsOf(split.value)[id]);
    if (message && serves)
      return {
        kind: 'route',
        reason: 'RouteHasNoPods',
        message: message.replace('would select', 'selects'),
        remedy: 'take that label out of the selector',
      };
  }
  return undefined;
}

const STEADY_MS = 60_000;

/**
 * Errors that are not stored, in a fixed order, and in the words that status already has for them. A server may put a
 * new request id in each. Every step would then write status, and every write would prompt a step.
 */
export function steadied({ rollout, now }: Facts, messages: readonly string[]): string[] {
  function wordsFor(message: string): string {
    const shown = shownFailureIn(rollout.status, message);
    return shown && now - (shown.since ?? 0) < STEADY_MS ? shown.message : message.replaceAll('\n', ' ');
  }
  return messages.map(wordsFor).sort();
}

/**
 * The way back does without these reads, and no gate is asked that would name them. Whoever mends the release should
 * still learn of them. A guest's rights say nothing of the installation's, and nothing waits, so they are not polled.
 */
function forgoneOf(facts: Facts, { state }: Situation): Wait[] {
  const { guest, forgone = [], policies, approvals, now } = facts;
  if (guest || !state.abort) return [];
  const messages = [...forgone, ...[policies, approvals].flatMap((asked) => asked?.failure ?? [])];
  return steadied(facts, messages).map((message) => ({ kind: 'refused', message, until: now + STEADY_MS }));
}

/** A route that the way back goes around, or whose next try waits for pods, is a cause until the intent is reached. */
function avoidedOf(
  { routerInput }: Facts,
  { state, refusals, governed }: Situation,
  wanted: readonly Write[],
): Wait[] {
  if (governed.reached) return [];
  // Going forward, a stage is passed only once its writes have landed.
  const since = isReleasing(state) ? state.since : 0;
  return state.routes.flatMap(({ place }): Wait[] => {
    const object = objectAt(place, routerInput);
    const isAvoided = object && !wanted.some(({ ref }) => keyOf(ref) === keyOf(refOf(object)));
    const cause = isAvoided && refusals.causeAt(object, since);
    return cause ? [{ kind: 'refused', ...cause }] : [];
  });
}

/** The reads that failed, and the refusals of writes that are still wanted, in the server's words. */
export function hindrancesOf(facts: Facts, situation: Situation, wanted: readonly Write[]): Wait[] {
  const { refusals } = situation;
  return [
    ...[
      ...steadied(facts, [...facts.unread.values()]),
      ...facts.checkObjects.runs.flatMap((run) => troubleOf(run) ?? []),
    ].map((message): Wait => ({ kind: 'refused', message })),
    ...forgoneOf(facts, situation),
    ...avoidedOf(facts, situation, wanted),
    ...refusals.asides.map((lost): Wait => ({ kind: 'refused', ...lost })),
    ...wanted.flatMap((write): Wait[] => {
      const known = refusals.shownOf(write);
      if (!known) return [];
      const { message } = known;
      return [
        write.op === 'evict'
          ? { kind: 'restart', message }
          : { kind: 'refused', message, until: retryAtOf(known) },
      ];
    }),
  ];
}

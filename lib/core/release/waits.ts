/** Everything that a release waits for, the most pressing first. */

import { unsettled } from '../analysis/check/check.ts';
import { hasEnded } from '../analysis/phase.ts';
import { troubleOf } from '../analysis/run/status.ts';
import { instantOf } from '../kube/kube.ts';
import type { Write } from '../kube/write.ts';
import { WRITE_REFUSED } from '../model/projection.ts';
import { retryAtOf } from '../model/refusals.ts';
import { targetOf, weightsOf } from '../model/route.ts';
import { isSettled } from '../model/state.ts';
import type { Wait } from '../model/wait.ts';
import type { Facts } from '../snapshot/facts.ts';
import { hasWorkloadToDrain } from '../workload/workload-ref.ts';
import { hasBegun } from './checks.ts';
import { isStableLost } from './promote.ts';
import type { Situation } from './situation.ts';

function pauseWaits(
  { spec }: Facts,
  { state: { pause, doubtAt, abort, withdrawn }, stage }: Situation,
): Wait[] {
  const inconclusive = (what: string, since: number): Wait => ({
    kind: 'promote',
    message: `promote: ${what} was inconclusive`,
    remedy: 'look at its measurements, then promote or abort',
    since,
  });
  const waits: Wait[] = [];
  if (spec?.paused && !abort)
    waits.push({
      kind: 'unpause',
      message: 'spec.paused is set',
      remedy: 'resume, or set spec.paused to false',
    });
  if (doubtAt !== undefined) waits.push(inconclusive('the background analysis', doubtAt));
  if (!pause || !stage || withdrawn) return waits;
  if (stage.gate.kind !== 'pause') return [...waits, inconclusive(`the ${stage.gate.kind}`, pause.at)];
  const { seconds } = stage.gate;
  if (seconds === undefined) return [...waits, { kind: 'promote', message: 'promote', since: pause.at }];
  const timer: Wait = {
    kind: 'pause',
    message: `a pause of ${seconds}s`,
    since: pause.at,
    until: pause.at + seconds * 1000,
  };
  return waits.length > 0 ? waits : [timer];
}

function checkWaits({ state, stage, checks }: Situation): Wait[] {
  const { gate, background } = checks;
  const waits: Wait[] = [];
  if (stage && hasBegun(gate) && !hasEnded(gate.verdict.phase)) {
    const kind = gate.check.slot === 'Experiment' ? 'experiment' : 'analysis';
    waits.push({ kind, message: `${kind} ${gate.verdict.name}`, since: state.since });
  }
  if (stage && background && state.proof === 'awaited') {
    waits.push({
      kind: 'analysis',
      message: `analysis ${background.verdict.name} has no successful measurement yet`,
      remedy: 'promote to go on without one',
      since: state.since,
    });
  }
  return waits;
}

/** Letting go of a route, an experiment or a Deployment waits until no proxy can be using it. */
function settleWaits(facts: Facts, { routes }: Situation): Wait[] {
  const all = unsettled(facts.checkObjects) || hasWorkloadToDrain(facts);
  return [...routes.values()].flatMap(({ id, named, settlesAt }): Wait[] =>
    settlesAt !== undefined && (all || !named)
      ? [{ kind: 'settle', message: `proxies are learning that ${id} moved`, until: settlesAt }]
      : [],
  );
}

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
  const condition = rollout.status?.conditions?.find(({ type }) => type === WRITE_REFUSED);
  const fresh = now - (instantOf(condition?.lastUpdateTime) ?? 0) < STEADY_MS;
  const shown = fresh ? (condition?.message?.split('\n') ?? []) : [];
  const actionOf = (message: string): string => message.split(': ', 2).join();
  return messages
    .map(
      (message) =>
        shown.find((line) => actionOf(line) === actionOf(message)) ?? message.replaceAll('\n', ' '),
    )
    .sort();
}

/** The reads that failed, and the refusals of writes that are still wanted, in the server's words. */
export function hindrancesOf(facts: Facts, { refusals }: Situation, wanted: readonly Write[]): Wait[] {
  const { unread, checkObjects } = facts;
  return [
    ...[
      ...steadied(facts, [...unread.values()]),
      ...checkObjects.runs.flatMap((run) => troubleOf(run) ?? []),
    ].map((message): Wait => ({ kind: 'refused', message })),
    ...refusals.ofEvents.map((lost): Wait => ({ kind: 'refused', ...lost })),
    ...wanted.flatMap((write): Wait[] => {
      const known = refusals.of(write);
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

/** Several routes often wait for the same pods. The first of them is kept, with the earliest time. */
export function distinct(waits: readonly Wait[]): Wait[] {
  const byMessage = new Map<string, Wait>();
  for (const wait of waits) {
    const twin = byMessage.get(wait.message) ?? wait;
    const until = Math.min(wait.until ?? Infinity, twin.until ?? Infinity);
    byMessage.set(wait.message, { ...twin, until: until < Infinity ? until : undefined });
  }
  return [...byMessage.values()];
}

export function waitsOf(facts: Facts, situation: Situation, hindrances: readonly Wait[]): Wait[] {
  const { state, governed, restart } = situation;
  const holds = governed.holds
    .toSorted((a, b) => Number(b.blocking) - Number(a.blocking))
    .map(
      ({ blocking: _, ...wait }): Wait => ({
        ...wait,
        since: wait.since ?? (isSettled(state) ? undefined : state.since),
      }),
    );
  const damage = damageOf(facts, situation);
  return distinct([
    ...facts.problems.map((message): Wait => ({ kind: 'spec', message })),
    ...(damage ? [{ kind: damage.kind, message: damage.message, remedy: damage.remedy }] : []),
    ...hindrances,
    ...pauseWaits(facts, situation),
    ...checkWaits(situation),
    ...holds,
    ...restart.waits,
    ...settleWaits(facts, situation),
  ]);
}

/** The writes that carry out a situation. Each waits for its own fences alone, so a refusal holds back little else. */

import { type Check, unsettled } from '../analysis/check/check.ts';
import { checkWrites } from '../analysis/check/writes.ts';
import { runningHookOf } from '../gates/before-release.ts';
import type { Move } from '../governor/govern.ts';
import type { Sizing } from '../governor/observed.ts';
import { keyOf, refOf } from '../kube/kube.ts';
import type { Write } from '../kube/write.ts';
import { showsRest } from '../model/projection.ts';
import { keptSize, withHash } from '../model/revision.ts';
import type { RouteId } from '../model/route.ts';
import { isSettled } from '../model/state.ts';
import { handBacksOf, ownershipWrites } from '../routes/ownership.ts';
import { routeWrites } from '../routes/writes.ts';
import type { Facts } from '../snapshot/facts.ts';
import { pairingWrites, strandedEvictions } from '../workload/balanced-pods.ts';
import { copyUpkeep } from '../workload/config-copies.ts';
import { pruningOf } from '../workload/history.ts';
import { podWrites } from '../workload/pod-metadata.ts';
import { candidateCreation, sizingWrite } from '../workload/replica-sets.ts';
import { evictionFences } from '../workload/restart.ts';
import { stopDelayWrites } from '../workload/stop-delay.ts';
import { workloadWrites } from '../workload/workload-ref.ts';
import { checkInputOf, hasBegun, routedLegsOf } from './checks.ts';
import { cutBakeIn } from './cut-bake.ts';
import { moveFences, replicaSetKeys, sizingFences } from './fences.ts';
import { isReturning, type Situation } from './situation.ts';
import { goodOf } from './verdicts.ts';

export interface Effects {
  /** For this round. None depends on another. */
  writes: Write[];
  /** Those too that come in a later round, or are backing off. */
  wanted: Write[];
}

/** The writes that must land before one can be sent. The way back does not wait for one that is refused (law 8). */
function awaited(
  { stamps, refusals }: Situation,
  fences: readonly string[],
  wayBack: boolean,
  also: readonly Write[] = [],
): Write[] {
  const missing = [...also, ...stamps.filter(({ ref }) => fences.includes(keyOf(ref)))];
  return wayBack ? missing.filter((write) => !refusals.of(write)) : missing;
}

/** The write of a sizing, or the stamps that it waits for. */
function sizingEffects(facts: Facts, situation: Situation, sizing: Sizing): Write[] {
  const { state, intent, stamps, limited } = situation;
  const { revision, size, deadline } = sizing;
  const shrinks = size < keptSize(revision, intent.replicas);
  // If a webhook undid the shrink and the deadline went, a new drain would begin, and hide that for 30 s in every 31.
  const doubtful = !deadline && shrinks && situation.refusals.concern(refOf(revision.replicaSet));
  const counted = !facts.unread.has('pods') || facts.podsLost;
  const harmless = size >= intent.replicas || (!shrinks && !deadline);
  const follows = revision.hash === state.stable && harmless;
  const wayBack =
    follows || (counted && intent.pace.kind === 'surge' && (isSettled(state) || state.abort !== undefined));
  // Stable comes down to a lower `replicas` even while the rest of its shrink must wait.
  if (limited && !wayBack && revision.hash === state.stable && revision.size > intent.replicas)
    return sizingEffects(facts, situation, { revision, size: intent.replicas, reason: 'fewer replicas' });
  const writes =
    facts.unread.has('replicaSets') || (limited && !wayBack)
      ? []
      : sizingWrite(facts, state, { ...sizing, deadline: doubtful ? revision.deadline : deadline });
  if (writes.length === 0) return [];
  const own = stamps.filter(
    ({ ref, unfenced }) => unfenced && keyOf(ref) === keyOf(refOf(revision.replicaSet)),
  );
  const pods = shrinks ? evictionFences(facts, state, intent) : [];
  const first = awaited(situation, sizingFences(facts, situation, sizing), wayBack, [...own, ...pods]);
  return first.length > 0 ? first : writes;
}

/** The writes of the moves that may go now, after what the others wait for. */
function routeEffects(facts: Facts, situation: Situation): Write[] {
  const { state, governed, routes, stage, limited } = situation;
  const { unread } = facts;
  const returning = isSettled(state) || isReturning({ revisions: facts.revisions, routes }, state);
  const uncounted = unread.has('pods') && unread.has('replicaSets');
  const first: Write[] = [];
  const moves = new Map<RouteId, Move>();
  for (const [id, move] of governed.moves) {
    const { gainers = [] } = move;
    const route = routes.get(id);
    const wayBack = returning && gainers.every((hash) => hash === state.stable);
    if (!route || route.unread || (limited && (!wayBack || uncounted))) continue;
    // A deadline is cleared before traffic returns: after a crash it would shrink a serving revision.
    const clearing = governed.sizings
      .filter(({ revision }) => revision.deadline && gainers.includes(revision.hash))
      .flatMap((sizing) => sizingEffects(facts, situation, sizing));
    const missing = awaited(situation, moveFences(facts, situation, route, move), wayBack, clearing);
    if (missing.length === 0) moves.set(id, move);
    first.push(...missing);
  }
  // A released selector would reach the pods of a stalled growth.
  const growths =
    situation.released.size > 0 ? awaited(situation, replicaSetKeys(facts, Boolean), false) : [];
  const released = growths.length > 0 ? new Set<RouteId>() : situation.released;
  // With no rule, a header or mirror route stays as it is.
  const rules = situation.barred ? undefined : stage?.rules;
  return [...first, ...routeWrites(facts.routerInput, state, { moves, released, rules })];
}

/** The hook starts once it is all that the release waits for. */
function dueHookOf(facts: Facts, { state, guarding: { hook, waits } }: Situation): Check[] {
  const alone = waits.length === 1 && !state.lacks && !facts.spec?.paused && facts.problems.length === 0;
  return hook && alone && facts.unread.size === 0 && !runningHookOf(facts) ? [hook.check] : [];
}

function checkEffects(facts: Facts, situation: Situation): Write[] {
  const { state, stage, checks, routes, reached, barred, guarding } = situation;
  // A release that is frozen keeps its analyses, for when the spec is mended.
  if (!stage && !state.abort && !state.lacks && !barred && !isSettled(state)) return [];
  const baking = state.bake !== undefined;
  if (baking && !facts.spec) return [];
  // A sweep does not see a run that has ended, so at rest its pruning can wait.
  if (isSettled(state) && !baking && showsRest(facts.rollout) && !unsettled(facts.checkObjects)) return [];
  const started = (stage || baking) && withHash(facts.revisions, state.candidate);
  // An experiment's pods are the candidate's.
  const may =
    reached && !facts.spec?.paused && !(stage?.gate.kind === 'experiment' && guarding.waits.length > 0);
  const gate = hasBegun(checks.gate) || may ? checks.gate : undefined;
  const active = started
    ? [gate, checks.background].flatMap((judged) => judged?.check ?? [])
    : dueHookOf(facts, situation);
  return checkWrites(active, routedLegsOf(routes), checkInputOf(facts, state));
}

/** Rounds, the most pressing first. Growth, cleared deadlines and routes come before all that an abort can do without. */
function roundsOf(facts: Facts, situation: Situation): Write[][] {
  const { state, stage, stamps, governed, routes, restart, reached, limited } = situation;
  const { spec, routerInput, revisions, problems } = facts;
  const isEarly = ({ revision, size, deadline }: Sizing): boolean =>
    size > revision.size || (size === revision.size && revision.deadline !== undefined && !deadline);
  const sized = (early: boolean): Write[] =>
    governed.sizings
      .filter((sizing) => isEarly(sizing) === early)
      .flatMap((sizing) => sizingEffects(facts, situation, sizing));
  const pressing = [
    ...sized(true),
    ...routeEffects(facts, situation),
    ...governed.sizings.flatMap(pairingWrites),
  ];
  if (limited) return [pressing, sized(false)];
  const podPatches =
    spec && problems.length === 0 ? revisions.flatMap((revision) => podWrites(revision, spec, state)) : [];
  // Going forward, gates wait for the stamps. Were sizes to go first, a stage whose pause ended long ago could take a
  // candidate from 2 pods to 1, and the next stage take it back to 2.
  const forward = stage && !state.withdrawn ? stamps : [];
  const following = [...sized(false), ...stamps, ...checkEffects(facts, situation), ...podPatches];
  const tidying = [
    ...workloadWrites(facts, situation),
    ...stopDelayWrites(facts, state),
    ...copyUpkeep(facts, state),
    ...restart.evictions,
    ...strandedEvictions(situation.warm, routes, situation.intent),
    ...pruningOf(
      facts,
      state,
      routes,
      goodOf(revisions, state),
      (state.bake ?? cutBakeIn(state)) !== undefined,
    ),
    ...(spec && isSettled(state) && reached ? ownershipWrites(routerInput, state) : []),
    ...handBacksOf(facts, state),
  ];
  const creation = candidateCreation(facts, state, situation.barred);
  return [[...forward, ...creation], pressing, following, tidying];
}

/** A second write to an object would be conditional on what the first replaces. Any write stamps it. */
function onePerObject(writes: readonly Write[], stamps: readonly Write[]): Write[] {
  const chosen = new Map<string, Write>();
  for (const write of writes) {
    const other = chosen.get(keyOf(write.ref));
    if (!other || (stamps.includes(other) && !other.unfenced)) chosen.set(keyOf(write.ref), write);
  }
  return [...chosen.values()];
}

export function effectsOf(facts: Facts, situation: Situation): Effects {
  const rounds = roundsOf(facts, situation);
  const { refusals, stamps } = situation;
  const firstOf = (test: (write: Write) => boolean): Write[] =>
    onePerObject(
      rounds
        .map((round) => round.filter((write) => refusals.allows(write) && test(write)))
        .find((round) => round.length > 0) ?? [],
      stamps,
    );
  // Behind a webhook that hangs, each retry takes 10 s of a step's 20. So retries come after all else.
  const fresh = firstOf((write) => !refusals.of(write));
  return {
    writes: fresh.length > 0 ? fresh : firstOf(() => true),
    wanted: rounds.flat(),
  };
}

/** The writes that carry out a situation, in the order that keeps the laws if they stop at any point. */
import { checkWrites } from '../analysis/check/writes.ts';
import type { Sizing } from '../governor/observed.ts';
import type { Write } from '../kube/write.ts';
import { withHash } from '../model/revision.ts';
import { isSettled } from '../model/state.ts';
import { ownershipWrites, routeWrites } from '../routes/writes.ts';
import type { Facts } from '../snapshot/facts.ts';
import { pruningOf } from '../workload/history.ts';
import { podWrites } from '../workload/pod-metadata.ts';
import { candidateCreation, sizingWrite } from '../workload/replica-sets.ts';
import { workloadWrites } from '../workload/workload-ref.ts';
import { checkInputOf, hasBegun, routedLegsOf } from './checks.ts';
import type { Situation } from './situation.ts';

function checkEffects(facts: Facts, { state, stage, checks, routes, reached }: Situation): Write[] {
  // A release that is frozen keeps its analyses, for when the spec is mended.
  if (!stage && !state.abort && !isSettled(state)) return [];
  const started = stage && withHash(facts.revisions, state.candidate);
  const gate = hasBegun(checks.gate) || (reached && !facts.spec?.paused) ? checks.gate : undefined;
  const active = started ? [gate, checks.background].flatMap((judged) => judged?.check ?? []) : [];
  return checkWrites(active, routedLegsOf(routes), checkInputOf(facts, state));
}

export function effectsOf(facts: Facts, situation: Situation): Write[] {
  const { state, stamps, governed, released, stage, routes, restart, reached } = situation;
  const { spec, routerInput, revisions, problems } = facts;
  if (stamps.length > 0) return [...stamps, ...candidateCreation(facts, state)];

  // A deadline is cleared before traffic returns. The rest of what can wait does, so that an abort is prompt.
  const isEarly = ({ revision, size, deadline }: Sizing): boolean =>
    governed.gaining.has(revision.hash) || (size >= revision.size && !deadline);
  const sized = (early: boolean): Write[] =>
    governed.sizings
      .filter((sizing) => isEarly(sizing) === early)
      .flatMap((sizing) => sizingWrite(facts, state, sizing));
  const moves = [
    ...sized(true),
    ...routeWrites(routerInput, state, { moves: governed.moves, released, rules: stage?.rules }),
    ...sized(false),
  ];
  const podPatches =
    spec && problems.length === 0 ? revisions.flatMap((revision) => podWrites(revision, spec, state)) : [];
  const pressing = [
    ...moves,
    ...candidateCreation(facts, state),
    ...checkEffects(facts, situation),
    ...podPatches,
  ];
  if (pressing.length > 0) return pressing;
  return [
    ...workloadWrites(facts, situation),
    ...restart.evictions,
    ...pruningOf(facts, state, routes),
    ...(spec && isSettled(state) && reached ? ownershipWrites(routerInput, state) : []),
  ];
}

/** Everything that a release waits for, the most pressing first. */

import { unsettled } from '../analysis/check/check.ts';
import { type Answer, waiting } from '../gates/answer.ts';
import { inconclusiveWait } from '../gates/check.ts';
import { answerOf } from '../gates/gate.ts';
import { isSettled } from '../model/state.ts';
import type { Wait } from '../model/wait.ts';
import type { Facts } from '../snapshot/facts.ts';
import { hasWorkloadToDrain } from '../workload/workload-ref.ts';
import { awaitsProof } from './checks.ts';
import { damageOf } from './hindrances.ts';
import { lackWaits } from './lacks.ts';
import type { Situation } from './situation.ts';

/** What the gate at the end of the present stage says. */
export const stageAnswerOf = (facts: Facts, { state, stage, checks, guarding }: Situation): Answer =>
  stage ? answerOf(stage.gate, { facts, state, exposed: guarding.exposed, judged: checks.gate }) : waiting();

function gateWaits(facts: Facts, situation: Situation): Wait[] {
  const { state, stage, strategy, checks, guarding } = situation;
  const paused = facts.spec?.paused && !state.abort;
  const answer = stageAnswerOf(facts, situation);
  const own = answer.kind === 'wait' ? answer.wait : undefined;
  // A pause does not run for a candidate that has lost its pods, nor end under `spec.paused`.
  const suspended = (state.withdrawn && state.pause) || (paused && own?.kind === 'pause');
  const unproven = stage && state.proof === 'awaited' && awaitsProof(checks, state, strategy);
  const waits: (Wait | false | undefined)[] = [
    ...guarding.waits.map((wait) => ({ ...wait, since: wait.since ?? (state.barred && state.since) })),
    paused && {
      kind: 'unpause',
      message: 'spec.paused is set',
      remedy: 'resume, or set spec.paused to false',
    },
    state.doubtAt !== undefined && inconclusiveWait('the background analysis', state.doubtAt),
    !suspended && own,
    unproven && {
      kind: 'analysis',
      message: `analysis ${checks.background?.verdict.name} has no successful measurement yet`,
      remedy: 'promote to go on without one',
      since: state.since,
    },
  ];
  return waits.flatMap((wait) => wait || []);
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
    ...lackWaits(state),
    ...gateWaits(facts, situation),
    ...holds,
    ...restart.waits,
    ...settleWaits(facts, situation),
  ]);
}

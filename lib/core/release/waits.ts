/** Everything that a release waits for, the most pressing first. */

import { unsettled } from '../analysis/check/check.ts';
import { hasEnded } from '../analysis/phase.ts';
import type { Instant } from '../kube/kube.ts';
import { isSettled } from '../model/state.ts';
import type { Wait } from '../model/wait.ts';
import type { Facts } from '../snapshot/facts.ts';
import { hasWorkloadToDrain } from '../workload/workload-ref.ts';
import { awaitsProof, hasBegun } from './checks.ts';
import { damageOf } from './hindrances.ts';
import { lackWaits } from './lacks.ts';
import type { Situation } from './situation.ts';

/** When the clock ends the pause at which the release stands, if it ever does. */
export function pauseEndOf({ state: { pause }, stage }: Situation): Instant {
  const seconds = stage?.gate.kind === 'pause' ? stage.gate.seconds : undefined;
  return pause && seconds !== undefined ? pause.at + seconds * 1000 : Infinity;
}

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
  return spec?.paused || pause.over ? waits : [...waits, timer];
}

function checkWaits({ state, stage, strategy, checks }: Situation): Wait[] {
  const { gate, background } = checks;
  const waits: Wait[] = [];
  if (stage && hasBegun(gate) && !hasEnded(gate.verdict.phase)) {
    const kind = gate.check.slot === 'Experiment' ? 'experiment' : 'analysis';
    waits.push({ kind, message: `${kind} ${gate.verdict.name}`, since: state.since });
  }
  if (stage && background && state.proof === 'awaited' && awaitsProof(checks, state, strategy)) {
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
    ...pauseWaits(facts, situation),
    ...checkWaits(situation),
    ...holds,
    ...restart.waits,
    ...settleWaits(facts, situation),
  ]);
}

/** Everything that a release waits for, the most pressing first. */

import { unsettled } from '../analysis/check/check.ts';
import { hasEnded } from '../analysis/phase.ts';
import { withHash } from '../model/revision.ts';
import { isSettled } from '../model/state.ts';
import type { Wait } from '../model/wait.ts';
import type { Facts } from '../snapshot/facts.ts';
import { hasWorkloadToDrain } from '../workload/workload-ref.ts';
import { awaitsProof, hasBegun } from './checks.ts';
import type { Situation } from './situation.ts';

function pauseWaits({ spec }: Facts, { state: { pause, doubtAt, abort }, stage }: Situation): Wait[] {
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
      remedy: 'promote, or set spec.paused to false',
    });
  if (doubtAt !== undefined) waits.push(inconclusive('the background analysis', doubtAt));
  if (!pause || !stage) return waits;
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

function checkWaits({ state, stage, strategy, checks }: Situation): Wait[] {
  const { gate, background } = checks;
  const waits: Wait[] = [];
  if (stage && hasBegun(gate) && !hasEnded(gate.verdict.phase)) {
    const kind = gate.check.slot === 'Experiment' ? 'experiment' : 'analysis';
    waits.push({ kind, message: `${kind} ${gate.verdict.name}`, since: state.since });
  }
  if (stage && awaitsProof(checks, state, strategy)) {
    waits.push({
      kind: 'analysis',
      message: `analysis ${background?.verdict.name} has no successful measurement yet`,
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

function lossWaits({ revisions }: Facts, { state }: Situation): Wait[] {
  if (!state.abort || withHash(revisions, state.stable)) return [];
  const remedy = 'apply the stable template again, or retry to make the aborted revision stable';
  return [{ kind: 'spec', message: "the stable revision's ReplicaSet is gone", remedy }];
}

export function waitsOf(facts: Facts, situation: Situation): Wait[] {
  const { problems, refused } = facts;
  const { state, governed, restart } = situation;
  const holds = governed.holds
    .toSorted((a, b) => Number(b.blocking) - Number(a.blocking))
    .map(
      ({ blocking: _, ...wait }): Wait => ({
        ...wait,
        since: wait.since ?? (isSettled(state) ? undefined : state.since),
      }),
    );
  const waits: Wait[] = [
    ...problems.map((message): Wait => ({ kind: 'spec', message })),
    ...(refused
      ? [{ kind: refused.write.op === 'evict' ? 'restart' : 'refused', message: refused.message } as const]
      : []),
    ...lossWaits(facts, situation),
    ...pauseWaits(facts, situation),
    ...checkWaits(situation),
    ...holds,
    ...restart.waits,
    ...settleWaits(facts, situation),
  ];
  return waits.filter((wait, index) => waits.findIndex(({ message }) => message === wait.message) === index);
}

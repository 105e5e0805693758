import { versionUnderTest } from '../../gates/wave.ts';
import { sameData } from '../../kube/digest.ts';
import { bakeSecondsOf } from '../../model/guard.ts';
import { isSettled } from '../../model/state.ts';
import { wavesOf } from '../../model/upstream.ts';
import { isTenure, partsIn } from '../../model/version.ts';
import type { RolloutView } from '../../model/view.ts';
import type { Plan } from '../../plans/plan.ts';
import { digestsOf } from '../../waves/milestones.ts';

/** How a version passes through one Rollout. It tells nothing of any other. */
export function passageOf({ facts, state, situation }: Plan): RolloutView['passage'] {
  const { rollout, resolved } = facts;
  const parts = resolved.spec ? partsIn(resolved.spec.template) : [];
  const tenure = state?.milestones?.find(isTenure);
  const walking = state && !isSettled(state) && !state.abort ? state : undefined;
  const pauses = (walking?.skip ? [] : (situation?.strategy?.stages.slice(walking?.stage) ?? [])).flatMap(
    ({ gate }, index) =>
      // A pause that has begun is among the waits.
      gate.kind === 'pause' && !(index === 0 && walking?.pause) ? gate : [],
  );
  const bakeSeconds = bakeSecondsOf(rollout);
  return {
    version: (state && versionUnderTest({ facts, state })) ?? parts,
    parts,
    after: wavesOf(rollout),
    bakeSeconds: Number.isFinite(bakeSeconds) ? bakeSeconds : 0,
    stableSince:
      tenure && sameData(tenure.of, digestsOf(parts)) ? new Date(tenure.at).toISOString() : undefined,
    pauseSeconds: pauses.reduce((sum, { seconds = 0 }) => sum + seconds, 0),
    promotes: pauses.filter(({ seconds }) => seconds === undefined).length,
  };
}

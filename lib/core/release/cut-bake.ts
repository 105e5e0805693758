/**
 * A new template ends a bake, yet may wait for hours at a guard while the revision that was baking serves alone. So until
 * the candidate has had traffic, an alarm within that bake's time is still a rollback.
 */
import { answerOf } from '../gates/gate.ts';
import type { Instant } from '../kube/kube.ts';
import { bakeSecondsOf } from '../model/guard.ts';
import { isReleasing, type State } from '../model/state.ts';
import { isTenure } from '../model/version.ts';
import type { Facts } from '../snapshot/facts.ts';
import type { Situation } from './situation.ts';
import { rolledBack } from './transitions.ts';
import { formerGoodOf } from './verdicts.ts';

/** When stable's bake began, if a candidate has cut it short. */
export function cutBakeIn({ milestones, stable }: State): Instant | undefined {
  const tenure = milestones?.find(isTenure);
  return tenure?.hash === stable ? tenure.cutBake : undefined;
}

export function withCutBake(state: State, cutBake: Instant | undefined): State {
  const tenure = state.milestones?.find(isTenure);
  return {
    ...state,
    milestones: state.milestones?.map((one) => (one === tenure ? { ...one, cutBake } : one)),
  };
}

/** The next state, if that bake has failed or has nothing more to say. */
export function afterCutBake(facts: Facts, { state, guarding }: Situation): State | undefined {
  const { rollout, guards, revisions, now } = facts;
  const since = cutBakeIn(state);
  if (since === undefined) return undefined;
  const ended = withCutBake(state, undefined);
  if (!isReleasing(state) || guarding.exposed) return ended;
  if (since + bakeSecondsOf(rollout) * 1000 <= now) return undefined;
  const failed = guards
    .flatMap((guard) => (guard.kind === 'alarm' ? answerOf(guard, { facts, state, exposed: true }) : []))
    .find((answer) => answer.kind === 'fail');
  const to = formerGoodOf(revisions, state);
  if (!failed || !to) return undefined;
  const pingPong = rollout.spec?.strategy?.canary?.pingPong !== undefined;
  return rolledBack(ended, now, to, pingPong, `the revision after it failed while baking: ${failed.cause}`);
}

/** Every way in which a release changes course. Each takes a state to the next, and decides nothing. */
import type { Instant } from '../kube/kube.ts';
import type { State } from '../model/state.ts';

const FORMER_KEPT = 8;
const CAUSE_LENGTH = 500;

const uncontested = ({ routes }: State): State['routes'] => routes.map(({ reverts: _, ...held }) => held);

/** A change of direction (law 5). It also gives contested routes another chance. */
export function withNewEpoch(state: State, now: Instant): State {
  return { ...state, epoch: state.epoch + 1, since: now, routes: uncontested(state) };
}

export function atStage(state: State, stage: number, now: Instant): State {
  return { ...state, stage, since: now, pause: undefined };
}

/** From the first gate, with new analyses. */
export function restarted(state: State, now: Instant): State {
  const attempts: State['attempts'] = [state.attempts[0] + 1, state.attempts[1] + 1];
  return { ...withNewEpoch(atStage(state, 0, now), now), attempts, abort: undefined, doubtAt: undefined };
}

/** The stage stays, so that status can still show the analysis that failed there. */
export function aborted(state: State, now: Instant, cause?: string): State {
  const abort = { at: now, cause: cause?.slice(0, CAUSE_LENGTH) };
  return { ...withNewEpoch(state, now), abort, pause: undefined, doubtAt: undefined, skip: undefined };
}

export function skipping(state: State, skip: State['skip'], final: number, now: Instant): State {
  return { ...withNewEpoch(atStage(state, final, now), now), skip, abort: undefined, doubtAt: undefined };
}

/** The candidate is stable from now on. */
export function settled(state: State, now: Instant): State {
  return { ...atStage(state, 0, now), stable: state.candidate, abort: undefined, doubtAt: undefined };
}

/** The last gate has opened. */
export function promoted(state: State, now: Instant, has: { pingPong: boolean; standby: boolean }): State {
  const former = [state.stable, ...state.former.filter((hash) => hash !== state.candidate)].slice(
    0,
    FORMER_KEPT,
  );
  return {
    ...settled(state, now),
    former,
    standby: has.standby ? state.stable : undefined,
    pong: has.pingPong && !state.pong ? true : undefined,
    routes: uncontested(state),
  };
}

/** A person has ended the pauses. What was inconclusive is measured again; a plain pause is passed. */
export function resumed(state: State, now: Instant): State {
  const [gate, background] = state.attempts;
  const again = state.pause?.reason.startsWith('Inconclusive') === true;
  const stage = state.pause && !again ? state.stage + 1 : state.stage;
  const attempts: State['attempts'] = [
    gate + Number(again),
    background + Number(state.doubtAt !== undefined),
  ];
  return { ...atStage(state, stage, now), attempts, doubtAt: undefined };
}

/** A person has opened gates up to a stage. Writes for a stage that was not reached may be under way. */
export function skippedTo(state: State, stage: number, now: Instant): State {
  const next = atStage(resumed({ ...state, pause: undefined }, now), stage, now);
  return state.pause ? next : withNewEpoch(next, now);
}

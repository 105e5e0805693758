/** Every way in which a release changes course. Each takes a state to the next, and decides nothing. */
import type { Hash, Instant } from '../kube/kube.ts';
import { isSettled, type State } from '../model/state.ts';
import type { Verdict } from '../model/verdict.ts';

const VERDICTS_KEPT = 8;
const CAUSE_LENGTH = 500;

/** What holds or hastens one attempt at a release, and ends with it. */
const NO_HOLDS = {
  pause: undefined,
  doubtAt: undefined,
  proof: undefined,
  withdrawn: undefined,
  idle: undefined,
  bake: undefined,
} as const;

const uncontested = ({ routes }: State): State['routes'] => routes.map(({ reverts: _, ...held }) => held);

export function withVerdict(state: State, verdict: Verdict): State {
  const others = (state.verdicts ?? []).filter(({ hash }) => hash !== verdict.hash);
  return { ...state, verdicts: [verdict, ...others].slice(0, VERDICTS_KEPT) };
}

/** A change of direction (law 5). It also gives contested routes another chance. */
export function withNewEpoch(state: State, now: Instant): State {
  return { ...state, epoch: state.epoch + 1, since: now, routes: uncontested(state) };
}

export function atStage(state: State, stage: number, now: Instant): State {
  const proof = state.proof === 'waived' ? state.proof : undefined;
  return { ...state, stage, since: now, pause: undefined, idle: undefined, proof };
}

/** From the first gate, with new analyses. */
export function restarted(state: State, now: Instant): State {
  const attempts: State['attempts'] = [state.attempts[0] + 1, state.attempts[1] + 1];
  return {
    ...withNewEpoch(state, now),
    ...NO_HOLDS,
    stage: 0,
    attempts,
    abort: undefined,
    skipped: undefined,
    promoted: undefined,
  };
}

/**
 * The stage stays, so that status can still show the analysis that failed there. Only a person's `abort` condemns a
 * good revision at once. Otherwise `rollback` may name it for as long as the spec asks for it: the outage that it was
 * to end may be what failed it.
 */
export function aborted(
  state: State,
  now: Instant,
  { cause, problem, condemned, after }: Omit<NonNullable<State['abort']>, 'at'> & { condemned?: boolean },
): State {
  const abort = {
    at: now,
    cause: cause?.slice(0, CAUSE_LENGTH),
    problem: problem?.slice(0, CAUSE_LENGTH),
    after,
  };
  const stableAt = condemned
    ? undefined
    : state.verdicts?.find(({ hash }) => hash === state.candidate)?.stableAt;
  const next = { ...withNewEpoch(state, now), ...NO_HOLDS, abort, skip: undefined, promoted: undefined };
  return withVerdict(next, { hash: state.candidate, outcome: 'aborted', stableAt });
}

export function skipping(state: State, skip: State['skip'], final: number, now: Instant): State {
  return { ...withNewEpoch(state, now), ...NO_HOLDS, stage: final, skip, abort: undefined };
}

/** The candidate is stable from now on. */
export function settled(state: State, now: Instant): State {
  return { ...state, ...NO_HOLDS, stage: 0, since: now, stable: state.candidate, abort: undefined };
}

/** Stable has earned its place. If a release is under way, it had that before the release's epoch. */
export const proven = (state: State): State =>
  withVerdict(state, {
    hash: state.stable,
    outcome: 'promoted',
    stableAt: state.epoch - Number(!isSettled(state)),
  });

const swapped = ({ pong }: State, pingPong: boolean): State['pong'] => (pingPong && !pong ? true : undefined);

/** The last gate has opened. */
export function promoted(
  state: State,
  now: Instant,
  has: { pingPong: boolean; standby: boolean; bake: boolean },
): State {
  const [gate, background] = state.attempts;
  return {
    ...proven(settled(state, now)),
    // A release that skipped its background analysis bakes under a new one.
    ...(has.bake && { bake: now, attempts: [gate, background + Number(state.skip !== undefined)] }),
    promoted: true,
    standby: has.standby ? state.stable : undefined,
    pong: swapped(state, has.pingPong),
    routes: uncontested(state),
  };
}

/** Under a new background analysis. */
export const bakingAgain = (state: State, now: Instant): State => ({
  ...state,
  bake: now,
  attempts: [state.attempts[0], state.attempts[1] + 1],
});

/** A good revision takes stable's place, and stable is rejected. So is a candidate that is neither. */
export function rolledBack(
  state: State,
  now: Instant,
  to: { hash: Hash; number: number },
  pingPong: boolean,
  why?: string,
): State {
  const cause = `rolled back${to.number ? ` to revision ${to.number}` : ''}${why ? `, for ${why}` : ''}`;
  const { stable, candidate, standby } = state;
  const arrives = to.hash === candidate;
  const turned = arrives
    ? { ...settled(withNewEpoch(state, now), now), skip: 'rollback' as const }
    : {
        ...(state.abort ? withNewEpoch(state, now) : aborted(state, now, { condemned: true })),
        abort: { at: now, cause: cause.slice(0, CAUSE_LENGTH) },
      };
  const rejected = withVerdict(turned, { hash: stable, outcome: 'rolled-back' });
  return {
    ...withVerdict(rejected, { hash: to.hash, outcome: 'promoted', stableAt: turned.epoch }),
    stable: to.hash,
    standby: standby === to.hash ? undefined : standby,
    // The Service that is idle, or already on that revision, becomes the stable one.
    pong: arrives || isSettled(state) ? swapped(state, pingPong) : state.pong,
  };
}

/** What was inconclusive is measured again: the background analysis if that was, or else the gate's. */
export function measuredAgain(state: State, now: Instant): State {
  const [gate, background] = state.attempts;
  return state.doubtAt === undefined
    ? { ...atStage(state, state.stage, now), attempts: [gate + 1, background] }
    : { ...state, since: now, attempts: [gate, background + 1], doubtAt: undefined };
}

/** A person has opened gates up to a stage. Writes for a stage that was not reached may be under way. */
export function skippedTo(state: State, stage: number, now: Instant): State {
  const next = atStage(state, stage, now);
  return state.pause ? next : withNewEpoch(next, now);
}

/** The candidate has its share again. What a gate counted or measured without it proves nothing. */
export function regained(state: State, now: Instant, measuring: boolean): State {
  const { pause, attempts } = state;
  return {
    ...state,
    withdrawn: undefined,
    since: now,
    pause: pause && { reason: pause.reason, at: now },
    attempts: [attempts[0] + Number(measuring && !pause), attempts[1]],
  };
}

/** Brings the state up to date with the spec. */

import { digestOf, sameData } from '../kube/digest.ts';
import { without } from '../kube/fields.ts';
import { HASH_LABEL, STANDBY_REPLICAS } from '../kube/keys.ts';
import { type Hash, selectorText } from '../kube/kube.ts';
import { MAX_REPLICAS } from '../model/limits.ts';
import { showsRest } from '../model/projection.ts';
import { withHash } from '../model/revision.ts';
import { targetOf } from '../model/route.ts';
import { isSettled, type State } from '../model/state.ts';
import { hashOf, sameTemplate } from '../model/template.ts';
import { versionsTextIn } from '../model/template-config.ts';
import type { Verdict } from '../model/verdict.ts';
import type { Facts } from '../snapshot/facts.ts';
import type { Spec } from '../snapshot/spec.ts';
import { finalStageOf } from '../strategy/compile.ts';
import { withCutBake } from './cut-bake.ts';
import { restarted, settled, skipping, withNewEpoch, withVerdict } from './transitions.ts';
import { goodOf, isFastRollback, oldestFirst, revisionVerdictOf } from './verdicts.ts';

/** The state keeps these, for a rollback that cannot read ReplicaSets, and any that a ReplicaSet has yet to get. */
const RECENT_VERDICTS = 2;

export const stepsDigestOf = ({ strategy }: Spec): string =>
  digestOf(strategy.blueGreen ? 'blueGreen' : (strategy.canary?.steps ?? []));

/** Freezing and thawing count too, so that time spent frozen is not held against the release. */
function aimOf({ rollout, routeRefs, spec, problems }: Facts): string {
  if (!spec) return '';
  const aim = [
    spec.strategy,
    spec.paused === true,
    routeRefs,
    rollout.metadata.annotations?.[STANDBY_REPLICAS],
  ];
  return digestOf(problems.length > 0 ? [aim] : aim);
}

/** Scaling goes on whatever else is wrong with the spec, and a missing count keeps the size. */
export function replicasOf({ rollout }: Facts, state: State): number {
  const replicas = rollout.spec?.replicas;
  const usable =
    typeof replicas === 'number' && Number.isInteger(replicas) && replicas >= 0 && replicas <= MAX_REPLICAS;
  return usable ? replicas : state.replicas;
}

function scaled(facts: Facts, state: State): State {
  const { revisions, now } = facts;
  const replicas = replicasOf(facts, state);
  if (replicas === state.replicas) return state;
  // A write for the count before this one may still be under way.
  const pending = revisions.some(({ size, sizedFor }) => size > 0 && sizedFor !== state.replicas);
  const fromNothing = state.replicas > 0 && revisions.every(({ size }) => size === 0);
  return { ...(pending || fromNothing ? withNewEpoch(state, now) : state), replicas };
}

function selectorsOf({ revisions }: Facts, spec: Spec, state: State): string[] {
  // The way back must stay in sight, with pods or without.
  const good = goodOf(revisions, state).slice(0, 2);
  const live = revisions
    .filter((one) => one.size > 0 || one.hash === state.stable || good.includes(one))
    .map(({ replicaSet }) => replicaSet.spec.selector);
  const texts = [spec.selector, ...live].map((selector) =>
    selectorText({ ...selector, matchLabels: without(selector.matchLabels, [HASH_LABEL]) }),
  );
  return [...new Set(texts)].filter(Boolean).sort();
}

function candidateOf({ revisions }: Facts, { template }: Spec, state: State): Hash {
  const known = [state.candidate, state.stable].flatMap((hash) => withHash(revisions, hash) ?? []);
  const pinnable = revisions.filter(({ replicaSet }) => replicaSet.metadata.labels?.[HASH_LABEL]);
  const match = [...known, ...pinnable.sort(oldestFirst)].find(({ replicaSet }) =>
    sameTemplate(template, replicaSet),
  );
  return match?.hash ?? hashOf(template);
}

/** A revision that is left unfinished keeps what verdict it had, but a rejected one is no longer good. */
function superseded({ revisions }: Facts, state: State): State {
  const { outcome = 'superseded' } = revisionVerdictOf(revisions, state, state.candidate) ?? {};
  return isSettled(state) || outcome === 'promoted'
    ? state
    : withVerdict(state, { hash: state.candidate, outcome });
}

function withCandidate(facts: Facts, spec: Spec, before: State, candidate: Hash): State {
  const { revisions, now } = facts;
  const known = revisionVerdictOf(revisions, before, candidate);
  const isUnmarked = (one: Verdict): boolean =>
    revisions.some(({ hash, verdict }) => hash === one.hash && !sameData(verdict, one));
  const left = superseded(facts, before.bake === undefined ? before : withCutBake(before, before.bake));
  const trimmed = {
    ...left,
    verdicts: left.verdicts?.filter(
      (one, index) => index < RECENT_VERDICTS || one.hash === left.stable || isUnmarked(one),
    ),
  };
  const state = known ? withVerdict(trimmed, known) : trimmed;
  const others = Math.max(
    state.revision,
    ...revisions.filter(({ hash }) => hash !== candidate).map(({ number }) => number),
  );
  const begun: State = {
    ...restarted(state, now),
    candidate,
    // It has the highest number already if the state that gave it was lost.
    revision: Math.max(others + 1, withHash(revisions, candidate)?.number ?? 0),
    undoTo: state.undoTo === candidate ? candidate : undefined,
    attempts: [0, 0],
    skip: undefined,
    // New pods are all that a restart asks for.
    restarted: spec.restartAt && Date.parse(spec.restartAt) <= now ? spec.restartAt : state.restarted,
  };
  // A first deploy whose ReplicaSet was never made leaves nothing to protect, or to return to.
  const pinned = state.routes.some(({ value }) => targetOf(value) === state.stable);
  const unborn =
    !pinned &&
    !facts.rollout.status?.replicas &&
    !revisionVerdictOf(revisions, state, state.stable) &&
    revisions.every(({ size }) => size === 0);
  // Under a guard, a first deploy has no stable revision until it has been let in.
  if (state.stable === '' || (unborn && !withHash(revisions, state.stable)))
    return facts.guards.length > 0 ? { ...begun, stable: '' } : settled(begun, now);
  if (isFastRollback(spec, revisions, state, candidate)) {
    return skipping(begun, 'rollback', candidate === state.stable ? 0 : finalStageOf(spec), now);
  }
  const standby = state.standby === candidate ? undefined : state.standby;
  return { ...begun, standby };
}

function withRelease(facts: Facts, spec: Spec, before: State): State {
  const candidate = candidateOf(facts, spec, before);
  const steps = stepsDigestOf(spec);
  // A missing analysis template keeps a release from starting, but not a return to stable.
  const held = facts.problems.length > 0 || facts.unread.has('config');
  if (held && (candidate !== before.stable || isSettled(before))) return before;
  const state = { ...before, config: versionsTextIn(spec.template) };
  if (candidate !== state.candidate) return { ...withCandidate(facts, spec, state, candidate), steps };
  if (steps === state.steps || isSettled(state)) return { ...state, steps };
  // The stored stage means nothing among other steps. A verdict is the revision's, so an abort holds.
  if (state.abort) return { ...state, steps, stage: 0 };
  return { ...restarted(state, facts.now), steps, stage: state.skip ? finalStageOf(spec) : 0 };
}

export function followed(facts: Facts, stored: State): State {
  const { spec, blind, unread, now } = facts;
  let state = scaled(facts, stored);
  const aim = blind ? state.aim : aimOf(facts);
  if (aim !== state.aim) state = { ...withNewEpoch(state, now), aim };
  if (!spec || unread.has('replicaSets')) return state;
  const standby = spec.strategy.blueGreen ? state.standby : undefined;
  // A sweep does not see an empty ReplicaSet go, so at rest that is no reason to write.
  const resting = showsRest(facts.rollout);
  const verdicts = state.verdicts?.filter(
    ({ hash }) =>
      resting || hash === state.stable || hash === state.candidate || withHash(facts.revisions, hash),
  );
  state = withRelease(facts, spec, {
    ...state,
    verdicts,
    standby,
    selectors: selectorsOf(facts, spec, state),
  });
  // A takeover may find a release that never had a stable revision.
  if (state.stable === '' && !isSettled(state) && !state.abort && facts.guards.length === 0)
    state = settled(withNewEpoch(state, now), now);
  // However many causes there were, it is one change of direction.
  return { ...state, epoch: Math.min(state.epoch, stored.epoch + 1) };
}

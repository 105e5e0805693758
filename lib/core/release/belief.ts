/**
 * Whoever may edit a Rollout may write its state and its status, and so could call any revision stable or good. Under a
 * guard those two claims are checked against the ReplicaSets and the routes.
 */
import { LIVE, shareOf } from '../governor/shares.ts';
import { GUARDED } from '../kube/keys.ts';
import type { Hash } from '../kube/kube.ts';
import { ownProjectionIn, showsRest } from '../model/projection.ts';
import { type Revision, withHash } from '../model/revision.ts';
import { type Route, selectedBy } from '../model/route.ts';
import { isSettled, type State } from '../model/state.ts';
import { readRoutes } from '../routes/read.ts';
import type { Facts } from '../snapshot/facts.ts';
import { restarted } from './transitions.ts';

const isGood = ({ verdict }: Revision): boolean => verdict?.stableAt !== undefined;

/** One with no mark at all is from before verdicts, and is taken on the state's word. */
function isUnproven({ revisions }: Facts, hash: Hash): boolean {
  const revision = withHash(revisions, hash);
  if (!revision) return true;
  return (
    !isGood(revision) && Boolean(revision.verdict ?? revision.replicaSet.metadata.annotations?.[GUARDED])
  );
}

/** The revision that is stable by the evidence, or '' if there is none yet. */
export function evidentStableOf(facts: Facts, state: State): Hash {
  const { stable } = state;
  if (facts.guards.length === 0 || facts.blind || stable === '' || !isUnproven(facts, stable)) return stable;
  const graph = readRoutes(facts, state);
  const all = [...graph.routes.values()];
  const routes = facts.spec ? all.filter(({ named }) => named) : all;
  const mains = routes.filter(({ role }) => role === 'main');
  const serves = (hash: Hash): boolean => mains.some((route) => shareOf(graph, hash, route, LIVE) > 0);
  const pins = ({ role, value }: Route): boolean =>
    (role === 'main' || role === 'stable') && selectedBy(value).includes(stable);
  const routed = serves(stable) || routes.some(pins);
  const [rival] = facts.revisions
    .filter((one) => isGood(one) && one.size > 0 && (serves(one.hash) || !routed))
    .sort((a, b) => (b.verdict?.stableAt ?? 0) - (a.verdict?.stableAt ?? 0));
  const unborn = isSettled(state) && !routed && !withHash(facts.revisions, stable);
  return rival?.hash ?? (unborn ? '' : stable);
}

/** A bake that status shows goes on, whatever the state says. One that is due ends again in the same step. */
function withBake({ rollout }: Facts, state: State): State {
  const { bake, stable, revision } = ownProjectionIn(rollout.status) ?? {};
  const same = isSettled(state) && stable === state.stable && revision === state.revision;
  return same && bake !== undefined && (state.bake ?? -Infinity) < bake ? { ...state, bake } : state;
}

export function believed(facts: Facts, stored: State): State {
  if (facts.guards.length === 0 || facts.blind) return withBake(facts, stored);
  const stable = evidentStableOf(facts, stored);
  const state =
    stable === stored.stable
      ? withBake(facts, stored)
      : { ...restarted(stored, facts.now), stable, skip: undefined };
  // A sweep does not see an empty ReplicaSet go, so at rest that is no reason to write.
  const isClaim = (hash: Hash): boolean =>
    hash !== stable &&
    isUnproven(facts, hash) &&
    (!showsRest(facts.rollout) || !!withHash(facts.revisions, hash));
  const verdicts = state.verdicts?.filter(({ hash, stableAt }) => stableAt === undefined || !isClaim(hash));
  return { ...state, verdicts };
}

import type { Rollout, RolloutSpec } from '../api/rollout.ts';
import { STANDBY_REPLICAS } from '../kube/keys.ts';
import type { Hash } from '../kube/kube.ts';
import { keptSize, type Revision, withHash } from '../model/revision.ts';
import type { Role, RouteId } from '../model/route.ts';
import type { State } from '../model/state.ts';
import type { RouteRef } from '../routers/router.ts';
import { BLUE_GREEN_STAGE, blueGreenRoles, blueGreenStrategy } from './blue-green.ts';
import { canaryRoles, canaryStrategy } from './canary.ts';
import { podsOf, type Release, type Strategy } from './strategy.ts';

/** The stage that gives the candidate all traffic, to which a full promotion or a fast rollback jumps. */
export const finalStageOf = ({ strategy }: RolloutSpec): number =>
  strategy.blueGreen ? BLUE_GREEN_STAGE.switch : (strategy.canary?.steps?.length ?? 0);

export function rolesOf(
  { strategy }: RolloutSpec,
  routeRefs: readonly RouteRef[],
  state: State,
): Record<RouteId, Role> {
  if (strategy.blueGreen) return blueGreenRoles(strategy.blueGreen);
  return canaryRoles(strategy.canary ?? {}, { routeRefs, pong: state.pong === true });
}

/** The Rollout's spec must be valid. */
export function strategyOf(
  rollout: Rollout,
  routeRefs: readonly RouteRef[],
  revisions: readonly Revision[],
  state: State,
): Strategy {
  const { replicas, stable, candidate, standby: hash } = state;
  const standby = rollout.metadata.annotations?.[STANDBY_REPLICAS];
  const release: Release = {
    replicas,
    stable,
    candidate,
    standby: hash && standby ? { hash, replicas: podsOf(standby, replicas, Math.ceil) } : undefined,
    pong: state.pong === true,
    routeRefs,
    kept: (hash: Hash): number => keptSize(withHash(revisions, hash), replicas),
  };
  const { blueGreen, canary = {} } = rollout.spec.strategy;
  return blueGreen ? blueGreenStrategy(blueGreen, release) : canaryStrategy(canary, release);
}

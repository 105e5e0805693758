/** Where Sluice's bookkeeping about routes is kept, other than in the state. */
import * as z from 'zod';
import { canonical } from '../kube/digest.ts';
import { HELD_ROUTES, REVISION } from '../kube/keys.ts';
import type { KubeObject, ReplicaSet } from '../kube/kube.ts';
import { numberIn } from '../model/revision.ts';
import { decoderOf, type HeldRef, heldRef } from '../model/state.ts';
import type { RouteRef, RouterInput } from '../routers/router.ts';
import { routerOf } from '../routers/routers.ts';

const routeRefsIn = decoderOf(z.array(heldRef));

/** The object that a route's writes change, and that carries its stamp. */
export function objectAt(routeRef: RouteRef, routerInput: RouterInput): KubeObject | undefined {
  const [ref] = routerOf(routeRef).refs(routeRef, routerInput.rollout.metadata.namespace ?? '');
  return ref && routerInput.lookup(ref);
}

/** For the candidate's ReplicaSet, so that a route that the spec no longer names outlives a loss of the state. */
export const routeRefsMarkOf = (held: readonly HeldRef[]): string =>
  canonical(held.map(({ place, role }) => ({ place, role })));

export function routeRefsMarkedOn(replicaSets: readonly ReplicaSet[], rollout: KubeObject): HeldRef[] {
  const [newest] = replicaSets
    .filter(
      ({ metadata }) =>
        metadata.annotations?.[HELD_ROUTES] &&
        metadata.ownerReferences?.some(({ uid }) => uid === rollout.metadata.uid),
    )
    .sort((a, b) => (numberIn(b, REVISION) ?? 0) - (numberIn(a, REVISION) ?? 0));
  return routeRefsIn(newest?.metadata.annotations?.[HELD_ROUTES]) ?? [];
}

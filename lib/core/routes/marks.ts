/** Where Sluice's bookkeeping about routes is kept, other than in the state. */
import * as z from 'zod';
import { canonical } from '../kube/digest.ts';
import { HELD_ROUTES, REVISION } from '../kube/keys.ts';
import type { KubeObject, ReplicaSet } from '../kube/kube.ts';
import { numberIn } from '../model/revision.ts';
import { decoderOf, type HeldPlace, heldPlace } from '../model/state.ts';
import type { Place, Site } from '../routers/router.ts';
import { routerOf } from '../routers/routers.ts';

const placesIn = decoderOf(z.array(heldPlace));

/** The object that a route's writes change, and that carries its stamp. */
export function objectAt(place: Place, site: Site): KubeObject | undefined {
  const [ref] = routerOf(place).refs(place, site.rollout.metadata.namespace ?? '');
  return ref && site.lookup(ref);
}

/** For the candidate's ReplicaSet, so that a route that the spec no longer names outlives a loss of the state. */
export const placesMarkOf = (held: readonly HeldPlace[]): string =>
  canonical(held.map(({ place, role }) => ({ place, role })));

export function placesMarkedOn(replicaSets: readonly ReplicaSet[], rollout: KubeObject): HeldPlace[] {
  const [newest] = replicaSets
    .filter(
      ({ metadata }) =>
        metadata.annotations?.[HELD_ROUTES] &&
        metadata.ownerReferences?.some(({ uid }) => uid === rollout.metadata.uid),
    )
    .sort((a, b) => (numberIn(b, REVISION) ?? 0) - (numberIn(a, REVISION) ?? 0));
  return placesIn(newest?.metadata.annotations?.[HELD_ROUTES]) ?? [];
}

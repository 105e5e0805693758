/** Law 5: a stamp changes an object, so that a write planned before a change of direction fails on it. */
import { digestOf } from '../kube/digest.ts';
import { EPOCH, KEEP_PIN } from '../kube/keys.ts';
import { type KubeObject, keyOf, refOf } from '../kube/kube.ts';
import { marked } from '../kube/metadata.ts';
import { update, type Write } from '../kube/write.ts';
import { numberIn } from '../model/revision.ts';
import type { State } from '../model/state.ts';
import type { Facts } from '../snapshot/facts.ts';
import { objectAt } from './marks.ts';

/** Several Rollouts may share a route's object, and each counts its own epochs. */
const stampKeyOf = ({ metadata }: KubeObject): string =>
  `${EPOCH}.${digestOf(`${metadata.namespace}/${metadata.name}`)}`;

/** With no epoch, Sluice is letting go of the object. */
export const stamped = (object: KubeObject, rollout: KubeObject, epoch: number | undefined): KubeObject =>
  marked(object, 'annotations', {
    [stampKeyOf(rollout)]: epoch?.toString(),
    ...(epoch === undefined && { [KEEP_PIN]: undefined }),
  });

function objectsOf({ routeRefs, routerInput }: Facts, state: State): KubeObject[] {
  const objects = [...routeRefs, ...state.routes.map(({ place }) => place)].flatMap(
    (routeRef) => objectAt(routeRef, routerInput) ?? [],
  );
  return [...new Map(objects.map((object) => [keyOf(refOf(object)), object])).values()];
}

export const stampOn = (object: KubeObject, rollout: KubeObject): number | undefined =>
  numberIn(object, stampKeyOf(rollout));

export function highestStampOf(facts: Facts, state: State): number {
  const onRoutes = objectsOf(facts, state).map((object) => stampOn(object, facts.rollout) ?? 0);
  return Math.max(0, ...onRoutes, ...facts.revisions.map(({ epoch }) => epoch));
}

export function routeStamps(facts: Facts, state: State): Write[] {
  return objectsOf(facts, state).flatMap((object) => {
    const body = stamped(object, facts.rollout, state.epoch);
    return body === object ? [] : [{ ...update(body, `epoch ${state.epoch}`), together: true }];
  });
}

/** For the held routes that bear no stamp at all. */
export function firstStamps(facts: Facts, state: State): Write[] {
  return objectsOf({ ...facts, routeRefs: [] }, state)
    .filter((object) => stampOn(object, facts.rollout) === undefined)
    .map((object) => update(stamped(object, facts.rollout, state.epoch), `epoch ${state.epoch}`));
}

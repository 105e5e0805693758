/** Which fields Sluice goes on owning, so that the tool that applies the manifests can apply them again. */
import { FIELD_MANAGER } from '../kube/keys.ts';
import { controllerOf, type KubeObject } from '../kube/kube.ts';
import { handBackOf } from '../kube/ownership.ts';
import { update, type Write } from '../kube/write.ts';
import type { State } from '../model/state.ts';
import type { RouterInput } from '../routers/router.ts';
import type { Facts } from '../snapshot/facts.ts';
import { objectAt } from './marks.ts';

/** For fields that were not handed back as they were written: a step died, or another program wrote them. */
export function handBacksOf({ rollout, workload, routerInput }: Facts, { routes }: State): Write[] {
  const objects = [rollout, workload, ...routes.map(({ place }) => objectAt(place, routerInput))];
  return [...new Set(objects)].flatMap((object) => (object && handBackOf(object)) ?? []);
}

/**
 * A list of rules is owned whole, and Argo CD can be told to leave alone what Sluice owns. So between releases
 * Sluice gives up its ownership, and edits from Git apply. Selectors stay owned: they are in force at rest too.
 */
export function ownershipWrites(routerInput: RouterInput, state: State): Write[] {
  const objectsOf = (selectors: boolean): KubeObject[] =>
    state.routes.flatMap(({ place }) =>
      (place.kind === 'selector') === selectors ? (objectAt(place, routerInput) ?? []) : [],
    );
  const pinned = objectsOf(true);
  return [...new Set(objectsOf(false))].flatMap((object) => {
    const { managedFields = [] } = object.metadata;
    const others = managedFields.filter(
      ({ manager, operation, fieldsV1 }) =>
        manager !== FIELD_MANAGER || operation !== 'Update' || !fieldsV1?.['f:spec'],
    );
    if (others.length === managedFields.length || pinned.includes(object) || controllerOf(object)) return [];
    // An empty list would leave them as they are.
    const metadata = { ...object.metadata, managedFields: others.length > 0 ? others : [{}] };
    return [update({ ...object, metadata }, 'the release is over, so its rules are no longer owned')];
  });
}

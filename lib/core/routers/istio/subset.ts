import { HASH_LABEL, MANAGED_BY } from '../../kube/keys.ts';
import type { KubeObject, Labels, ObjectRef } from '../../kube/kube.ts';
import { listOf, marked, merged, missing, titleOf } from '../../kube/metadata.ts';
import type { RouteId, RouteValue } from '../../model/route.ts';
import { ROUTE_KINDS } from '../kinds.ts';
import type { Edit, Place, Reading, Router, Site } from '../router.ts';
import { hashIn } from '../service.ts';
import { nameOf } from '../split.ts';

interface Subset {
  name?: string;
  labels?: Labels;
}

interface DestinationRule extends KubeObject {
  spec?: { subsets?: Subset[] };
}

export const subsetRoute = (rule: string, subset: string): RouteId => `subset/${rule}/${subset}`;

export const subsetPlace = (id: RouteId): Place => ({ id, router: 'istio-subset', kind: 'selector' });

function refTo(place: Place, namespace: string | undefined): ObjectRef {
  return { ...ROUTE_KINDS.destinationRule, namespace, name: place.id.split('/')[1] ?? '' };
}

function find(place: Place, site: Site): { rule: DestinationRule; subset: Subset } | { problem: string } {
  const ref = refTo(place, site.rollout.metadata.namespace);
  const rule = site.lookup(ref) as DestinationRule | undefined;
  if (!rule) return missing(ref);
  const subset = listOf(rule.spec?.subsets).find(({ name }) => name === nameOf(place.id));
  if (subset) return { rule, subset };
  return { problem: `${titleOf(ref)} has no subset "${nameOf(place.id)}"; add it or fix the name` };
}

function selecting(rule: DestinationRule, subset: Subset, hash: string | undefined): DestinationRule {
  if (subset.labels?.[HASH_LABEL] === hash) return rule;
  const { labels: before, ...rest } = subset;
  const labels = merged(before, { [HASH_LABEL]: hash });
  const changed = Object.keys(labels).length > 0 ? { ...rest, labels } : rest;
  const subsets = listOf(rule.spec?.subsets).map((other) => (other === subset ? changed : other));
  return { ...rule, spec: { ...rule.spec, subsets } };
}

export const subsetRouter: Router = {
  refs: (place: Place, namespace: string): ObjectRef[] => [refTo(place, namespace)],

  read(place: Place, site: Site): Reading {
    const found = find(place, site);
    if ('problem' in found) return found;
    return { value: { kind: 'selector', to: found.subset.labels?.[HASH_LABEL] || 'all' } };
  },

  write(place: Place, value: RouteValue, site: Site): Edit[] {
    const found = find(place, site);
    if ('problem' in found) return [];
    const rule = selecting(found.rule, found.subset, hashIn(value));
    // Two Rollouts may have subsets in one rule. Taking the mark from each other would never end.
    const manager = rule.metadata.annotations?.[MANAGED_BY] || site.rollout.metadata.name;
    return [{ put: marked(rule, 'annotations', { [MANAGED_BY]: manager }) }];
  },

  release(place: Place, site: Site): Edit[] {
    const found = find(place, site);
    if ('problem' in found) return [];
    const rule = selecting(found.rule, found.subset, undefined);
    const pinned = listOf(rule.spec?.subsets).some(({ labels }) => labels?.[HASH_LABEL]);
    const ours = rule.metadata.annotations?.[MANAGED_BY] === site.rollout.metadata.name;
    return [{ put: ours && !pinned ? marked(rule, 'annotations', { [MANAGED_BY]: undefined }) : rule }];
  },
};

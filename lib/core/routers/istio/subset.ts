import { HASH_LABEL, MANAGED_BY } from '../../kube/keys.ts';
import type { KubeObject, Labels, ObjectRef } from '../../kube/kube.ts';
import { listOf, marked, merged, missing, titleOf } from '../../kube/metadata.ts';
import type { RouteId, RouteValue } from '../../model/route.ts';
import { ROUTE_KINDS } from '../kinds.ts';
import type { Edit, Reading, RouteRef, Router, RouterInput } from '../router.ts';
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

export const subsetRef = (id: RouteId): RouteRef => ({ id, router: 'istio-subset', kind: 'selector' });

function refTo(routeRef: RouteRef, namespace: string | undefined): ObjectRef {
  return { ...ROUTE_KINDS.destinationRule, namespace, name: routeRef.id.split('/')[1] ?? '' };
}

function find(
  routeRef: RouteRef,
  input: RouterInput,
): { rule: DestinationRule; subset: Subset } | { problem: string } {
  const ref = refTo(routeRef, input.rollout.metadata.namespace);
  const rule = input.lookup(ref) as DestinationRule | undefined;
  if (!rule) return missing(ref);
  const subset = listOf(rule.spec?.subsets).find(({ name }) => name === nameOf(routeRef.id));
  if (subset) return { rule, subset };
  return { problem: `${titleOf(ref)} has no subset "${nameOf(routeRef.id)}"; add it or fix the name` };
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
  refs: (routeRef: RouteRef, namespace: string): ObjectRef[] => [refTo(routeRef, namespace)],

  read(routeRef: RouteRef, input: RouterInput): Reading {
    const found = find(routeRef, input);
    if ('problem' in found) return found;
    return { value: { kind: 'selector', to: found.subset.labels?.[HASH_LABEL] || 'all' } };
  },

  write(routeRef: RouteRef, value: RouteValue, input: RouterInput): Edit[] {
    const found = find(routeRef, input);
    if ('problem' in found) return [];
    const rule = selecting(found.rule, found.subset, hashIn(value));
    // Two Rollouts may have subsets in one rule. Taking the mark from each other would never end.
    const manager = rule.metadata.annotations?.[MANAGED_BY] || input.rollout.metadata.name;
    return [{ put: marked(rule, 'annotations', { [MANAGED_BY]: manager }) }];
  },

  labels(routeRef: RouteRef, input: RouterInput): Labels | undefined {
    const found = find(routeRef, input);
    const { stableMetadata, canaryMetadata } = input.rollout.spec.strategy.canary ?? {};
    // No template has those that come and go with a revision's role, nor Istio's own for a node or a cluster.
    const passing = { ...stableMetadata?.labels, ...canaryMetadata?.labels };
    const entries = Object.entries(('subset' in found && found.subset.labels) || {});
    return Object.fromEntries(entries.filter(([key]) => !(key in passing) && !key.startsWith('topology.')));
  },

  release(routeRef: RouteRef, input: RouterInput): Edit[] {
    const found = find(routeRef, input);
    if ('problem' in found) return [];
    const rule = selecting(found.rule, found.subset, undefined);
    const pinned = listOf(rule.spec?.subsets).some(({ labels }) => labels?.[HASH_LABEL]);
    const ours = rule.metadata.annotations?.[MANAGED_BY] === input.rollout.metadata.name;
    return [{ put: ours && !pinned ? marked(rule, 'annotations', { [MANAGED_BY]: undefined }) : rule }];
  },
};

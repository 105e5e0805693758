import { HASH_LABEL, REVISION } from '../../lib/core/kube/keys.ts';
import type { Stored } from '../support/real-history.ts';

/** A release as a list of changes to sizes and traffic, from a plan and from a cluster's history, in the same words. */

/** The second leg is the canary, or with ALB's ping-pong, pong. */
export function plannedMoves(timeline) {
  return timeline.flatMap(({ kind, text, route }) => {
    if (kind === 'size') return text.replace(/ (grows|shrinks) from (\d+) to (\d+) pods?/, ' $2 -> $3');
    if (kind !== 'route') return [];
    if (route.kind === 'match') return route.to ? 'rule on' : 'rule off';
    if (route.kind === 'selector') return text.split('/').at(-1);
    const [, weight] = Object.entries(route.weights).find(([leg]) => /canary$|pong$/.test(leg));
    return `weight ${weight}`;
  });
}

const isCanary = (leg) => /canary"|pong"/.test(JSON.stringify(leg));
const weightIn = (legs = []) => legs.find(isCanary)?.weight;

/** Read from the raw object, by none of Sluice's code. */
function routesIn({ kind, metadata: { name, annotations = {} }, spec }) {
  const pin = (labels) => labels?.[HASH_LABEL] ?? 'all';
  switch (kind) {
    case 'Service':
      return { [name]: pin(spec.selector) };
    case 'DestinationRule':
      return Object.fromEntries(spec.subsets.map((subset) => [subset.name, pin(subset.labels)]));
    case 'VirtualService':
      return { weight: weightIn(spec.http.at(-1).route), rule: spec.http.length > 1 };
    case 'HTTPRoute':
      return {
        weight: weightIn(spec.rules.find((rule) => rule.backendRefs.length > 1).backendRefs),
        rule: spec.rules.length > 1,
      };
    case 'TrafficSplit':
      return { weight: weightIn(spec.backends) };
    case 'TraefikService':
      return { weight: weightIn(spec.weighted.services) };
    case 'Route':
      return { weight: weightIn(spec.alternateBackends ?? []) ?? 0 };
    case 'Ingress': {
      const action = JSON.parse(annotations['alb.ingress.kubernetes.io/actions.web'] ?? '{}');
      const groups = (action.ForwardConfig?.TargetGroups ?? []).map((group) => ({
        ...group,
        weight: group.Weight,
      }));
      const weight = annotations['nginx.ingress.kubernetes.io/canary-weight'] ?? weightIn(groups);
      return { weight: Number(weight ?? 0), rule: spec.rules[0].http.paths.length > 1 };
    }
    default:
      return {};
  }
}

export function realMoves(history: Stored[], from: number) {
  const sets = history.map(({ object }) => object).filter(({ kind }) => kind === 'ReplicaSet');
  const revisionOf = (hash) =>
    `revision ${sets.findLast(({ metadata }) => metadata.labels[HASH_LABEL] === hash).metadata.annotations[REVISION]}`;
  return history.slice(from).flatMap(({ object, before }) => {
    if (object.kind === 'ReplicaSet') {
      const [was, is] = [before?.spec.replicas ?? 0, object.spec.replicas];
      return was === is ? [] : `${revisionOf(object.metadata.labels[HASH_LABEL])} ${was} -> ${is}`;
    }
    const was = before ? routesIn(before) : {};
    return Object.entries(routesIn(object)).flatMap(([key, value]) => {
      if (value === undefined || !before || (value || 0) === (was[key] || 0)) return [];
      if (key === 'weight') return `weight ${value}`;
      if (key === 'rule') return value ? 'rule on' : 'rule off';
      return `${key} → ${value === 'all' ? 'every revision' : revisionOf(value)}`;
    });
  });
}

import { sameData } from '../kube/digest.ts';
import { without } from '../kube/fields.ts';
import { HASH_LABEL, LEAVING, MANAGED_BY } from '../kube/keys.ts';
import { KINDS, type Labels, type ObjectRef, type Service } from '../kube/kube.ts';
import { marked, merged, missing, titleOf } from '../kube/metadata.ts';
import { pairIn, pairLabelOf } from '../model/overlap.ts';
import { type RouteValue, serviceRoute } from '../model/route.ts';
import type { Edit, Reading, RouteRef, Router, RouterInput } from './router.ts';
import { nameOf } from './split.ts';

export const serviceRouteRef = (name: string): RouteRef => ({
  id: serviceRoute(name),
  router: 'service',
  kind: 'selector',
});

/** The label that a selector's value asks for: none, if it is to select every revision. */
export const hashIn = (value: RouteValue): string | undefined =>
  value.kind === 'selector' && value.to !== 'all' ? value.to : undefined;

function refTo(routeRef: RouteRef, namespace: string | undefined): ObjectRef {
  return { ...KINDS.service, namespace, name: nameOf(routeRef.id) };
}

function find(routeRef: RouteRef, input: RouterInput): { service: Service } | { problem: string } {
  const ref = refTo(routeRef, input.rollout.metadata.namespace);
  const service = input.lookup(ref) as Service | undefined;
  if (!service) return missing(ref);
  const manager = service.metadata.annotations?.[MANAGED_BY];
  if (!manager || manager === input.rollout.metadata.name) return { service };
  return {
    problem: `${titleOf(ref)} is managed by Rollout "${manager}"; use another Service, or remove its ${MANAGED_BY} annotation if that Rollout is gone`,
  };
}

const pairLabelsIn = ({ spec }: Service): string[] =>
  Object.keys(spec?.selector ?? {}).filter((label) => pairIn(label).length > 0);

function valueOn(service: Service): RouteValue {
  const hash = service.spec?.selector?.[HASH_LABEL];
  const pair = pairIn(pairLabelsIn(service)[0] ?? '');
  const to = pair.find((one) => one === service.metadata.annotations?.[LEAVING]) ?? pair[0];
  return hash || !to
    ? { kind: 'selector', to: hash || 'all' }
    : { kind: 'selector', to, joining: pair.find((one) => one !== to) };
}

function selecting(
  routeRef: RouteRef,
  input: RouterInput,
  value: RouteValue,
  manager: string | undefined,
): Edit[] {
  const found = find(routeRef, input);
  if ('problem' in found) return [];
  const [pair, hash] = [pairLabelOf(value), hashIn(value)];
  const service = marked(found.service, 'annotations', { [MANAGED_BY]: manager, [LEAVING]: pair && hash });
  const before = service.spec?.selector;
  const selector = merged(
    without(before, pairLabelsIn(service)),
    pair ? { [HASH_LABEL]: undefined, [pair]: 'true' } : { [HASH_LABEL]: hash },
  );
  return [
    { put: sameData(selector, before ?? {}) ? service : { ...service, spec: { ...service.spec, selector } } },
  ];
}

export const serviceRouter: Router = {
  refs: (routeRef: RouteRef, namespace: string): ObjectRef[] => [refTo(routeRef, namespace)],

  read(routeRef: RouteRef, input: RouterInput): Reading {
    const found = find(routeRef, input);
    if ('problem' in found) return found;
    return { value: valueOn(found.service) };
  },

  write: (routeRef: RouteRef, value: RouteValue, input: RouterInput): Edit[] =>
    selecting(routeRef, input, value, input.rollout.metadata.name),

  labels(routeRef: RouteRef, input: RouterInput): Labels | undefined {
    const service = input.lookup(refTo(routeRef, input.rollout.metadata.namespace)) as Service | undefined;
    return service && without(service.spec?.selector, pairLabelsIn(service));
  },

  release: (routeRef: RouteRef, input: RouterInput): Edit[] =>
    selecting(routeRef, input, { kind: 'selector', to: 'all' }, undefined),
};

import { HASH_LABEL, MANAGED_BY } from '../kube/keys.ts';
import { KINDS, type Labels, type ObjectRef, type Service } from '../kube/kube.ts';
import { marked, merged, missing, titleOf } from '../kube/metadata.ts';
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

function selecting(
  routeRef: RouteRef,
  input: RouterInput,
  hash: string | undefined,
  manager: string | undefined,
): Edit[] {
  const found = find(routeRef, input);
  if ('problem' in found) return [];
  const service = marked(found.service, 'annotations', { [MANAGED_BY]: manager });
  if (service.spec?.selector?.[HASH_LABEL] === hash) return [{ put: service }];
  const selector = merged(service.spec?.selector, { [HASH_LABEL]: hash });
  return [{ put: { ...service, spec: { ...service.spec, selector } } }];
}

export const serviceRouter: Router = {
  refs: (routeRef: RouteRef, namespace: string): ObjectRef[] => [refTo(routeRef, namespace)],

  read(routeRef: RouteRef, input: RouterInput): Reading {
    const found = find(routeRef, input);
    if ('problem' in found) return found;
    return { value: { kind: 'selector', to: found.service.spec?.selector?.[HASH_LABEL] || 'all' } };
  },

  write: (routeRef: RouteRef, value: RouteValue, input: RouterInput): Edit[] =>
    selecting(routeRef, input, hashIn(value), input.rollout.metadata.name),

  labels: (routeRef: RouteRef, input: RouterInput): Labels | undefined =>
    (input.lookup(refTo(routeRef, input.rollout.metadata.namespace)) as Service | undefined)?.spec?.selector,

  release: (routeRef: RouteRef, input: RouterInput): Edit[] =>
    selecting(routeRef, input, undefined, undefined),
};

import { HASH_LABEL, MANAGED_BY } from '../kube/keys.ts';
import { KINDS, type Labels, type ObjectRef, type Service } from '../kube/kube.ts';
import { marked, merged, missing, titleOf } from '../kube/metadata.ts';
import { type RouteValue, serviceRoute } from '../model/route.ts';
import type { Edit, Place, Reading, Router, Site } from './router.ts';
import { nameOf } from './split.ts';

export const servicePlace = (name: string): Place => ({
  id: serviceRoute(name),
  router: 'service',
  kind: 'selector',
});

/** The label that a selector's value asks for: none, if it is to select every revision. */
export const hashIn = (value: RouteValue): string | undefined =>
  value.kind === 'selector' && value.to !== 'all' ? value.to : undefined;

function refTo(place: Place, namespace: string | undefined): ObjectRef {
  return { ...KINDS.service, namespace, name: nameOf(place.id) };
}

function find(place: Place, site: Site): { service: Service } | { problem: string } {
  const ref = refTo(place, site.rollout.metadata.namespace);
  const service = site.lookup(ref) as Service | undefined;
  if (!service) return missing(ref);
  const manager = service.metadata.annotations?.[MANAGED_BY];
  if (!manager || manager === site.rollout.metadata.name) return { service };
  return {
    problem: `${titleOf(ref)} is managed by Rollout "${manager}"; use another Service, or remove its ${MANAGED_BY} annotation if that Rollout is gone`,
  };
}

function selecting(place: Place, site: Site, hash: string | undefined, manager: string | undefined): Edit[] {
  const found = find(place, site);
  if ('problem' in found) return [];
  const service = marked(found.service, 'annotations', { [MANAGED_BY]: manager });
  if (service.spec?.selector?.[HASH_LABEL] === hash) return [{ put: service }];
  const selector = merged(service.spec?.selector, { [HASH_LABEL]: hash });
  return [{ put: { ...service, spec: { ...service.spec, selector } } }];
}

export const serviceRouter: Router = {
  refs: (place: Place, namespace: string): ObjectRef[] => [refTo(place, namespace)],

  read(place: Place, site: Site): Reading {
    const found = find(place, site);
    if ('problem' in found) return found;
    return { value: { kind: 'selector', to: found.service.spec?.selector?.[HASH_LABEL] || 'all' } };
  },

  write: (place: Place, value: RouteValue, site: Site): Edit[] =>
    selecting(place, site, hashIn(value), site.rollout.metadata.name),

  release: (place: Place, site: Site): Edit[] => selecting(place, site, undefined, undefined),
};

/** Why a Service would select none of the pods that a template makes. */
export function fitProblem(place: Place, site: Site, templateLabels: Labels): string | undefined {
  if (place.router !== 'service') return undefined;
  const ref = refTo(place, site.rollout.metadata.namespace);
  const selector = (site.lookup(ref) as Service | undefined)?.spec?.selector ?? {};
  const misfit = Object.entries(selector).find(
    ([key, value]) => key !== HASH_LABEL && templateLabels[key] !== value,
  );
  if (!misfit) return undefined;
  return `${titleOf(ref)} selects ${misfit.join('=')}, which the pod template does not have; add that label to the template, or change the selector`;
}

import type { KubeObject, ObjectRef } from '../kube/kube.ts';
import { listOf } from '../kube/metadata.ts';
import { ROUTE_KINDS } from './kinds.ts';
import type { RouterInput } from './router.ts';

export interface IngressBackend {
  service?: { name: string; port?: { name?: string; number?: number } };
}

export interface IngressPath {
  path?: string;
  pathType?: string;
  backend?: IngressBackend;
}

export interface IngressRule {
  host?: string;
  http?: { paths?: readonly IngressPath[] };
}

export interface Ingress extends KubeObject {
  spec?: { ingressClassName?: string; tls?: unknown; defaultBackend?: IngressBackend; rules?: IngressRule[] };
  status?: { loadBalancer?: { ingress?: { hostname?: string }[] } };
}

export const CLASS_ANNOTATION = 'kubernetes.io/ingress.class';

export function ingressRef(name: string, namespace: string | undefined): ObjectRef {
  return { ...ROUTE_KINDS.ingress, namespace, name };
}

export function ingressOf(name: string, input: RouterInput): Ingress | undefined {
  return input.lookup(ingressRef(name, input.rollout.metadata.namespace)) as Ingress | undefined;
}

export function pathsOf(ingress: Ingress | undefined): IngressPath[] {
  return listOf(ingress?.spec?.rules).flatMap((rule) => listOf(rule.http?.paths));
}

export function backendsOf(ingress: Ingress): IngressBackend[] {
  return [...pathsOf(ingress).map(({ backend }) => backend), ingress.spec?.defaultBackend].flatMap(
    (backend) => backend ?? [],
  );
}

/** The same path, leading to another Service. */
export function pathTo(path: IngressPath, name: string): IngressPath {
  return { ...path, backend: { service: { ...path.backend?.service, name } } };
}

/** The Ingress's rules, with the paths of each changed. */
export function rulesWith(
  ingress: Ingress,
  change: (paths: readonly IngressPath[]) => IngressPath[],
): IngressRule[] {
  return listOf(ingress.spec?.rules).map((rule) =>
    rule.http ? { ...rule, http: { ...rule.http, paths: change(listOf(rule.http.paths)) } } : rule,
  );
}

/** A spec may name one Ingress or several. */
export function namesIn(one: string | undefined, several: readonly string[] | undefined): readonly string[] {
  if (several?.length) return several;
  return one ? [one] : [];
}

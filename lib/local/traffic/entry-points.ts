import type { KubeObject } from '../../core/kube/kube.ts';

/** One way on from an entry point: a selector's id, and its fraction of the entry point's requests. */
export interface Leg {
  selector: string;
  share: number;
  /** The Service's port, by number or name, if the route gives one. */
  port?: number | string;
}

/** A place where requests come in. */
export interface EntryPoint {
  /** Such as `service/shop/web` or `virtualservice/shop/web/primary`. */
  id: string;
  /** A `plain` entry point has one leg and no condition: a Service called by name, or an unweighted rule. */
  kind: 'split' | 'header' | 'mirror' | 'plain';
  legs: readonly Leg[];
}

export type Backend = Omit<Leg, 'share'> & { weight: number };

export const serviceId = (namespace: string | undefined, name: string): string =>
  `service/${namespace}/${name}`;

/** Traefik's two groups may each have an object of one name, and either may be the one in use. */
export function idOf({ apiVersion, kind, metadata }: KubeObject): string {
  const group = apiVersion === 'traefik.containo.us/v1alpha1' ? '.containo.us' : '';
  return `${kind.toLowerCase()}${group}/${metadata.namespace}/${metadata.name}`;
}

/** Every proxy here treats weights as parts of their sum, whatever that is. */
export function entryPointOf(id: string, backends: readonly Backend[], byHeader = false): EntryPoint {
  const total = backends.reduce((sum, { weight }) => sum + weight, 0);
  const legs = backends.map(({ weight, ...leg }) => ({ ...leg, share: total > 0 ? weight / total : 0 }));
  if (legs.length > 1) return { id, kind: 'split', legs };
  return { id, kind: byHeader ? 'header' : 'plain', legs };
}

interface GatewayRule {
  name?: string;
  matches?: { headers?: unknown[] }[];
  backendRefs?: { name: string; namespace?: string; port?: number; weight?: number }[];
}

/** HTTPRoute, GRPCRoute, TCPRoute and TLSRoute. A backend with no weight has 1. */
export function gatewayEntryPoints(route: KubeObject): EntryPoint[] {
  const { rules = [] } = (route.spec ?? {}) as { rules?: GatewayRule[] };
  return rules.map(({ name, matches = [], backendRefs = [] }, index) =>
    entryPointOf(
      `${idOf(route)}/${name ?? index}`,
      backendRefs.map((ref) => ({
        selector: serviceId(ref.namespace ?? route.metadata.namespace, ref.name),
        port: ref.port,
        weight: ref.weight ?? 1,
      })),
      matches.some(({ headers = [] }) => headers.length > 0),
    ),
  );
}

interface TraefikSpec {
  weighted?: { services?: { name: string; namespace?: string; port?: number | string; weight?: number }[] };
}

export function traefikEntryPoints(service: KubeObject): EntryPoint[] {
  const backends = (service.spec as TraefikSpec | undefined)?.weighted?.services?.map((backend) => ({
    selector: serviceId(backend.namespace ?? service.metadata.namespace, backend.name),
    port: backend.port,
    weight: backend.weight ?? 1,
  }));
  return backends ? [entryPointOf(idOf(service), backends)] : [];
}

interface OpenShiftSpec {
  to?: { name: string; weight?: number };
  alternateBackends?: { name: string; weight?: number }[];
  port?: { targetPort?: number | string };
}

/** A backend with no weight has 100. A Route is a split even while it has one backend: the others come and go. */
export function openShiftEntryPoints(route: KubeObject): EntryPoint[] {
  const { to, alternateBackends = [], port } = (route.spec ?? {}) as OpenShiftSpec;
  // Knative has a kind of the same name.
  if (!to) return [];
  const backends = [to, ...alternateBackends].map(({ name, weight = 100 }) => ({
    selector: serviceId(route.metadata.namespace, name),
    // A number is the pods' port, not the Service's.
    port: Number(port?.targetPort) ? undefined : port?.targetPort,
    weight,
  }));
  return [{ ...entryPointOf(idOf(route), backends), kind: 'split' }];
}

/** The first version of the API has quantities, such as `500m`, for weights. */
export function trafficSplitEntryPoints(split: KubeObject): EntryPoint[] {
  const { backends = [] } = (split.spec ?? {}) as {
    backends?: { service: string; weight?: number | string }[];
  };
  const weighted = backends.map(({ service, weight = 0 }) => ({
    selector: serviceId(split.metadata.namespace, service),
    weight: Number.parseFloat(`${weight}`) / (`${weight}`.endsWith('m') ? 1000 : 1),
  }));
  return [entryPointOf(idOf(split), weighted)];
}

import type { KubeObject, Labels, Service } from '../../core/kube/kube.ts';
import {
  type EntryPoint,
  entryPointOf,
  gatewayEntryPoints,
  idOf,
  openShiftEntryPoints,
  traefikEntryPoints,
  trafficSplitEntryPoints,
} from './entry-points.ts';
import { ingressEntryPoints } from './ingress.ts';
import { subsetsOf, virtualServiceEntryPoints } from './istio.ts';

/** A Service or an Istio subset. */
export interface Selector {
  namespace: string;
  labels: Labels;
}

/**
 * Where requests go, read from raw objects as their proxies read them. It shares no code with the routers that
 * write those objects, so that it can judge them.
 */
export interface Routing {
  entryPoints: ReadonlyMap<string, EntryPoint>;
  /** By `service/NAMESPACE/NAME` or `subset/NAMESPACE/SERVICE/NAME`. */
  selectors: ReadonlyMap<string, Selector>;
}

const ENTRY_POINT_READERS: Record<string, (object: KubeObject) => EntryPoint[]> = {
  VirtualService: virtualServiceEntryPoints,
  HTTPRoute: gatewayEntryPoints,
  GRPCRoute: gatewayEntryPoints,
  TCPRoute: gatewayEntryPoints,
  TLSRoute: gatewayEntryPoints,
  TraefikService: traefikEntryPoints,
  Route: openShiftEntryPoints,
  TrafficSplit: trafficSplitEntryPoints,
};

const ROUTE_KINDS = new Set(['Service', 'DestinationRule', 'Ingress', ...Object.keys(ENTRY_POINT_READERS)]);

export const isRoute = ({ kind }: KubeObject): boolean => ROUTE_KINDS.has(kind);

/** A leg to a port that its Service lacks leads to a selector that does not exist, such as `service/shop/web:80`. */
function throughPorts(entryPoint: EntryPoint, services: readonly Service[]): EntryPoint {
  const legs = entryPoint.legs.map(({ port, ...leg }) => {
    const ports = port && services.find((service) => idOf(service) === leg.selector)?.spec?.ports;
    const open = !ports || ports.some((one) => one.port === Number(port) || one.name === port);
    return open ? leg : { ...leg, selector: `${leg.selector}:${port}` };
  });
  return { ...entryPoint, legs };
}

export function routingOf(objects: readonly KubeObject[]): Routing {
  const ofKind = (kind: string): KubeObject[] => objects.filter((object) => object.kind === kind);
  const services = ofKind('Service') as Service[];
  const entryPoints = [
    ...objects.flatMap((object) => ENTRY_POINT_READERS[object.kind]?.(object) ?? []),
    ...ingressEntryPoints(ofKind('Ingress')),
  ].map((entryPoint) => throughPorts(entryPoint, services));
  const selectors = new Map<string, Selector>();
  for (const service of services) {
    const labels = service.spec?.selector ?? {};
    // A Service with no selector has no pods of its own.
    if (Object.keys(labels).length === 0) continue;
    const id = idOf(service);
    selectors.set(id, { namespace: service.metadata.namespace ?? '', labels });
    entryPoints.push(entryPointOf(id, [{ selector: id, weight: 1 }]));
  }
  for (const { id, service, labels } of ofKind('DestinationRule').flatMap(subsetsOf)) {
    const namespace = id.split('/')[1] ?? '';
    selectors.set(id, { namespace, labels: { ...selectors.get(service)?.labels, ...labels } });
  }
  return { entryPoints: new Map(entryPoints.map((entryPoint) => [entryPoint.id, entryPoint])), selectors };
}

export function selects({ namespace, labels }: Selector, inNamespace = '', has: Labels = {}): boolean {
  if (namespace !== inNamespace) return false;
  for (const key in labels) if (has[key] !== labels[key]) return false;
  return true;
}

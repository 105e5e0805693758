import type { KubeObject, Labels, Service } from '../../core/kube/kube.ts';
import { type Door, doorOf, gatewayDoors, idOf, traefikDoors, trafficSplitDoors } from './entry-points.ts';
import { ingressDoors } from './ingress.ts';
import { subsetsOf, virtualServiceDoors } from './istio.ts';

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
  doors: ReadonlyMap<string, Door>;
  /** By `service/NAMESPACE/NAME` or `subset/NAMESPACE/SERVICE/NAME`. */
  selectors: ReadonlyMap<string, Selector>;
}

const DOOR_READERS: Record<string, (object: KubeObject) => Door[]> = {
  VirtualService: virtualServiceDoors,
  HTTPRoute: gatewayDoors,
  GRPCRoute: gatewayDoors,
  TCPRoute: gatewayDoors,
  TLSRoute: gatewayDoors,
  TraefikService: traefikDoors,
  TrafficSplit: trafficSplitDoors,
};

const ROUTE_KINDS = new Set(['Service', 'DestinationRule', 'Ingress', ...Object.keys(DOOR_READERS)]);

export const isRoute = ({ kind }: KubeObject): boolean => ROUTE_KINDS.has(kind);

export function routingOf(objects: readonly KubeObject[]): Routing {
  const ofKind = (kind: string): KubeObject[] => objects.filter((object) => object.kind === kind);
  const doors = [
    ...objects.flatMap((object) => DOOR_READERS[object.kind]?.(object) ?? []),
    ...ingressDoors(ofKind('Ingress')),
  ];
  const selectors = new Map<string, Selector>();
  for (const service of ofKind('Service') as Service[]) {
    const labels = service.spec?.selector ?? {};
    // A Service with no selector has no pods of its own.
    if (Object.keys(labels).length === 0) continue;
    const id = idOf(service);
    selectors.set(id, { namespace: service.metadata.namespace ?? '', labels });
    doors.push(doorOf(id, [{ selector: id, weight: 1 }]));
  }
  for (const { id, service, labels } of ofKind('DestinationRule').flatMap(subsetsOf)) {
    const namespace = id.split('/')[1] ?? '';
    selectors.set(id, { namespace, labels: { ...selectors.get(service)?.labels, ...labels } });
  }
  return { doors: new Map(doors.map((door) => [door.id, door])), selectors };
}

export function selects({ namespace, labels }: Selector, inNamespace = '', has: Labels = {}): boolean {
  if (namespace !== inNamespace) return false;
  for (const key in labels) if (has[key] !== labels[key]) return false;
  return true;
}

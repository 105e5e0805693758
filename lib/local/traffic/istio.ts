import type { KubeObject, Labels } from '../../core/kube/kube.ts';
import { type EntryPoint, entryPointOf, idOf, serviceId } from './entry-points.ts';

interface Destination {
  host: string;
  subset?: string;
  port?: { number?: number };
}

interface IstioRoute {
  name?: string;
  match?: { headers?: object }[];
  route?: { destination: Destination; weight?: number }[];
  mirror?: Destination;
  mirrorPercentage?: { value?: number };
  mirrors?: { destination: Destination; percentage?: { value?: number } }[];
}

export interface Subset {
  id: string;
  /** A subset narrows this Service's pods. */
  service: string;
  labels: Labels;
}

function selectorOf({ host, subset }: Destination, home: string | undefined): string {
  const [name = '', namespace = home] = host.split('.');
  return subset ? `subset/${namespace}/${name}/${subset}` : serviceId(namespace, name);
}

function routeEntryPoints(id: string, rule: IstioRoute, home: string | undefined): EntryPoint[] {
  const { route = [], match = [], mirror, mirrorPercentage, mirrors = [] } = rule;
  const backends = route.map(({ destination, weight = 0 }) => ({
    selector: selectorOf(destination, home),
    port: destination.port?.number,
    // A lone destination gets everything, whatever its weight says.
    weight: route.length === 1 ? 1 : weight,
  }));
  const byHeader = match.some(({ headers }) => headers !== undefined);
  const entryPoints = route.length > 0 ? [entryPointOf(id, backends, byHeader)] : [];
  const copies = mirror ? [{ destination: mirror, percentage: mirrorPercentage }] : mirrors;
  for (const [index, { destination, percentage }] of copies.entries()) {
    if (percentage?.value === 0) continue;
    const legs = [{ selector: selectorOf(destination, home), port: destination.port?.number, share: 1 }];
    entryPoints.push({ id: `${id}/mirror${index || ''}`, kind: 'mirror', legs });
  }
  return entryPoints;
}

export function virtualServiceEntryPoints(service: KubeObject): EntryPoint[] {
  const spec = (service.spec ?? {}) as Record<string, IstioRoute[] | undefined>;
  return ['http', 'tls', 'tcp'].flatMap((protocol) => {
    let unnamed = 0;
    // Named routes are not counted, so that an id survives a managed route being put in front.
    return (spec[protocol] ?? []).flatMap((rule, index, rules) => {
      const namesakes = rules.slice(0, index).filter(({ name }) => name && name === rule.name).length;
      const name = `${rule.name ?? `${protocol}-${unnamed++}`}${namesakes > 0 ? `#${namesakes}` : ''}`;
      return routeEntryPoints(`${idOf(service)}/${name}`, rule, service.metadata.namespace);
    });
  });
}

export function subsetsOf(rule: KubeObject): Subset[] {
  const { host = '', subsets = [] } = (rule.spec ?? {}) as {
    host?: string;
    subsets?: { name: string; labels?: Labels }[];
  };
  return subsets.map(({ name, labels = {} }) => ({
    id: selectorOf({ host, subset: name }, rule.metadata.namespace),
    service: selectorOf({ host }, rule.metadata.namespace),
    labels,
  }));
}

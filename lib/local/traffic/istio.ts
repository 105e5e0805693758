import type { KubeObject, Labels } from '../../core/kube/kube.ts';
import { type EntryPoint, entryPointOf, idOf, serviceId } from './entry-points.ts';

interface Destination {
  host: string;
  subset?: string;
}

interface IstioRoute {
  name?: string;
  match?: { headers?: object }[];
  route?: { destination: Destination; weight?: number }[];
  mirror?: Destination;
  mirrorPercentage?: { value?: number };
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
  const { route = [], match = [], mirror, mirrorPercentage } = rule;
  const backends = route.map(({ destination, weight = 0 }) => ({
    selector: selectorOf(destination, home),
    // A lone destination gets everything, whatever its weight says.
    weight: route.length === 1 ? 1 : weight,
  }));
  const byHeader = match.some(({ headers }) => headers !== undefined);
  const entryPoints = route.length > 0 ? [entryPointOf(id, backends, byHeader)] : [];
  if (mirror && mirrorPercentage?.value !== 0) {
    entryPoints.push({
      id: `${id}/mirror`,
      kind: 'mirror',
      legs: [{ selector: selectorOf(mirror, home), share: 1 }],
    });
  }
  return entryPoints;
}

export function virtualServiceEntryPoints(service: KubeObject): EntryPoint[] {
  const spec = (service.spec ?? {}) as Record<string, IstioRoute[] | undefined>;
  return ['http', 'tls', 'tcp'].flatMap((protocol) => {
    let unnamed = 0;
    // Named routes are not counted, so that an id survives a managed route being put in front.
    return (spec[protocol] ?? []).flatMap((rule) =>
      routeEntryPoints(
        `${idOf(service)}/${rule.name ?? `${protocol}-${unnamed++}`}`,
        rule,
        service.metadata.namespace,
      ),
    );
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

import type { KubeObject } from '../../core/kube/kube.ts';
import { type Backend, type EntryPoint, entryPointOf, idOf, serviceId } from './entry-points.ts';

interface IngressSpec {
  rules?: {
    host?: string;
    http?: {
      paths?: { path?: string; backend?: { service?: { name: string; port?: { name?: string } } } }[];
    };
  }[];
}

interface Path {
  /** Host and path: what NGINX pairs a canary Ingress with its stable one by. */
  address: string;
  service: string;
  /** The backend names an ALB action, not a Service. */
  action: boolean;
}

function pathsOf(ingress: KubeObject): Path[] {
  return ((ingress.spec as IngressSpec | undefined)?.rules ?? []).flatMap(({ host = '', http }) =>
    (http?.paths ?? []).flatMap(({ path = '/', backend: { service } = {} }) =>
      service
        ? [{ address: host + path, service: service.name, action: service.port?.name === 'use-annotation' }]
        : [],
    ),
  );
}

/** Both controllers can be given another annotation prefix, so only the name after it is compared. */
function annotation({ metadata }: KubeObject, name: string): string | undefined {
  return Object.entries(metadata.annotations ?? {}).find(([key]) => key.endsWith(`/${name}`))?.[1];
}

interface Action {
  forwardconfig?: {
    targetgroups?: { servicename?: string; serviceport?: number | string; weight?: number }[];
  };
}

/** The ALB controller is written in Go, which reads JSON keys in any case. It routes nothing by broken JSON. */
function actionOf(text = '{}'): Action {
  try {
    return JSON.parse(text.replace(/"\w+"\s*:/g, (key) => key.toLowerCase())) ?? {};
  } catch {
    return {};
  }
}

function albEntryPoints(ingress: KubeObject, { service: name }: Path): EntryPoint[] {
  const groups = actionOf(annotation(ingress, `actions.${name}`)).forwardconfig?.targetgroups;
  if (!groups) return [];
  const backends = groups.map(({ servicename = '', serviceport, weight }) => ({
    selector: serviceId(ingress.metadata.namespace, servicename),
    port: serviceport,
    weight: weight ?? (groups.length === 1 ? 1 : 0),
  }));
  return [
    entryPointOf(
      `${idOf(ingress)}/${name}`,
      backends,
      annotation(ingress, `conditions.${name}`) !== undefined,
    ),
  ];
}

function nginxEntryPoints(ingress: KubeObject, path: Path, canaries: readonly KubeObject[]): EntryPoint[] {
  const { namespace } = ingress.metadata;
  const id = `${idOf(ingress)}/${path.service}`;
  const stable = serviceId(namespace, path.service);
  for (const canary of canaries) {
    const twin = pathsOf(canary).find(({ address }) => address === path.address);
    if (!twin || canary.metadata.namespace !== namespace) continue;
    // Its balancer draws from 1 to 100, and from more only if the total is larger.
    const total = Math.max(100, Number(annotation(canary, 'canary-weight-total') ?? 0));
    const weight = Math.min(total, Number(annotation(canary, 'canary-weight') ?? 0));
    const side: Backend = { selector: serviceId(namespace, twin.service), weight };
    const split = entryPointOf(id, [{ selector: stable, weight: total - weight }, side]);
    const byHeader = annotation(canary, 'canary-by-header') !== undefined;
    return byHeader ? [split, entryPointOf(`${id}/header`, [{ ...side, weight: 1 }], true)] : [split];
  }
  return [entryPointOf(id, [{ selector: stable, weight: 1 }])];
}

/** Takes every Ingress at once, because an NGINX split is spread over two. */
export function ingressEntryPoints(ingresses: readonly KubeObject[]): EntryPoint[] {
  const canaries = ingresses.filter((ingress) => annotation(ingress, 'canary') === 'true');
  return ingresses
    .filter((ingress) => !canaries.includes(ingress))
    .flatMap((ingress) =>
      pathsOf(ingress).flatMap((path) =>
        path.action ? albEntryPoints(ingress, path) : nginxEntryPoints(ingress, path, canaries),
      ),
    );
}

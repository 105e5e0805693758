import { Refusal } from '../../core/kube/refusal.ts';
import { clusterName, namespaceName, objectName, parsed } from '../names.ts';
import { WrongMethod } from './reply.ts';

export type HttpFunction = 'onManifestChange' | 'promote' | 'abort';

export interface HttpRoute {
  method: 'GET' | 'POST';
  /** After `PREFIX`. */
  path: string;
  /** The function that the stack wires it to. */
  function: HttpFunction;
}

/** Every route starts with this, so that an IAM policy can limit a team to its namespace. */
export const PREFIX = '/clusters/{cluster}/namespaces/{namespace}';

/** In place of a namespace, when listing. No namespace can have this name. */
export const ALL_NAMESPACES = '-';

/** In place of a cluster, when asking which there are. */
export const ALL_CLUSTERS = '-';

/**
 * The router, the stack and the OpenAPI document all come from this table.
 * `abort` has only the commands that stop harm, so nothing else uses up its reserved concurrency.
 */
export const ROUTES = {
  manifests: { method: 'POST', path: '/manifests', function: 'onManifestChange' },
  snapshot: { method: 'POST', path: '/snapshot', function: 'onManifestChange' },
  checks: { method: 'GET', path: '/checks', function: 'onManifestChange' },
  clusters: { method: 'GET', path: '/clusters', function: 'onManifestChange' },
  list: { method: 'GET', path: '/rollouts', function: 'onManifestChange' },
  get: { method: 'GET', path: '/rollouts/{name}', function: 'onManifestChange' },
  image: { method: 'POST', path: '/rollouts/{name}/image', function: 'onManifestChange' },
  notice: { method: 'POST', path: '/rollouts/{name}/notice', function: 'onManifestChange' },
  promote: { method: 'POST', path: '/rollouts/{name}/promote', function: 'promote' },
  retry: { method: 'POST', path: '/rollouts/{name}/retry', function: 'promote' },
  resume: { method: 'POST', path: '/rollouts/{name}/resume', function: 'promote' },
  restart: { method: 'POST', path: '/rollouts/{name}/restart', function: 'promote' },
  approve: { method: 'POST', path: '/rollouts/{name}/approve', function: 'promote' },
  abort: { method: 'POST', path: '/rollouts/{name}/abort', function: 'abort' },
  rollback: { method: 'POST', path: '/rollouts/{name}/rollback', function: 'abort' },
  pause: { method: 'POST', path: '/rollouts/{name}/pause', function: 'abort' },
  undo: { method: 'POST', path: '/rollouts/{name}/undo', function: 'abort' },
} as const satisfies Record<string, HttpRoute>;

export type RouteName = keyof typeof ROUTES;

export interface RequestTarget {
  route: RouteName;
  cluster: string;
  namespace: string;
  /** Empty for a route that names no Rollout. */
  name: string;
}

const PATTERNS = (Object.keys(ROUTES) as RouteName[]).map((route) => ({
  route,
  pattern: new RegExp(`^${(PREFIX + ROUTES[route].path).replace(/\{\w+\}/g, '([^/]+)')}$`),
}));

export function routeOf(path: string): RouteName | undefined {
  return PATTERNS.find(({ pattern }) => pattern.test(path))?.route;
}

/** Nothing is percent-decoded: no valid name needs it, and IAM may have matched the path as it was sent. */
export function targetOf(method: string, path: string): RequestTarget {
  for (const { route, pattern } of PATTERNS) {
    const [whole, cluster, namespace, name] = pattern.exec(path) ?? [];
    if (!whole) continue;
    if (method !== ROUTES[route].method) throw new WrongMethod(method, ROUTES[route].method);
    const everywhere = (route === 'list' || route === 'clusters') && namespace === ALL_NAMESPACES;
    const fleetWide = route === 'clusters' && cluster === ALL_CLUSTERS;
    return {
      route,
      cluster: fleetWide ? cluster : parsed(clusterName, cluster, "the cluster's name"),
      namespace: everywhere ? namespace : parsed(namespaceName, namespace, 'the namespace'),
      name: name === undefined ? '' : parsed(objectName, name, "the Rollout's name"),
    };
  }
  throw new Refusal(404, `no route ${path.slice(0, 200)}; try ${PREFIX}/rollouts`);
}

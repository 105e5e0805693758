import type { Cluster } from '../cluster/cluster.ts';
import type { KubeObject } from '../core/kube/kube.ts';

export interface Interceptor {
  /** Every write waits for this, and fails if it does. */
  permit?(subresource?: string): Promise<void>;
  read?(object: KubeObject): void;
  /** Called as a write is sent. Its result is shown the reply, and whether this write is known to have made that version. */
  sending?(): (object: KubeObject, made: boolean) => void;
}

/** The same cluster, with its gets, lists and writes passed through an interceptor. */
export function intercept(cluster: Cluster, interceptor: Interceptor): Cluster {
  function read<T extends KubeObject | undefined>(object: T): T {
    if (object) interceptor.read?.(object);
    return object;
  }
  async function permitted<T>(send: () => Promise<T>, subresource?: string): Promise<T> {
    await interceptor.permit?.(subresource);
    return send();
  }
  /** A patch has no `body`. If it changes nothing, it is answered with whichever version is there. */
  async function write<T extends KubeObject>(
    send: () => Promise<T>,
    body?: KubeObject,
    subresource?: string,
  ): Promise<T> {
    const wrote = interceptor.sending?.();
    const written = await permitted(send, subresource);
    wrote?.(
      written,
      body !== undefined && body.metadata.resourceVersion !== written.metadata.resourceVersion,
    );
    return written;
  }
  return {
    name: cluster.name,
    home: cluster.home,
    serverTime: (options) => cluster.serverTime(options),
    busyUntil: () => cluster.busyUntil(),
    until: (signal) => intercept(cluster.until(signal), interceptor),
    get: async (ref) => read(await cluster.get(ref)),
    list: async <T extends KubeObject>(query: Parameters<Cluster['list']>[0]) =>
      (await cluster.list<T>(query)).map(read),
    pages: (query) => cluster.pages(query),
    watch: (query, fromVersion) => cluster.watch(query, fromVersion),
    create: (body, options) => write(() => cluster.create(body, options), body),
    update: (body, options) => write(() => cluster.update(body, options), body, options?.subresource),
    patch: (ref, patch, options) => write(() => cluster.patch(ref, patch, options)),
    apply: (body, options) => write(() => cluster.apply(body, options)),
    delete: (ref, preconditions) => permitted(() => cluster.delete(ref, preconditions)),
    evict: (ref, preconditions) => permitted(() => cluster.evict(ref, preconditions)),
    send: (request) => cluster.send(request),
  };
}

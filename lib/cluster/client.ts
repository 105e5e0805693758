import { setMaxListeners } from 'node:events';
import { FIELD_MANAGER } from '../core/kube/keys.ts';
import { type Instant, type Kind, type KubeObject, type ObjectRef, refOf } from '../core/kube/kube.ts';
import type { PatchOp } from '../core/kube/write.ts';
import type { Clock } from './clock.ts';
import {
  ApiError,
  type Cluster,
  type Page,
  type Preconditions,
  type Query,
  type WatchEvent,
  type WriteOptions,
} from './cluster.ts';
import { type Purpose, refusalOf, silenceOf } from './failures.ts';
import type { Home } from './home.ts';
import { pathOf, withQuery } from './paths.ts';
import { Session } from './session.ts';
import type { ApiReply, ApiRequest, Transport } from './transport.ts';

export const PAGE_SIZE = 500;
const JSON_TYPE = 'application/json';

interface ListBody<T> {
  items: T[] | null;
  metadata: { resourceVersion: string; continue?: string };
}

/**
 * A patch's `test` compares strings byte by byte with the server's own JSON, in which Go has escaped these five
 * characters. Unescaped, an annotation with `a && b` in it would fail every test, for good.
 */
const encodedAsGo = (body: unknown): string =>
  JSON.stringify(body).replace(
    /[<>&\u2028\u2029]/g,
    (one) => `\\u${one.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );

function nameOf({ kind, namespace, name }: ObjectRef): string {
  return `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
}

function scopeOf({ kind, namespace }: Query): string {
  return `${kind} objects in ${namespace ? `namespace ${namespace}` : 'all namespaces'}`;
}

function collectionPath(query: Query, extra: Record<string, string | undefined>): string {
  const { apiVersion, kind, namespace, labelSelector, fieldSelector } = query;
  return withQuery(pathOf({ apiVersion, kind, namespace }), { labelSelector, fieldSelector, ...extra });
}

function writePath(path: string, options: WriteOptions = {}, force?: 'true'): string {
  const { subresource, dryRun, fieldManager = FIELD_MANAGER } = options;
  const query = { fieldManager, dryRun: dryRun ? 'All' : undefined, force };
  return withQuery(subresource ? `${path}/${subresource}` : path, query);
}

class Client implements Cluster {
  readonly name: string;
  readonly home?: Home;
  readonly #session: Session;
  readonly #signal: AbortSignal | undefined;

  constructor(session: Session, signal?: AbortSignal) {
    this.name = session.name;
    this.home = session.transport.home;
    this.#session = session;
    this.#signal = signal;
  }

  serverTime(options?: { running: boolean }): Instant {
    return this.#session.serverTime(options?.running);
  }

  busyUntil(): number {
    return this.#session.busyUntil;
  }

  until(signal: AbortSignal): Cluster {
    return new Client(this.#session, this.#either(signal));
  }

  async get<T extends KubeObject>(ref: ObjectRef): Promise<T | undefined> {
    return this.#read<T, ObjectRef>(ref, pathOf, `get ${nameOf(ref)}`);
  }

  async *pages<T extends KubeObject>(query: Query): AsyncIterable<Page<T>> {
    let token = query.continue;
    do {
      const list = await this.#page<T>(query, token);
      if (!list) return;
      token = list.metadata.continue || undefined;
      yield { items: list.items ?? [], resourceVersion: list.metadata.resourceVersion, continue: token };
    } while (token);
  }

  async list<T extends KubeObject>(query: Query): Promise<T[]> {
    const items: T[] = [];
    for await (const page of this.pages<T>(query)) items.push(...page.items);
    return items;
  }

  async *watch<T extends KubeObject>(query: Query, fromVersion: string): AsyncIterable<WatchEvent<T>> {
    const action = `watch ${scopeOf(query)}`;
    // With no version, or with bookmarks from version 0, the server needs progress reports that an old etcd lacks.
    const resourceVersion = fromVersion || '0';
    const allowWatchBookmarks = resourceVersion === '0' ? undefined : 'true';
    const path = collectionPath(this.#session.versions.served(query), {
      watch: 'true',
      allowWatchBookmarks,
      resourceVersion,
    });
    const signal = this.#signal;
    try {
      for await (const line of this.#session.transport.lines({ method: 'GET', path, signal })) {
        const { type, object } = JSON.parse(line);
        if (type === 'ERROR') {
          const reply = { status: object.code, headers: {}, body: JSON.stringify(object) };
          const error = refusalOf(this.name, { action }, reply);
          // Listing again cures neither of these, and would only make the caller spin.
          if (error.status === 401 || error.status === 403) throw error;
          yield { type, message: error.message };
          return;
        }
        yield type === 'BOOKMARK'
          ? { type, resourceVersion: object.metadata.resourceVersion }
          : { type, object };
      }
    } catch (error) {
      if (!signal?.aborted) throw silenceOf(this.name, action, error);
    }
  }

  async create<T extends KubeObject>(object: T, options?: WriteOptions): Promise<T> {
    const body = this.#session.versions.served(object);
    const ref = refOf(body);
    const path = writePath(pathOf({ ...ref, name: undefined }), options);
    return this.#write('POST', path, body, { action: `create ${nameOf(ref)}` });
  }

  async update<T extends KubeObject>(body: T, options?: WriteOptions): Promise<T> {
    const ref = refOf(body);
    const action = `update ${nameOf(ref)}`;
    // The server would take this as leave to overwrite whatever is there.
    if (!body.metadata.resourceVersion) {
      throw new ApiError(
        `cluster ${this.name}: will not ${action} without its resourceVersion; read it first`,
        400,
      );
    }
    return this.#write('PUT', writePath(pathOf(ref), options), body, { action, existing: true });
  }

  async patch<T extends KubeObject>(
    ref: ObjectRef,
    patch: readonly PatchOp[] | object,
    options?: WriteOptions,
  ): Promise<T> {
    const isList = Array.isArray(patch);
    const tested = isList && patch.some(({ op }) => op === 'test');
    const purpose = { action: `patch ${nameOf(ref)}`, existing: true, tested };
    const type = `application/${isList ? 'json' : 'merge'}-patch+json`;
    return this.#write('PATCH', writePath(pathOf(ref), options), patch, purpose, type);
  }

  async apply<T extends KubeObject>(body: T, options?: WriteOptions): Promise<T> {
    const ref = refOf(body);
    const path = writePath(pathOf(ref), options, 'true');
    return this.#write(
      'PATCH',
      path,
      body,
      { action: `apply ${nameOf(ref)}` },
      'application/apply-patch+yaml',
    );
  }

  async delete(ref: ObjectRef, preconditions?: Preconditions): Promise<void> {
    const body = { apiVersion: 'v1', kind: 'DeleteOptions', propagationPolicy: 'Background', preconditions };
    await this.#write('DELETE', pathOf(ref), body, { action: `delete ${nameOf(ref)}`, existing: true });
  }

  async evict(ref: ObjectRef, preconditions?: Preconditions): Promise<void> {
    const metadata = { name: ref.name, namespace: ref.namespace };
    const body = { apiVersion: 'policy/v1', kind: 'Eviction', metadata, deleteOptions: { preconditions } };
    const purpose = { action: `evict ${nameOf(ref)}`, existing: true, eviction: true };
    await this.#write('POST', writePath(`${pathOf(ref)}/eviction`), body, purpose);
  }

  /** Leaves the server's time alone: through the service proxy, `Date` is the clock of some pod. */
  async send(request: ApiRequest): Promise<ApiReply> {
    const signal = this.#either(request.signal);
    try {
      signal?.throwIfAborted();
      return await this.#session.transport.send({ ...request, signal });
    } catch (error) {
      // The query may hold a secret.
      throw silenceOf(this.name, `${request.method} ${request.path.split('?')[0]}`, error, signal);
    }
  }

  #either(signal: AbortSignal | undefined): AbortSignal | undefined {
    if (!signal || !this.#signal) return signal ?? this.#signal;
    const either = AbortSignal.any([signal, this.#signal]);
    // Each request under way listens to it.
    setMaxListeners(0, either);
    return either;
  }

  async #page<T extends KubeObject>(
    query: Query,
    token: string | undefined,
  ): Promise<ListBody<T> | undefined> {
    const pathAt = (at: Query): string =>
      collectionPath(at, { limit: String(query.limit ?? PAGE_SIZE), continue: token });
    const list = await this.#read<ListBody<T>, Query>(query, pathAt, `list ${scopeOf(query)}`, {
      'accept-encoding': 'gzip',
    });
    const { apiVersion } = this.#session.versions.served(query);
    for (const item of list?.items ?? []) {
      item.apiVersion = apiVersion;
      item.kind = query.kind;
    }
    return list;
  }

  async #read<T, K extends Kind>(
    asked: K,
    pathAt: (at: K) => string,
    action: string,
    headers?: Record<string, string>,
  ): Promise<T | undefined> {
    const reply = await this.#session.versions.read(asked, (at) =>
      this.#session.exchange({ method: 'GET', path: pathAt(at), headers, signal: this.#signal }, { action }),
    );
    return reply.status === 404 ? undefined : this.#bodyOf(reply, { action });
  }

  async #write<T>(
    method: string,
    path: string,
    body: unknown,
    purpose: Purpose,
    type = JSON_TYPE,
  ): Promise<T> {
    const headers = { 'content-type': type };
    const request = { method, path, headers, body: encodedAsGo(body), signal: this.#signal };
    return this.#bodyOf(await this.#session.exchange(request, purpose), purpose);
  }

  #bodyOf<T>(reply: ApiReply, purpose: Purpose): T {
    if (reply.status >= 300) throw refusalOf(this.name, purpose, reply);
    try {
      return JSON.parse(reply.body);
    } catch {
      // The parser's own message quotes the body, which may be part of a Secret.
      const cause = "the reply is not JSON; check that the address is a Kubernetes API server's";
      throw silenceOf(this.name, purpose.action, cause);
    }
  }
}

/** `name` is how errors and logs refer to the cluster. */
export function connect(name: string, transport: Transport, clock: Clock): Cluster {
  return new Client(new Session(name, transport, clock));
}

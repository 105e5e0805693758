import { connect } from '../../cluster/client.ts';
import type { Clock } from '../../cluster/clock.ts';
import type { Cluster } from '../../cluster/cluster.ts';
import type { ApiReply, ApiRequest, Transport } from '../../cluster/transport.ts';
import type { Kind, KubeObject, Labels, ObjectRef, Pod } from '../../core/kube/kube.ts';
import { Api } from './api.ts';
import { Controllers } from './controllers.ts';
import { copyOf } from './json.ts';
import type { Kubelet } from './kubelet.ts';
import { type PodWebhook, Registry, type Webhook } from './registry.ts';
import { failureOf, Rejection } from './rejection.ts';
import { selects } from './selectors.ts';
import { type Change, type Logged, resourceOf, Store } from './store.ts';
import { targetOf } from './target.ts';
import { Time } from './time.ts';
import { Watch } from './watch.ts';
import { type Settings, Work } from './work.ts';

export type { Change, Settings };

export interface EmbeddedOptions extends Partial<Settings> {
  clock: Clock;
  /** False leaves only the API server: no pod is made, started or collected. */
  controllers?: boolean;
}

/**
 * A Kubernetes API in this process, with the controllers that a release relies on. Every kind and namespace exists
 * without being declared. Objects that it returns are the stored ones, and must never be changed.
 */
export class EmbeddedCluster implements Transport {
  readonly clock: Clock;
  readonly settings: Settings;
  readonly kubelet: Kubelet;
  requests = 0;
  /** Answers a request in the server's place, unless it returns undefined. */
  intercept: ((request: ApiRequest) => ApiReply | undefined) | undefined;

  readonly #store = new Store();
  readonly #time: Time;
  readonly #work: Work;
  readonly #registry: Registry;
  readonly #api: Api;
  readonly #controllers: Controllers | undefined;
  readonly #watches = new Set<Watch>();

  constructor(options: EmbeddedOptions) {
    const { clock, startMs = 1000, terminateMs = 1000, statusLagMs = 0, controllerLagMs = 0 } = options;
    this.clock = clock;
    this.settings = { startMs, terminateMs, statusLagMs, controllerLagMs };
    this.#time = new Time(clock);
    this.#work = new Work(this.#time);
    this.#registry = new Registry(this.#store, this.#time);
    this.#api = new Api(this.#registry);
    const controllers = new Controllers(this.#registry, this.#work, this.settings);
    this.kubelet = controllers.kubelet;
    if (options.controllers === false) return;
    this.#controllers = controllers;
    this.#store.listeners.add((logged) => controllers.see(logged));
  }

  connect(name = 'default'): Cluster {
    return connect(name, this, this.clock);
  }

  async send(request: ApiRequest): Promise<ApiReply> {
    request.signal?.throwIfAborted();
    this.requests++;
    const reply = this.intercept?.(request) ?? this.#work.run(() => this.#api.answer(request));
    if (request.maxBytes !== undefined && Buffer.byteLength(reply.body) > request.maxBytes) {
      throw new Error(`the reply is longer than ${request.maxBytes} bytes`);
    }
    return {
      ...reply,
      headers: { 'content-type': 'application/json', date: this.#time.date(), ...reply.headers },
    };
  }

  async *lines(request: ApiRequest): AsyncIterable<string> {
    const { signal } = request;
    if (signal?.aborted) return;
    this.requests++;
    let watch: Watch | undefined;
    const end = (): void => watch?.end();
    try {
      const reply = this.intercept?.(request);
      if (reply) throw new Rejection(reply.status, reply.body);
      watch = new Watch(this.#registry, targetOf(request.path));
      this.#watches.add(watch);
      signal?.addEventListener('abort', end);
      yield* watch.lines();
    } catch (error) {
      if (!(error instanceof Rejection)) throw error;
      yield JSON.stringify({ type: 'ERROR', object: failureOf(error.code, error.message) });
    } finally {
      end();
      signal?.removeEventListener('abort', end);
      if (watch) this.#watches.delete(watch);
    }
  }

  get<T extends KubeObject = KubeObject>(ref: ObjectRef): T | undefined {
    return this.#store.find<T>(ref);
  }

  list<T extends KubeObject = KubeObject>(kind: Kind, namespace?: string, labels?: Labels): T[] {
    const objects = this.#store.slots(resourceOf(kind), namespace).map(({ object }) => object as T);
    return labels
      ? objects.filter(({ metadata }) => selects({ matchLabels: labels }, metadata.labels))
      : objects;
  }

  /** Oldest first, with those that are terminating. */
  podsOf(replicaSet: KubeObject): Pod[] {
    return this.#store.dependents<Pod>(replicaSet.metadata.uid, 'Pod');
  }

  /** Creates an object, or replaces it whatever its version. */
  put<T extends KubeObject>(object: T, actor = 'test'): T {
    const sent = copyOf(object);
    delete sent.metadata.uid;
    delete sent.metadata.resourceVersion;
    const before = this.#store.slot(resourceOf(sent), sent.metadata.namespace, sent.metadata.name)?.object;
    return this.#work.run(() =>
      before ? this.#registry.update(before, sent, { actor }) : this.#registry.create(sent, { actor }),
    ) as T;
  }

  /** One write, which may change spec and status alike. */
  edit<T extends KubeObject = KubeObject>(ref: ObjectRef, change: (copy: T) => void, actor = 'test'): T {
    const before = this.#existing(ref);
    const copy = copyOf(before) as T;
    change(copy);
    return this.#work.run(() =>
      this.#registry.update(before, copyOf(copy), { actor, part: 'everything' }),
    ) as T;
  }

  remove(ref: ObjectRef, actor = 'test'): void {
    this.#work.run(() => this.#registry.delete(this.#existing(ref), {}, { actor }));
  }

  /**
   * Takes in objects from a live cluster as they are. Pods that were starting or terminating go on to finish;
   * a ReplicaSet is left alone until it, or one of its pods, changes.
   */
  load(objects: readonly KubeObject[]): void {
    const copies = copyOf(objects);
    for (const { metadata } of copies) {
      this.#store.version = Math.max(this.#store.version, Number(metadata.resourceVersion) || 0);
      if (metadata.uid) this.#registry.loadedUids.add(metadata.uid);
    }
    this.#work.run(() => {
      for (const object of copies) {
        object.metadata.uid ??= this.#registry.newUid();
        object.metadata.resourceVersion ??= String(++this.#store.version);
        this.#store.place(object);
        if (object.kind === 'Pod') this.#controllers?.kubelet.see({ after: object });
      }
    });
  }

  /** Calls `hook` after every write, before any controller reacts. Returns a function that removes it. */
  onWrite(hook: (change: Change) => void): () => void {
    const listener = ({ change }: Logged): void => hook(change);
    this.#store.listeners.add(listener);
    return () => void this.#store.listeners.delete(listener);
  }

  /** Puts or removes the one mutating webhook. */
  setWebhook(webhook: Webhook | undefined): void {
    this.#registry.webhook = webhook;
  }

  setPodWebhook(webhook: PodWebhook | undefined): void {
    this.#registry.podWebhook = webhook;
  }

  /** Puts or removes a ResourceQuota. Of its limits, only the number of pods binds here. */
  setPodQuota(namespace: string, pods: number | undefined): void {
    const ref = { apiVersion: 'v1', kind: 'ResourceQuota', namespace, name: 'pods' };
    const { apiVersion, kind, ...metadata } = ref;
    if (pods !== undefined) this.put({ apiVersion, kind, metadata, spec: { hard: { pods: String(pods) } } });
    else if (this.get(ref)) this.remove(ref);
  }

  /** Forgets past writes, so that a watch or a page from an older version gets a 410. */
  compact(): void {
    this.#store.compact();
  }

  endWatches(): void {
    for (const watch of this.#watches) watch.end();
  }

  /** Leaves no timer behind to keep the process alive. */
  close(): void {
    this.endWatches();
    this.#time.cancelAll();
  }

  #existing(ref: ObjectRef): KubeObject {
    const object = this.get(ref);
    if (!object) throw new Rejection(404, `${ref.kind} ${ref.namespace}/${ref.name} not found`);
    return object;
  }
}

import type { Instant, Kind, KubeObject, ObjectRef } from '../core/kube/kube.ts';
import type { PatchOp } from '../core/kube/write.ts';
import type { Home } from './home.ts';
import type { ApiReply, ApiRequest } from './transport.ts';

export interface Query extends Kind {
  /** Every namespace if absent. */
  namespace?: string;
  labelSelector?: string;
  fieldSelector?: string;
  /** The most items in a page, and the token of the page to start from. */
  limit?: number;
  continue?: string;
}

export interface Page<T> {
  /** Each has its `apiVersion` and `kind`, which the server leaves out of built-in lists. */
  items: T[];
  resourceVersion: string;
  /** The token of the next page, if there is one. */
  continue?: string;
}

export type WatchEvent<T> =
  | { type: 'ADDED' | 'MODIFIED' | 'DELETED'; object: T }
  | { type: 'BOOKMARK'; resourceVersion: string }
  /** The watch is over and cannot be resumed: list again. */
  | { type: 'ERROR'; message: string };

export interface WriteOptions {
  subresource?: 'status' | 'scale';
  dryRun?: boolean;
  /** `sluice` if absent. */
  fieldManager?: string;
}

export interface Preconditions {
  uid?: string;
  resourceVersion?: string;
}

/** The API server said no, or (status 0) did not answer. The message names the cluster, the cause and the remedy. */
export class ApiError extends Error {
  readonly status: number;
  /** The object changed, appeared or went since it was read: a 409, a failed patch `test`, a 404 on an update. */
  readonly conflict: boolean;

  constructor(message: string, status: number, conflict = false, options?: ErrorOptions) {
    super(message, options);
    this.name = 'ApiError';
    this.status = status;
    this.conflict = conflict;
  }
}

/** One Kubernetes API, in raw JSON. Failures are thrown as `ApiError`. */
export interface Cluster {
  readonly name: string;
  readonly home?: Home;
  /**
   * The API server's time at its latest reply: the `Date` header, refined within that second by our own clock. With
   * `running`, it is the earliest that it can be now.
   */
  serverTime(options?: { running: boolean }): Instant;
  /** Until when, by our own clock, the server has asked with a 429 to be left alone. */
  busyUntil(): number;
  /** The same cluster, with every request given up when the signal aborts. */
  until(signal: AbortSignal): Cluster;

  /** Undefined if the object, or its kind, does not exist. A route comes at whichever version is served. */
  get<T extends KubeObject = KubeObject>(ref: ObjectRef): Promise<T | undefined>;
  /** No pages at all if the kind does not exist. */
  pages<T extends KubeObject = KubeObject>(query: Query): AsyncIterable<Page<T>>;
  list<T extends KubeObject = KubeObject>(query: Query): Promise<T[]>;
  watch<T extends KubeObject = KubeObject>(query: Query, fromVersion: string): AsyncIterable<WatchEvent<T>>;

  create<T extends KubeObject>(body: T, options?: WriteOptions): Promise<T>;
  /** Conditional on the body's `resourceVersion`. */
  update<T extends KubeObject>(body: T, options?: WriteOptions): Promise<T>;
  /** A list is a JSON Patch; anything else is a merge patch. */
  patch<T extends KubeObject = KubeObject>(
    ref: ObjectRef,
    patch: readonly PatchOp[] | object,
    options?: WriteOptions,
  ): Promise<T>;
  /** Server-side apply, forced. */
  apply<T extends KubeObject>(body: T, options?: WriteOptions): Promise<T>;
  /** Dependents are collected in the background. */
  delete(ref: ObjectRef, preconditions?: Preconditions): Promise<void>;
  /** Throws with status 429 when a disruption budget forbids it. */
  evict(ref: ObjectRef, preconditions?: Preconditions): Promise<void>;

  /** Any other request, such as through the service proxy. Only a missing reply is thrown. */
  send(request: ApiRequest): Promise<ApiReply>;
}

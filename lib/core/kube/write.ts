import { type KubeObject, type ObjectRef, refOf } from './kube.ts';

export type PatchOp =
  { op: 'test' | 'add' | 'replace'; path: string; value: unknown } | { op: 'remove'; path: string };

/** Something that happened, in the words of a Kubernetes Event. */
export interface ReleaseEvent {
  /** Argo's event reason where it has one, such as `RolloutAborted`. */
  reason: string;
  message: string;
  warning?: boolean;
  /** Who asked for it, if it was a command. */
  sender?: string;
  /** Argo has no such Kubernetes Event, so it goes only to receivers outside the cluster. */
  outside?: boolean;
  /** It is part of every release, such as the wait for a hook, so it is no milestone. */
  routine?: boolean;
  /** The entry of the record that it tells of. */
  entry?: object;
}

/** A server-side apply that has the effect of an update. */
export interface Applying {
  fieldManager: string;
  body: KubeObject;
}

/** Every write but a create is conditional on what it was planned from (law 5). */
export type Write = {
  ref: ObjectRef;
  reason: string;
  /** Announced only by the invocation whose write succeeds. */
  events?: readonly ReleaseEvent[];
  /** It may be sent together with its neighbours that say the same, as none depends on another. */
  together?: boolean;
  /** A later epoch would not know to stamp its object, so nothing may be built on it without a new read. */
  unfenced?: boolean;
  /** Sent in its place if the server refuses it: the same write, less something that Sluice can do without. */
  fallback?: Write;
} & (
  | { op: 'create'; body: KubeObject }
  | { op: 'update'; body: KubeObject; ifVersion: string; subresource?: 'status'; applying?: Applying }
  /** A JSON Patch that carries its own `test`s, for objects whose status changes too often for `ifVersion`. */
  | { op: 'patch'; ops: readonly PatchOp[] }
  | { op: 'delete' | 'evict'; ifUid: string; ifVersion: string }
);

export function creation(body: KubeObject, reason: string): Write {
  return { op: 'create', ref: refOf(body), body, reason };
}

/** `body` is an edited copy of an observed object, and still carries that object's version. */
export function update(body: KubeObject, reason: string): Write {
  return { op: 'update', ref: refOf(body), body, ifVersion: body.metadata.resourceVersion ?? '', reason };
}

export function removal(object: KubeObject, reason: string, op: 'delete' | 'evict' = 'delete'): Write {
  const { uid = '', resourceVersion = '' } = object.metadata;
  return { op, ref: refOf(object), ifUid: uid, ifVersion: resourceVersion, reason };
}

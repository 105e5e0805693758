import type { Preconditions } from '../../cluster/cluster.ts';
import type { KubeObject, ObjectMeta } from '../../core/kube/kube.ts';
import { applyDefaults, initialStatusOf } from './defaults.ts';
import { copyOf, type Fields, same } from './json.ts';
import { managedFieldsOf } from './managed-fields.ts';
import { conflict, Rejection } from './rejection.ts';
import { resourceOf, type Store } from './store.ts';
import type { Time } from './time.ts';
import { validate } from './validation.ts';

export interface Writer {
  actor: string;
  /** `everything` is for tests, which may change spec and status at once. */
  part?: 'status' | 'scale' | 'everything';
  operation?: 'Apply';
  dryRun?: boolean;
}

export interface DeleteOptions {
  preconditions?: Preconditions;
  gracePeriodSeconds?: number;
  propagationPolicy?: string;
}

interface Definition extends KubeObject {
  spec?: { versions?: { subresources?: { status?: object } }[] };
}

/** Changes `sent` in place, as a mutating admission webhook does to an update. */
export type Webhook = (sent: KubeObject, before: KubeObject, actor: string) => void;

/** Gives the spec of a pod that a ReplicaSet is making. It must not change the pod, which shares its template. */
export type PodWebhook = (pod: KubeObject) => KubeObject['spec'];

export const FOREGROUND = 'foregroundDeletion';

const WITHOUT_GENERATION = new Set(['/services', '/secrets', '/configmaps', '/events', '/namespaces']);
/** Here status is an ordinary field, unless a stored CRD says otherwise. */
const WITHOUT_STATUS = /^(\/(secrets|configmaps|events)|argoproj\.io\/(?!rollouts).*)$/;
const NAME_LETTERS = 'bcdfghjklmnpqrstvwxz2456789';

/** What every write goes through: the rules of kube-apiserver, with no HTTP. It takes over the objects it is given. */
export class Registry {
  readonly store: Store;
  readonly time: Time;
  webhook: Webhook | undefined;
  podWebhook: PodWebhook | undefined;
  /** A snapshot may come from another embedded cluster. Its uids stay taken after their objects are deleted. */
  readonly loadedUids = new Set<string>();
  #uids = 0;
  #names = 0;

  constructor(store: Store, time: Time) {
    this.store = store;
    this.time = time;
  }

  hasStatus(resource: string): boolean {
    const name = resource.split('/').reverse().join('.');
    const slot = this.store.slot('apiextensions.k8s.io/customresourcedefinitions', undefined, name);
    if (!slot) return !WITHOUT_STATUS.test(resource);
    return (
      (slot.object as Definition).spec?.versions?.some(({ subresources }) => subresources?.status) ?? false
    );
  }

  newUid(): string {
    const uid = `00000000-0000-4000-8000-${String(++this.#uids).padStart(12, '0')}`;
    return this.loadedUids.has(uid) ? this.newUid() : uid;
  }

  /** The suffixes look random, so that nothing comes to rely on names sorting by age. */
  newName(resource: string, namespace: string | undefined, prefix: string): string {
    let name = prefix.slice(0, 58);
    let digits = (++this.#names * 9_576_889) % NAME_LETTERS.length ** 5;
    for (let i = 0; i < 5; i++, digits = Math.floor(digits / NAME_LETTERS.length)) {
      name += NAME_LETTERS[digits % NAME_LETTERS.length];
    }
    return this.store.slot(resource, namespace, name) ? this.newName(resource, namespace, prefix) : name;
  }

  create(object: KubeObject, writer: Writer): KubeObject {
    const resource = resourceOf(object);
    const metadata: ObjectMeta & { generateName?: string } = object.metadata;
    if (metadata.resourceVersion)
      throw new Rejection(500, 'resourceVersion should not be set on objects to be created');
    if (metadata.generateName)
      metadata.name ||= this.newName(resource, metadata.namespace, metadata.generateName);
    applyDefaults(resource, object);
    validate(resource, object);
    if (this.store.slot(resource, metadata.namespace, metadata.name)) {
      throw new Rejection(409, `${object.kind} "${metadata.name}" already exists`, {
        reason: 'AlreadyExists',
      });
    }
    if (this.hasStatus(resource)) setField(object, 'status', initialStatusOf(resource));
    metadata.uid = this.newUid();
    metadata.creationTimestamp = this.time.timestamp();
    setField(metadata, 'generation', WITHOUT_GENERATION.has(resource) ? undefined : 1);
    setField(metadata, 'deletionTimestamp', undefined);
    return this.#commit(undefined, object, writer);
  }

  /** Returns `before` itself if nothing changes. */
  update(before: KubeObject, sent: KubeObject, writer: Writer): KubeObject {
    const resource = resourceOf(before);
    checkPreconditions(before, sent.metadata);
    this.webhook?.(sent, before, writer.actor);
    applyDefaults(resource, sent);
    const after =
      writer.part === 'status' ? withStatus(before, sent.status) : this.#admitted(before, sent, writer);
    if (same(before, after)) return before;
    const { deletionTimestamp, finalizers } = after.metadata;
    const released = deletionTimestamp && before.metadata.finalizers && !finalizers && resource !== '/pods';
    if (!released) return this.#commit(before, after, writer);
    if (!writer.dryRun) this.store.commit({ actor: writer.actor, before, at: this.time.now() });
    return after;
  }

  /** The short way for controllers, which write far more often than anyone else. */
  setStatus(before: KubeObject, status: object, actor: string): void {
    if (same(before.status, status)) return;
    const after = withStatus(before, status);
    this.store.commit({ actor, before, after, at: this.time.now(), subresource: 'status' });
  }

  /** Pods and objects with finalizers are only marked. */
  delete(before: KubeObject, options: DeleteOptions, { actor, dryRun }: Writer): KubeObject {
    checkPreconditions(before, options.preconditions ?? {});
    if (dryRun) return before;
    if (options.propagationPolicy === 'Orphan') this.#orphanDependents(before, actor);
    const at = this.time.now();
    const graceful = resourceOf(before) === '/pods' && options.gracePeriodSeconds !== 0;
    const foreground = options.propagationPolicy === 'Foreground' && resourceOf(before) !== '/pods';
    if (!graceful && !foreground && !before.metadata.finalizers) {
      this.store.commit({ actor, before, at });
      return before;
    }
    if (before.metadata.deletionTimestamp) return before;
    const metadata = { ...before.metadata, deletionTimestamp: this.time.timestamp() };
    if (metadata.generation) metadata.generation++;
    if (foreground) metadata.finalizers = [...(metadata.finalizers ?? []), FOREGROUND];
    const after = { ...before, metadata };
    this.store.commit({ actor, before, after, at });
    return after;
  }

  #orphanDependents({ metadata: { uid } }: KubeObject, actor: string): void {
    for (const dependent of this.store.dependents(uid)) {
      const orphan = copyOf(dependent);
      orphan.metadata.ownerReferences = orphan.metadata.ownerReferences?.filter((owner) => owner.uid !== uid);
      this.update(dependent, orphan, { actor });
    }
  }

  /** What was sent, with everything that only the server may set put back. */
  #admitted(before: KubeObject, sent: KubeObject, { part }: Writer): KubeObject {
    const resource = resourceOf(before);
    const hasStatus = this.hasStatus(resource);
    validate(resource, sent, before);
    sent.apiVersion = before.apiVersion;
    if (hasStatus && part !== 'everything') setField(sent, 'status', before.status);
    const claimed = part === 'scale' ? undefined : sent.metadata.managedFields;
    for (const key of SERVER_METADATA) setField(sent.metadata, key, before.metadata[key]);
    // A client may rewrite the list, and empties it by sending one empty entry.
    if (claimed?.length) sent.metadata.managedFields = claimed.filter(({ manager }) => manager);
    const { generation, annotations } = before.metadata;
    const content = { ...sent, metadata: before.metadata, status: hasStatus ? before.status : sent.status };
    const annotated = resource === 'apps/deployments' && !same(annotations, sent.metadata.annotations);
    if (generation && (annotated || !same(before, content))) sent.metadata.generation = generation + 1;
    return sent;
  }

  #commit(before: KubeObject | undefined, after: KubeObject, writer: Writer): KubeObject {
    const { actor, part, operation = 'Update', dryRun } = writer;
    const subresource = part === 'everything' ? undefined : part;
    const entry = {
      manager: actor,
      operation,
      time: this.time.timestamp(),
      ...(subresource && { subresource }),
    };
    after.metadata.managedFields = managedFieldsOf(before, after, entry);
    if (!dryRun) this.store.commit({ actor, before, after, at: this.time.now(), subresource });
    return after;
  }
}

const SERVER_METADATA = [
  'namespace',
  'uid',
  'resourceVersion',
  'generation',
  'creationTimestamp',
  'deletionTimestamp',
  'managedFields',
] as const;

function setField(target: object, key: string, value: unknown): void {
  if (value !== undefined) (target as Fields)[key] = value;
  else if (key in target) delete (target as Fields)[key];
}

function withStatus(object: KubeObject, status: unknown): KubeObject {
  return { ...object, metadata: { ...object.metadata }, status };
}

function checkPreconditions(object: KubeObject, { uid, resourceVersion }: Preconditions): void {
  if (uid && uid !== object.metadata.uid)
    throw conflict(object, `Precondition failed: UID in precondition: ${uid}`);
  if (resourceVersion && resourceVersion !== object.metadata.resourceVersion) {
    throw conflict(
      object,
      'the object has been modified; please apply your changes to the latest version and try again',
    );
  }
}

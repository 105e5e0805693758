import type { Operation } from 'fast-json-patch';
import type { ApiReply, ApiRequest } from '../../cluster/transport.ts';
import type { KubeObject, Pod } from '../../core/kube/kube.ts';
import { checkBudgets } from './budgets.ts';
import { copyOf, isFields } from './json.ts';
import { Lists } from './lists.ts';
import { applyJsonPatch, applyMergePatch, dropUnapplied } from './patches.ts';
import type { DeleteOptions, Registry, Writer } from './registry.ts';
import { failureReply, Rejection } from './rejection.ts';
import { SCALABLE, scaled, scaleOf } from './scale.ts';
import { jsonOf, resourceOf, type Slot } from './store.ts';
import { type ResourcePath, targetOf } from './target.ts';

const APPLY = 'application/apply-patch+yaml';

const ok = (body: string, status = 200): ApiReply => ({ status, headers: {}, body });

function bodyOf<T>({ body }: ApiRequest): T {
  try {
    return JSON.parse(body || '{}');
  } catch {
    throw new Rejection(400, 'the body is not JSON, which is all that the embedded cluster reads');
  }
}

/** Checks that an object belongs where it was sent. */
function addressed(object: KubeObject, { resource, namespace, name, subresource }: ResourcePath): KubeObject {
  if (!object?.apiVersion || !object.kind || !isFields(object.metadata)) {
    throw new Rejection(400, 'the object needs apiVersion, kind and metadata');
  }
  const { metadata } = object;
  if (namespace) metadata.namespace ||= namespace;
  const sameKind = subresource === 'scale' || resourceOf(object) === resource;
  if (!sameKind || metadata.namespace !== namespace || (name && metadata.name !== name)) {
    throw new Rejection(400, 'the kind, namespace or name of the object does not match the URL');
  }
  return object;
}

function writerOf({ query, subresource }: ResourcePath): Writer {
  const part = subresource === 'status' || subresource === 'scale' ? subresource : undefined;
  return { actor: query.get('fieldManager') ?? 'unknown', dryRun: query.has('dryRun'), part };
}

/** Turns requests into reads of the store and writes through the registry. */
export class Api {
  readonly #registry: Registry;
  readonly #lists: Lists;
  /** What each manager last applied, by the object's uid and the manager. */
  readonly #applied = new Map<string, KubeObject>();

  constructor(registry: Registry) {
    this.#registry = registry;
    this.#lists = new Lists(registry.store);
  }

  answer(request: ApiRequest): ApiReply {
    try {
      return this.#route(request, targetOf(request.path));
    } catch (error) {
      if (error instanceof Rejection) return failureReply(error.code, error.message, error.fields);
      throw error;
    }
  }

  #route(request: ApiRequest, target: ResourcePath): ApiReply {
    const { method } = request;
    const { resource, namespace, name, subresource } = target;
    if (!name && method === 'GET') return ok(this.#lists.page(target));
    if (!name && method === 'POST') {
      return this.#reply(
        target,
        this.#registry.create(addressed(bodyOf(request), target), writerOf(target)),
        201,
      );
    }
    if (!name) return failureReply(405, `the embedded cluster does not ${method} a collection`);
    if (subresource === 'proxy') return failureReply(503, `no endpoints available for service "${name}"`);

    const slot = this.#registry.store.slot(resource, namespace, name);
    const applying = method === 'PATCH' && request.headers?.['content-type'] === APPLY;
    if (!this.#serves(target)) return failureReply(404, 'the server could not find the requested resource');
    if (applying && (slot || !subresource))
      return this.#apply(slot, addressed(bodyOf(request), target), target);
    if (!slot) return failureReply(404, `${resource.split('/')[1]} "${name}" not found`);
    if (method === 'GET') return this.#reply(target, slot.object);
    if (method === 'PUT') return this.#update(slot, bodyOf(request), target);
    if (method === 'PATCH') return this.#update(slot, patched(viewOf(slot, target), request), target);
    if (method === 'POST' && subresource === 'eviction')
      return this.#evict(slot.object as Pod, request, target);
    if (method !== 'DELETE' || subresource) return failureReply(405, `${method} is not allowed here`);
    // A deletion names no field manager, so the client's own name stands in.
    const actor = request.headers?.['user-agent']?.split('/')[0] ?? 'sluice';
    return this.#reply(
      target,
      this.#registry.delete(slot.object, bodyOf(request), { ...writerOf(target), actor }),
    );
  }

  #serves({ resource, subresource }: ResourcePath): boolean {
    if (subresource === 'status') return this.#registry.hasStatus(resource);
    if (subresource === 'scale') return SCALABLE.has(resource);
    return !subresource || (subresource === 'eviction' && resource === '/pods');
  }

  #update(
    { object }: Slot,
    sent: KubeObject,
    target: ResourcePath,
    writer: Writer = writerOf(target),
  ): ApiReply {
    addressed(sent, target);
    return this.#reply(
      target,
      this.#registry.update(object, writer.part === 'scale' ? scaled(object, sent) : sent, writer),
    );
  }

  /** Always forced: no conflict between managers is reported. */
  #apply(slot: Slot | undefined, config: KubeObject, target: ResourcePath): ApiReply {
    const writer: Writer = { ...writerOf(target), operation: 'Apply' };
    const key = (object: KubeObject): string => `${object.metadata.uid} ${writer.actor} ${writer.part}`;
    if (!slot) {
      // Unlike a create, an apply ignores the version of an object that does not exist.
      delete config.metadata.resourceVersion;
      const created = this.#registry.create(copyOf(config), writer);
      if (!writer.dryRun) this.#applied.set(key(created), config);
      return this.#reply(target, created, 201);
    }
    const merged = viewOf(slot, target);
    dropUnapplied(merged, this.#applied.get(key(slot.object)), config);
    applyMergePatch(merged, copyOf(config));
    const reply = this.#update(slot, merged, target, writer);
    if (!writer.dryRun) this.#applied.set(key(slot.object), config);
    return reply;
  }

  #evict(pod: Pod, request: ApiRequest, target: ResourcePath): ApiReply {
    checkBudgets(this.#registry.store, pod);
    const { deleteOptions = {} } = bodyOf<{ deleteOptions?: DeleteOptions }>(request);
    this.#registry.delete(pod, deleteOptions, writerOf(target));
    return ok('{"kind":"Status","apiVersion":"v1","status":"Success","code":201}', 201);
  }

  #reply({ apiVersion, resource, subresource }: ResourcePath, object: KubeObject, status?: number): ApiReply {
    if (subresource === 'scale') return ok(JSON.stringify(scaleOf(object)), status);
    const slot = this.#registry.store.slot(resource, object.metadata.namespace, object.metadata.name);
    return ok(jsonOf(slot?.object === object ? slot : { object, json: undefined }, apiVersion), status);
  }
}

/** A copy of what a GET would show. */
function viewOf(slot: Slot, { apiVersion, subresource }: ResourcePath): KubeObject {
  return subresource === 'scale' ? copyOf(scaleOf(slot.object)) : JSON.parse(jsonOf(slot, apiVersion));
}

function patched(copy: KubeObject, request: ApiRequest): KubeObject {
  const type = request.headers?.['content-type'];
  const patch = bodyOf<Operation[] | object>(request);
  if (type === 'application/json-patch+json' && Array.isArray(patch)) applyJsonPatch(copy, patch);
  else if (type === 'application/merge-patch+json' && isFields(patch)) applyMergePatch(copy, patch);
  else throw new Rejection(415, `the embedded cluster cannot apply this patch as ${type}`);
  return copy;
}

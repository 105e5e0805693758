import type { KubeObject, ManagedFields } from '../../core/kube/kube.ts';
import { type Fields, isFields, same } from './json.ts';

const SERVER_OWNED = new Set([
  ...['apiVersion', 'kind', 'name', 'namespace', 'uid', 'resourceVersion'],
  ...['generation', 'creationTimestamp', 'managedFields'],
]);

function changedFields(before: unknown, after: unknown, depth: number): Fields {
  const changed: Fields = {};
  if (depth === 0 || !isFields(after)) return changed;
  for (const key in after) {
    const old = isFields(before) ? before[key] : undefined;
    if (SERVER_OWNED.has(key) || same(old, after[key])) continue;
    // Status has one writer and many fields, and naming them would only slow every read.
    changed[`f:${key}`] = key === 'status' ? {} : changedFields(old, after[key], depth - 1);
  }
  return changed;
}

/**
 * One entry for each manager, the latest last, naming two levels of what its last write changed.
 * That is enough to tell who reverted a route. It is not field ownership.
 */
export function managedFieldsOf(
  before: KubeObject | undefined,
  after: KubeObject,
  entry: ManagedFields,
): ManagedFields[] {
  const entries = (before && after.metadata.managedFields) ?? [];
  if (before && same({ ...before, metadata: { ...before.metadata, managedFields: entries } }, after))
    return entries;
  const others = entries.filter(
    ({ manager, operation, subresource }) =>
      manager !== entry.manager || operation !== entry.operation || subresource !== entry.subresource,
  );
  return [...others, { ...entry, fieldsV1: changedFields(before, after, 2) }];
}

import jsonPatch, { type Operation } from 'fast-json-patch';
import { type Fields, isFields, same } from './json.ts';
import { Rejection } from './rejection.ts';

// Each function here edits its target, which must be a copy.

/** The library also takes an operation of its own, `_get`. */
const OPS = ['add', 'remove', 'replace', 'move', 'copy', 'test'];

/** kube-apiserver hides why a patch did not apply, a failed `test` included. */
const unapplied = (): Rejection =>
  new Rejection(422, 'the server rejected our request due to an error in our request', { details: {} });

const ownField = (parent: unknown, key: string): unknown =>
  typeof parent === 'object' && parent !== null && Object.hasOwn(parent, key)
    ? (parent as Fields)[key]
    : undefined;

/** kube-apiserver is more lenient than the RFC: a missing field tests as null, and can be replaced. */
function withLeniency(target: object, operation: Operation): Operation {
  const { op, path } = operation;
  if (op !== 'test' && op !== 'replace') return operation;
  if (jsonPatch.getValueByPointer(target, path) !== undefined) return operation;
  if (op === 'test') {
    // The library would refuse to test a missing field, so it gets a test that passes.
    return (operation.value ?? null) === null ? { op, path: '', value: target } : operation;
  }
  const parent = jsonPatch.getValueByPointer(target, path.slice(0, path.lastIndexOf('/')));
  return isFields(parent) ? { ...operation, op: 'add' } : operation;
}

/** RFC 6902, except that the whole object cannot be replaced. */
export function applyJsonPatch(target: object, operations: readonly Operation[]): void {
  try {
    for (const operation of operations) {
      if (!operation.path || !OPS.includes(operation.op)) throw unapplied();
      jsonPatch.applyOperation(target, withLeniency(target, operation), true);
    }
  } catch {
    throw unapplied();
  }
}

/**
 * RFC 7386. Not `json-merge-patch`: 1.0.2 stops at a key named `prototype` or `constructor`, so it would silently
 * drop such a label and every label after it.
 */
export function applyMergePatch(target: object, patch: object): void {
  const fields = target as Fields;
  for (const [key, value] of Object.entries(patch)) {
    if (key === '__proto__') continue;
    if (value === null) delete fields[key];
    else if (!isFields(value)) fields[key] = value;
    else {
      if (!isFields(ownField(fields, key))) fields[key] = {};
      applyMergePatch(fields[key] as Fields, value);
    }
  }
}

/** Removes the fields that a manager applied last time and now leaves out. Lists count as single fields. */
export function dropUnapplied(target: unknown, last: unknown, next: unknown): void {
  if (!isFields(target) || !isFields(last)) return;
  for (const key of Object.keys(last)) {
    const [live, wanted] = [ownField(target, key), ownField(next, key)];
    dropUnapplied(live, last[key], wanted);
    // A value that differs now belongs to whoever changed it.
    const abandoned = isFields(live) ? Object.keys(live).length === 0 : same(live, last[key]);
    if (wanted === undefined && abandoned) delete target[key];
  }
}

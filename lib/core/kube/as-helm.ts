/**
 * A hand-back is a second request, and a `helm upgrade` that lands before it is left half applied. So a change that
 * lies wholly in Helm's fields is sent as an apply of those fields under Helm's name, and they never change owner.
 */
import { sameData } from './digest.ts';
import { type Fields, isFields } from './fields.ts';
import type { KubeObject } from './kube.ts';
import { appliersOf } from './ownership.ts';
import type { Applying } from './write.ts';

const HELM = 'helm';

/** In a set of fields, `{}` stands for a whole value, `f:` names a key, and `k:` and `v:` an item of a list. */
const isWhole = (fields: unknown): boolean => isFields(fields) && Object.keys(fields).length === 0;

function itemsOf(list: readonly unknown[], fields: Fields): unknown[] {
  const members = Object.keys(fields).filter((key) => key !== '.');
  return list.flatMap((item) =>
    members.flatMap((member) => {
      const named = JSON.parse(member.slice(2));
      if (member.startsWith('v:')) return sameData(named, item) ? [item] : [];
      if (!isFields(item) || !sameData({ ...item, ...named }, item)) return [];
      return [{ ...named, ...(partOf(item, fields[member]) as Fields) }];
    }),
  );
}

/** As much of a value as a set of fields names. An apply removes whatever of its manager's it leaves out. */
function partOf(value: unknown, fields: unknown): unknown {
  if (!isFields(fields) || isWhole(fields)) return value;
  if (Array.isArray(value)) return itemsOf(value, fields);
  if (!isFields(value)) return value;
  const owned = Object.entries(value).filter(([key]) => fields[`f:${key}`]);
  return Object.fromEntries(owned.map(([key, child]) => [key, partOf(child, fields[`f:${key}`])]));
}

/** Whether every difference is a new value of one of the fields. */
function differsWithin(before: unknown, after: unknown, fields: unknown): boolean {
  if (sameData(before, after)) return true;
  if (isWhole(fields)) return after !== undefined;
  if (!isFields(before) || !isFields(after) || !isFields(fields)) return false;
  return Object.keys({ ...before, ...after }).every((key) =>
    differsWithin(before[key], after[key], fields[`f:${key}`]),
  );
}

export function asHelm(before: KubeObject, after: KubeObject): Applying | undefined {
  const fields = appliersOf(before).find(({ manager }) => manager === HELM)?.fieldsV1;
  if (!fields || !differsWithin(before, after, fields)) return undefined;
  const { apiVersion, kind, metadata } = after;
  const { name, namespace, uid, resourceVersion } = metadata;
  const part = partOf(after, fields) as Partial<KubeObject>;
  // The version makes it conditional (law 5). With no uid, it would make the object again after a `helm uninstall`.
  const identity = { name, namespace, uid, resourceVersion };
  return {
    fieldManager: HELM,
    body: { ...part, apiVersion, kind, metadata: { ...part.metadata, ...identity } },
  };
}

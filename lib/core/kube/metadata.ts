import { parsed } from './fields.ts';
import { controllerOf, type KubeObject, type Labels, type ObjectRef, ownedBy, refOf } from './kube.ts';

/** How messages name an object. */
export const titleOf = ({ kind, namespace, name }: ObjectRef): string => `${kind} "${namespace}/${name}"`;

/** A read cannot tell a missing object from a missing kind, so the remedy covers both. */
export function missing(ref: ObjectRef): { problem: string } {
  const builtIn = ref.apiVersion === 'v1' || ref.kind === 'Ingress';
  const definition = builtIn ? '' : ', and check that its CRD is installed';
  return { problem: `${titleOf(ref)} not found; create it or fix the name${definition}` };
}

/** The bare object that a Rollout makes and controls. */
export function ownObject({ apiVersion, kind, namespace, name }: ObjectRef, rollout: KubeObject): KubeObject {
  return { apiVersion, kind, metadata: { name, namespace, ownerReferences: [ownedBy(rollout)] } };
}

/** Why an object that stands where the Rollout would make its own may not be touched. */
export function ownerProblem(
  object: KubeObject | undefined,
  rollout: KubeObject,
): { problem: string } | undefined {
  if (!object || controllerOf(object)?.uid === ownedBy(rollout).uid) return undefined;
  return {
    problem: `${titleOf(refOf(object))} exists and is not controlled by this Rollout; delete or rename it`,
  };
}

/** A router's CRD may have no schema, so a field that should be a list can hold anything. */
export function listOf<T extends object>(value: readonly T[] | undefined): readonly T[] {
  return Array.isArray(value) ? value.filter((item) => typeof item === 'object' && item !== null) : [];
}

/** Sets keys, and removes those given as undefined. */
export function merged(labels: Labels | undefined, changes: Partial<Labels>): Labels {
  const entries = Object.entries({ ...labels, ...changes });
  return Object.fromEntries(entries.filter((entry): entry is [string, string] => entry[1] !== undefined));
}

/** The same object if nothing changes. An emptied map goes, as it would on the server. */
export function marked<T extends KubeObject>(
  object: T,
  field: 'labels' | 'annotations',
  changes: Partial<Labels>,
): T {
  const { [field]: before, ...rest } = object.metadata;
  if (Object.entries(changes).every(([key, value]) => before?.[key] === value)) return object;
  const after = merged(before, changes);
  return { ...object, metadata: Object.keys(after).length > 0 ? { ...rest, [field]: after } : rest };
}

/** An annotation that holds a list of names for each of several owners. */
export function ledgerOf(object: KubeObject, annotation: string, owner: string): string[] {
  const ledger = parsed(object.metadata.annotations?.[annotation]) as Record<string, unknown> | undefined;
  const names = ledger?.[owner];
  return Array.isArray(names) ? names.filter((name) => typeof name === 'string') : [];
}

export function ownersIn(object: KubeObject, annotation: string): string[] {
  const ledger = parsed(object.metadata.annotations?.[annotation]);
  return Object.keys(ledger instanceof Object ? ledger : {});
}

export function withLedger<T extends KubeObject>(
  object: T,
  annotation: string,
  owner: string,
  names: readonly string[],
): T {
  const sorted = [...new Set(names)].sort();
  if (ledgerOf(object, annotation, owner).sort().join() === sorted.join()) return object;
  const before = parsed(object.metadata.annotations?.[annotation]);
  const others = Object.entries(before instanceof Object ? before : {}).filter(([key]) => key !== owner);
  const entries = sorted.length > 0 ? [...others, [owner, sorted]] : others;
  const text = entries.length > 0 ? JSON.stringify(Object.fromEntries(entries)) : undefined;
  return marked(object, 'annotations', { [annotation]: text });
}

/** The ConfigMaps and Secrets that a pod template names, and which of them a Rollout tracks. */
import { createHash } from 'node:crypto';
import { sameData } from '../kube/digest.ts';
import { type Fields, isFields } from '../kube/fields.ts';
import { TRACK_CONFIG, UNTRACKED_CONFIG } from '../kube/keys.ts';
import type { KubeObject, Labels, ObjectRef, PodTemplate } from '../kube/kube.ts';

/** `ConfigMap/NAME` or `Secret/NAME`, in the Rollout's namespace. */
export type ConfigId = string;

export interface ConfigObject extends KubeObject {
  data?: Labels;
  binaryData?: Labels;
  immutable?: boolean;
}

/** Each costs a few reads in every step, and a place in the state. */
export const MOST_TRACKED = 50;

/** The version of an optional source that does not exist. Its copy does not either. */
export const ABSENT = 'absent';

export const isConfigId = (text: string): boolean =>
  /^(ConfigMap|Secret)\/[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$/.test(text);

export const isConfig = ({ apiVersion, kind }: Pick<KubeObject, 'apiVersion' | 'kind'>): boolean =>
  apiVersion === 'v1' && (kind === 'ConfigMap' || kind === 'Secret');

export function configRefOf(id: ConfigId, namespace: string | undefined): ObjectRef {
  const [kind = '', name = ''] = id.split('/');
  return { apiVersion: 'v1', kind, namespace, name };
}

/** Where a pod spec names one, with `*` for each item of a list. The last field holds the name. */
const PLACES: Record<string, string[]> = {
  ConfigMap: [
    'containers.*.env.*.valueFrom.configMapKeyRef.name',
    'containers.*.envFrom.*.configMapRef.name',
    'initContainers.*.env.*.valueFrom.configMapKeyRef.name',
    'initContainers.*.envFrom.*.configMapRef.name',
    'volumes.*.configMap.name',
    'volumes.*.projected.sources.*.configMap.name',
  ],
  Secret: [
    'containers.*.env.*.valueFrom.secretKeyRef.name',
    'containers.*.envFrom.*.secretRef.name',
    'initContainers.*.env.*.valueFrom.secretKeyRef.name',
    'initContainers.*.envFrom.*.secretRef.name',
    'volumes.*.secret.secretName',
    'volumes.*.projected.sources.*.secret.name',
  ],
};

function valuesAt(value: unknown, [key, ...rest]: readonly string[]): unknown[] {
  if (key === undefined) return [value];
  if (key === '*') return Array.isArray(value) ? value.flatMap((item) => valuesAt(item, rest)) : [];
  return isFields(value) ? valuesAt(value[key], rest) : [];
}

/** `holder[field]` is the name. */
interface Reference {
  id: ConfigId;
  holder: Fields;
  field: string;
}

function referencesIn({ spec }: PodTemplate): Reference[] {
  return Object.entries(PLACES).flatMap(([kind, places]) =>
    places.flatMap((place) => {
      const path = place.split('.');
      const field = path.pop() ?? '';
      return valuesAt(spec, path)
        .filter(isFields)
        .filter((holder) => typeof holder[field] === 'string')
        .map((holder) => ({ id: `${kind}/${holder[field]}`, holder, field }))
        .filter(({ id }) => isConfigId(id));
    }),
  );
}

/** A copy of the template, in which each of these ConfigMaps and Secrets has its new name. */
export function withNames(template: PodTemplate, names: ReadonlyMap<ConfigId, string>): PodTemplate {
  // Through JSON, so that two references which a YAML anchor made one object are renamed once each.
  const copy: PodTemplate = JSON.parse(JSON.stringify(template));
  for (const { id, holder, field } of referencesIn(copy)) holder[field] = names.get(id) ?? holder[field];
  return copy;
}

export interface ConfigUse {
  id: ConfigId;
  /** Every reference to it says so. */
  optional: boolean;
}

export function usesIn(template: PodTemplate): ConfigUse[] {
  const optional = new Map<ConfigId, boolean>();
  for (const { id, holder } of referencesIn(template))
    optional.set(id, holder.optional === true && optional.get(id) !== false);
  return [...optional.keys()].sort().map((id) => ({ id, optional: optional.get(id) === true }));
}

export const tracksConfig = ({ metadata }: KubeObject): boolean =>
  metadata.annotations?.[TRACK_CONFIG] === 'true';

export const untrackedBy = ({ metadata }: KubeObject): string[] =>
  (metadata.annotations?.[UNTRACKED_CONFIG] ?? '').split(/[\s,]+/).filter(Boolean);

export function trackedIn(template: PodTemplate, rollout: KubeObject): ConfigUse[] {
  if (!tracksConfig(rollout)) return [];
  const untracked = new Set(untrackedBy(rollout));
  return usesIn(template).filter(({ id }) => !untracked.has(id));
}

/**
 * Names an edit of the object, and is made of none of its values: a hash of those would let whoever can read a pod
 * try passwords against it.
 */
export const editOf = ({ metadata: { uid, resourceVersion } }: KubeObject): string =>
  createHash('sha256').update(`${uid} ${resourceVersion}`).digest('hex').slice(0, 16);

export const sameValues = (a: ConfigObject, b: ConfigObject): boolean =>
  (['data', 'binaryData'] as const).every((field) => {
    const [left, right] = [a[field] ?? {}, b[field] ?? {}];
    // Counted too, because a key such as `constructor` reads as present in any object.
    return Object.keys(left).length === Object.keys(right).length && sameData(left, right);
  });

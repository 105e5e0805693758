/**
 * A pod template has three forms under `sluice/track-config`. The user's names the sources. The versioned one, which is a
 * revision's identity, also says which version of each it takes. A ReplicaSet's names that ReplicaSet's copies instead.
 */
import { digestOf } from '../kube/digest.ts';
import { AWAITS_COPIES, CONFIG_COPIES, CONFIG_VERSIONS } from '../kube/keys.ts';
import type { Labels, ObjectRef, PodTemplate, ReplicaSet } from '../kube/kube.ts';
import { merged } from '../kube/metadata.ts';
import { ABSENT, type ConfigId, configRefOf, isConfigId, MOST_TRACKED, withNames } from './config.ts';

export type Versions = ReadonlyMap<ConfigId, string>;

const LONGEST_NAME = 253;

/** Reads `ConfigMap/settings=5f0c…,Secret/db=91ab…`, where anyone may have written anything. */
export function versionsOf(text: unknown): Versions {
  const entries = typeof text === 'string' ? text.split(',', MOST_TRACKED) : [];
  return new Map(
    entries.flatMap((entry) => {
      const [id = '', version] = entry.split('=');
      return version && isConfigId(id) ? [[id, version]] : [];
    }),
  );
}

const MOST_NAMED = 3;

/** Ends the news of a release with the sources whose values differ between two texts of versions, if any do. */
export function changesText(before: string | undefined, after: string | undefined): string {
  const was = versionsOf(before);
  const ids = [...versionsOf(after)].flatMap(([id, version]) =>
    (was.get(id) ?? version) === version ? [] : id,
  );
  const more = ids.length > MOST_NAMED ? ` and ${ids.length - MOST_NAMED} more` : '';
  return ids.length > 0 ? `, with other values in ${ids.slice(0, MOST_NAMED).join(', ')}${more}` : '';
}

export const versionsTextIn = ({ metadata }: PodTemplate): string | undefined =>
  metadata?.annotations?.[CONFIG_VERSIONS];

export const versionsIn = (template: PodTemplate): Versions => versionsOf(versionsTextIn(template));

function annotated(template: PodTemplate, changes: Partial<Labels>): PodTemplate {
  const { annotations: before, ...rest } = template.metadata ?? {};
  if (Object.entries(changes).every(([key, value]) => before?.[key] === value)) return template;
  const annotations = merged(before, changes);
  return { ...template, metadata: Object.keys(annotations).length > 0 ? { ...rest, annotations } : rest };
}

export function versioned(template: PodTemplate, versions: Versions): PodTemplate {
  const text = [...versions].map(([id, version]) => `${id}=${version}`).join();
  return annotated(template, { [CONFIG_VERSIONS]: text || undefined });
}

export function copyNameOf(replicaSetName: string, id: ConfigId): string {
  const name = `${replicaSetName}-${configRefOf(id, undefined).name}`;
  if (name.length <= LONGEST_NAME) return name;
  const digest = digestOf(name);
  return `${name.slice(0, LONGEST_NAME - digest.length - 1).replace(/[.-]+$/, '')}-${digest}`;
}

/** From the versioned form to a ReplicaSet's. */
export function onCopies(template: PodTemplate, replicaSetName: string): PodTemplate {
  const names = new Map([...versionsIn(template).keys()].map((id) => [id, copyNameOf(replicaSetName, id)]));
  return names.size > 0
    ? annotated(withNames(template, names), { [CONFIG_COPIES]: replicaSetName })
    : template;
}

/** From a ReplicaSet's form to the versioned one. */
export function onSources(template: PodTemplate): PodTemplate {
  const owner = template.metadata?.annotations?.[CONFIG_COPIES];
  if (owner === undefined) return template;
  const names = [...versionsIn(template).keys()].map((id): [ConfigId, string] => {
    const { kind, name } = configRefOf(id, undefined);
    return [`${kind}/${copyNameOf(owner, id)}`, name];
  });
  return annotated(withNames(template, new Map(names)), { [CONFIG_COPIES]: undefined });
}

/** From any form to the user's. The kubectl plugin's `undo` puts a ReplicaSet's form in the spec. */
export const unversioned = (template: PodTemplate): PodTemplate => versioned(onSources(template), new Map());

export interface Copy {
  source: ConfigId;
  version: string;
  ref: ObjectRef;
}

/** Those that a ReplicaSet's pods need. */
export function copiesOf({ metadata: { name, namespace }, spec }: ReplicaSet): Copy[] {
  return [...versionsIn(spec.template)]
    .filter(([, version]) => version !== ABSENT)
    .map(([source, version]) => ({
      source,
      version,
      ref: { ...configRefOf(source, namespace), name: copyNameOf(name, source) },
    }));
}

/** It is no revision yet: it is there only for its copies to have an owner. */
export const awaitsCopies = ({ metadata }: ReplicaSet): boolean =>
  metadata.annotations?.[AWAITS_COPIES] !== undefined;

/** Which version of each ConfigMap and Secret the spec asks for. */
import type { Rollout } from '../api/rollout.ts';
import { CONFIG_COPIES, HASH_LABEL, UNTRACKED_CONFIG } from '../kube/keys.ts';
import {
  controllerOf,
  type KubeObject,
  keyOf,
  type ObjectRef,
  type PodTemplate,
  type ReplicaSet,
} from '../kube/kube.ts';
import { missing, titleOf } from '../kube/metadata.ts';
import {
  ABSENT,
  type ConfigId,
  type ConfigObject,
  type ConfigUse,
  configRefOf,
  editOf,
  MOST_TRACKED,
  sameValues,
  trackedIn,
} from '../model/config.ts';
import { storedIn } from '../model/state.ts';
import { hashOf, sameTemplate } from '../model/template.ts';
import {
  type Copy,
  copiesOf,
  unversioned,
  versioned,
  versionsIn,
  versionsOf,
} from '../model/template-config.ts';
import { lentBy, type ResolvedSpec } from './spec.ts';

/** What a read of a source or a copy found. One that failed otherwise, or was not made, has no entry. */
export type ConfigReading = ConfigObject | 'missing' | 'forbidden';

/** By `keyOf`. These hold values, which may go nowhere but into a copy. */
export type ConfigReadings = ReadonlyMap<string, ConfigReading>;

export interface ConfigInput {
  rollout: Rollout;
  replicaSets: readonly ReplicaSet[];
  readings: ConfigReadings;
}

export interface Config {
  readings: ConfigReadings;
  /** With any, no release starts or goes on. Every revision has its own copies, so nothing else waits. */
  problems: readonly string[];
}

export function objectIn(readings: ConfigReadings | undefined, ref: ObjectRef): ConfigObject | undefined {
  const reading = readings?.get(keyOf(ref));
  return typeof reading === 'object' ? reading : undefined;
}

export const configGrantOf = ({ kind, namespace }: ObjectRef): string =>
  kind === 'Secret'
    ? `bind the ClusterRole sluice-config in namespace ${namespace}: kubectl -n ${namespace} create rolebinding sluice-config --clusterrole sluice-config --group sluice`
    : 'run `sluice install` to bring its role up to date';

/** The Rollout's own, with the orphans that this step adopts: the candidate's and stable's, then the rest, newest first. */
export function ownReplicaSets({ rollout, replicaSets }: Omit<ConfigInput, 'readings'>): {
  inUse: ReplicaSet[];
  others: ReplicaSet[];
} {
  const { status } = rollout;
  const { candidate = status?.currentPodHash, stable = status?.stableRS } = storedIn(rollout).state ?? {};
  const createdAt = ({ metadata }: ReplicaSet): string => metadata.creationTimestamp ?? '';
  const own = replicaSets
    .filter((one) => [rollout.metadata.uid, undefined].includes(controllerOf(one)?.uid))
    .sort((a, b) => createdAt(b).localeCompare(createdAt(a)));
  const inUse = [...new Set([candidate, stable])].flatMap((hash) =>
    own.filter(({ metadata }) => metadata.labels?.[HASH_LABEL] === hash),
  );
  return { inUse, others: own.filter((one) => !inUse.includes(one)) };
}

/**
 * The first of these copies whose version a source is at. So a new label, or the same values in a Secret that was
 * made again, is no change, and a revert leads back to the revision that had those values.
 */
export function matchingCopyOf(
  id: ConfigId,
  sets: readonly ReplicaSet[],
  input: ConfigInput,
): Copy | undefined {
  const source = objectIn(input.readings, configRefOf(id, input.rollout.metadata.namespace));
  if (!source) return undefined;
  return sets.flatMap(copiesOf).find((copy) => {
    if (copy.source !== id) return false;
    const held = objectIn(input.readings, copy.ref);
    return copy.version === editOf(source) || (held !== undefined && sameValues(held, source));
  });
}

/** Undefined if that cannot be told. */
function versionOf({ id, optional }: ConfigUse, input: ConfigInput): string | undefined {
  const reading = input.readings.get(keyOf(configRefOf(id, input.rollout.metadata.namespace)));
  if (typeof reading !== 'object') return reading === 'missing' && optional ? ABSENT : undefined;
  const { inUse, others } = ownReplicaSets(input);
  return matchingCopyOf(id, [...inUse, ...others], input)?.version ?? editOf(reading);
}

/** A version that cannot be told is the candidate's, or stable's if that makes the template stable's: a revert goes on. */
function versionedOf(template: PodTemplate, uses: readonly ConfigUse[], input: ConfigInput): PodTemplate {
  const known = uses.map((use) => [use.id, versionOf(use, input)] as const);
  const filledFrom = (last: ReadonlyMap<ConfigId, string>): PodTemplate =>
    versioned(template, new Map(known.map(([id, version]) => [id, version ?? last.get(id) ?? 'unknown'])));
  const { state } = storedIn(input.rollout);
  const unchanged = filledFrom(versionsOf(state?.config));
  if (known.every(([, version]) => version) || hashOf(unchanged) === state?.candidate) return unchanged;
  for (const replicaSet of ownReplicaSets(input).inUse) {
    const filled = filledFrom(versionsIn(replicaSet.spec.template));
    if (sameTemplate(filled, replicaSet)) return filled;
  }
  return unchanged;
}

function problemsOf(uses: readonly ConfigUse[], { rollout, readings }: ConfigInput): string[] {
  if (uses.length > MOST_TRACKED)
    return [
      `its pods use ${uses.length} ConfigMaps and Secrets, and at most ${MOST_TRACKED} can be tracked; name some in ${UNTRACKED_CONFIG}`,
    ];
  return uses.flatMap(({ id, optional }) => {
    const ref = configRefOf(id, rollout.metadata.namespace);
    const reading = readings.get(keyOf(ref));
    if (reading === 'forbidden')
      return `Sluice may not read ${titleOf(ref)} to track it; ${configGrantOf(ref)}`;
    return reading === 'missing' && !optional ? missing(ref).problem : [];
  });
}

export const trackedBy = ({ spec }: ResolvedSpec, rollout: Rollout): ConfigUse[] =>
  spec ? trackedIn(unversioned(spec.template), rollout) : [];

/** The template as it is stored names copies, as after the kubectl plugin's `undo`. */
export function namesCopies({ rollout, workload }: { rollout: Rollout; workload?: KubeObject }): boolean {
  const template = workload ? lentBy(workload).template : rollout.spec?.template;
  return template?.metadata?.annotations?.[CONFIG_COPIES] !== undefined;
}

/** The spec with a template that differs whenever the values do. */
export function withConfig(
  resolved: ResolvedSpec,
  input: ConfigInput,
): { resolved: ResolvedSpec; config: Config } {
  const { spec } = resolved;
  const uses = trackedBy(resolved, input.rollout);
  const config = { readings: input.readings, problems: problemsOf(uses, input) };
  if (!spec) return { resolved, config };
  const plain = unversioned(spec.template);
  const template = uses.length > 0 ? versionedOf(plain, uses, input) : plain;
  return { resolved: { ...resolved, spec: { ...spec, template } as typeof spec }, config };
}

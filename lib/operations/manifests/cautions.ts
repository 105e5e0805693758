/** What is applied all the same, but will not release as it stands. */
import pMap from 'p-map';
import { INSTANCE_LABEL } from '../../core/kube/keys.ts';
import { type KubeObject, keyOf, type ObjectRef, refOf } from '../../core/kube/kube.ts';
import { type Problem, when } from '../../core/kube/problem.ts';
import type { Finding } from '../../core/manifest/finding.ts';
import { isRollout } from '../../core/manifest/kinds.ts';
import { referencesOf } from '../../core/manifest/references.ts';
import { problemsOf } from '../../core/validate/validate.ts';
import type { LiveObjects } from './live.ts';
import { AT_ONCE, type Prepared } from './object.ts';

export function instanceWarnings({ manifest, result }: Prepared, instanceId: string | undefined): Finding[] {
  return when(
    (result.metadata.labels?.[INSTANCE_LABEL] ?? '') !== (instanceId ?? ''),
    ['metadata', 'labels', INSTANCE_LABEL],
    'is not the instance id of this Sluice, which will leave the object alone',
    instanceId ? `set it to "${instanceId}"` : 'remove it',
  ).map(manifest.locate);
}

/** Stands for an object of another namespace, which is not the caller's to learn of, or one that could not be read. */
class Unknown extends Error {}

/**
 * Each Rollout against the objects that it names, as they will be. These are only warnings, because files may come in
 * any order, and the next may bring what is missing.
 */
export async function referenceWarnings(
  prepared: readonly Prepared[],
  live: LiveObjects,
): Promise<Finding[]> {
  const known = new Map<string, KubeObject | Unknown | undefined>(
    prepared.map(({ result }) => [keyOf(refOf(result)), result]),
  );
  for (;;) {
    const wanted = new Map<string, ObjectRef>();
    const findings = prepared.flatMap(({ manifest, result }) => {
      if (!isRollout(result) || problemsOf(result).length > 0) return [];
      let unsure = false;
      const { misfits, absences, warnings } = referencesOf(result, (ref) => {
        const isForeign = ref.namespace && ref.namespace !== result.metadata.namespace;
        if (!isForeign && !known.has(keyOf(ref))) wanted.set(keyOf(ref), ref);
        const object = isForeign ? new Unknown() : known.get(keyOf(ref));
        unsure ||= object instanceof Unknown;
        return object instanceof Unknown ? undefined : object;
      });
      const waits = (problem: Problem): Problem => ({
        ...problem,
        message: `${problem.message}, so the release will wait`,
      });
      return [...[...misfits, ...(unsure ? [] : absences)].map(waits), ...warnings].map(manifest.locate);
    });
    if (wanted.size === 0) return findings;
    live.expect([...wanted.values()]);
    await pMap(wanted, async ([key, ref]) => known.set(key, await live.get(ref).catch(() => new Unknown())), {
      concurrency: AT_ONCE,
    });
  }
}

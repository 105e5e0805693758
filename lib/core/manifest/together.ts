/** What is wrong with the objects of one file when they are taken together. */
import type { Rollout } from '../api/rollout.ts';
import { sameData } from '../kube/digest.ts';
import { KINDS, type KubeObject, keyOf, type ObjectRef, refOf } from '../kube/kube.ts';
import type { Problem } from '../kube/problem.ts';
import type { Finding } from './finding.ts';
import { isRollout, rankOf } from './kinds.ts';
import type { Manifest } from './manifest.ts';
import { referencesOf, sharedServiceProblems } from './references.ts';

/** Stands for the namespace that a file is yet to be given. No real one has this name. */
const UNKNOWN = '?';

/** The namespace of the objects that name none, if the kinds that a release uses name just one. */
export function soleNamespaceOf(objects: readonly KubeObject[]): string | undefined {
  const named = new Set(
    objects.flatMap((object) => (rankOf(object) >= 0 && object.metadata.namespace) || []),
  );
  return named.size === 1 ? [...named][0] : undefined;
}

export function placedIn<T extends KubeObject>(namespace: string, object: T): T {
  const isGlobal = object.kind === KINDS.clusterAnalysisTemplate.kind;
  const metadata = {
    ...object.metadata,
    namespace: isGlobal ? undefined : object.metadata?.namespace || namespace,
  };
  return { ...object, metadata };
}

export function withoutOtherKinds(file: { manifests: readonly Manifest[]; warnings: readonly Finding[] }): {
  manifests: Manifest[];
  warnings: Finding[];
} {
  const skipped = file.manifests
    .filter(({ object }) => rankOf(object) < 0)
    .map(({ locate }) => locate({ path: [], message: 'is skipped, as no release uses its kind' }));
  return {
    manifests: file.manifests.filter(({ object }) => rankOf(object) >= 0),
    warnings: [...file.warnings, ...skipped],
  };
}

/** kubectl applies both, and the later wins. That is harmless only if they are the same. */
export function withoutRepeats(
  manifests: readonly Manifest[],
  namespace = UNKNOWN,
): { manifests: Manifest[]; problems: Finding[]; warnings: Finding[] } {
  const firsts = new Map<string, KubeObject>();
  const [problems, warnings]: [Finding[], Finding[]] = [[], []];
  const kept = manifests.filter(({ object, locate }) => {
    if (typeof object.metadata?.name !== 'string') return true;
    const placed = placedIn(namespace, object);
    const first = firsts.get(keyOf(refOf(placed)));
    if (!first) return firsts.set(keyOf(refOf(placed)), placed);
    const same = sameData(first, placed);
    const message = `names the same ${object.kind} as an earlier document`;
    const remedy = same ? 'remove one' : 'they differ, so remove one or rename it';
    (same ? warnings : problems).push(locate({ path: ['metadata', 'name'], message, remedy }));
    return false;
  });
  return { manifests: kept, problems, warnings };
}

/** Whether a route that names a namespace, or a host in one, leads to the Rollout depends on where both are put. */
const dependsOnPlace = ({ metadata, spec }: KubeObject): boolean =>
  metadata.namespace === UNKNOWN && /"namespace":|"host":"[^"]*\./.test(JSON.stringify(spec ?? {}));

/** Each Rollout against the objects beside it. What it names and the file lacks may be in the cluster. */
export function referenceFindings(
  valid: readonly Manifest[],
  namespace = UNKNOWN,
): { problems: Finding[]; warnings: Finding[] } {
  const objects = valid.filter(({ owned }) => !owned).map(({ object }) => placedIn(namespace, object));
  const known = new Map(objects.map((object) => [keyOf(refOf(object)), object]));
  const lookup = (ref: ObjectRef): KubeObject | undefined => {
    const object = known.get(keyOf(ref));
    return object && !dependsOnPlace(object) ? object : undefined;
  };
  const holders = new Map<string, string>();
  const [problems, warnings]: [Finding[], Finding[]] = [[], []];
  for (const { object, locate } of valid) {
    if (!isRollout(object)) continue;
    const rollout: Rollout = placedIn(namespace, object);
    const place = (problem: Problem): Finding =>
      locate({ ...problem, message: problem.message.replaceAll(`"${UNKNOWN}/`, '"') });
    const found = referencesOf(rollout, lookup);
    problems.push(...[...found.misfits, ...sharedServiceProblems(rollout, holders)].map(place));
    warnings.push(...found.warnings.map(place));
  }
  return { problems, warnings };
}

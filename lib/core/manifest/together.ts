/** What is wrong with the objects of one file when they are taken together. */
import type { Rollout } from '../api/rollout.ts';
import { sameData } from '../kube/digest.ts';
import { KINDS, type KubeObject, keyOf, type ObjectRef, refOf } from '../kube/kube.ts';
import type { Problem } from '../kube/problem.ts';
import { ROUTE_KINDS } from '../routers/kinds.ts';
import type { Finding } from './finding.ts';
import { isRollout, rankOf } from './kinds.ts';
import type { Manifest } from './manifest.ts';
import { referencesOf, sharedServiceProblems } from './references.ts';

/** Stands for the namespace that a file is yet to be given. No real one has this name. */
const UNKNOWN = '?';
const ROUTED = new Set<string>(Object.values(ROUTE_KINDS).map(({ kind }) => kind));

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

export interface ReferenceFindings {
  problems: Finding[];
  warnings: Finding[];
  /** The file names no namespace of its own, and its routes fit its Rollouts only in this one. */
  onlyIn?: string;
}

function findingsIn(namespace: string, valid: readonly Manifest[]): ReferenceFindings {
  const objects = valid.filter(({ owned }) => !owned).map(({ object }) => placedIn(namespace, object));
  const known = new Map(objects.map((object) => [keyOf(refOf(object)), object]));
  const lookup = (ref: ObjectRef): KubeObject | undefined => known.get(keyOf(ref));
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

/** Each costs another pass over the file. */
const MOST_NAMESPACES_TRIED = 5;

/** The namespaces that routes name, as in `namespace: shop` or `host: web.shop.svc`. */
function namespacesNamedIn(valid: readonly Manifest[]): string[] {
  const routes = valid.filter(({ object }) => ROUTED.has(object.kind)).map(({ object }) => object.spec);
  const named = JSON.stringify(routes).matchAll(/"(?:namespace":"|host":"[\w-]+\.)([a-z\d-]+)(?:"|\.svc)/g);
  return [...new Set([...named].flatMap(([, namespace]) => namespace ?? []))].slice(0, MOST_NAMESPACES_TRIED);
}

/**
 * Each Rollout against the objects beside it. What it names and the file lacks may be in the cluster. With no
 * namespace given, the file is judged in the one that suits it best.
 */
export function referenceFindings(valid: readonly Manifest[], namespace?: string): ReferenceFindings {
  let best = findingsIn(namespace ?? UNKNOWN, valid);
  for (const onlyIn of namespace || best.problems.length === 0 ? [] : namespacesNamedIn(valid)) {
    const found = findingsIn(onlyIn, valid);
    if (found.problems.length < best.problems.length) best = { ...found, onlyIn };
  }
  return best;
}

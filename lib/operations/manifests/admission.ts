/** Which objects of a file a caller may have applied, and where each goes. */
import { randomUUID } from 'node:crypto';
import type { Cluster } from '../../cluster/cluster.ts';
import { pluralOf } from '../../cluster/paths.ts';
import type { KubeObject } from '../../core/kube/kube.ts';
import { type Problem, when } from '../../core/kube/problem.ts';
import { type Finding, ManifestRefusal } from '../../core/manifest/finding.ts';
import { admissionProblems, namespaceProblems, rankOf } from '../../core/manifest/kinds.ts';
import type { Manifest } from '../../core/manifest/manifest.ts';
import { readManifests } from '../../core/manifest/read.ts';
import { placedIn, withoutOtherKinds } from '../../core/manifest/together.ts';
import { waveFindings } from '../../core/manifest/waves.ts';
import { discoveryOn, type Resource } from './discovery.ts';

export interface Rights {
  /** The cluster is reached with the caller's own credentials, so it is for the cluster to say what they may apply. */
  ownRights?: boolean;
  /** With `ownRights`, an object that names another namespace goes there. */
  anyNamespace?: boolean;
  /** Leave out, with a warning, each kind that no release uses. */
  skipOtherKinds?: boolean;
  /** All that a `sluice/after` may name, if that is known. */
  clusters?: readonly string[];
}

/** As `kubectl create` does, so each apply makes another. */
function named(object: KubeObject): KubeObject {
  const { name, generateName } = object.metadata as { name?: string; generateName?: string };
  if (name || !generateName) return object;
  return { ...object, metadata: { ...object.metadata, name: generateName + randomUUID().slice(0, 5) } };
}

function ownProblems({ metadata }: KubeObject, resource: Resource | undefined): Problem[] {
  return [
    ...when(typeof metadata.name !== 'string', ['metadata', 'name'], 'is required', 'name the object'),
    ...when(
      resource && resource.name !== pluralOf(resource.kind),
      ['kind'],
      `is served as "${resource?.name}", a plural that Sluice cannot address`,
      'apply it with kubectl, and add --skip-other-kinds',
    ),
  ];
}

/** The file's objects, each with its name and namespace, if all of them may be applied. */
export async function admitted(
  cluster: Cluster,
  namespace: string,
  bytes: Uint8Array,
  { ownRights, anyNamespace, skipOtherKinds, clusters }: Rights,
): Promise<{ manifests: Manifest[]; warnings: Finding[] }> {
  const file = readManifests(bytes, namespace);
  const { manifests: given, warnings } = skipOtherKinds ? withoutOtherKinds(file) : file;
  const problems = [...file.problems, ...waveFindings(given, { cluster: cluster.name, clusters, namespace })];
  const resourceOf = discoveryOn(cluster);
  const manifests: Manifest[] = [];
  for (const manifest of given) {
    const placed = placedIn(namespace, manifest.object);
    const { resource } = ownRights && rankOf(placed) < 0 ? await resourceOf(placed) : {};
    if (resource?.namespaced === false) placed.metadata.namespace = undefined;
    const object = ownRights ? named(placed) : placed;
    const found = ownRights
      ? [...ownProblems(object, resource), ...(anyNamespace ? [] : namespaceProblems(object, namespace))]
      : admissionProblems(object, namespace);
    problems.push(...found.map(manifest.locate));
    manifests.push({ ...manifest, object });
  }
  if (problems.length === 0) return { manifests, warnings };
  throw new ManifestRefusal(
    422,
    problems.sort((a, b) => a.document - b.document),
  );
}

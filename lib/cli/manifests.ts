import type { KubeObject } from '../core/kube/kube.ts';
import { type Finding, ManifestRefusal } from '../core/manifest/finding.ts';
import { readManifests } from '../core/manifest/read.ts';
import { type File, readFiles } from './files.ts';
import type { Shell } from './shell.ts';

/** The valid objects of one or more files. They travel as one request, so that all are applied or none. */
export interface Manifests {
  objects: KubeObject[];
  bytes: Uint8Array;
  /** A finding about `bytes`, placed in the file that it came from. */
  describe(finding: Finding): string;
}

/** `file:line:` comes first, where editors and CI logs look for it. */
export function findingText(place: string, { object, field, message, remedy }: Finding): string {
  const subject = [object, field].filter(Boolean).join(' ');
  return `${place}: ${subject && `${subject}: `}${message}${remedy ? `; ${remedy}` : ''}`;
}

export async function loadManifests(
  shell: Pick<Shell, 'stdin'>,
  paths: readonly string[],
): Promise<Manifests> {
  const files = await readFiles(shell, paths);
  const read = files.map(objectsOf);
  const problems = read.flatMap(({ problems }) => problems);
  if (problems.length > 0) throw invalid(problems);
  const objects = read.flatMap(({ objects }) => objects);

  const [only] = files;
  if (only && files.length === 1) {
    return {
      objects,
      bytes: only.bytes,
      describe: (finding) => findingText(`${only.name}:${finding.line}`, finding),
    };
  }
  const describe = (finding: Finding): string => {
    const at = read.findIndex(({ objects }) =>
      objects.some(({ kind, metadata }) => `${kind}/${metadata.name}` === finding.object),
    );
    return findingText(files[at]?.name ?? paths.join(', '), finding);
  };
  return { objects, bytes: bytesOf(objects), describe };
}

export function bytesOf(items: readonly KubeObject[]): Uint8Array {
  return Buffer.from(JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
}

function objectsOf({ name, bytes }: File): { objects: KubeObject[]; problems: string[] } {
  const placed = (problems: readonly Finding[]): string[] =>
    problems.map((each) => findingText(`${name}:${each.line}`, each));
  try {
    const { manifests, problems } = readManifests(bytes);
    return { objects: manifests.map(({ object }) => object), problems: placed(problems) };
  } catch (error) {
    if (!(error instanceof ManifestRefusal)) throw error;
    return { objects: [], problems: placed(error.problems) };
  }
}

export function invalid(problems: readonly string[], cause?: unknown): Error {
  return new Error(['the manifests were refused, and nothing was applied', ...problems].join('\n'), {
    cause,
  });
}

/** As in kubectl, `-n` comes first, and then what the manifests say. */
export function namespaceOf(
  { objects }: Manifests,
  { namespace }: { namespace?: string },
): string | undefined {
  const named = [...new Set(objects.flatMap(({ metadata }) => metadata?.namespace || []))];
  if (named.length > 1) {
    throw new Error(
      `the manifests name several namespaces (${named.join(', ')}); give one namespace's at a time`,
    );
  }
  return namespace ?? named[0];
}

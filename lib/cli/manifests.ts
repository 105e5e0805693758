import type { KubeObject } from '../core/kube/kube.ts';
import { type Finding, ManifestRefusal, pathOfField } from '../core/manifest/finding.ts';
import type { Manifest } from '../core/manifest/manifest.ts';
import { type ManifestFile, readManifests } from '../core/manifest/read.ts';
import { soleNamespaceOf, withoutOtherKinds } from '../core/manifest/together.ts';
import { waveFindings } from '../core/manifest/waves.ts';
import { destinationOf } from './destination.ts';
import { type File, readFiles } from './files.ts';
import type { Connection } from './options.ts';
import type { Shell } from './shell.ts';

/** The valid objects of one or more files. They travel as one request, so that all are applied or none. */
export interface Manifests {
  items: readonly Manifest[];
  objects: KubeObject[];
  bytes: Uint8Array;
  /** What the files alone give cause for. */
  warnings: Finding[];
  /** A finding about `bytes`, or about the `bytesOf` some of the objects, at its line of the file that it came from. */
  place(finding: Finding, sent?: readonly KubeObject[]): Placed;
}

type Placed = Finding & { file?: string };

/** `file:line:` comes first, where editors and CI logs look for it. */
export function findingText({ file, line, object, field, message, remedy }: Placed): string {
  const subject = [object, field].filter(Boolean).join(' ');
  return `${file ? `${file}:${line}: ` : ''}${subject && `${subject}: `}${message}${remedy ? `; ${remedy}` : ''}`;
}

function read({ name: file, bytes }: File, namespace: string | undefined): ManifestFile {
  const inFile = (finding: Finding): Placed => ({ ...finding, file });
  try {
    const { manifests, problems, warnings } = readManifests(bytes, namespace);
    return {
      manifests: manifests.map((each) => ({ ...each, locate: (problem) => inFile(each.locate(problem)) })),
      problems: problems.map(inFile),
      warnings: warnings.map(inFile),
    };
  } catch (error) {
    if (!(error instanceof ManifestRefusal)) throw error;
    return { manifests: [], problems: error.problems.map(inFile), warnings: [] };
  }
}

export async function loadManifests(
  shell: Pick<Shell, 'stdin' | 'env'>,
  paths: readonly string[],
  options: Connection & { skipOtherKinds?: boolean },
): Promise<Manifests> {
  const { namespace, skipOtherKinds } = options;
  const files = await readFiles(shell, paths);
  const parts = files.map((file) => read(file, namespace));
  const whole: ManifestFile = {
    manifests: parts.flatMap(({ manifests }) => manifests),
    problems: parts.flatMap(({ problems }) => problems),
    warnings: parts.flatMap(({ warnings }) => warnings),
  };
  whole.problems.push(...waveFindings(whole.manifests, destinationOf(options, shell.env)));
  if (whole.problems.length > 0) throw invalid(whole.problems);
  const { manifests: items, warnings } = skipOtherKinds ? withoutOtherKinds(whole) : whole;
  const objects = items.map(({ object }) => object);
  const [only] = files.length === 1 && items.length === whole.manifests.length ? files : [];
  const titles = items.map(({ locate }) => locate({ path: [], message: '' }).object);
  function place(finding: Placed, sent?: readonly KubeObject[]): Placed {
    if (finding.file) return finding;
    if (only && !sent) return { ...finding, file: only.name };
    // Two namespaces may each have an object of this name, so the line of the request decides.
    const namesakes = items.filter((_, index) => titles[index] === finding.object);
    const item =
      namesakes.find(({ object }) => object === (sent ?? objects)[finding.line - 1]) ?? namesakes[0];
    if (!item) return finding;
    const { document, line, file }: Placed = item.locate({ path: pathOfField(finding.field), message: '' });
    return { ...finding, document, line, file };
  }
  return { items, objects, bytes: only?.bytes ?? bytesOf(objects), warnings, place };
}

/** A List with one item on each line. */
export function bytesOf(items: readonly KubeObject[]): Uint8Array {
  const lines = items.map((item) => JSON.stringify(item)).join(',\n');
  return Buffer.from(`{"apiVersion":"v1","kind":"List","items":[${lines}]}`);
}

export function invalid(problems: readonly Placed[], cause?: unknown): Error {
  const lines = ['the manifests were refused, and nothing was applied', ...problems.map(findingText)];
  return new Error(lines.join('\n'), { cause });
}

/** For `catch`: a refusal is told in the terms of the files. */
export const refusedIn =
  ({ place }: Manifests, sent?: readonly KubeObject[]) =>
  (error: unknown): never => {
    throw error instanceof ManifestRefusal
      ? invalid(
          error.problems.map((each) => place(each, sent)),
          error,
        )
      : error;
  };

/** As in kubectl, `-n` comes first, and then what the manifests say. */
export function namespaceOf(
  { objects }: Manifests,
  { namespace }: { namespace?: string },
): string | undefined {
  return namespace ?? soleNamespaceOf(objects);
}

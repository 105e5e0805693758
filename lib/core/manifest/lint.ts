import { schemaOf } from '../api/schema.ts';
import type { Problem } from '../kube/problem.ts';
import { isOfPolicyApi } from '../validate/policy.ts';
import { distinct, type Finding, ManifestRefusal } from './finding.ts';
import { type ManifestFile, readManifests } from './read.ts';
import { type Destination, waveFindings } from './waves.ts';

export interface Lint {
  problems: Finding[];
  warnings: Finding[];
  /** How many objects of the Rollout API, and policies, the file holds. */
  checked: number;
  /** The one namespace that its routes allow, if it names none. */
  onlyIn?: string;
}

function readOrRefused(bytes: Uint8Array): ManifestFile {
  try {
    return readManifests(bytes);
  } catch (error) {
    if (error instanceof ManifestRefusal) return { manifests: [], problems: error.problems, warnings: [] };
    throw error;
  }
}

/** Everything that can be said of each file without a cluster. Objects of unrelated kinds pass. */
export function lintAll(files: readonly Uint8Array[], destination: Destination = {}): Lint[] {
  const read = files.map(readOrRefused);
  // A cycle may run through several files. Each finding is told of the file that it is in.
  const homes = new Map<Finding, ManifestFile>();
  const all = read.flatMap((file) =>
    file.manifests.map((manifest) => ({
      ...manifest,
      locate(problem: Problem): Finding {
        const finding = manifest.locate(problem);
        homes.set(finding, file);
        return finding;
      },
    })),
  );
  const across = read.length > 1 ? waveFindings(all, destination) : [];
  return read.map((file) => {
    const { manifests, problems, warnings, onlyIn } = file;
    const waves = [
      ...waveFindings(manifests, destination),
      ...across.filter((finding) => homes.get(finding) === file),
    ];
    return {
      problems: [...problems, ...distinct(waves)],
      warnings,
      onlyIn,
      checked: manifests.filter(({ object }) => schemaOf(object) || isOfPolicyApi(object)).length,
    };
  });
}

export const lint = (bytes: Uint8Array): Lint => lintAll([bytes])[0] as Lint;

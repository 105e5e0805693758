import { schemaOf } from '../api/schema.ts';
import { isOfPolicyApi } from '../validate/policy.ts';
import { type Finding, ManifestRefusal } from './finding.ts';
import { readManifests } from './read.ts';

export interface Lint {
  problems: Finding[];
  warnings: Finding[];
  /** How many objects of the Rollout API, and policies, the file holds. */
  checked: number;
  /** The one namespace that its routes allow, if it names none. */
  onlyIn?: string;
}

/** Everything that can be said of a file without a cluster. Objects of unrelated kinds pass. */
export function lint(bytes: Uint8Array): Lint {
  try {
    const { manifests, problems, warnings, onlyIn } = readManifests(bytes);
    return {
      problems,
      warnings,
      onlyIn,
      checked: manifests.filter(({ object }) => schemaOf(object) || isOfPolicyApi(object)).length,
    };
  } catch (error) {
    if (error instanceof ManifestRefusal) return { problems: error.problems, warnings: [], checked: 0 };
    throw error;
  }
}

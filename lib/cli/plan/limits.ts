/** What a plan will take on. It holds every pod in memory, and reads them all for each move. */
import type { KubeObject } from '../../core/kube/kube.ts';
import { MAX_REPLICAS } from '../../core/model/limits.ts';

/** With the revision that replaces them, that is 20,000 pods in some 400 MB. */
const MOST_PODS = MAX_REPLICAS;

/**
 * A release of 10,000 pods in a few steps reads about a third of this. One that replaces them one at a time would read
 * them all 40,000 times, for hours.
 */
export const MOST_BYTES_READ = 3e9;

export function tooLong(): Error {
  return new Error(
    'the release has too many moves for its size to be played in full; plan it with fewer replicas or steps, or a larger maxSurge',
  );
}

interface Sized {
  replicas?: number;
  templates?: { replicas?: number }[];
}

function podsAskedBy({ spec }: KubeObject): number {
  const { replicas = 0, templates } = (spec ?? {}) as Sized;
  return Array.isArray(templates) ? templates.reduce((sum, one) => sum + (one.replicas ?? 1), 0) : replicas;
}

/**
 * Validation limits each Rollout, but not a Deployment, nor how many Rollouts a file has. A Deployment is counted apart,
 * as it may be the one that a Rollout replaces.
 */
export function refuseOversized(objects: readonly KubeObject[]): void {
  for (const kind of ['Rollout', 'Deployment', 'Experiment']) {
    const ofKind = objects.filter((object) => object.kind === kind);
    const pods = ofKind.reduce((sum, object) => sum + podsAskedBy(object), 0);
    if (!(pods > MOST_PODS)) continue;
    const subject = ofKind.length === 1 ? `${kind}/${ofKind[0]?.metadata.name} asks` : `the ${kind}s ask`;
    throw new Error(
      `${subject} for ${pods} replicas, and a plan plays at most ${MOST_PODS}; plan with fewer, or one file at a time`,
    );
  }
}

import type { Rollout } from '../api/rollout.ts';
import { TRACK_CONFIG, UNTRACKED_CONFIG } from '../kube/keys.ts';
import type { PodTemplate } from '../kube/kube.ts';
import { type Problem, quoted, when } from '../kube/problem.ts';
import { isConfigId, MOST_TRACKED, trackedIn, tracksConfig, untrackedBy, usesIn } from '../model/config.ts';
import { unversioned } from '../model/template-config.ts';

const pathOf = (key: string): string[] => ['metadata', 'annotations', key];

/** A workload's template is not known here. */
const ownTemplateOf = ({ spec }: Rollout): PodTemplate | undefined =>
  spec.workloadRef ? undefined : unversioned((spec.template ?? {}) as PodTemplate);

export function configProblems(rollout: Rollout): Problem[] {
  const value = rollout.metadata.annotations?.[TRACK_CONFIG] ?? 'false';
  const malformed = untrackedBy(rollout).find((id) => !isConfigId(id));
  const count = tracksConfig(rollout) ? trackedIn(ownTemplateOf(rollout) ?? {}, rollout).length : 0;
  return [
    ...when(
      !['true', 'false'].includes(value),
      pathOf(TRACK_CONFIG),
      `cannot be ${quoted(value)}`,
      'write "true" or "false"',
    ),
    ...when(
      malformed,
      pathOf(UNTRACKED_CONFIG),
      `cannot hold ${quoted(malformed ?? '')}`,
      'write a list like "Secret/tls, ConfigMap/flags"',
    ),
    ...when(
      count > MOST_TRACKED,
      pathOf(TRACK_CONFIG),
      `would track ${count} ConfigMaps and Secrets, and the most is ${MOST_TRACKED}`,
      `name some in ${UNTRACKED_CONFIG}`,
    ),
  ];
}

export function configWarnings(rollout: Rollout): Problem[] {
  const untracked = untrackedBy(rollout);
  if (!tracksConfig(rollout))
    return when(
      untracked.length > 0,
      pathOf(UNTRACKED_CONFIG),
      `has no effect without ${TRACK_CONFIG}`,
      'remove it',
    );
  const template = ownTemplateOf(rollout);
  if (!template) return [];
  const used = new Set(usesIn(template).map(({ id }) => id));
  const stray = untracked.find((id) => !used.has(id));
  return when(
    stray,
    pathOf(UNTRACKED_CONFIG),
    `names ${stray}, which the pods do not use`,
    'check its spelling',
  );
}

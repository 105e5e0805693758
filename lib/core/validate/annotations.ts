import type { Rollout } from '../api/rollout.ts';
import * as keys from '../kube/keys.ts';
import { type Problem, quoted, when } from '../kube/problem.ts';
import { nearestOf } from '../kube/spelling.ts';
import { SOURCE } from '../model/source.ts';

const { SETTLE_SECONDS, STANDBY_REPLICAS, STOP_DELAY_SECONDS } = keys;
const SETTINGS = [STANDBY_REPLICAS, SETTLE_SECONDS, STOP_DELAY_SECONDS];

/** The annotations that Sluice writes and users do not. */
export const OWN_ANNOTATIONS: readonly string[] = [...Object.values(keys), SOURCE].filter(
  (key) => key.startsWith('sluice/') && !SETTINGS.includes(key),
);

function problemsOfAnnotation(key: string, value: string, blueGreen: boolean): Problem[] {
  const path = ['metadata', 'annotations', key];
  if (key === SETTLE_SECONDS || key === STOP_DELAY_SECONDS) {
    return when(
      !/^\d{1,6}$/.test(value),
      path,
      `cannot be ${quoted(value)}`,
      'write whole seconds, like "10"',
    );
  }
  if (key === STANDBY_REPLICAS) {
    const valid = /^(\d{1,6}|\d{1,2}%|100%)$/.test(value);
    return [
      ...when(!valid, path, `cannot be ${quoted(value)}`, 'write pods like "2", or up to "100%" of replicas'),
      ...when(!blueGreen, path, 'applies only to the blueGreen strategy', 'remove it'),
    ];
  }
  if (OWN_ANNOTATIONS.includes(key)) return [];
  const nearest = nearestOf(key, SETTINGS);
  const remedy = nearest ? `did you mean "${nearest}"?` : `use ${SETTINGS.join(' or ')}`;
  return when(nearest || key.startsWith('sluice/'), path, 'is not an annotation that Sluice knows', remedy);
}

export function annotationProblems({ metadata, spec }: Rollout): Problem[] {
  return Object.entries(metadata.annotations ?? {}).flatMap(([key, value]) =>
    problemsOfAnnotation(key, value, spec.strategy.blueGreen !== undefined),
  );
}

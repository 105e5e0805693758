import { MAX_ALARMS } from '../api/policy.ts';
import type { Rollout } from '../api/rollout.ts';
import { secondsOf } from '../kube/duration.ts';
import * as keys from '../kube/keys.ts';
import { type FieldPath, type Problem, quoted, when } from '../kube/problem.ts';
import { nearestOf } from '../kube/spelling.ts';
import { alarmsIn } from '../model/guard.ts';
import { SOURCE } from '../model/source.ts';
import { entriesIn, MAX_WAVES, waveIn } from '../model/upstream.ts';
import { VERSION } from '../model/version.ts';
import { configProblems } from './config.ts';

const { AFTER, ALARMS, BAKE, BEFORE_RELEASE, SETTLE_SECONDS, STANDBY_REPLICAS, STOP_DELAY_SECONDS } = keys;
const CONFIG_SETTINGS = [keys.TRACK_CONFIG, keys.UNTRACKED_CONFIG];
const SETTINGS = [
  AFTER,
  ALARMS,
  BAKE,
  BEFORE_RELEASE,
  STANDBY_REPLICAS,
  SETTLE_SECONDS,
  STOP_DELAY_SECONDS,
  ...CONFIG_SETTINGS,
];

/** The annotations that Sluice writes and users do not. */
export const OWN_ANNOTATIONS: readonly string[] = [...Object.values(keys), SOURCE].filter(
  (key) => /^sluice(\.dev)?\//.test(key) && !SETTINGS.includes(key),
);

function waveProblems(path: FieldPath, list: string): Problem[] {
  const entries = entriesIn(list);
  const remedy = 'write each as CLUSTER/NAMESPACE/NAME, like "staging/shop/web for 2h, eu/shop/web"';
  if (entries.length === 0 || entries.length > MAX_WAVES)
    return when(true, path, `must name 1 to ${MAX_WAVES} Rollouts`, remedy);
  const named = entries.map((entry) => waveIn(entry)?.upstream);
  return entries.flatMap((entry, index) =>
    named[index]
      ? when(named.indexOf(named[index]) < index, path, `names ${named[index]} twice`, 'keep one')
      : when(true, path, `cannot have ${quoted(entry)}`, remedy),
  );
}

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
  if (key === BAKE)
    return when(
      secondsOf(value) === undefined,
      path,
      `cannot be ${quoted(value)}`,
      'write a duration like "30m" or "24h"',
    );
  if (key === BEFORE_RELEASE) {
    const valid = /^[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?$/.test(value);
    return when(!valid, path, `cannot be ${quoted(value)}`, 'write the name of one AnalysisTemplate');
  }
  if (key === ALARMS) {
    const names = alarmsIn(value);
    const valid =
      names.length > 0 && names.length <= MAX_ALARMS && names.every(({ length }) => length <= 255);
    return when(
      !valid,
      path,
      `cannot be ${quoted(value)}`,
      `write the names of 1 to ${MAX_ALARMS} CloudWatch alarms, with commas between`,
    );
  }
  if (key === AFTER) return waveProblems(path, value);
  if (key === VERSION)
    return when(true, path, 'has no effect here', 'move it to spec.template.metadata.annotations');
  if (OWN_ANNOTATIONS.includes(key) || CONFIG_SETTINGS.includes(key)) return [];
  const nearest = nearestOf(key, SETTINGS);
  const remedy = nearest ? `did you mean "${nearest}"?` : `use one of ${SETTINGS.join(', ')}`;
  return when(nearest || key.startsWith('sluice/'), path, 'is not an annotation that Sluice knows', remedy);
}

export function annotationProblems(rollout: Rollout): Problem[] {
  const { metadata, spec } = rollout;
  const problems = Object.entries(metadata.annotations ?? {}).flatMap(([key, value]) =>
    problemsOfAnnotation(key, value, spec.strategy.blueGreen !== undefined),
  );
  return [...problems, ...configProblems(rollout)];
}

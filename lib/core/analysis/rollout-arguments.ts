import type { Argument } from '../api/analysis.ts';
import type { Rollout, RolloutArgument } from '../api/rollout.ts';
import type { Hash } from '../kube/kube.ts';
import { Fault } from './fault.ts';

export interface Release {
  rollout: Rollout;
  stable: Hash;
  candidate: Hash;
}

function fieldOf(rollout: Rollout, path: string): string {
  const [, map, key = ''] = /^metadata\.(labels|annotations)\['(.*)'\]$/.exec(path) ?? [];
  if (map === 'labels' || map === 'annotations') {
    const entries = rollout.metadata[map] ?? {};
    // As in the downward API, an absent key is the empty string.
    return Object.hasOwn(entries, key) ? String(entries[key]) : '';
  }
  let value: unknown = rollout;
  for (const [, quoted, plain = ''] of path.matchAll(/\['([^']*)'\]|([^.[\]]+)/g)) {
    const field = quoted ?? plain;
    if (typeof value !== 'object' || value === null || !Object.hasOwn(value, field))
      throw new Fault(`invalid path ${path} in rollout`);
    value = Reflect.get(value, field);
  }
  if (typeof value === 'object')
    throw new Fault(`path ${path} in rollout must terminate in a primitive value`);
  return String(value);
}

export function argumentsOf(args: readonly RolloutArgument[] = [], release: Release): Argument[] {
  return args.map(({ name, value = '', valueFrom = {} }) => {
    const { podTemplateHashValue: which, fieldRef } = valueFrom;
    if (which) return { name, value: which === 'Stable' ? release.stable : release.candidate };
    return { name, value: fieldRef ? fieldOf(release.rollout, fieldRef.fieldPath) : value };
  });
}

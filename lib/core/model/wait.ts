import type { Instant } from '../kube/kube.ts';

export const WAIT_KINDS = [
  // For a person.
  'promote',
  'unpause',
  'spec',
  'contested',
  'grant',
  // For a guard or a bake.
  'gate',
  // For the clock.
  'pause',
  'settle',
  'drain',
  // For the cluster.
  'pods',
  'quota',
  'route',
  'refused',
  'analysis',
  'experiment',
  'restart',
] as const;

/** Why a step can do no more for now. */
export interface Wait {
  kind: (typeof WAIT_KINDS)[number];
  message: string;
  /** Of kind `gate`: which one, such as `freeze production`, and words to complete "Waiting for". */
  gate?: string;
  subject?: string;
  /** The gate is doing the release's own work, so the release is not paused. */
  working?: boolean;
  /** Of a wave: the version has been rejected upstream. */
  rejected?: boolean;
  /** What a person can do about it. */
  remedy?: string;
  since?: Instant;
  /** When the clock alone ends it. */
  until?: Instant;
}

const FOR_CLUSTER: readonly Wait['kind'][] = ['pods', 'quota', 'route', 'refused', 'restart'];
const FOR_PERSON: readonly Wait['kind'][] = ['promote', 'unpause', 'contested'];

/** It may end at any moment, with nothing that Sluice steps having changed. */
export const isForCluster = ({ kind }: Wait): boolean => FOR_CLUSTER.includes(kind);

/** It ends only with an edit to the Rollout or to one of its routes. */
export const isForPerson = ({ kind }: Wait): boolean => FOR_PERSON.includes(kind);

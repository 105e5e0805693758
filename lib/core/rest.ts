/** Tells from list pages alone whether a Rollout needs a step, so that a sweep costs pages and not Rollouts. */

import type { Rollout } from './api/rollout.ts';
import { checksumOf } from './kube/digest.ts';
import { DEADLINE, HASH_LABEL } from './kube/keys.ts';
import type { KubeObject, ReplicaSet } from './kube/kube.ts';
import { editsIn, isForeign, notesOf, projectionIn, WRITE_REFUSED } from './model/projection.ts';
import type { Revision } from './model/revision.ts';
import { type Held, storedIn } from './model/state.ts';

export type Attention =
  /** An abort has yet to be carried out. */
  | { kind: 'urgent' }
  | { kind: 'due' }
  /** It needs no step while its ReplicaSets' marks add up to `mark`, and its routes have these values. */
  | { kind: 'resting'; mark: number; routes: readonly Held[] };

export function markOf(
  { metadata, spec, status }: ReplicaSet,
  ready: number = status?.readyReplicas ?? 0,
): number {
  if (spec.replicas === 0 || !metadata.labels?.[HASH_LABEL]) return 0;
  return checksumOf(`${metadata.name} ${spec.replicas} ${ready} ${metadata.annotations?.[DEADLINE]}`);
}

/** From the pods themselves: a ReplicaSet's status may be behind them, but will come to say the same. */
export const totalMarkOf = (revisions: readonly Revision[]): number =>
  revisions.reduce((sum, { replicaSet, ready }) => sum + markOf(replicaSet, ready), 0);

export function attentionOf(object: KubeObject): Attention {
  const { status = {}, metadata } = object as Rollout;
  const { state } = storedIn(object);
  const projection = projectionIn(status);
  if (!state || !projection) return { kind: status.abort ? 'urgent' : 'due' };
  const edits = editsIn(status, state);
  if (edits?.abort || (state.abort && projection.epoch !== state.epoch)) return { kind: 'urgent' };
  const unchanged =
    !edits &&
    !status.conditions?.some(({ type }) => type === WRITE_REFUSED) &&
    !metadata.deletionTimestamp &&
    !isForeign(status, projection) &&
    status.observedGeneration === String(metadata.generation) &&
    projection.rest?.notes === notesOf(object);
  return unchanged && projection.rest
    ? { kind: 'resting', mark: projection.rest.mark, routes: state.routes }
    : { kind: 'due' };
}

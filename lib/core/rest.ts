/** Tells from list pages alone whether a Rollout needs a step, so that a sweep costs pages and not Rollouts. */

import type { Rollout } from './api/rollout.ts';
import { isInForce } from './gates/in-force.ts';
import { checksumOf, digestOf } from './kube/digest.ts';
import { DEADLINE, HASH_LABEL } from './kube/keys.ts';
import type { Instant, KubeObject, ReplicaSet } from './kube/kube.ts';
import { matchedPartOf } from './model/policy.ts';
import {
  editsIn,
  isForeign,
  notesOf,
  type Projection,
  projectionIn,
  WRITE_REFUSED,
} from './model/projection.ts';
import type { Revision } from './model/revision.ts';
import { type Held, isReleasing, type State, storedIn } from './model/state.ts';
import type { Facts } from './snapshot/facts.ts';
import { guardsOf } from './snapshot/guards.ts';

export type Attention =
  /** An abort has yet to be carried out. */
  | { kind: 'urgent' }
  | { kind: 'due' }
  /**
   * It needs no step while its ReplicaSets' marks add up to `mark`, its routes have these values and its
   * policies have this mark. With `releasing`, it is paused in mid-release.
   */
  | { kind: 'resting'; mark: number; routes: readonly Held[]; policies?: string; releasing: boolean };

export function markOf(
  { metadata, spec, status }: ReplicaSet,
  ready: number = status?.readyReplicas ?? 0,
): number {
  if (spec.replicas === 0 || !metadata.labels?.[HASH_LABEL]) return 0;
  return checksumOf(`${metadata.name} ${spec.replicas} ${ready} ${metadata.annotations?.[DEADLINE]}`);
}

/** From the pods themselves: a ReplicaSet's status may be behind them, but will come to say the same. */
const totalMarkOf = (revisions: readonly Revision[]): number =>
  revisions.reduce((sum, { replicaSet, ready }) => sum + markOf(replicaSet, ready), 0);

/**
 * Changes when an edit to a policy or to the Rollout's labels, or the clock, calls for a step. With no release under way
 * it matters only whether there is a guard at all, which decides the state's format.
 */
export function policyMarkOf(
  { rollout, policies }: Pick<Facts, 'policies'> & { rollout: KubeObject },
  releasing: boolean,
  now: Instant,
): string | undefined {
  const guards = guardsOf({ rollout: matchedPartOf(rollout), policies });
  if (guards.length === 0) return undefined;
  return digestOf(guards.filter((guard) => releasing && isInForce(guard, now)));
}

/** What a step that leaves nothing to do records for the sweep. */
export function restOf(facts: Facts, state: State): Projection['rest'] {
  const { rollout, revisions, now } = facts;
  // A release does not rest while policies cannot be read, and to any other Rollout that is no reason to write.
  const { policies } = facts.policies?.failure
    ? (projectionIn(rollout.status)?.rest ?? { policies: 'unread' })
    : { policies: policyMarkOf(facts, isReleasing(state), now) };
  return { mark: totalMarkOf(revisions), notes: notesOf(rollout), policies };
}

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
  if (!unchanged || !projection.rest) return { kind: 'due' };
  const { mark, policies } = projection.rest;
  return { kind: 'resting', mark, routes: state.routes, policies, releasing: isReleasing(state) };
}

/** The one write to the Rollout itself: its state, and what goes with that. */

import type { Rollout, RolloutSpec } from '../api/rollout.ts';
import { sameData } from '../kube/digest.ts';
import { FINALIZER, REVISION, STATE, WORKLOAD_GENERATION } from '../kube/keys.ts';
import type { Instant } from '../kube/kube.ts';
import { marked } from '../kube/metadata.ts';
import { type ReleaseEvent, update, type Write } from '../kube/write.ts';
import { positionOf } from '../model/projection.ts';
import { encodeState, type State } from '../model/state.ts';
import { unexpired } from '../routes/read.ts';
import type { Facts } from '../snapshot/facts.ts';
import { replacedBy } from '../workload/workload-ref.ts';

/** A former value that has run out is no reason to write. */
function withoutExpired(state: State, now: Instant): State {
  const routes = state.routes.map((held) => {
    const was = unexpired(held.was, now);
    return { ...held, was: was.length > 0 ? was : undefined };
  });
  return { ...state, routes };
}

/** The state to store: the stored one itself if nothing has changed. */
export function numbered(stored: State | undefined, state: State, now: Instant): State {
  if (stored && sameData(withoutExpired(stored, now), state)) return stored;
  const moved = stored && !sameData(positionOf(stored), positionOf(state));
  return { ...state, seq: state.seq + 1, turn: moved ? Math.max(state.turn, stored.turn + 1) : state.turn };
}

export function withFinalizer(rollout: Rollout, wanted: boolean): Rollout {
  const { finalizers = [] } = rollout.metadata;
  if (finalizers.includes(FINALIZER) === wanted) return rollout;
  const next = wanted ? [...finalizers, FINALIZER] : finalizers.filter((name) => name !== FINALIZER);
  return { ...rollout, metadata: { ...rollout.metadata, finalizers: next } };
}

export function recordOf(
  facts: Facts,
  stored: State | undefined,
  state: State,
  fields: Partial<RolloutSpec> = {},
  events: ReleaseEvent[] = [],
): Write[] {
  const { rollout, workload, spec } = facts;
  const annotated = marked(rollout, 'annotations', {
    ...(state !== stored && { [STATE]: encodeState(state) }),
    [REVISION]: String(state.revision),
    ...(spec && { [WORKLOAD_GENERATION]: workload && String(workload.metadata.generation ?? 0) }),
  });
  const deleted = rollout.metadata.deletionTimestamp !== undefined;
  const held = deleted
    ? annotated
    : withFinalizer(annotated, state.routes.length > 0 || replacedBy(facts) !== undefined);
  // An autoscaler cannot read a scale that has no count.
  const edits = {
    ...(spec && !deleted && spec.replicas === undefined && { replicas: state.replicas }),
    ...fields,
  };
  const body = Object.keys(edits).length > 0 ? { ...held, spec: { ...held.spec, ...edits } } : held;
  return body === rollout ? [] : [{ ...update(body, `state ${state.seq}`), events }];
}

/** The one write to the Rollout itself: its state, and what goes with that. */

import type { Rollout, RolloutSpec } from '../api/rollout.ts';
import { sameData } from '../kube/digest.ts';
import { FINALIZER, RECORD, REVISION, STATE, WORKLOAD_GENERATION } from '../kube/keys.ts';
import { type Instant, refOf } from '../kube/kube.ts';
import { marked } from '../kube/metadata.ts';
import { setting } from '../kube/patch.ts';
import { type PatchOp, type ReleaseEvent, update, type Write } from '../kube/write.ts';
import { positionOf, showsRest } from '../model/projection.ts';
import { remembered } from '../model/refusals.ts';
import { encodeState, type State } from '../model/state.ts';
import { unexpired } from '../routes/read.ts';
import type { Facts } from '../snapshot/facts.ts';
import { replacedBy } from '../workload/workload-ref.ts';

/** A former value or a refusal that has run out is no reason to write. */
function withoutExpired(state: State, now: Instant): State {
  const routes = state.routes.map((held) => {
    const was = unexpired(held.was, now);
    return { ...held, was: was.length > 0 ? was : undefined };
  });
  return { ...state, routes, refusals: remembered(state.refusals, now) };
}

const withoutBalancers = (state: State): State => ({
  ...state,
  routes: state.routes.map((held) => ({ ...held, balancer: undefined })),
});

/** The state to store: the stored one itself if nothing has changed. */
export function numbered({ rollout, now }: Facts, stored: State | undefined, state: State): State {
  // No sweep looks for balancers, so at rest news of one goes in only with another change.
  const gistOf = (one: State): State => (showsRest(rollout) ? withoutBalancers(one) : one);
  if (stored && sameData(gistOf(withoutExpired(stored, now)), gistOf(state))) return stored;
  const moved = stored && !sameData(positionOf(stored), positionOf(state));
  return { ...state, seq: state.seq + 1, turn: moved ? Math.max(state.turn, stored.turn + 1) : state.turn };
}

/**
 * Laxer rules than those stored go in only with another change. Otherwise two installations with different settings
 * would each answer the other's write for ever.
 */
export function withRules({ rules, guest }: Facts, stored: State | undefined, state: State): State {
  const { settleSeconds = -1, verify } = stored?.rules ?? {};
  const stricter =
    rules.verify === verify ? rules.settleSeconds > settleSeconds : rules.verify || verify === undefined;
  if (guest || (state === stored && !stricter)) return state;
  return { ...state, rules, seq: state === stored ? state.seq + 1 : state.seq };
}

/**
 * An autoscaler, or a status for each measurement, can change a Rollout's version faster than a step can read. A
 * command must not lose that race twice, so its second write tests only what it was judged by.
 */
function commandPatchOf(
  rollout: Rollout,
  body: Rollout,
  fields: Partial<RolloutSpec>,
): PatchOp[] | undefined {
  const { uid, annotations, finalizers } = rollout.metadata;
  if (!annotations?.[STATE] || finalizers !== body.metadata.finalizers) return undefined;
  const { strategy, template, workloadRef } = rollout.spec;
  const tested = {
    'metadata/uid': uid,
    'metadata/annotations': annotations,
    'spec/strategy': strategy,
    'spec/template': template,
    'spec/workloadRef': workloadRef,
  };
  return [
    ...Object.entries(tested).flatMap(([path, value]): PatchOp[] =>
      value ? [{ op: 'test', path: `/${path}`, value }] : [],
    ),
    setting('/metadata/annotations', body.metadata.annotations),
    ...Object.entries(fields).map(([field, value]) => setting(`/spec/${field}`, value)),
  ];
}

export function withFinalizer(rollout: Rollout, wanted: boolean): Rollout {
  const { finalizers = [] } = rollout.metadata;
  if (finalizers.includes(FINALIZER) === wanted) return rollout;
  const next = wanted ? [...finalizers, FINALIZER] : finalizers.filter((name) => name !== FINALIZER);
  return { ...rollout, metadata: { ...rollout.metadata, finalizers: next } };
}

/** Its last argument has the record's annotation, and then those to fall back on. */
export function recordOf(
  facts: Facts,
  stored: State | undefined,
  state: State,
  events: ReleaseEvent[] = [],
  command?: { fields?: Partial<RolloutSpec> },
  [text, ...lesser]: readonly (string | undefined)[] = [facts.rollout.metadata.annotations?.[RECORD]],
): Write[] {
  const { rollout, workload, spec } = facts;
  const annotated = marked(rollout, 'annotations', {
    ...(state !== stored && { [STATE]: encodeState(state) }),
    [RECORD]: text,
    [REVISION]: String(state.revision),
    ...(spec && { [WORKLOAD_GENERATION]: workload && String(workload.metadata.generation ?? 0) }),
  });
  const deleted = rollout.metadata.deletionTimestamp !== undefined;
  const holds = state.routes.length > 0 || replacedBy(facts) !== undefined;
  // A blind step cannot tell that nothing is left to give back, but it may still pin a Service.
  const held = deleted || (facts.blind && !holds) ? annotated : withFinalizer(annotated, holds);
  // An autoscaler cannot read a scale that has no count.
  const edits = {
    ...(spec && !deleted && spec.replicas === undefined && { replicas: state.replicas }),
    ...command?.fields,
  };
  const body = Object.keys(edits).length > 0 ? { ...held, spec: { ...held.spec, ...edits } } : held;
  if (body === rollout) return [];
  const reason = `state ${state.seq}`;
  const ops = command && facts.stale && commandPatchOf(rollout, body, command.fields ?? {});
  const write: Write = ops ? { op: 'patch', ref: refOf(rollout), ops, reason } : update(body, reason);
  const [fallback] = lesser.length > 0 ? recordOf(facts, stored, state, events, command, lesser) : [];
  return [{ ...write, events, fallback }];
}

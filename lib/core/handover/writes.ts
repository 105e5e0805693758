/** The writes of a hand-over. One of them changes the label, so the Rollout has exactly one controller throughout. */
import type { Rollout } from '../api/rollout.ts';
import { sameData } from '../kube/digest.ts';
import {
  DRAIN_TO,
  EPOCH,
  HELD_ROUTES,
  INSTANCE_LABEL,
  OUTCOME,
  RECORD,
  SENT,
  STABLE_AT,
  STATE,
  STOP_DELAY,
} from '../kube/keys.ts';
import type { KubeObject } from '../kube/kube.ts';
import { marked, withLedger } from '../kube/metadata.ts';
import { patchOf, setting } from '../kube/patch.ts';
import { removal, update, type Write } from '../kube/write.ts';
import type { Command } from '../model/command.ts';
import { STATE_CONDITION } from '../model/projection.ts';
import { unpaired, withoutInjectedTerms } from '../model/template.ts';
import { addedDelayOn, withheld } from '../model/template-hooks.ts';
import type { Plan } from '../plans/plan.ts';
import { withEntry } from '../record/recorded.ts';
import { withFinalizer } from '../release/record.ts';
import { ALB_LEDGER, ARGO_LEDGER } from '../routers/alb/action.ts';
import { objectAt } from '../routes/marks.ts';
import { stamped } from '../routes/stamps.ts';
import { routeWrites } from '../routes/writes.ts';
import type { Facts } from '../snapshot/facts.ts';
import { templateWrite } from '../workload/stop-delay.ts';
import { onCopiesIn, renamedIn } from './obstacles.ts';

export const instanceOf = ({ metadata }: KubeObject): string | undefined =>
  metadata.labels?.[INSTANCE_LABEL] || undefined;

const labelled = <T extends KubeObject>(object: T, instanceId: string | undefined): T =>
  marked(object, 'labels', { [INSTANCE_LABEL]: instanceId });

export type Mover = Partial<Pick<Command, 'sender' | 'reason'>>;

/** The Rollout, with the move in its record. */
export const signed = ({ facts, state }: Plan, verb: string, { sender, reason }: Mover): Rollout =>
  withEntry(
    facts.rollout,
    { revision: state?.revision ?? 0, kind: 'command', verb, sender, reason },
    facts.now,
  );

function changed(before: KubeObject, after: KubeObject, reason: string): Write[] {
  return sameData(before, after) ? [] : [update(after, reason)];
}

/** Ended runs go with their Rollout, or its new controller would never prune them. */
function checkLabels({ checkObjects, rollout }: Facts): Write[] {
  return [...checkObjects.runs, ...checkObjects.experiments].flatMap((check) =>
    changed(check, labelled(check, instanceOf(rollout)), 'follow the Rollout'),
  );
}

/** Writes one router's routes as they stand, which changes only their marks. */
function holding({ facts, situation }: Plan, router: string): Write[] {
  if (!situation) return [];
  const held = situation.state.routes.filter(({ place }) => place.router === router);
  const moves = new Map(held.map(({ place, value }) => [place.id, { value, reason: 'as it was' }]));
  return routeWrites(facts.routerInput, situation.state, { moves, released: new Set(), stamp: false });
}

/**
 * Argo resets the ALB actions that its ledger lists for a Rollout that is not its own. The entry cannot go first, for
 * Argo puts it back until it has seen the new label. But Argo resets nothing on an Ingress whose ledger names an action
 * that does not exist, so such an entry shields the Ingress while the Rollout changes hands.
 */
export function shielding({ routeRefs, routerInput, rollout }: Facts, wanted: boolean): Write[] {
  const ingresses = routeRefs.flatMap(
    (routeRef) => (routeRef.router === 'alb' && objectAt(routeRef, routerInput)) || [],
  );
  const actions = wanted ? ['sluice/actions.none'] : [];
  return [...new Set(ingresses)].flatMap((ingress) =>
    changed(ingress, withLedger(ingress, ARGO_LEDGER, `sluice/${rollout.metadata.name}`, actions), 'shield'),
  );
}

/** Each Service first gets the annotation without which Argo would strip its selector. */
export function adoptionWrites(plan: Plan, instanceId: string | undefined, by: Mover): Write[] {
  const { rollout } = plan.facts;
  if (instanceOf(rollout) === instanceId) return [];
  return [
    ...holding(plan, 'service'),
    ...shielding(plan.facts, true),
    update(labelled(signed(plan, 'adopt', by), instanceId), 'adopt'),
  ];
}

/** Once it is adopted: its ALB actions leave Argo's ledger, and its runs follow it. */
export function arrivalWrites(plan: Plan): Write[] {
  const shielded = shielding(plan.facts, false).length > 0;
  return [...(shielded ? holding(plan, 'alb') : []), ...checkLabels(plan.facts)];
}

const withoutState = (rollout: Rollout): KubeObject =>
  marked(withFinalizer(rollout, false), 'annotations', {
    [STATE]: undefined,
    [SENT]: undefined,
    [RECORD]: undefined,
  });

/**
 * Argo takes a stop delay, a pair label, or a term of anti-affinity that the spec no longer asks for, as a change of
 * template. The delay is marked as withheld, or a step before the label changes would put it back. No pod is touched.
 */
function plainTemplateWrites(plan: Plan): Write[] {
  return plan.facts.revisions.flatMap((revision) => {
    const { replicaSet } = revision;
    const plain = addedDelayOn(replicaSet) ? withheld(replicaSet, 'released') : replicaSet;
    const { metadata, spec = {} } = plain.spec.template;
    const template = {
      metadata: { ...metadata, labels: unpaired(metadata?.labels) },
      spec: revision === renamedIn(plan) ? withoutInjectedTerms(spec) : spec,
    };
    const after = { ...plain, spec: { ...plain.spec, template } };
    return sameData(after, replicaSet)
      ? []
      : templateWrite(replicaSet, after, 'the template as Argo expects it');
  });
}

export function releaseWrites(plan: Plan, argoId: string | undefined): Write[] {
  // Argo's undo would bring the names of their copies into the spec, for good.
  const retired = onCopiesIn(plan.facts).map(({ replicaSet }) => removal(replicaSet, 'it runs on copies'));
  const plain = plainTemplateWrites(plan).filter(
    ({ ref }) => !retired.some((one) => one.ref.name === ref.name),
  );
  return [...retired, ...plain, update(labelled(withoutState(plan.facts.rollout), argoId), 'release')];
}

function conditionRemoval({ rollout }: Facts): Write[] {
  const before = rollout.status?.conditions ?? [];
  const conditions = before.filter(({ type }) => type !== STATE_CONDITION);
  if (conditions.length === before.length) return [];
  const write = update({ ...rollout, status: { ...rollout.status, conditions } }, 'released');
  return [{ ...write, subresource: 'status' } as Write];
}

/** Takes off whatever is Sluice's, once the Rollout is not. Selectors and weights stay, as Argo would have them. */
export function tidyingWrites(facts: Facts): Write[] {
  const { rollout, revisions, objects } = facts;
  const own = changed(rollout, withoutState(rollout), 'released');
  const onRoutes = [...objects.values()].flatMap((object) =>
    changed(
      object,
      withLedger(stamped(object, rollout, undefined), ALB_LEDGER, rollout.metadata.name, []),
      'released',
    ),
  );
  // Argo copies a Rollout's annotations to its ReplicaSet, the state among them if the label was changed by hand.
  const marks = Object.fromEntries(
    [EPOCH, DRAIN_TO, HELD_ROUTES, OUTCOME, RECORD, SENT, STABLE_AT, STATE, STOP_DELAY].map((key) => [
      key,
      undefined,
    ]),
  );
  const onReplicaSets = revisions.flatMap(({ replicaSet }) => {
    // One that changed hands by Argo's lease, or by a label set by hand, still has its stop delay.
    if (addedDelayOn(replicaSet))
      return templateWrite(replicaSet, withheld(replicaSet, 'released'), 'released');
    const bare = marked(replicaSet, 'annotations', marks);
    const change = setting('/metadata/annotations', bare.metadata.annotations ?? {});
    return bare === replicaSet ? [] : [patchOf(replicaSet, [change], 'released')];
  });
  return [
    ...(own.length > 0 ? own : conditionRemoval(facts)),
    ...onRoutes,
    ...onReplicaSets,
    ...checkLabels(facts),
  ];
}

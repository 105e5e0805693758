/** Every write to a ReplicaSet: one for each, whatever it changes. */

import type { Sizing } from '../governor/observed.ts';
import { sameData } from '../kube/digest.ts';
import * as keys from '../kube/keys.ts';
import { controllerOf, KINDS, type Labels, ownedBy, type ReplicaSet, timestampOf } from '../kube/kube.ts';
import { merged } from '../kube/metadata.ts';
import { patchOf, setting } from '../kube/patch.ts';
import { type ReleaseEvent, update, type Write } from '../kube/write.ts';
import type { Intent } from '../model/intent.ts';
import { projectionIn, showsRest } from '../model/projection.ts';
import { type Revision, withHash } from '../model/revision.ts';
import { isSettled, type State } from '../model/state.ts';
import { hashOf, unpaired } from '../model/template.ts';
import { delayedCreation } from '../model/template-hooks.ts';
import { verdictMarksOf } from '../model/verdict.ts';
import { routeRefsMarkOf } from '../routes/marks.ts';
import type { Facts } from '../snapshot/facts.ts';
import { pairedTemplateOf } from './balanced-pods.ts';
import { creationOnCopies } from './config-copies.ts';
import { podMetadataOf } from './pod-metadata.ts';
import { stopSecondsOf } from './stop-delay.ts';

const NOT_COPIED =
  /^(sluice(\.dev)?\/|rollout\.argoproj\.io\/(?!workload-generation$)|notified\.notifications\.argoproj\.io$)/;
const HISTORY_KEPT = 50;

const verdictMarks = ({ verdicts }: State, hash: string): Partial<Labels> =>
  verdictMarksOf(verdicts?.find((one) => one.hash === hash));

/** What the candidate's ReplicaSet carries of the Rollout and its state. */
function candidateMarks({ rollout, guards }: Facts, state: State, revision?: Revision): Partial<Labels> {
  const copied = Object.entries(rollout.metadata.annotations ?? {}).filter(
    ([key]) => !NOT_COPIED.test(key) && key !== keys.LAST_APPLIED && key !== keys.DEADLINE,
  );
  const history = revision?.replicaSet.metadata.annotations?.[keys.REVISION_HISTORY]?.split(',') ?? [];
  const renumbered = revision && revision.number > 0 && revision.number !== state.revision;
  return {
    ...Object.fromEntries(copied),
    [keys.REVISION]: String(state.revision),
    ...(guards.length > 0 && !isSettled(state) && { [keys.GUARDED]: 'true' }),
    ...(renumbered && { [keys.REVISION_HISTORY]: [...history, revision.number].slice(-HISTORY_KEPT).join() }),
    [keys.HELD_ROUTES]: state.routes.length > 0 ? routeRefsMarkOf(state.routes) : undefined,
  };
}

/** A release begins from rest. Argo counts a canary's first deploy as one, and blue-green's not. */
export function notCompletedEvents({ rollout: { status }, spec }: Facts, state: State): ReleaseEvent[] {
  const begins = status?.stableRS
    ? status.stableRS === status.currentPodHash && !isSettled(state)
    : spec?.strategy.canary;
  const message = `Rollout not completed, started update to revision ${state.revision} (${state.candidate})`;
  return begins ? [{ reason: 'RolloutNotCompleted', message }] : [];
}

/** Inert, and named after its template, so any number of invocations may try it (law 5). */
export function candidateCreation(facts: Facts, state: State, barred: boolean): Write[] {
  const { spec, rollout, revisions } = facts;
  const { candidate: hash, revision } = state;
  if (!spec || state.abort || withHash(revisions, hash) || hashOf(spec.template) !== hash) return [];
  const labels = { ...unpaired(spec.template.metadata?.labels), [keys.HASH_LABEL]: hash };
  const name = `${rollout.metadata.name}-${hash}`;
  const bare: ReplicaSet = {
    ...KINDS.replicaSet,
    metadata: { name, namespace: rollout.metadata.namespace, labels, ownerReferences: [ownedBy(rollout)] },
    spec: {
      replicas: 0,
      minReadySeconds: spec.minReadySeconds,
      selector: { ...spec.selector, matchLabels: { ...spec.selector.matchLabels, [keys.HASH_LABEL]: hash } },
      template: { ...spec.template, metadata: { ...spec.template.metadata, labels } },
    },
  };
  const { template, record } = podMetadataOf(bare, hash, spec, state);
  const marks = {
    ...candidateMarks(facts, state),
    ...verdictMarks(state, hash),
    [keys.DESIRED_REPLICAS]: String(state.replicas),
  };
  const annotations = merged(undefined, {
    ...marks,
    [keys.EPOCH]: String(state.epoch),
    [keys.EPHEMERAL_METADATA]: record,
  });
  const body = { ...bare, metadata: { ...bare.metadata, annotations }, spec: { ...bare.spec, template } };
  const events = [
    { reason: 'NewReplicaSetCreated', message: `Created ReplicaSet ${name} (revision ${revision})` },
    ...notCompletedEvents(facts, state),
  ];
  return creationOnCopies(facts, { body, marks, barred }, (final) => ({
    ...delayedCreation(final, stopSecondsOf(facts, final), `revision ${revision}`),
    events,
    together: true,
  }));
}

/** ReplicaSets that the selector matches and nothing controls. A workload that lends its template stays its own. */
export function adoptions({ rollout, replicaSets, workload, resolved }: Facts): Write[] {
  if (!resolved.spec) return [];
  return replicaSets
    .filter(
      (replicaSet) =>
        !controllerOf(replicaSet) &&
        !replicaSet.metadata.deletionTimestamp &&
        replicaSet.metadata.uid !== workload?.metadata.uid,
    )
    .map((replicaSet) => {
      const ownerReferences = [...(replicaSet.metadata.ownerReferences ?? []), ownedBy(rollout)];
      return {
        ...update(
          { ...replicaSet, metadata: { ...replicaSet.metadata, ownerReferences } },
          'adopt an orphan',
        ),
        together: true,
      };
    });
}

/** Those that a stalled invocation may be about to write: any with pods, and any wanted since the last status. */
export function replicaSetStamps(facts: Facts, state: State, { sizes }: Intent): Write[] {
  const projection = projectionIn(facts.rollout.status);
  const isLive = ({ hash, size, number, epoch }: Revision): boolean =>
    size > 0 ||
    hash in sizes ||
    hash === projection?.stable ||
    epoch > (projection?.epoch ?? Infinity) ||
    number >= (projection?.revision ?? state.revision - 1);
  return facts.revisions
    .filter((revision) => revision.epoch < state.epoch && isLive(revision))
    .map((revision) => {
      const { replicaSet, hash } = revision;
      const marks = {
        ...(hash === state.candidate && candidateMarks(facts, state, revision)),
        ...verdictMarks(state, hash),
        [keys.EPOCH]: String(state.epoch),
      };
      const change = setting('/metadata/annotations', merged(replicaSet.metadata.annotations, marks));
      // An old revision that is wanted again shows as live only once this has landed.
      const recalled =
        hash === state.candidate
          ? revision.number < state.revision
          : hash === state.stable && hash !== projection?.stable;
      const unfenced = recalled && revision.size === 0;
      return { ...patchOf(replicaSet, [change], `epoch ${state.epoch}`), together: true, unfenced };
    });
}

function scalingOf({ replicaSet, size: from }: Revision, number: number, to: number): ReleaseEvent[] {
  if (from === to) return [];
  const message = `Scaled ${to > from ? 'up' : 'down'} ReplicaSet ${replicaSet.metadata.name} (revision ${number}) from ${from} to ${to}`;
  return [{ reason: 'ScalingReplicaSet', message }];
}

export function sizingWrite(facts: Facts, state: State, sizing: Sizing): Write[] {
  const { revision, size, deadline, reason } = sizing;
  const { replicaSet, hash } = revision;
  const { spec } = facts;
  // A sweep does not see an empty ReplicaSet, such as one that a stalled create made. Its marks can wait.
  const resting = showsRest(facts.rollout) && projectionIn(facts.rollout.status)?.turn === state.turn;
  if (resting && size === 0 && revision.size === 0) return [];
  const isCandidate = hash === state.candidate;
  const podMetadata =
    spec && facts.problems.length === 0 ? podMetadataOf(replicaSet, hash, spec, state) : undefined;
  const annotations = merged(replicaSet.metadata.annotations, {
    ...(isCandidate && candidateMarks(facts, state, revision)),
    ...verdictMarks(state, hash),
    ...(podMetadata && { [keys.EPHEMERAL_METADATA]: podMetadata.record }),
    ...((size > 0 || isCandidate) && { [keys.DESIRED_REPLICAS]: String(state.replicas) }),
    [keys.DEADLINE]: deadline && timestampOf(deadline.at),
    [keys.DRAIN_TO]: deadline?.to ? String(deadline.to) : undefined,
  });
  const minReadySeconds = (isCandidate && spec ? spec : replicaSet.spec).minReadySeconds ?? 0;
  const template = pairedTemplateOf(
    podMetadata?.template ?? replicaSet.spec.template,
    sizing,
    facts.revisions,
  );
  const changes = [
    size !== revision.size && setting('/spec/replicas', size),
    minReadySeconds !== (replicaSet.spec.minReadySeconds ?? 0) &&
      setting('/spec/minReadySeconds', minReadySeconds),
    !sameData(template, replicaSet.spec.template) && setting('/spec/template', template),
  ].flatMap((change) => change || []);
  if (changes.length === 0 && sameData(annotations, replicaSet.metadata.annotations ?? {})) return [];

  const marks = merged(annotations, {
    [keys.EPOCH]: String(state.epoch),
    ...(!isCandidate && { [keys.HELD_ROUTES]: undefined }),
  });
  const write = patchOf(
    replicaSet,
    [...changes, setting('/metadata/annotations', marks)],
    `size ${revision.size} -> ${size}: ${reason}`,
  );
  return [{ ...write, events: scalingOf(revision, isCandidate ? state.revision : revision.number, size) }];
}

/** Projects the state into a status of Argo's shape. */

import type { PauseCondition, Rollout, RolloutStatus } from '../api/rollout.ts';
import { sameData } from '../kube/digest.ts';
import { type Condition, selectorText, timestampOf } from '../kube/kube.ts';
import { update, type Write } from '../kube/write.ts';
import {
  type Projection,
  positionOf,
  projectionIn,
  STATE_CONDITION,
  stepIndexOf,
} from '../model/projection.ts';
import { type Revision, withHash } from '../model/revision.ts';
import { isPaused, isPauseOver, type State } from '../model/state.ts';
import { isSettling } from '../release/rollback.ts';
import type { Situation } from '../release/situation.ts';
import { albStatusOf } from '../routers/alb/status.ts';
import type { Facts } from '../snapshot/facts.ts';
import { alarmClaims } from './alarms.ts';
import { type Claim, conditionsOf } from './conditions.ts';
import { durationOf } from './duration.ts';
import { statusEvents } from './events.ts';
import { lagClaims } from './lags.ts';
import { claimsOf, degradedBy, hindranceClaim, phaseOf, type Waiting } from './phase.ts';
import { strategyStatusOf } from './strategies.ts';

type Counts = Pick<
  RolloutStatus,
  'replicas' | 'updatedReplicas' | 'readyReplicas' | 'availableReplicas' | 'HPAReplicas' | 'selector'
>;

const sum = (revisions: readonly Revision[], field: 'created' | 'ready' | 'available'): number =>
  revisions.reduce((total, revision) => total + revision[field], 0);

/** Blue-green counts only the active revision. Zero is left out, as Argo leaves it. */
function countsOf(
  { revisions, resolved, rollout, blind }: Facts,
  state: State,
  { blueGreen }: Pick<RolloutStatus, 'blueGreen'>,
): Counts {
  const active = withHash(revisions, blueGreen?.activeSelector);
  const serving = active ? [active] : revisions;
  const selector = blind ? undefined : (active?.replicaSet.spec.selector ?? resolved.spec?.selector);
  return {
    replicas: sum(revisions, 'created') || undefined,
    updatedReplicas: withHash(revisions, state.candidate)?.created || undefined,
    readyReplicas: sum(serving, 'ready') || undefined,
    availableReplicas: sum(serving, 'available') || undefined,
    // An autoscaler would take a release's extra pods for its own doing, and keep them.
    HPAReplicas: Math.min(state.replicas, sum(serving, 'created')) || undefined,
    selector: selector ? selectorText(selector) : rollout.status?.selector,
  };
}

function pausesOf(state: State): PauseCondition[] | undefined {
  const { pause, doubtAt } = state;
  const pauses = [
    isPauseOver(state) ? undefined : pause,
    doubtAt === undefined ? undefined : ({ reason: 'InconclusiveAnalysisRun', at: doubtAt } as const),
  ];
  const conditions = pauses.flatMap((one) =>
    one ? { reason: one.reason, startTime: timestampOf(one.at) } : [],
  );
  return conditions.length > 0 ? conditions : undefined;
}

const conditionsIn = ({ status }: Rollout): Condition[] => status?.conditions ?? [];

export function statusOf(
  facts: Facts,
  situation: Situation,
  waiting: Waiting,
  rest: Projection['rest'],
): RolloutStatus {
  const { rollout, resolved, workload, now } = facts;
  const { state, stamps, restart } = situation;
  const last = projectionIn(rollout.status);
  const index = resolved.spec ? stepIndexOf(state, resolved.spec) : last?.index;
  const phase = phaseOf(facts, situation, waiting);
  const epoch = stamps.length === 0 && !facts.blind ? state.epoch : (last?.epoch ?? 0);
  const settling =
    (isSettling(facts, state) && (!situation.reached || phase.phase === 'Progressing')) || undefined;
  const held = rollout.spec?.paused === true || undefined;
  const projection: Projection = {
    turn: state.turn,
    epoch,
    index,
    ...positionOf(state),
    held,
    settling,
    rest,
  };
  const record: Claim = {
    type: STATE_CONDITION,
    status: true,
    reason: rest ? 'AtRest' : 'Working',
    message: JSON.stringify(projection),
  };

  const strategies = strategyStatusOf(facts, situation);
  const counts = countsOf(facts, state, strategies);
  const course = {
    moved:
      state.doubtAt === undefined &&
      (last?.stage !== state.stage || last.pause !== projection.pause || last.candidate !== state.candidate),
    manual: waiting.waits.some(({ kind }) => kind === 'promote' || kind === 'unpause'),
    healthy: phase.phase === 'Healthy',
  };
  return {
    observedGeneration: String(rollout.metadata.generation),
    workloadObservedGeneration: workload && String(workload.metadata.generation ?? 0),
    ...phase,
    currentPodHash: state.candidate,
    stableRS: state.stable,
    currentStepHash: resolved.spec?.strategy.canary || index !== undefined ? state.steps : undefined,
    currentStepIndex: index,
    ...counts,
    abort: projection.abort || undefined,
    abortedAt: state.abort && timestampOf(state.abort.at),
    promoteFull: projection.full || undefined,
    controllerPause: isPaused(state) || undefined,
    pauseConditions: pausesOf(state),
    restartedAt: restart.restartedAt,
    ...strategies,
    ...albStatusOf(facts, state),
    duration: durationOf(facts, state, course),
    conditions: conditionsOf(
      conditionsIn(rollout),
      [
        ...claimsOf(facts, situation, waiting, phase, counts.availableReplicas ?? 0),
        ...lagClaims(facts.unconfirmed),
        ...(situation.guarding.watchful ? alarmClaims(facts) : []),
        record,
      ],
      now,
    ),
  };
}

/** For a Rollout whose state cannot be used or made. The rest of its status stays, for the day that it can. */
export function blockedStatusOf({ rollout, now }: Facts, claim: Claim): RolloutStatus {
  const before = conditionsIn(rollout);
  const conditions = [
    ...conditionsOf(before, [claim], now),
    ...before.filter(({ type }) => type !== claim.type),
  ];
  return {
    ...rollout.status,
    observedGeneration: String(rollout.metadata.generation),
    ...degradedBy(claim),
    conditions,
  };
}

/** For a step that can record nothing. It has not dealt with this generation, and does not say that it has. */
export function hinderedStatusOf({ rollout, now }: Facts, messages: readonly string[]): RolloutStatus {
  const claim = hindranceClaim(messages);
  const before = conditionsIn(rollout);
  const { phase = 'Healthy' } = rollout.status ?? {};
  return {
    ...rollout.status,
    phase: phase === 'Healthy' ? 'Progressing' : phase,
    message: claim.message?.replaceAll('\n', '; '),
    conditions: [...before.filter(({ type }) => type !== claim.type), ...conditionsOf(before, [claim], now)],
  };
}

/** Older CRDs of Argo's prune the duration, and clients write false for absent. Neither is a change. */
function gistOf({ duration: _, ...status }: RolloutStatus = {}): object {
  return Object.fromEntries(Object.entries(status).filter(([, value]) => value !== false));
}

export function statusWrites(rollout: Rollout, status: RolloutStatus): Write[] {
  if (sameData(gistOf(rollout.status), gistOf(status))) return [];
  const write = update({ ...rollout, status }, [status.phase, status.message].filter(Boolean).join(': '));
  return [{ ...write, subresource: 'status', events: statusEvents(rollout.status, status) } as Write];
}

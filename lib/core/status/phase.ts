/** The phase, message and conditions that Argo's clients read. */

import type { RolloutStatus } from '../api/rollout.ts';
import { type Revision, withHash } from '../model/revision.ts';
import { targetOf } from '../model/route.ts';
import { isPaused, isSettled } from '../model/state.ts';
import type { Wait } from '../model/wait.ts';
import { abortMessageOf } from '../release/events.ts';
import { hasTimedOut, timeoutMessageOf } from '../release/progress.ts';
import type { Situation } from '../release/situation.ts';
import type { Facts } from '../snapshot/facts.ts';
import type { Claim } from './conditions.ts';

export type Phase = Required<Pick<RolloutStatus, 'phase'>> & Pick<RolloutStatus, 'message'>;

const MESSAGE_LENGTH = 2000;
/** Only a step that tried a write knows why it was refused. This condition keeps that for those who only read. */
export const WRITE_REFUSED = 'WriteRefused';

export const invalidClaim = ({ rollout }: Pick<Facts, 'rollout'>, problems: readonly string[]): Claim => ({
  type: 'InvalidSpec',
  status: true,
  reason: 'InvalidSpec',
  message: `The Rollout "${rollout.metadata.name}" is invalid: ${problems.join('. ')}`.slice(
    0,
    MESSAGE_LENGTH,
  ),
});

export const degradedBy = ({ reason, message }: Claim): Phase => ({
  phase: 'Degraded',
  message: `${reason}: ${message}`,
});

/** Why the release has stopped for the worse, as the Progressing condition says it. */
function setbackOf(facts: Facts, situation: Situation, waits: readonly Wait[]): Claim | undefined {
  const stopped = (reason: string, message: string): Claim => ({
    type: 'Progressing',
    status: false,
    reason,
    message,
  });
  if (situation.state.abort) return stopped('RolloutAborted', abortMessageOf(situation.state));
  const contested = waits.find(({ kind }) => kind === 'contested');
  if (contested) return stopped('RouteContested', `${contested.message}; ${contested.remedy}`);
  return hasTimedOut(facts, situation)
    ? stopped('ProgressDeadlineExceeded', timeoutMessageOf(facts, situation))
    : undefined;
}

function unfinishedOf(
  { revisions }: Facts,
  { state, strategy, intent, routes, restart, reached }: Situation,
): string | undefined {
  const { created = 0, available = 0 }: Partial<Revision> = withHash(revisions, state.candidate) ?? {};
  if (restart.pending) return 'rollout is restarting';
  if (created < state.replicas) return 'more replicas need to be updated';
  if (available < state.replicas) return 'updated replicas are still becoming available';
  if (strategy?.kind === 'blueGreen') {
    const active = [...routes.values()].find(({ role, named }) => named && role === 'main');
    if (targetOf(active?.value) !== state.candidate) return 'active service cutover pending';
    if (!isSettled(state) && reached) return 'waiting for analysis to complete';
    return reached ? undefined : 'waiting for post-promotion verification to complete';
  }
  const old = revisions.some(({ hash, size, surplus }) => hash !== state.candidate && (size > 0 || surplus));
  if (old && intent.pace.kind === 'surge') return 'old replicas are pending termination';
  if (!isSettled(state)) return 'waiting for all steps to complete';
  return reached ? undefined : 'waiting for traffic to settle on the stable route';
}

/** What Argo's usual words would hide, and only a person can mend. */
const obstacleIn = (waits: readonly Wait[]): string | undefined =>
  waits.find(({ kind }) => kind === 'quota' || kind === 'refused')?.message.slice(0, MESSAGE_LENGTH);

export function phaseOf(facts: Facts, situation: Situation, waits: readonly Wait[]): Phase {
  const { state } = situation;
  const setback =
    facts.problems.length > 0 ? invalidClaim(facts, facts.problems) : setbackOf(facts, situation, waits);
  const obstacle = obstacleIn(waits) ?? facts.refused?.message.slice(0, MESSAGE_LENGTH);
  const saying = (message: string | undefined): string => [message, obstacle].filter(Boolean).join('; ');
  if (setback) return { phase: 'Degraded', message: saying(degradedBy(setback).message) };
  if (facts.spec?.paused) return { phase: 'Paused', message: saying('manually paused') };
  if (isPaused(state))
    return { phase: 'Paused', message: saying(state.pause?.reason ?? 'InconclusiveAnalysisRun') };
  const unfinished = unfinishedOf(facts, situation);
  return unfinished ? { phase: 'Progressing', message: saying(unfinished) } : { phase: 'Healthy' };
}

function progressingClaim(
  facts: Facts,
  situation: Situation,
  waits: readonly Wait[],
  { phase }: Phase,
): Claim {
  const { refused, revisions, rollout } = facts;
  const type = 'Progressing';
  const setback = setbackOf(facts, situation, waits);
  if (setback) return setback;
  if (refused?.write.op === 'create' && refused.write.ref.kind === 'ReplicaSet') {
    return { type, status: false, reason: 'ReplicaSetCreateError', message: refused.message };
  }
  if (phase === 'Paused')
    return { type, status: 'Unknown', reason: 'RolloutPaused', message: 'Rollout is paused' };
  const name =
    withHash(revisions, situation.state.candidate)?.replicaSet.metadata.name ?? rollout.metadata.name;
  return phase === 'Healthy'
    ? {
        type,
        status: true,
        reason: 'NewReplicaSetAvailable',
        message: `ReplicaSet "${name}" has successfully progressed.`,
      }
    : { type, status: true, reason: 'ReplicaSetUpdated', message: `ReplicaSet "${name}" is progressing.` };
}

export function claimsOf(
  facts: Facts,
  situation: Situation,
  waits: readonly Wait[],
  phase: Phase,
  available: number,
): Claim[] {
  const { rollout, revisions, problems } = facts;
  const { state } = situation;
  const [healthy, paused, enough] = [
    phase.phase === 'Healthy',
    phase.phase === 'Paused',
    available >= state.replicas,
  ];
  const failure = revisions.find((revision) => revision.failure)?.failure;
  const refusal = facts.refused?.message.slice(0, MESSAGE_LENGTH);
  const oncePresent = (claim: Claim): Claim[] =>
    claim.status || rollout.status?.conditions?.some(({ type }) => type === claim.type) ? [claim] : [];
  return [
    ...(problems.length > 0 ? [invalidClaim(facts, problems)] : []),
    progressingClaim(facts, situation, waits, phase),
    {
      type: 'Available',
      status: enough,
      reason: 'AvailableReason',
      message: `Rollout ${enough ? 'has' : 'does not have'} minimum availability`,
    },
    { type: 'Completed', status: isSettled(state), reason: 'RolloutCompleted', message: 'RolloutCompleted' },
    ...oncePresent({
      type: 'Healthy',
      status: healthy,
      reason: 'RolloutHealthy',
      message: `Rollout is ${healthy ? '' : 'not '}healthy`,
    }),
    ...oncePresent({ type: 'Paused', status: paused, reason: 'RolloutPaused', message: 'Rollout is paused' }),
    ...(failure
      ? [{ type: 'ReplicaFailure', status: true, reason: 'FailedCreate', message: failure.message }]
      : []),
    ...(refusal ? [{ type: WRITE_REFUSED, status: true, reason: WRITE_REFUSED, message: refusal }] : []),
  ];
}

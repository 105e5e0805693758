/** The phase, message and conditions that Argo's clients read. */

import type { RolloutStatus } from '../api/rollout.ts';
import { positionOf, WRITE_REFUSED } from '../model/projection.ts';
import { type Revision, withHash } from '../model/revision.ts';
import { targetOf } from '../model/route.ts';
import { isPaused, isSettled } from '../model/state.ts';
import type { Wait } from '../model/wait.ts';
import { abortMessageOf } from '../release/events.ts';
import { damageOf } from '../release/hindrances.ts';
import { hasTimedOut, timeoutMessageOf } from '../release/progress.ts';
import type { Situation } from '../release/situation.ts';
import type { Facts } from '../snapshot/facts.ts';
import type { Claim } from './conditions.ts';

export type Phase = Required<Pick<RolloutStatus, 'phase'>> & Pick<RolloutStatus, 'message'>;

/** All that a step waits for, and those of them that are a refused write or a failed read. */
export interface Waiting {
  waits: readonly Wait[];
  hindrances: readonly Wait[];
}

const MESSAGE_LENGTH = 2000;

/** Gives the server's words for the writes that it refuses, and the reads. */
export const hindranceClaim = (messages: readonly string[]): Claim => ({
  type: WRITE_REFUSED,
  status: true,
  reason: WRITE_REFUSED,
  message: messages.join('\n').slice(0, MESSAGE_LENGTH),
});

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
  const damage = damageOf(facts, situation);
  if (damage) return stopped(damage.reason, `${damage.message}; ${damage.remedy}`);
  const contested = waits.find(({ kind }) => kind === 'contested');
  if (contested) return stopped('RouteContested', `${contested.message}; ${contested.remedy}`);
  return hasTimedOut(facts, situation)
    ? stopped('ProgressDeadlineExceeded', timeoutMessageOf(facts, situation))
    : undefined;
}

function unfinishedOf(
  { revisions, blind }: Facts,
  { state, strategy, intent, routes, restart, reached }: Situation,
): string | undefined {
  const { created = 0, available = 0 }: Partial<Revision> = withHash(revisions, state.candidate) ?? {};
  if (blind) return 'waiting until the cluster can be read';
  if (state.withdrawn)
    return 'the candidate lost all its pods, so its gates hold until it has regained its traffic';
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

/** What Argo's usual words would hide. */
function obstaclesOf(
  facts: Facts,
  situation: Situation,
  { waits, hindrances }: Waiting,
  stopped: boolean,
): string[] {
  const { state } = situation;
  const [stable, candidate] = [state.stable, state.candidate].map((hash) => withHash(facts.revisions, hash));
  const isObstacle = ({ kind, remedy }: Wait): boolean =>
    kind === 'quota' ||
    kind === 'grant' ||
    kind === 'gate' ||
    kind === 'refused' ||
    (kind === 'route' && state.abort !== undefined) ||
    (kind === 'analysis' && remedy !== undefined);
  const down =
    stable &&
    stable !== candidate &&
    stable.size > 0 &&
    stable.ready === 0 &&
    !facts.blind &&
    (!state.abort || stable.failing);
  const damage = state.abort && damageOf(facts, situation);
  const obstacles = [
    damage && `${damage.message}; ${damage.remedy}`,
    ...[...hindrances, ...waits.filter(isObstacle)].map(({ message }) => message),
    down && (stopped || isPaused(state)) && 'the stable revision has no available pod',
    (stopped || state.withdrawn) && (state.abort?.problem ?? candidate?.problem),
  ];
  return [...new Set(obstacles.flatMap((obstacle) => obstacle || []))];
}

export function phaseOf(facts: Facts, situation: Situation, waiting: Waiting): Phase {
  const { state } = situation;
  const setback =
    facts.problems.length > 0
      ? invalidClaim(facts, facts.problems)
      : setbackOf(facts, situation, waiting.waits);
  const obstacles = obstaclesOf(facts, situation, waiting, setback !== undefined)
    .join('; ')
    .slice(0, MESSAGE_LENGTH);
  const saying = (message: string | undefined): string | undefined =>
    [message, obstacles].filter(Boolean).join('; ') || undefined;
  if (setback) return { phase: 'Degraded', message: saying(degradedBy(setback).message) };
  if (facts.spec?.paused) return { phase: 'Paused', message: saying('manually paused') };
  if (isPaused(state) && !state.withdrawn)
    return { phase: 'Paused', message: saying(positionOf(state).pause ?? 'InconclusiveAnalysisRun') };
  const paused = situation.guarding.waits.some(({ working }) => !working);
  if (situation.barred) return { phase: paused ? 'Paused' : 'Progressing', message: saying(undefined) };
  const unfinished = unfinishedOf(facts, situation);
  return { phase: unfinished ? 'Progressing' : 'Healthy', message: saying(unfinished) };
}

function progressingClaim(
  facts: Facts,
  situation: Situation,
  { waits, hindrances: [refused] }: Waiting,
  { phase }: Phase,
): Claim {
  const { revisions, rollout } = facts;
  const type = 'Progressing';
  const setback = setbackOf(facts, situation, waits);
  if (setback) return setback;
  if (refused && !situation.limited && !situation.barred && !withHash(revisions, situation.state.candidate)) {
    return { type, status: false, reason: 'ReplicaSetCreateError', message: refused.message };
  }
  if (phase === 'Paused' && !isSettled(situation.state))
    return { type, status: 'Unknown', reason: 'RolloutPaused', message: 'Rollout is paused' };
  const name =
    withHash(revisions, situation.state.candidate)?.replicaSet.metadata.name ?? rollout.metadata.name;
  return !unfinishedOf(facts, situation)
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
  waiting: Waiting,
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
  const refusals = waiting.hindrances.map(({ message }) => message);
  const oncePresent = (claim: Claim): Claim[] =>
    claim.status || rollout.status?.conditions?.some(({ type }) => type === claim.type) ? [claim] : [];
  return [
    ...(problems.length > 0 ? [invalidClaim(facts, problems)] : []),
    progressingClaim(facts, situation, waiting, phase),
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
    ...(refusals.length > 0 ? [hindranceClaim(refusals)] : []),
  ];
}

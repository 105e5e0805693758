/**
 * Clients send commands by editing status. So a condition records what Sluice wrote there and of which state, and
 * whatever differs from that record is a command (law 6).
 */
import * as z from 'zod';
import type { Rollout, RolloutSpec, RolloutStatus } from '../api/rollout.ts';
import { digestOf, sameData } from '../kube/digest.ts';
import { without } from '../kube/fields.ts';
import { LAST_APPLIED } from '../kube/keys.ts';
import { type Instant, instantOf, type KubeObject } from '../kube/kube.ts';
import {
  type Controls,
  controls,
  decoderOf,
  isPaused,
  isPauseOver,
  isSettled,
  openStageOf,
  pauseReason,
  proofHold,
  type State,
  skipReason,
} from './state.ts';

export const STATE_CONDITION = 'SluiceState';
export const WRITE_REFUSED = 'WriteRefused';

const projectionSchema = controls.extend({
  revision: z.int(),
  stable: z.string(),
  candidate: z.string(),
  standby: z.string().optional(),
  steps: z.string(),
  stage: z.int().min(0),
  attempts: z.tuple([z.int().min(0), z.int().min(0)]),
  pause: pauseReason.optional(),
  skip: skipReason.optional(),
  proof: proofHold.optional(),
  bake: z.number().optional(),
  author: z.string().optional(),
  /** `spec.paused` was set. */
  held: z.literal(true).optional(),
  /** The candidate was promoted, and the release was not yet over. */
  settling: z.literal(true).optional(),
  /** The latest epoch whose stamps are all in place. */
  epoch: z.int().min(0),
  /** Nothing is due while the ReplicaSets, the Rollout's annotations and its policies still have these checksums. */
  rest: z.object({ mark: z.number(), notes: z.string(), policies: z.string().optional() }).optional(),
});

export type Projection = z.infer<typeof projectionSchema>;

const projectionOf = decoderOf(projectionSchema);

export function projectionIn(status: RolloutStatus | undefined): Projection | undefined {
  const conditions = Array.isArray(status?.conditions) ? status.conditions : [];
  return projectionOf(conditions.find(({ type }) => type === STATE_CONDITION)?.message);
}

/** What failed, without the server's words, which may differ each time. */
const actionOf = (message: string): string => message.split(': ', 2).join();

/** The words that status already has for a failure, and since when. */
export function shownFailureIn(
  status: RolloutStatus | undefined,
  failure: string,
): { message: string; since?: Instant } | undefined {
  const condition = status?.conditions?.find(({ type }) => type === WRITE_REFUSED);
  const message = condition?.message?.split('\n').find((line) => actionOf(line) === actionOf(failure));
  return message === undefined ? undefined : { message, since: instantOf(condition?.lastUpdateTime) };
}

/** Another controller has run a release since. */
export const isForeign = (status: RolloutStatus, { stable, candidate }: Projection): boolean =>
  status.stableRS !== stable || status.currentPodHash !== candidate;

export function ownProjectionIn(status: RolloutStatus = {}): Projection | undefined {
  const projection = projectionIn(status);
  return projection && !isForeign(status, projection) ? projection : undefined;
}

/** Status says that nothing was left to do for this generation, so a sweep passes it over. */
export const showsRest = ({ status, metadata }: Rollout): boolean =>
  projectionIn(status)?.rest !== undefined && status?.observedGeneration === String(metadata.generation);

export const notesOf = ({ metadata }: KubeObject): string =>
  digestOf(without(metadata.annotations, [LAST_APPLIED]));

export function stepIndexOf(state: State, { strategy }: RolloutSpec): number | undefined {
  const count = strategy.canary?.steps?.length;
  if (!count) return undefined;
  if (isSettled(state)) return count;
  return state.abort ? 0 : Math.min(openStageOf(state), count);
}

/** All of a state that a status tells its readers. When this changes, so does the turn. */
export function positionOf(
  state: State,
): Omit<Projection, 'turn' | 'index' | 'epoch' | 'rest' | 'held' | 'settling'> {
  const { revision, stable, candidate, standby, steps, stage, attempts, skip, proof, bake } = state;
  const flags = {
    paused: isPaused(state),
    abort: state.abort !== undefined,
    full: skip === 'full' && !isSettled(state),
  };
  return {
    ...flags,
    revision,
    stable,
    candidate,
    standby,
    steps,
    stage,
    attempts,
    pause: isPauseOver(state) ? undefined : state.pause?.reason,
    skip,
    proof,
    bake,
    author: state.author,
  };
}

export function controlsIn(status: RolloutStatus, turn: number): Controls {
  const index = status.currentStepIndex ?? undefined;
  return {
    turn,
    index: index === undefined ? undefined : Math.max(0, index),
    paused: (status.pauseConditions?.length ?? 0) > 0,
    abort: status.abort === true,
    full: status.promoteFull === true,
  };
}

export interface Edits {
  /** Where the release stood in the status that was edited. */
  projection: Pick<Projection, 'revision' | 'stage' | 'attempts' | 'abort' | 'paused' | 'proof' | 'held'>;
  /** For the state to remember, so that they are consumed once. */
  seen: Controls;
  abort: boolean;
  retry: boolean;
  full: boolean;
  resume: boolean;
  index?: number;
}

/** Until Sluice first writes status, a takeover knows another controller's only as it found it: turn 0. */
function inheritedIn(status: RolloutStatus, state: State): (Controls & Edits['projection']) | undefined {
  if (state.seen?.turn !== 0 || status.currentPodHash !== state.candidate) return undefined;
  const { revision, attempts, stage, pause } = state;
  return { ...state.seen, revision, attempts, stage: pause && state.seen.paused ? stage : -1 };
}

export function editsIn(status: RolloutStatus | undefined, state: State): Edits | undefined {
  if (!status) return undefined;
  const projection = ownProjectionIn(status) ?? inheritedIn(status, state);
  if (!projection) return undefined;
  const { turn, index, paused, abort, full } = projection;
  const before = state.seen?.turn === turn ? state.seen : { turn, index, paused, abort, full };
  const seen = controlsIn(status, turn);
  if (sameData(before, seen)) return undefined;
  return {
    projection,
    seen,
    abort: seen.abort && !before.abort,
    retry: before.abort && !seen.abort,
    full: seen.full && !before.full,
    resume: before.paused && !seen.paused,
    index: seen.index === before.index ? undefined : seen.index,
  };
}

import * as z from 'zod';
import { parsed } from '../kube/fields.ts';
import { STATE } from '../kube/keys.ts';
import type { KubeObject } from '../kube/kube.ts';
import { memoOf } from '../kube/memo.ts';
import { balancer } from './balancer.ts';
import { refusal } from './refusals.ts';
import { ROLES } from './route.ts';
import { verdict } from './verdict.ts';
import { milestone } from './version.ts';

/** Format 2 is format 1 under a number that a Sluice with no guards refuses, for it would release past them. */
export const STATE_VERSION = 2;

const count = z.int().min(0);
const instant = z.number();

const routeValue = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('selector'), to: z.string(), joining: z.string().optional() }),
  z.object({ kind: z.literal('split'), weights: z.record(z.string(), z.number()) }),
  z.object({ kind: z.literal('match'), to: z.string().optional() }),
]);

/** Loose, because each router adds fields of its own. */
const routeRef = z.looseObject({
  id: z.string(),
  router: z.string(),
  kind: z.enum(['selector', 'split', 'match']),
  legs: z.tuple([z.string(), z.string()]).readonly().optional(),
  total: z.int().min(1).optional(),
  route: z.string().optional(),
});

export const heldRef = z.object({ place: routeRef, role: z.enum(ROLES) });

const held = heldRef.extend({
  /** As last read. It only shows that the route changed; who gets traffic is always read afresh. */
  value: routeValue,
  /** Former values. One has no `until` while the change away from it is unconfirmed. */
  was: z.array(z.object({ value: routeValue, until: instant.optional() })).optional(),
  /** How often another writer has undone Sluice's value in a row, and when last. */
  reverts: z.object({ count, at: instant }).optional(),
  /** A digest of a selector's other labels, for the sweep to see them change. */
  labels: z.string().optional(),
  /** As last seen, so that an abort need not find it again. */
  balancer: balancer.optional(),
  joinedAt: instant.optional(),
});

/** The fields of a status that clients edit to send commands. */
export const controls = z.object({
  turn: count,
  index: count.optional(),
  paused: z.boolean(),
  abort: z.boolean(),
  full: z.boolean(),
});

export const pauseReason = z.enum([
  'CanaryPauseStep',
  'BlueGreenPause',
  'InconclusiveAnalysisRun',
  'InconclusiveExperiment',
]);
export const proofHold = z.enum(['awaited', 'waived']);
export const skipReason = z.enum(['full', 'rollback']);

const state = z.object({
  v: z.literal([1, STATE_VERSION]),
  /** Rises with every write. A wake belongs to one. */
  seq: count,
  /** Rises with every change of direction (law 5). */
  epoch: count,
  /** Rises whenever status should say something new to the clients that edit it (law 6). */
  turn: count,

  replicas: count,
  /** Label selectors that find every revision with pods, even once the spec's has changed or is invalid. */
  selectors: z.array(z.string()),
  /** Digests. A change of `steps` starts an unfinished release again; one of `aim` is a change of direction. */
  steps: z.string(),
  aim: z.string(),

  stable: z.string(),
  /** What the spec asks for: the same as `stable` once it is promoted. */
  candidate: z.string(),
  revision: count,
  /** The versions of the ConfigMaps and Secrets that the candidate tracks, as its template gives them. */
  config: z.string().optional(),
  /** The latest, newest first. */
  verdicts: z.array(verdict).optional(),
  /** The versions that it has lately served and rejected, newest first, for those that follow it. */
  milestones: z.array(milestone).optional(),
  /** In a state with no verdicts: revisions that were stable, latest first. Otherwise empty. */
  former: z.array(z.string()),
  /** The candidate became stable by a promotion, which an abort can still take back while it settles. */
  promoted: z.literal(true).optional(),
  /** The revision that `undo` asked for, while it is the candidate or about to be. */
  undoTo: z.string().optional(),
  /** Who asked for that, until its revision begins. */
  undoBy: z.string().optional(),
  standby: z.string().optional(),
  /** With `pingPong`: the pong Service is the stable one. */
  pong: z.literal(true).optional(),

  stage: count,
  /** The progress deadline counts from here at the earliest. */
  since: instant,
  /** Of the gate's analysis or experiment, and of the background analysis. */
  attempts: z.tuple([count, count]),
  /** `over` is set on a timed pause that has run out while a doubt holds the release. */
  pause: z.object({ reason: pauseReason, at: instant, over: z.literal(true).optional() }).optional(),
  /** Since when an inconclusive background analysis has held the release. */
  doubtAt: instant.optional(),
  /** The last step's gate has opened, and the background analysis has shown nothing yet; or a person let that pass. */
  proof: proofHold.optional(),
  /** Why its analyses could not be measured. The attempt has not begun, and waits until they can. */
  lacks: z.array(z.string()).optional(),
  /** The closed guards that keep the candidate from what its stage asks for. */
  barred: z.array(z.string()).optional(),
  /** The uid of the hook's run that has aborted the release, so that a retry makes another. */
  hookFailed: z.string().optional(),
  /** When the promotion was, for as long as it is baking. */
  bake: instant.optional(),
  /** Who sent the candidate, if that is known. Their approval does not count. */
  author: z.string().optional(),
  /** The edit that `sluice.dev/sent` named for the template when this revision began. */
  origin: z.string().optional(),
  /** The last edit to `workloadRef` that has been taken account of. */
  pointed: z.string().optional(),
  /** Digests of the approvals and overrides that have been recorded as commands. They open nothing. */
  signed: z.array(z.string()).optional(),
  /** The candidate lost all its pods, and has yet to regain its share (law 1). */
  withdrawn: z.literal(true).optional(),
  /** The stage is reached and held, or waits for a drain. The progress deadline starts afresh when that ends. */
  idle: z.literal(true).optional(),
  /** Why gates are skipped. It stays after the promotion, for status. */
  skip: skipReason.optional(),
  /** The stages that a person had this attempt pass over: from one, and up to another or the end. Only views read it. */
  skipped: z.array(z.array(count)).optional(),
  abort: z
    .object({
      at: instant,
      cause: z.string().optional(),
      problem: z.string().optional(),
      /** The epoch that it ended, if stable is known to have been the same throughout. */
      after: count.optional(),
    })
    .optional(),
  /** An analysis or experiment is unfinished, so they are read even if the spec drops them. */
  trials: z.literal(true).optional(),

  /** The edited status whose commands were last consumed. */
  seen: controls.optional(),
  /** Digests of the latest commands' idempotency keys. */
  keys: z.array(z.string()),
  command: z
    .object({ verb: z.string(), sender: z.string(), reason: z.string().optional(), at: instant })
    .optional(),
  /** How many entries the record has been given, so that any that it has lost are known of. */
  recorded: count.optional(),
  /** The edits that `sluice.dev/sent` names, once they are recorded. */
  sent: z.array(z.string()).optional(),
  /** The `restartAt` that a new template made needless. */
  restarted: z.string().optional(),
  routes: z.array(held),
  /** The Rollout is being deleted, and its routes have been stamped, so they can be let go. */
  leaving: z.literal(true).optional(),
  refusals: z.array(refusal).optional(),
  /** The installation's settings, for a guest that steps beside it. */
  rules: z.object({ settleSeconds: count, verify: z.boolean() }).optional(),
});

export type State = z.infer<typeof state>;
export type Held = z.infer<typeof held>;
export type HeldRef = z.infer<typeof heldRef>;
export type Controls = z.infer<typeof controls>;

/** Missing and corrupt are alike: both are rebuilt. */
export type Stored = { state?: State; newerVersion?: number };

/** The states of some 300 Rollouts. */
const DECODED_CHARACTERS = 400_000;

/**
 * Reads JSON from an annotation or a message, where anyone may have written anything. Steps that run side by side
 * each ask for one text many times, so answers are kept, and must not be changed.
 */
export function decoderOf<T>(schema: z.ZodType<T>): (text: string | undefined) => T | undefined {
  const decoded = memoOf((text) => ({ data: schema.safeParse(parsed(text)).data }), DECODED_CHARACTERS);
  return (text) => (text === undefined ? undefined : decoded(text).data);
}

const stateIn = decoderOf(state);
const versionIn = decoderOf(z.object({ v: z.number() }));

export function storedIn(rollout: KubeObject): Stored {
  const text = rollout.metadata.annotations?.[STATE];
  const current = stateIn(text);
  if (current) return { state: current };
  const version = versionIn(text)?.v ?? 0;
  return version > STATE_VERSION ? { newerVersion: version } : {};
}

/** One that could not be read back would be rebuilt, and written again, for ever. */
export function encodeState(next: State): string {
  const text = JSON.stringify(next);
  if (!stateIn(text))
    throw new Error(`a state does not fit its own format: ${state.safeParse(next).error?.message}`);
  return text;
}

export const isSettled = ({ stable, candidate }: State): boolean => stable === candidate;

export const isReleasing = (state: State): boolean => !isSettled(state) && !state.abort;

/** As in Argo, such a pause reads as a completed step. The step after it begins only once the doubt is lifted. */
export const isPauseOver = ({ pause, doubtAt }: State): boolean =>
  pause?.over === true && doubtAt !== undefined;

/** The first stage whose gate has not opened. */
export const openStageOf = (state: State): number => state.stage + Number(isPauseOver(state));

export const isPaused = ({ pause, doubtAt }: State): boolean => pause !== undefined || doubtAt !== undefined;

/** Who did what to a Rollout's releases, and how each went. No step decides anything by it. */
import * as z from 'zod';
import { RECORD } from '../kube/keys.ts';
import type { KubeObject } from '../kube/kube.ts';
import { decoderOf, storedIn } from './state.ts';

export const RECORD_VERSION = 1;
/** Far above any real count, and far below where adding to one would overflow. */
export const MAX_COUNT = 1e12;

export const recordEntry = z.object({
  at: z.iso.datetime(),
  revision: z.int().min(0),
  kind: z.enum(['release', 'command', 'approval', 'override', 'gate', 'outcome', 'gap']),
  verb: z.string().optional().describe('Of a command.'),
  gate: z.string().optional().describe('Such as "freeze production" or "step 2: pause".'),
  result: z
    .enum(['waiting', 'passed', 'failed', 'lifted', 'promoted', 'aborted', 'superseded', 'rolled-back'])
    .optional()
    .describe('The first four are of a gate, and the rest of an outcome.'),
  sender: z.string().optional().describe('As IAM or the API server reported it. Absent if unknown.'),
  reason: z.string().optional().describe("The sender's own words."),
  message: z.string().optional().describe('Text for people.'),
  id: z.string().optional().describe('Of an edit or an approval, which a step may meet twice.'),
});

export type Entry = z.infer<typeof recordEntry>;

/** A gate of the present release, with a digest of its last answer. It is named until it has passed or failed. */
const standing = z.object({ id: z.string(), answer: z.string(), gate: z.string().optional() });

export type Standing = z.infer<typeof standing>;

const releaseRecord = z.object({
  v: z.literal(RECORD_VERSION),
  /** How many entries there were beyond these. */
  dropped: z.int().min(0).max(MAX_COUNT),
  /** Oldest first. One that cannot be understood costs only itself. */
  entries: z.array(recordEntry.optional().catch(undefined)),
  standing: z.array(standing).catch([]),
});

export interface ReleaseRecord {
  v: typeof RECORD_VERSION;
  dropped: number;
  entries: readonly Entry[];
  standing: readonly Standing[];
}

const decoded = decoderOf(releaseRecord);
const versionIn = decoderOf(z.object({ v: z.number() }));

/**
 * Missing and corrupt are alike: both are empty. The state's count of entries shows how many were
 * lost. Undefined if the record is of a newer format.
 */
export function recordIn(rollout: KubeObject): ReleaseRecord | undefined {
  const text = rollout.metadata.annotations?.[RECORD];
  const made = storedIn(rollout).state?.recorded ?? 0;
  const stored = decoded(text);
  if (!stored && (versionIn(text)?.v ?? 0) > RECORD_VERSION) return undefined;
  const { dropped = 0, entries: all = [], standing = [] } = stored ?? {};
  const entries = all.filter((entry) => entry !== undefined);
  return {
    v: RECORD_VERSION,
    dropped: Math.min(MAX_COUNT, Math.max(made, dropped + all.length)) - entries.length,
    entries,
    standing,
  };
}

/** What people are shown of it. */
export function shownRecordIn(rollout: KubeObject): { entries: Entry[]; dropped: number } | undefined {
  const record = recordIn(rollout);
  return record && { entries: [...record.entries], dropped: record.dropped };
}

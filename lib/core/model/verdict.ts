/**
 * How each revision's last release ended. The state has the latest verdicts, so that they hold even where a
 * ReplicaSet cannot be written, and each ReplicaSet keeps its own for as long as it exists.
 */
import * as z from 'zod';
import { OUTCOME, STABLE_AT } from '../kube/keys.ts';
import type { Labels } from '../kube/kube.ts';

export const OUTCOMES = ['promoted', 'aborted', 'superseded', 'rolled-back'] as const;

export const verdict = z.object({
  hash: z.string(),
  outcome: z.enum(OUTCOMES),
  /** The epoch in which it last became stable. Only a good revision has one: a rejection takes it away. */
  stableAt: z.int().min(0).optional(),
});

export type Verdict = z.infer<typeof verdict>;

export const verdictMarksOf = (one: Verdict | undefined): Partial<Labels> =>
  one ? { [OUTCOME]: one.outcome, [STABLE_AT]: one.stableAt?.toString() } : {};

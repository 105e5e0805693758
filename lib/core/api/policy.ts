/** The operator's rules, and the approvals given under them. Both are cluster-scoped, so that a team cannot write them. */
import * as z from 'zod';
import type { Kind, KubeObject } from '../kube/kube.ts';

export const POLICY_API = 'sluice.dev/v1alpha1';
export const POLICY: Kind = { apiVersion: POLICY_API, kind: 'ReleasePolicy' };
export const APPROVAL: Kind = { apiVersion: POLICY_API, kind: 'ReleaseApproval' };

/** On an approval: the uid of its Rollout, for a step to list by. */
export const APPROVAL_LABEL = 'sluice.dev/rollout-uid';

/** The RBAC verb for creating an approval in another's name, as the functions do for a caller whom IAM reports. */
export const ATTEST = 'attest';

/** The admission policy that checks the name on an approval, and its binding. */
export const APPROVAL_CHECK = 'sluice-approvals';

export const DAYS = ['Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat', 'Sun'] as const;

/** CloudWatch describes at most 100 alarms by name in one call. */
export const MAX_ALARMS = 100;

function isTimeZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat('en', { timeZone }));
  } catch {
    return false;
  }
}

const text = (most: number): z.ZodString => z.string().min(1).max(most);

const window = z
  .strictObject({
    /** Those on which it opens. Every day, if absent. */
    days: z.array(z.enum(DAYS)).min(1).max(7).optional(),
    from: z.string().regex(/^([01]\d|2[0-3]):[0-5]\d$/, 'is not a time of day; write one like "09:00"'),
    /** If it is before `from`, it is on the next day. */
    to: z.string().regex(/^(([01]\d|2[0-3]):[0-5]\d|24:00)$/, 'is not a time of day; write one like "16:00"'),
    /** UTC, if absent. */
    timeZone: text(64)
      .refine(isTimeZone, 'is not a known time zone; write one like "Europe/London"')
      .optional(),
  })
  .refine(({ from, to }) => from !== to, {
    path: ['to'],
    error: 'is the same as from; write "00:00" to "24:00" for a whole day',
  });

const approvals = z
  .strictObject({
    /** 1, if absent. With 0, the approvers are listed only so that they may override. */
    count: z.int().min(0).max(10).optional(),
    /** IAM ARNs or Kubernetes user names. A `*` stands for any text. */
    approvers: z.array(text(2048)).min(1).max(100),
  })
  .refine(
    ({ count = 1, approvers }) =>
      count <= new Set(approvers).size || approvers.some((one) => one.includes('*')),
    { path: ['count'], error: 'is more than there are approvers; lower it, or list more' },
  );

/** A pattern such as `prod-*` would match nothing, and so hold nothing. */
const namespace = z
  .string()
  .regex(/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/, "is not a namespace's name; list each one in full");

const NOT_A_TIME = 'is not a date and time with a zone; write one like "2030-01-07T08:00:00Z"';

/** The API server asks for the seconds too. */
const time = z.iso
  .datetime({ offset: true, error: NOT_A_TIME, abort: true })
  .refine((given) => /T\d\d:\d\d:/.test(given), NOT_A_TIME);

export const policyMatch = z.strictObject({
  namespaces: z.array(namespace).min(1).max(1000).optional(),
  /** The Rollout's. */
  labels: z.record(z.string(), z.string()).optional(),
});

export const policySpec = z.strictObject({
  match: policyMatch.optional(),
  freeze: z.strictObject({ reason: text(500), until: time.optional() }).optional(),
  windows: z.array(window).min(1).max(50).optional(),
  approvals: approvals.optional(),
  alarms: z.array(text(255)).max(MAX_ALARMS).optional(),
});

export type PolicySpec = z.infer<typeof policySpec>;
export type Window = z.infer<typeof window>;

/** As stored, so its spec may be anything. */
export interface ReleasePolicy extends KubeObject {
  spec?: object;
}

export const approvalSpec = z.strictObject({
  rollout: z.strictObject({ namespace: text(63), name: text(253), uid: text(64) }),
  /** The SHA-256 of the pod template. */
  template: text(64),
  revision: z.int().min(1),
  /** It is no approval, but lets that one revision past freezes and windows. */
  override: z.boolean().optional(),
  /** With `override`: past its waves instead. */
  skipWaves: z.boolean().optional(),
  approver: text(2048),
  reason: text(500).optional(),
});

export interface ReleaseApproval extends KubeObject {
  spec: z.infer<typeof approvalSpec>;
}

/**
 * An edit names its sender in the very write that makes it. A command sent afterwards could come too late: another
 * invocation may have begun the release by then, or this one may have died.
 */
import * as z from 'zod';
import type { RolloutSpec } from '../api/rollout.ts';
import { digestOf } from '../kube/digest.ts';
import { withoutNulls } from '../kube/fields.ts';
import { SENT } from '../kube/keys.ts';
import type { Hash, Instant, KubeObject, PodTemplate } from '../kube/kube.ts';
import { type Edit, MAX_REASON_LENGTH, MAX_SENDER_LENGTH } from './command.ts';
import { decoderOf } from './state.ts';
import { hashOf } from './template.ts';

const id = z.string().max(16);
const sender = z.string().max(MAX_SENDER_LENGTH);

const sent = z.object({
  v: z.literal(1),
  /** The digest of the edit's key. */
  id,
  verb: z.enum(['apply', 'image']),
  sender,
  reason: z.string().max(MAX_REASON_LENGTH).optional(),
  at: z.number(),
  /** The last edit that changed the pod template, or `workloadRef`: this one, or an earlier one. */
  origin: z.object({ id, sender, template: z.string().max(16) }).optional(),
});

export type Sent = z.infer<typeof sent>;

const decoded = decoderOf(sent);

export const sentOn = (object: KubeObject | undefined): Sent | undefined =>
  decoded(object?.metadata.annotations?.[SENT]);

/** A PodTemplate has no spec, and keeps its template at the top. */
function templateHashOf(holder: KubeObject | undefined): Hash | undefined {
  const { template } = (holder?.spec ?? holder ?? {}) as { template?: PodTemplate };
  return template ? hashOf(withoutNulls(template)) : undefined;
}

/** What an edit to this object can make a release of: its template, or the name of the one that it borrows. */
function subjectOf(holder: KubeObject | undefined): string | undefined {
  const { kind, name } = (holder?.spec as RolloutSpec | undefined)?.workloadRef ?? {};
  return name ? digestOf([kind, name]) : templateHashOf(holder);
}

/** The last edit to what the object asks to release, unless another has changed that since. */
export function originOf(holder: KubeObject | undefined): Sent['origin'] {
  const { origin } = sentOn(holder) ?? {};
  return origin && origin.template === subjectOf(holder) ? origin : undefined;
}

/** The annotation for an edit that takes an object from `before` to `after`. */
export function sentTextOf(
  edit: Edit,
  at: Instant,
  before: KubeObject | undefined,
  after: KubeObject,
): string {
  const by = { id: digestOf(edit.key), sender: edit.sender.slice(0, MAX_SENDER_LENGTH) };
  const template = subjectOf(after);
  const origin = template && template !== subjectOf(before) ? { ...by, template } : sentOn(before)?.origin;
  const reason = edit.reason?.slice(0, MAX_REASON_LENGTH);
  return JSON.stringify({ v: 1, ...by, verb: edit.verb, reason, at, origin } satisfies Sent);
}

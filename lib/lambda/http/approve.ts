import * as z from 'zod';
import { approve } from '../../operations/approve.ts';
import { parsed } from '../names.ts';
import { carryOn, guarded } from '../visit.ts';
import type { Operation } from './answer.ts';
import { callerOf } from './caller.ts';
import { plain } from './commands.ts';
import { jsonOf } from './event.ts';

export const approveBody = plain.extend({
  template: z
    .string()
    .regex(/^[0-9a-f]{64}$/, "must be a view's template")
    .optional()
    .describe("A view's template. Refuse with 409 if the spec has another."),
  override: z
    .boolean()
    .optional()
    .describe('Instead of approving, let this one revision past freezes and windows. It needs a reason.'),
  skipWaves: z
    .boolean()
    .optional()
    .describe('Instead of approving, let this one revision past its waves. It needs a reason.'),
});

/** It needs no idempotency key: the same approval always has the same name. */
export const approval: Operation = ({ event, namespace, name }) => {
  const body = parsed(approveBody, jsonOf(event), 'the body');
  return async (visit) => {
    const { context, until } = visit;
    const caller = await callerOf(event, context.cluster);
    const named = { namespace, name };
    const { outcome, view } = await approve(context, named, caller, { ...body, verb: 'approve' }, { until });
    const { revision } = view;
    context.log.info('approve accepted', { kind: 'Rollout', ...named, revision, approver: caller.name });
    if (outcome) await carryOn(guarded(visit), outcome);
    return view;
  };
};

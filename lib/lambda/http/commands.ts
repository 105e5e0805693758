import * as z from 'zod';
import { digestOf } from '../../core/kube/digest.ts';
import type { Command } from '../../core/model/command.ts';
import { submit } from '../../operations/submit.ts';
import type { Deps } from '../deps.ts';
import { parsed } from '../names.ts';
import { carryOn, guarded, handOn } from '../visit.ts';
import type { Operation, Operations } from './answer.ts';
import { type HttpEvent, headerOf, jsonOf, senderOf } from './event.ts';
import { reason } from './reason.ts';

type Verb = Exclude<Command['verb'], 'apply' | 'image' | 'approve'>;

export const plain = z.strictObject({
  revision: z.int().positive().optional().describe('Refuse with 409 unless the Rollout is at this revision.'),
  pin: z
    .string()
    .min(1)
    .max(200)
    .optional()
    .describe("A view's pin. Refuse with 409 if the Rollout has left that attempt, gate or hold."),
  reason,
});

export const COMMAND_BODIES = {
  promote: plain.extend({
    full: z.boolean().optional().describe('Skip every remaining step, pause and analysis.'),
    step: z
      .int()
      .nonnegative()
      .optional()
      .describe('Refuse with 409 unless status.currentStepIndex is this.'),
  }),
  undo: plain.extend({
    toRevision: z
      .int()
      .nonnegative()
      .optional()
      .describe('The revision whose template is released again; else the last good one.'),
  }),
  rollback: plain.extend({
    toRevision: z.int().positive().optional().describe('The good revision to return to; else the last one.'),
  }),
  abort: plain,
  retry: plain,
  pause: plain,
  resume: plain,
  restart: plain,
} satisfies Record<Verb, z.ZodType>;

export const idempotencyKey = z
  .string()
  .regex(/^[\x20-\x7e]{1,200}$/, 'must be 1 to 200 printable characters');

/** API Gateway's ids have 15 or 16. A shorter one, like the console's sample "id", is the same every time. */
const UNIQUE_ID_LENGTH = 15;

export function keyOf(event: HttpEvent, { random }: Deps): string {
  const header = headerOf(event, 'idempotency-key');
  if (header !== undefined) return parsed(idempotencyKey, header, 'the Idempotency-Key header');
  const id = String(event.requestContext?.requestId ?? '');
  return id.length >= UNIQUE_ID_LENGTH ? id : random().toString(36).slice(2);
}

/**
 * A pipeline may use one key throughout. With the verb and the body beside it, its abort is not taken for its promote,
 * nor its promote of step 3 for that of step 1.
 */
function identityOf(verb: Verb, key: string, { reason: _, ...body }: { reason?: string }): string {
  return [verb, key, ...(Object.keys(body).length > 0 ? [digestOf(body)] : [])].join(':');
}

/** These never step an analysis themselves, so no metric provider can hold up their answer. */
const EMERGENCIES: readonly Verb[] = ['abort', 'rollback'];

export function command(verb: Verb): Operation {
  return ({ event, namespace, name }, deps) => {
    const body = parsed(COMMAND_BODIES[verb], jsonOf(event), 'the body');
    const key = identityOf(verb, keyOf(event, deps), body);
    const asked: Command = { ...body, verb, key, sender: senderOf(event) };
    return async (unguarded) => {
      const visit = guarded(unguarded);
      const { context } = visit;
      const { outcome, view } = await submit(context, { namespace, name }, asked, { until: visit.until });
      context.log.info(`${verb} accepted`, {
        kind: 'Rollout',
        namespace,
        name,
        revision: view.revision,
        key,
      });
      await (EMERGENCIES.includes(verb) ? handOn : carryOn)(visit, outcome);
      return view;
    };
  };
}

/** Both `promote` and `abort` answer these. */
export const sharedCommands: Operations = {
  retry: command('retry'),
  pause: command('pause'),
  resume: command('resume'),
  restart: command('restart'),
  rollback: command('rollback'),
  undo: command('undo'),
};

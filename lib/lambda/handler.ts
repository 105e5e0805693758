import middy from '@middy/core';
import type { Context as LambdaContext } from 'aws-lambda';
import { ApiError } from '../cluster/cluster.ts';
import { messageOf } from '../cluster/failures.ts';
import { Refusal } from '../core/kube/refusal.ts';
import type { LogFields } from '../reconcile/context.ts';
import type { Invocation } from './deadline.ts';
import type { Deps } from './deps.ts';
import { isHttpEvent, senderOf } from './http/event.ts';
import { problemOf } from './http/reply.ts';
import { logWith } from './log.ts';

export type Handler<Result> = (event: unknown, invocation?: Invocation) => Promise<Result>;

type Work<Result> = (event: Record<string, unknown>, deps: Deps, invocation: Invocation) => Promise<Result>;

const logged = new WeakSet<Error>();

/** Logs a failure once, however many edges it passes. Only a bug comes with its stack. */
export function logFailure(deps: Deps, error: unknown, fields: LogFields = {}): void {
  if (deps.signal?.aborted) return;
  if (error instanceof Error) {
    if (logged.has(error)) return;
    logged.add(error);
  }
  const isBug = error instanceof Error && !(error instanceof Refusal || error instanceof ApiError);
  deps.log.error(messageOf(error), { ...fields, ...(isBug && { stack: error.stack }) });
}

/** The same deps, with every log line naming the invocation and, over HTTP, the caller. */
function scoped(deps: Deps, event: unknown, invocation: Invocation): Deps {
  const sender = isHttpEvent(event) ? senderOf(event) : undefined;
  return { ...deps, log: logWith(deps.log, { requestId: invocation.awsRequestId, sender }) };
}

/** An HTTP caller is told of a failure. Any other trigger sees it thrown, and retries by its own rules. */
function reportFailures(deps: Deps): middy.MiddlewareObj {
  return {
    onError: (request: middy.Request): void => {
      const { event, context, error } = request;
      const local = scoped(deps, event, context);
      const reply = isHttpEvent(event) ? problemOf(error) : undefined;
      const fields = reply && { path: event.rawPath, status: reply.statusCode };
      if (reply && reply.statusCode < 500) local.log.warn(`refused: ${messageOf(error)}`, fields);
      else logFailure(local, error, fields);
      request.response = reply;
    },
  };
}

export function lambdaOf<Result>(deps: Deps, work: Work<Result>): Handler<Result> {
  // Middy's own timeout uses a real timer. Deadlines here run on `deps.clock`.
  const handler = middy<unknown, Result>(
    (event: unknown, invocation: Invocation): Promise<Result> => {
      if (typeof event !== 'object' || Array.isArray(event)) {
        throw new Refusal(400, "the event is not a JSON object; check the function's triggers");
      }
      return work({ ...event }, scoped(deps, event, invocation), invocation);
    },
    { timeoutEarlyInMillis: 0 },
  ).use(reportFailures(deps));
  return (event: unknown, invocation?: Invocation): Promise<Result> =>
    handler(event ?? {}, (invocation ?? {}) as LambdaContext);
}

import { Refusal } from '../../core/kube/refusal.ts';
import { endOf, type Invocation, MANIFESTS_MS } from '../deadline.ts';
import type { Deps } from '../deps.ts';
import { type Visit, visiting } from '../visit.ts';
import { type HttpEvent, isHttpEvent, requestLineOf } from './event.ts';
import { type Asked, askedIn } from './query.ts';
import { type HttpReply, jsonReply } from './reply.ts';
import { type RequestTarget, ROUTES, type RouteName, targetOf } from './routes.ts';

export interface Call extends RequestTarget, Asked {
  event: HttpEvent;
}

/** Parses a call, and returns the work that answers it. So bad input is refused before any cluster is asked. */
export type Operation = (call: Call, deps: Deps) => (visit: Visit) => Promise<unknown>;

export type Operations = Partial<Record<RouteName, Operation>>;

/** API Gateway gives up at 30 s. */
const REQUEST_MS = 24_000;
/** After this, the caller gets its answer and the queue gets the rest. */
const STEPPING_MS = 10_000;

export async function answer(
  operations: Operations,
  event: unknown,
  deps: Deps,
  invocation: Invocation,
): Promise<HttpReply> {
  if (!isHttpEvent(event)) {
    throw new Refusal(
      400,
      'this function takes an HTTP API event of payload version 2.0; check its triggers',
    );
  }
  const { method, path } = requestLineOf(event);
  const target = targetOf(method, path);
  if (target.route === 'clusters') {
    askedIn(event, target.route);
    return jsonReply({ clusters: deps.clusters.names });
  }
  const operation = operations[target.route];
  if (!operation)
    throw new Refusal(404, `this route belongs to the function ${ROUTES[target.route].function}`);
  const work = operation({ ...target, event, ...askedIn(event, target.route) }, deps);
  const endAt = endOf(deps.clock, invocation, target.route === 'manifests' ? MANIFESTS_MS : REQUEST_MS);
  const until = deps.clock.now() + STEPPING_MS;
  const result = await visiting(deps, target.cluster, endAt, (visit) =>
    work({ ...visit, until: Math.min(until, visit.until) }),
  );
  return jsonReply(result);
}

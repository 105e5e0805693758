import type { IncomingMessage } from 'node:http';
import { json } from 'node:stream/consumers';
import * as z from 'zod';
import { Refusal } from '../core/kube/refusal.ts';
import type { RolloutView } from '../core/model/view.ts';
import { WrongMethod } from '../lambda/http/reply.ts';
import { namespaceName, objectName, parsed } from '../lambda/names.ts';
import { type Listing, type Name, type Order, type Posted, positionOf } from './protocol.ts';

/** Where Rollouts are read and commands are sent. The CLI's `Client` is one. */
export interface Source {
  /** Where it leads, fit to show. */
  readonly target: string;
  list(namespace?: string): Promise<RolloutView[]>;
  view(name: Name): Promise<RolloutView>;
  send(name: Name, order: Order): Promise<RolloutView>;
}

const MAX_BODY_BYTES = 1000;

const pinned = z.strictObject({ revision: z.int().positive(), position: z.string() });
const postedBody: z.ZodType<Posted> = z.discriminatedUnion('verb', [
  pinned.extend({
    verb: z.literal('promote'),
    step: z.int().nonnegative().optional(),
    full: z.boolean().optional(),
  }),
  pinned.extend({ verb: z.enum(['abort', 'retry']) }),
]);

async function postedIn(request: IncomingMessage): Promise<Posted> {
  // No form can send this type, so it holds off a browser that would leave out Origin.
  if (request.headers['content-type'] !== 'application/json')
    throw new Refusal(400, 'a command must be sent as application/json');
  if (!(Number(request.headers['content-length']) <= MAX_BODY_BYTES))
    throw new Refusal(413, `a command must state its length, of at most ${MAX_BODY_BYTES} bytes`);
  const body = await json(request).catch((cause) => {
    throw new Refusal(400, 'the command is not JSON', { cause });
  });
  return parsed(postedBody, body, 'the command');
}

/** An abort or a retry is right anywhere in its revision. A promote passes a gate, and must pass no other. */
async function send(source: Source, rollout: Name, { position, ...order }: Posted): Promise<RolloutView> {
  const now = order.verb === 'promote' ? await source.view(rollout) : undefined;
  if (now?.revision === order.revision && positionOf(now) !== position) {
    const change = now.aborted ? 'has been aborted' : 'has moved on';
    throw new Refusal(409, `${rollout.namespace}/${rollout.name} ${change} since the page showed it`);
  }
  return source.send(rollout, order);
}

/** Answers a request for `path`, the part after `DATA_PATH`. `only` is the namespace that it is limited to. */
export async function dataOf(
  source: Source,
  only: string | undefined,
  path: string,
  request: IncomingMessage,
): Promise<Listing | RolloutView> {
  const { method = 'GET' } = request;
  if (path === '') {
    if (method !== 'GET') throw new WrongMethod(method, 'GET');
    return { rollouts: await source.list(only), namespace: only };
  }
  const [, namespace, name] = /^\/([^/]*)\/(.*)$/.exec(path) ?? [];
  const rollout = {
    namespace: parsed(namespaceName, namespace, 'the namespace'),
    name: parsed(objectName, name, "the Rollout's name"),
  };
  if (only !== undefined && namespace !== only)
    throw new Refusal(404, `this dashboard was started for namespace ${only} alone`);
  if (method === 'GET') return source.view(rollout);
  if (method !== 'POST') throw new WrongMethod(method, 'GET, POST');
  return send(source, rollout, await postedIn(request));
}

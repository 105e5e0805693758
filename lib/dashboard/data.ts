import type { IncomingMessage } from 'node:http';
import { json } from 'node:stream/consumers';
import * as z from 'zod';
import { Refusal } from '../core/kube/refusal.ts';
import { MAX_REASON_LENGTH } from '../core/model/command.ts';
import type { RolloutView } from '../core/model/view.ts';
import type { Address } from '../core/view/address.ts';
import { WrongMethod } from '../lambda/http/reply.ts';
import { namespaceName, objectName, parsed } from '../lambda/names.ts';
import type { Listing, Name, Posted } from './protocol.ts';

/** Where Rollouts are read and commands are sent. The CLI's `Client` is one. */
export interface Source {
  /** Where it leads, fit to show. */
  readonly target: string;
  /** For the commands that the page advises. */
  readonly address?: Address;
  list(namespace?: string): Promise<RolloutView[]>;
  view(name: Name): Promise<RolloutView>;
  send(name: Name, command: Posted): Promise<RolloutView>;
}

/** A character of a reason may take 6 bytes in JSON. */
const MAX_BODY_BYTES = 1000 + 6 * MAX_REASON_LENGTH;

const pinned = z.strictObject({
  revision: z.int().positive(),
  pin: z.string().min(1),
  reason: z.string().max(MAX_REASON_LENGTH).optional(),
});
const postedBody: z.ZodType<Posted> = z.discriminatedUnion('verb', [
  pinned.extend({ verb: z.literal('promote'), full: z.boolean().optional() }),
  pinned.extend({ verb: z.literal('rollback'), toRevision: z.int().positive() }),
  pinned.extend({
    verb: z.literal('approve'),
    template: z.string().min(1),
    override: z.boolean().optional(),
    skipWaves: z.boolean().optional(),
  }),
  pinned.extend({ verb: z.enum(['abort', 'retry', 'resume']) }),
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
  return source.send(rollout, await postedIn(request));
}

import type { IncomingMessage } from 'node:http';
import { json } from 'node:stream/consumers';
import * as z from 'zod';
import { Refusal } from '../core/kube/refusal.ts';
import { MAX_REASON_LENGTH } from '../core/model/command.ts';
import { WrongMethod } from '../lambda/http/reply.ts';
import { namespaceName, objectName, parsed } from '../lambda/names.ts';
import { listerOf } from './listing.ts';
import { DATA_PATH, type Listing, type Posted, type Shown } from './protocol.ts';
import type { Sources } from './sources.ts';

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

/** A command must name its cluster, if there is a choice. */
function clusterIn(query: URLSearchParams, { names, target }: Sources, method: string): string {
  const cluster = query.get('cluster') ?? (method === 'GET' || names.length === 1 ? names[0] : undefined);
  if (cluster === undefined) throw new Refusal(400, `a command must name one of ${target}`);
  if (!names.includes(cluster))
    throw new Refusal(404, `"${cluster}" is not on this dashboard, which shows ${target}`);
  return cluster;
}

/** Answers the requests under `DATA_PATH`. `only` is the namespace that it is limited to. */
export function dataOn(
  sources: Sources,
  only?: string,
): (request: IncomingMessage) => Promise<Listing | Shown> {
  const list = listerOf(sources, only);
  return async (request: IncomingMessage): Promise<Listing | Shown> => {
    const { method = 'GET', url = '' } = request;
    const [path = '', query] = url.slice(DATA_PATH.length).split('?');
    if (path === '') {
      if (method !== 'GET') throw new WrongMethod(method, 'GET');
      return list();
    }
    const [, namespace, name] = /^\/([^/]*)\/(.*)$/.exec(path) ?? [];
    const rollout = {
      namespace: parsed(namespaceName, namespace, 'the namespace'),
      name: parsed(objectName, name, "the Rollout's name"),
    };
    if (only !== undefined && namespace !== only)
      throw new Refusal(404, `this dashboard was started for namespace ${only} alone`);
    if (method !== 'GET' && method !== 'POST') throw new WrongMethod(method, 'GET, POST');
    const cluster = clusterIn(new URLSearchParams(query), sources, method);
    const source = await sources.client(cluster);
    const view = await (method === 'GET'
      ? source.view(rollout)
      : source.send(rollout, await postedIn(request)));
    return { ...view, cluster, address: source.address ?? {} };
  };
}

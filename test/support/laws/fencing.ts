/** Law 5, as far as one request shows it. A missing fence shows as a stalled write that breaks another law. */
import type { ApiReply, ApiRequest } from '../../../lib/cluster/transport.ts';
import type { Routing } from '../../../lib/local/traffic/routing.ts';

/** "Creates are inert (size or weight 0)". */
export function* creationBreaches(object, before: Routing, after: Routing) {
  const { kind, metadata, spec } = object;
  if (kind === 'ReplicaSet' && spec.replicas !== 0)
    yield `law 5: ${metadata.name} is created at size ${spec.replicas}`;
  for (const { id, kind, legs } of after.entryPoints.values()) {
    const carrying = legs.filter(({ share }) => share > 0);
    const was = before.entryPoints.get(id)?.legs;
    const moved = was
      ? carrying.some((leg) => was.find(({ selector }) => selector === leg.selector)?.share !== leg.share)
      : kind === 'split' && carrying.length > 1;
    if (moved) yield `law 5: creating ${metadata.name} moves requests at ${id}`;
  }
}

function isConditional({ method, path, body }: ApiRequest) {
  const sent = JSON.parse(body || '{}');
  if (method === 'DELETE') return Boolean(sent.preconditions?.uid);
  if (method === 'POST')
    return !path.includes('/eviction') || Boolean(sent.deleteOptions?.preconditions?.uid);
  return Array.isArray(sent) ? sent.some(({ op }) => op === 'test') : Boolean(sent.metadata?.resourceVersion);
}

/** "Every update is conditional". Server-side applies are the user's manifests; Events and proxied requests update nothing. */
export function* requestBreaches(request: ApiRequest) {
  const { method, path, headers = {} } = request;
  const applies = Object.values(headers).some((value) => value.includes('apply-patch'));
  if (method === 'GET' || applies || /\/(events|proxy)\b/.test(path)) return;
  if (!isConditional(request))
    yield `law 5: ${method} ${path} is not conditional on what it was planned from`;
}

/** The server refused the request, or answered with another size than was asked for. */
export function isThwarted({ body = '' }: ApiRequest, reply: ApiReply) {
  if (reply.status >= 400) return reply.status !== 409;
  const [, size] = /"(?:add|replace)","path":"\/spec\/replicas","value":(\d+)/.exec(body) ?? [];
  return size !== undefined && JSON.parse(reply.body).spec.replicas !== Number(size);
}

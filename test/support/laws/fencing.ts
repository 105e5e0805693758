import type { ApiRequest } from '../../../lib/cluster/transport.ts';
import { EPOCH } from '../../../lib/core/kube/keys.ts';
import type { KubeObject } from '../../../lib/core/kube/kube.ts';
import type { Routing } from '../../../lib/local/traffic/routing.ts';

const stampsOf = ({ metadata }: KubeObject) =>
  Object.entries(metadata.annotations ?? {}).filter(([key]) => key.startsWith(EPOCH));

/** A stamp may be removed, with the rest of Sluice's marks, but never lowered. */
export function* stampBreaches(before: KubeObject, after: KubeObject) {
  for (const [key, value] of stampsOf(after)) {
    const was = before.metadata.annotations?.[key];
    if (Number(value) < Number(was))
      yield `law 5: ${key} of ${after.metadata.name} falls from ${was} to ${value}`;
  }
}

/** A stalled invocation's create cannot be fenced, so it must start no pod and move no request. */
export function* creationBreaches(object: KubeObject, before: Routing, after: Routing) {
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

/** Server-side applies are the user's manifests, and Events and proxied requests change no release. */
export function* requestBreaches(request: ApiRequest) {
  const { method, path, headers = {} } = request;
  const applies = Object.values(headers).some((value) => value.includes('apply-patch'));
  if (method === 'GET' || applies || /\/(events|proxy)\b/.test(path)) return;
  if (!isConditional(request))
    yield `law 5: ${method} ${path} is not conditional on what it was planned from`;
}

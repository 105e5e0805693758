import type { ApiReply, ApiRequest } from '../../lib/cluster/transport.ts';
import { POLICY_API } from '../../lib/core/api/policy.ts';
import { failureReply } from '../../lib/local/embedded/rejection.ts';
import { targetOf } from '../../lib/local/embedded/target.ts';

/** What the server says of every refusal here, so a test can tell that its words were passed on. */
export const WORDS = 'the change board says no';

const SERVED = { ...failureReply(404, ''), status: 200, body: '{}' };

export type Access = 'reads' | 'writes';

export interface Refusal {
  /** As RBAC names it, such as `services` or `rollouts/status`. */
  resource: string;
  /** Every object of the kind, if absent. */
  name?: string;
  access: Access;
  status: number;
}

/** What a request asks for. Undefined for discovery and for a write of the Rollout's owner, which no refusal here is about. */
export function askedBy({ method, path, headers }: ApiRequest): Omit<Refusal, 'status'> | undefined {
  if (/^\/apis\/[^/]+\/[^/]+$/.test(path)) return undefined;
  const { resource, subresource, name, query } = targetOf(path);
  if (headers?.['user-agent'] === 'kubectl' || (query.get('fieldManager') ?? 'sluice') !== 'sluice')
    return undefined;
  return {
    resource: [resource.split('/')[1], subresource].filter(Boolean).join('/'),
    name,
    access: method === 'GET' ? 'reads' : 'writes',
  };
}

export function replyUnder(refusal: Refusal, request: ApiRequest): ApiReply | undefined {
  // Unless discovery shows the kind, a 403 passes for a cluster that has no policies.
  if (refusal.resource === 'releasepolicies' && request.path === `/apis/${POLICY_API}`) return SERVED;
  const { resource, access, name } = askedBy(request) ?? {};
  const refused =
    resource === refusal.resource && access === refusal.access && (refusal.name ?? name) === name;
  return refused ? failureReply(refusal.status, WORDS) : undefined;
}

/** On the embedded cluster, until it is lifted. `times` has the moment of each request that was refused. */
export function refuse(world, refusal: Refusal) {
  const times: number[] = [];
  const earlier = world.embedded.intercept;
  world.tolerate.errors = true;
  world.embedded.intercept = (request) => {
    const reply = replyUnder(refusal, request);
    if (reply && reply !== SERVED) times.push(world.clock.now());
    return reply ?? earlier?.(request);
  };
  return {
    times,
    async lift() {
      world.embedded.intercept = earlier;
    },
  };
}

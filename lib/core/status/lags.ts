/** Status keeps what the load balancer lacks, so that whoever only looks need not ask it again. */

import type { RolloutStatus } from '../api/rollout.ts';
import { listOf } from '../kube/metadata.ts';
import type { RouteId } from '../model/route.ts';
import type { Claim } from './conditions.ts';

const UNCONFIRMED = 'RouteUnconfirmed';

/** One line for each route. */
export function lagClaims(unconfirmed: Record<RouteId, string>): Claim[] {
  const lines = Object.entries(unconfirmed).map(([id, lag]) => `${id}: ${lag.replaceAll('\n', ' ')}`);
  return lines.length > 0
    ? [{ type: UNCONFIRMED, status: true, reason: 'LoadBalancerBehind', message: lines.join('\n') }]
    : [];
}

export function lagsIn(status: RolloutStatus | undefined): Record<RouteId, string> {
  const { message = '' } = listOf(status?.conditions).find(({ type }) => type === UNCONFIRMED) ?? {};
  return Object.fromEntries([...message.matchAll(/^(\S+): (.+)$/gm)].map(([, id, lag]) => [id, lag]));
}

/** Whether a target group has taken up the pods that its Service selects. */

import { HASH_LABEL } from '../../kube/keys.ts';
import type { Hash, Pod } from '../../kube/kube.ts';
import { availableFrom, isRunning } from '../../model/revision.ts';
import { podsToReturn } from '../../model/route.ts';

export interface AlbTarget {
  address: string;
  /** As ELBv2 names it, such as `initial`, `healthy` or `draining`. */
  state: string;
  /** Why it is not healthy. */
  description?: string;
}

/** What a Service selects, and how much of that its groups must have taken up. */
export interface Selection {
  hash: Hash;
  /** A return to stable is urgent, so it does not wait for the last targets. */
  urgent: boolean;
  /** No requests are failing meanwhile, so even that waits until each target has passed or failed its first checks. */
  patient?: boolean;
  /** Other revisions' targets may stay, as in an overlap. */
  shared: boolean;
  /** It selects a stable that is being replaced, whose failing health checks must not block their own fix. */
  excused: boolean;
}

const addressesOf = (pods: readonly Pod[]): Set<string> =>
  new Set(pods.flatMap(({ status }) => status?.podIP ?? []));

/** Completes "target group NAME ...". Targets that are no pod of this Rollout, such as another cluster's, are ignored. */
export function targetLag(
  { hash, urgent, patient, shared, excused }: Selection,
  pods: readonly Pod[],
  targets: readonly AlbTarget[],
): string | undefined {
  const selected = pods.filter((pod) => pod.metadata.labels?.[HASH_LABEL] === hash);
  // A pod that waits for a readiness gate is not counted: it turns ready once it is a healthy target.
  const ready = addressesOf(selected.filter((pod) => isRunning(pod) && availableFrom(pod, 0) !== undefined));
  const own = targets.filter(({ address }) => ready.has(address));
  const countOf = (...states: string[]): number =>
    new Set(own.filter(({ state }) => states.includes(state)).map(({ address }) => address)).size;

  const healthy = countOf('healthy');
  // A pod in a zone that the balancer does not serve stays unused for good.
  const done = countOf('healthy', ...(excused ? ['unhealthy'] : []), ...(healthy > 0 ? ['unused'] : []));
  const checking = patient && countOf('healthy', 'unhealthy', 'unused', 'unavailable') < ready.size;
  if (checking || done < (urgent ? podsToReturn(ready.size) : ready.size)) {
    const cause = own.find(({ state }) => state === 'unhealthy' || state === 'unused')?.description;
    return `has ${healthy} of ${ready.size} pods healthy${cause ? ` (${cause})` : ''}`;
  }

  // On the host's network, pods of two revisions can share an address.
  const ours = addressesOf(selected);
  const others = addressesOf(pods.filter(({ status }) => !ours.has(status?.podIP ?? '')));
  const left = targets.some(({ address, state }) => others.has(address) && !state.includes('draining'));
  return left && !shared ? 'still has pods of another revision' : undefined;
}

/**
 * A load balancer with pod targets drops a pod the moment its Service does, and takes 30 s or more to trust a new one.
 * So a Service that it follows, and that has traffic, selects both revisions until the new pods are healthy targets.
 */
import type { Hash, Pod } from '../kube/kube.ts';
import { gateSecondsOf } from '../model/balancer.ts';
import { pairLabelOf } from '../model/overlap.ts';
import {
  availableFrom,
  gatesOf,
  hasRecovered,
  isGated,
  isRunning,
  type Revision,
  readinessOf,
  withHash,
} from '../model/revision.ts';
import {
  type Route,
  type RouteValue,
  type SelectorValue,
  selectedBy,
  selecting,
  weightsOf,
} from '../model/route.ts';
import {
  answers,
  type Demand,
  type Hold,
  nameOf,
  type Observed,
  servesUnready,
  waitsAt,
} from './observed.ts';
import { LAGGING, loadOf, splitsOver } from './shares.ts';

/** Among `stuck`: pods cannot be labelled. The way back then switches at once, for a gap is better than no way back. */
export const POD_LABELS = 'pod labels';

/** No request can reach it, so it may move at any time (law 1). */
export const isUnreached = (demand: Demand, selector: Route): boolean =>
  selector.balancer?.direct === false &&
  splitsOver(demand, selector).some(({ named }) => named) &&
  ![...demand.routes.values()].some(
    (route) =>
      loadOf(route, selector) > 0 ||
      LAGGING.valuesOf(route).some((one) => one.kind === 'match' && one.to === selector.id),
  );

function isLabelled({ revisions }: Demand, value: SelectorValue): boolean {
  const hasLabel = ({ metadata }: Pod): boolean => Boolean(metadata.labels?.[pairLabelOf(value) ?? '']);
  // Pods that were counted from their ReplicaSet's status have not been seen.
  return selectedBy(value)
    .flatMap((hash) => withHash(revisions, hash) ?? [])
    .every(({ pods, created }) => pods.length >= created && pods.filter(isRunning).every(hasLabel));
}

/** A selector's next value on its way to a revision. */
export function stepTo(demand: Demand, selector: Route, to: Hash): SelectorValue {
  const selected = selectedBy(selector.value);
  const from = selected.find((hash) => answers(demand, hash));
  if (!selector.balancer || !from || selected.includes(to) || isUnreached(demand, selector))
    return selecting(to);
  const overlap: SelectorValue = { kind: 'selector', to: from, joining: to };
  return demand.stuck.has(POD_LABELS) && !isLabelled(demand, overlap) ? selecting(to) : overlap;
}

/** When each available pod of a revision can be taken for a healthy target, the earliest first. */
function warmTimesOf({ revisions }: Pick<Observed, 'revisions'>, selector: Route, hash: Hash): number[] {
  const { balancer, value } = selector;
  // The revision that an overlap is leaving has been there all along.
  const [from, joining] = selectedBy(value);
  const joinedAt = joining && hash === from ? 0 : (selector.joinedAt ?? 0);
  const { pods = [], available = 0, replicaSet } = withHash(revisions, hash) ?? {};
  const { warmSeconds = 0, bindings = [] } = balancer ?? {};
  function warmAt(pod: Pod): number {
    const { since } = readinessOf(pod);
    // A pod that became ready behind every readiness gate was healthy by then.
    const gated =
      bindings.length > 0 && bindings.every((name) => gatesOf(pod).has(name)) && !hasRecovered(pod);
    return gated && since >= joinedAt ? since : Math.max(since, joinedAt) + (warmSeconds + 1) * 1000;
  }
  const ready = pods.filter(
    (pod) => isRunning(pod) && availableFrom(pod, replicaSet?.spec.minReadySeconds ?? 0) !== undefined,
  );
  // Pods that were counted from their ReplicaSet's status have not been seen.
  if (ready.length < available) return Array(available).fill(joinedAt + (warmSeconds + 1) * 1000);
  return ready.map(warmAt).sort((a, b) => a - b);
}

/**
 * The revisions, with only healthy targets counted as available, and when the next will be. A restart or a surge that went by readiness could
 * replace 4 pods in 10 s, and leave a group with no healthy target for 40 s.
 */
export function warmOf(observed: Observed): Revision[] {
  return observed.revisions.map((revision) => {
    const followed = [...observed.routes.values()].filter(
      ({ balancer, value }) =>
        balancer && selectedBy(value).some((to) => to === revision.hash || to === 'all'),
    );
    const times = followed.map((selector) => warmTimesOf(observed, selector, revision.hash));
    const warm = times.map((each) => each.filter((at) => at <= observed.now).length);
    const [availableAt] = times
      .flat()
      .filter((at) => at > observed.now)
      .sort((a, b) => a - b);
    return { ...revision, available: Math.min(revision.available, ...warm), availableAt };
  });
}

/** Where ELB is not asked, so many of a revision's pods must have had the time to pass their health checks. */
export function coldnessOf(demand: Demand, selector: Route, hash: Hash, pods: number): Hold | undefined {
  // ELB is not asked about a Service with no hash, pods that cannot be read, or the revision that an overlap is leaving.
  const [from, joining] = selectedBy(selector.value);
  const unasked = from === 'all' || (joining && hash === from) || withHash(demand.revisions, hash)?.unseen;
  const timed = selector.balancer && (!selector.balancer.verified || unasked);
  const until = timed ? warmTimesOf(demand, selector, hash)[pods - 1] : undefined;
  if (until === undefined || until <= demand.now) return undefined;
  const message = `the load balancer of ${selector.id} is checking the health of ${nameOf(demand, hash)}`;
  return { kind: 'settle', message, until, blocking: true };
}

/**
 * When the stable leg rejoins 2 pods that have both legs' gates, they are unready for 45 s, yet serve behind the canary
 * leg. Weight between two legs of one revision is no gain, so law 1 would let all of it into a group with no healthy target.
 */
export function gateHoldOf({ routes, revisions }: Demand, split: Route, leg: Route): Hold | undefined {
  const podsOf = ({ value }: Route): Pod[] =>
    selectedBy(value).flatMap((hash) => withHash(revisions, hash)?.pods.filter(isRunning) ?? []);
  const serves = (selector: Route): boolean =>
    podsOf(selector).some((pod) => readinessOf(pod).ready || servesUnready(selector, pod));
  const loaded = [...routes.values()].filter(({ id }) => weightsOf(split.value)[id]);
  return !serves(leg) && podsOf(leg).some((pod) => waitsAt(leg, pod) || isGated(pod)) && loaded.some(serves)
    ? { kind: 'pods', message: `the pods behind ${leg.id} wait for a readiness gate`, blocking: true }
    : undefined;
}

/** Why the balancer is not ready for a selector to have this value. */
export function unreadinessOf(demand: Demand, selector: Route, value: SelectorValue): Hold | undefined {
  const { id, balancer, unconfirmed, settlesAt: until } = selector;
  const { intent, revisions, health, now } = demand;
  const [from, joining] = selectedBy(selector.value);
  if (joining === value.to && !value.joining && answers(demand, from)) {
    if (unconfirmed) return { kind: 'route', message: unconfirmed, blocking: true };
    if (until)
      return {
        kind: 'settle',
        message: `proxies are learning that ${id} selects two revisions`,
        until,
        blocking: true,
      };
  }
  // A pod passes its readiness gate only while the Service selects it.
  const left = selectedBy(selector.value).filter((hash) => !selectedBy(value).includes(hash));
  const { pods = [] } = (left.includes(intent.stable) && withHash(revisions, intent.stable)) || {};
  const waiting = pods.filter((pod) => waitsAt(selector, pod));
  // That wait may be all that ails stable. Pods that fail the health check hold their fix only so long.
  const since = Math.max(...waiting.filter(isGated).map((pod) => readinessOf(pod).since));
  const givenUpAt = health === 'sound' ? undefined : since + gateSecondsOf(balancer) * 1000;
  if (waiting.length === 0 || (givenUpAt ?? Infinity) <= now) return undefined;
  const message = `a pod of ${nameOf(demand, intent.stable)} waits for the readiness gate of ${id}`;
  return { kind: 'pods', message, until: givenUpAt, blocking: true };
}

export const labellingOf = (demand: Demand, { id }: Route, value: RouteValue): Hold | undefined =>
  value.kind === 'selector' && value.joining && !isLabelled(demand, value)
    ? { kind: 'pods', message: `${id} selects two revisions once their pods share a label`, blocking: true }
    : undefined;

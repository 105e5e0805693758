import { DEADLINE, DRAIN_TO, REVISION, STANDBY_REPLICAS } from '../../../lib/core/kube/keys.ts';
import type { ReplicaSet } from '../../../lib/core/kube/kube.ts';
import type { Routing } from '../../../lib/local/traffic/routing.ts';
import { hashOf, type Release, roundUp, sizeOf } from './release.ts';

/** Longer than any write is on its way. */
const STALL_MS = 60_000;

const numberOf = (set: ReplicaSet) => Number(set.metadata.annotations?.[REVISION] ?? 0);

export const underQuota = ({ facts }: Release) =>
  facts.replicaSets.some(({ status }) => status?.conditions?.some(({ type }) => type === 'ReplicaFailure'));

/** A quota failure, or `scaleDownDelayRevisionLimit`, cuts the delay down to the settle time. */
function givesWay(release: Release, set: ReplicaSet) {
  const newer = release.facts.replicaSets.filter(
    (other) => numberOf(other) > numberOf(set) && sizeOf(other) > 0,
  );
  // One of the newer revisions serves, so it does not count as lingering.
  const limit = release.strategy.scaleDownDelayRevisionLimit ?? Number.POSITIVE_INFINITY;
  return Math.max(0, newer.length - 1) >= limit || underQuota(release);
}

function delayMsOf(release: Release, set: ReplicaSet, aborted: boolean) {
  if (givesWay(release, set)) return 0;
  const { scaleDownDelaySeconds: usual = 30, abortScaleDownDelaySeconds: onAbort = 30 } = release.strategy;
  if (!aborted || onAbort === 0) return usual * 1000;
  // Once an aborted revision is replaced, either delay is a fair reading.
  const latest = release.facts.replicaSets.every((other) => numberOf(other) <= numberOf(set));
  return (latest && release.abortedAt !== undefined ? onAbort : Math.min(usual, onAbort)) * 1000;
}

function hadTraffic(release: Release, set: ReplicaSet, view: Routing) {
  // A split that Sluice has let go of follows the pods, like any Service with no hash.
  const isHeld = (entryPoint) =>
    release.isMain(entryPoint) && (entryPoint.kind !== 'split' || release.canary?.trafficRouting);
  return (
    release.mainShareOf(set, [view]) > 0 ||
    [...view.entryPoints.values()].some(
      (entryPoint) => isHeld(entryPoint) && release.shareOf(set, entryPoint, [view], true) > 0,
    ) ||
    [...view.entryPoints.values()].some(
      (entryPoint) => release.isSide(entryPoint) && release.shareOf(set, entryPoint, [view]) > 0,
    ) ||
    release.selectorsOn(set, view).some((id) => release.isStableSelector(id))
  );
}

function* trafficBreaches(release: Release, set: ReplicaSet, size: number, aborted: boolean) {
  const delayMs = delayMsOf(release, set, aborted);
  const what = `law 2: ${hashOf(set)} shrinks to ${size}`;
  if (size === 0 && release.recent(delayMs).some((view) => hadTraffic(release, set, view))) {
    yield `${what} within ${delayMs / 1000}s of having traffic`;
  }
  const { canary, blueGreen } = release;
  const waitsInFull = blueGreen || (canary?.dynamicStableScale && canary.scaleDownDelaySeconds !== undefined);
  const share = Math.max(
    release.mainShareOf(set, release.recent(release.settleMs)),
    ...(waitsInFull ? release.recent(delayMs) : []).map((view) => release.mainShareOf(set, [view])),
  );
  const need = release.needOf({ ...set, spec: { ...set.spec, replicas: size } }, share);
  if (size > 0 && size < need) yield `${what} while its traffic, present or still draining, needs ${need}`;
}

function* keepingBreaches(release: Release, set: ReplicaSet, size: number) {
  const { [DEADLINE]: deadline = '', [DRAIN_TO]: drainTo = 0 } = set.metadata.annotations ?? {};
  if (size <= Number(drainTo) && Date.parse(deadline) > release.facts.now && !givesWay(release, set)) {
    yield `law 2: ${hashOf(set)} shrinks to ${size} before its deadline, ${deadline}`;
  }
  const standby = release.facts.rollout.metadata.annotations?.[STANDBY_REPLICAS];
  const onStandby =
    release.blueGreen && standby && numberOf(set) < Math.max(...release.facts.replicaSets.map(numberOf));
  if (onStandby && size > 0 && size < release.podsOf(standby, Math.floor) && !underQuota(release)) {
    yield `law 4: ${hashOf(set)} shrinks to ${size}, below its standby size`;
  }
}

function* surgeBreaches(release: Release, set: ReplicaSet, size: number) {
  const { replicas, replicaSets, availableOf } = release.facts;
  const { maxSurge = '25%', maxUnavailable = '25%' } = release.canary ?? {};
  const surge = release.podsOf(maxSurge, Math.ceil);
  const floor = replicas - (release.podsOf(maxUnavailable, Math.floor) || (surge === 0 ? 1 : 0));
  const sum = (count: (one: ReplicaSet) => number) =>
    replicaSets.reduce((total, one) => total + count(one), 0);
  const total = sum(sizeOf) - sizeOf(set) + size;
  // A former strategy's route needs a full stable to return to, and pods for the shares that it has meanwhile.
  const routed = (one: ReplicaSet) =>
    hashOf(one) === release.decided.stable
      ? replicas
      : Math.max(
          roundUp(release.mainShareOf(one, release.recent(STALL_MS)) * replicas),
          Math.min(sizeOf(one), 1),
        );
  const most = replicas + surge + (release.holdsMain ? sum(routed) : 0);
  if (size > sizeOf(set) && total > most) {
    yield `law 2: ${hashOf(set)} grows to ${size}, making ${total} pods where maxSurge allows ${most}`;
  }
  // The ReplicaSet controller removes unavailable pods first.
  const lost = Math.max(0, availableOf(set) - size);
  if (size < sizeOf(set) && lost > 0 && sum(availableOf) - lost < floor) {
    yield `law 2: ${hashOf(set)} shrinks to ${size}, leaving ${sum(availableOf) - lost} available where maxUnavailable asks for ${floor}`;
  }
}

/**
 * Law 2, for a write that takes `set`, as it was, to `size`. It is `rerouted` if another writer moved traffic while it
 * was on its way, which no condition on a ReplicaSet can tell.
 */
export function* resizeBreaches(release: Release, set: ReplicaSet, size: number, { aborted, rerouted }) {
  const { replicas, availableOf } = release.facts;
  if (release.surges) yield* surgeBreaches(release, set, size);
  if (size >= sizeOf(set) || size >= replicas || availableOf(set) === 0) return;
  if (!release.surges) yield* keepingBreaches(release, set, size);
  if (rerouted) return;
  const [selector] = release.recent(release.settleMs).flatMap((view) => release.selectorsOn(set, view));
  // One replica and no surge leaves no way to keep a pod behind a Service.
  const cramped =
    release.surges && replicas + release.podsOf(release.canary?.maxSurge ?? '25%', Math.ceil) < 2;
  if (size === 0 && selector && !cramped)
    yield `law 2: ${hashOf(set)} goes to 0 while a proxy may have ${selector} on it`;
  if (!release.surges) yield* trafficBreaches(release, set, size, aborted);
}

/** A deadline may be cleared, or renewed for another size, but never pushed back. */
export function* deadlineBreaches(before: ReplicaSet, after: ReplicaSet) {
  const [was, is] = [before, after].map(({ metadata }) => metadata.annotations ?? {});
  const sameDrain = (was[DRAIN_TO] ?? '0') === (is[DRAIN_TO] ?? '0');
  if (sameDrain && Date.parse(is[DEADLINE]) > Date.parse(was[DEADLINE])) {
    yield `law 2: the deadline of ${hashOf(after)} is restarted, from ${was[DEADLINE]} to ${is[DEADLINE]}`;
  }
}

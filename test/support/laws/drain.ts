/** Law 2: drain before scale-down. */
import { serviceId } from '../../../lib/local/traffic/entry-points.ts';
import type { Routing } from '../../../lib/local/traffic/routing.ts';
import {
  DEADLINE,
  DRAIN_TO,
  hashOf,
  noteOf,
  numberOf,
  roundUp,
  STALL_MS,
  STANDBY,
  sizeOf,
} from './objects.ts';
import type { Release } from './release.ts';

/** The spec's own `scaleDownDelayRevisionLimit` ends a delay too: "an Argo Rollouts user keeps their manifests". */
function isPastLimit(release: Release, set) {
  const { replicaSets, course } = release.facts;
  const serves = (one) => hashOf(one) === course.shown.stableRS && release.mainShareOf(one) > 0;
  const lingering = replicaSets.filter(
    (one) => numberOf(one) > numberOf(set) && sizeOf(one) > 0 && !release.isWanted(one) && !serves(one),
  );
  return lingering.length >= (release.strategy.scaleDownDelayRevisionLimit ?? Infinity);
}

const givesWay = (release: Release, set) => isPastLimit(release, set) || release.givesWayToQuota(set);

/** "`scaleDownDelaySeconds` or `abortScaleDownDelaySeconds` (30)": the shorter, where either may be meant. */
function delayMsOf(release: Release, set) {
  const { course } = release.facts;
  if (givesWay(release, set)) return 0;
  function under({ scaleDownDelaySeconds: usual = 30, abortScaleDownDelaySeconds: onAbort = 30 }) {
    if (onAbort === 0 || !course.mayHaveAborted) return usual * 1000;
    return (course.isPlainlyAborted(set) ? onAbort : Math.min(usual, onAbort)) * 1000;
  }
  // A deadline is "otherwise never restarted": not because the spec's delay was made longer while it ran.
  const delayMs = under(release.strategy);
  const earlier = course.specs.filter(({ until }) => until > release.facts.now - delayMs);
  return Math.min(
    delayMs,
    ...earlier.map(({ strategy }) => under(strategy?.blueGreen ?? strategy?.canary ?? {})),
  );
}

function hadTraffic(release: Release, set, view: Routing) {
  // A deadline is "otherwise never restarted": not because someone else took the hash out of a selector for a moment,
  // nor because the Rollout was deleted meanwhile, and its Services were let go.
  const loose = !release.facts.isUpsetInDrain(set) && !release.facts.course.deleted;
  for (const entryPoint of view.entryPoints.values()) {
    // "A revision that lost traffic": a split that the spec does not name follows the pods, and Sluice moves none there.
    const named = entryPoint.kind !== 'split' || !release.blueGreen;
    const main = release.isMain(entryPoint);
    // "It counts from a later read that shows the route moved": for an abort that is the active Service. The preview
    // stays, and is held only to law 1's "every mix of the old and new values".
    const lingers = entryPoint.kind === 'plain' && release.facts.course.mayHaveAborted;
    if (
      (main || (release.isSide(entryPoint) && !lingers)) &&
      release.shareOf(set, entryPoint, [view], main && named && loose) > 0
    )
      return true;
  }
  return release.selectorsOn(set, view).some((id) => release.isStableSelector(id));
}

function* drainBreaches(release: Release, set, size: number) {
  const delayMs = delayMsOf(release, set);
  const what = `law 2: ${hashOf(set)} shrinks to ${size}`;
  if (size === 0 && release.recent(delayMs).some((view) => hadTraffic(release, set, view)))
    yield `${what} within ${delayMs / 1000}s of having traffic`;
  // "the settle time before a partial shrink (`scaleDownDelaySeconds`, where that is set beside `dynamicStableScale`)"
  const { canary, blueGreen } = release;
  const waitsInFull = blueGreen || (canary.dynamicStableScale && canary.scaleDownDelaySeconds !== undefined);
  const share = Math.max(
    release.mainShareOf(set, release.recent(release.settleMs)),
    ...(waitsInFull ? release.recent(delayMs) : []).map((view) => release.mainShareOf(set, [view])),
  );
  const need = release.needOf(set, share, size);
  if (size > 0 && size < need) yield `${what} while its traffic, present or still draining, needs ${need}`;

  const deadline = noteOf(set, DEADLINE);
  const early = size <= Number(noteOf(set, DRAIN_TO) ?? 0) && Date.parse(deadline) > release.facts.now;
  if (early && !givesWay(release, set)) yield `${what} before its deadline, ${deadline}`;

  const standby = blueGreen && !release.isWanted(set) && release.facts.spec.annotations[STANDBY];
  if (standby && size > 0 && size < release.podsOf(standby, Math.floor) && !release.givesWayToQuota(set))
    yield `law 4: ${hashOf(set)} shrinks to ${size}, below its standby size`;
}

const sumOf = ({ facts }: Release, count: (set) => number) =>
  facts.replicaSets.reduce((total, set) => total + count(set), 0);

/** Law 1: "A revision gains a share only with" its pods. So a former strategy's routes get theirs, beyond `maxSurge`. */
function routedPodsOf(release: Release) {
  const { course, now } = release.facts;
  const views = release.recent(STALL_MS);
  const formerly = course.specs.filter(
    ({ strategy }) => strategy?.blueGreen || strategy?.canary?.trafficRouting,
  );
  const pinned = views.some(({ selectors }) =>
    release.facts.replicaSets.some((set) => [...selectors.values()].some((one) => release.names(one, set))),
  );
  if (formerly.length === 0 || !(pinned || formerly.at(-1).until > now - STALL_MS)) return 0;
  const actives = formerly.map(({ strategy }) =>
    serviceId(course.namespace, strategy.blueGreen?.activeService),
  );
  const isActive = (set) =>
    views.some((view) => release.selectorsOn(set, view).some((id) => actives.includes(id)));
  const shareOf = (set) => (isActive(set) ? 1 : release.mainShareOf(set, views));
  const heldBy = (set) => Math.max(roundUp(shareOf(set) * release.replicas), Math.min(sizeOf(set), 1));
  return release.replicas + sumOf(release, heldBy);
}

function* unavailableBreaches(release: Release, what: string, lostOf: (available: number) => number, set) {
  const allowed = release.podsOf(release.canary?.maxUnavailable ?? '25%', Math.floor);
  const floor = release.replicas - (allowed || (release.maxSurge === 0 ? 1 : 0));
  // Law 5: "Any invocation may [...] stall", so pods lost while it planned may have been seen or not.
  const views = [(one) => release.leftOf(one), (one) => release.availableOf(one)];
  const left = views.map((count) =>
    lostOf(count(set)) > 0 ? sumOf(release, count) - lostOf(count(set)) : floor,
  );
  if (Math.max(...left) < floor)
    yield `law 2: ${what}, leaving ${left[0]} available where maxUnavailable asks for ${floor}`;
}

/** "At surge pace pods are the traffic, and `maxSurge` and `maxUnavailable` take this law's place." */
function* surgeBreaches(release: Release, set, size: number) {
  // The ReplicaSet controller removes unavailable pods first.
  if (size < sizeOf(set))
    return yield* unavailableBreaches(release, `${hashOf(set)} shrinks to ${size}`, (has) => has - size, set);
  const total = sumOf(release, sizeOf) - sizeOf(set) + size;
  // Law 8: "Stable follows `replicas` if its ReplicaSet can be written", though another's pods cannot be removed.
  const stuck = sumOf(release, (one) => (one !== set && release.facts.isRefused(one) ? sizeOf(one) : 0));
  const returns = release.facts.course.hasServed(set) && size <= release.replicas;
  const most = release.replicas + release.maxSurge + routedPodsOf(release) + (returns ? stuck : 0);
  if (total > most)
    yield `law 2: ${hashOf(set)} grows to ${size}, making ${total} pods where maxSurge allows ${most}`;
}

/** "`maxSurge` and `maxUnavailable` take this law's place": one replica and no surge leave no pod for a Service. */
const isCramped = (release: Release) => release.surges && release.replicas + release.maxSurge < 2;

/** For a write that takes `set`, as it was, to `size`. */
export function* resizeBreaches(release: Release, set, size: number) {
  if (release.surges) yield* surgeBreaches(release, set, size);
  // "A lower `spec.replicas` caps every revision at once."
  if (size >= sizeOf(set) || size >= release.replicas) return;
  // "keeps its pods": those that law 1 counts, which "are available and not terminating".
  if (release.leftOf(set) === 0) return;
  // "At surge pace pods are the traffic", and law 8 moves it "whatever else fails", the read of a canary Service too.
  const isExcused = (id: string) =>
    release.surges && release.isCheckSelector(id) && release.facts.isUnread(id);
  const selector = release
    .recent(release.settleMs)
    .flatMap((view) => release.selectorsOn(set, view))
    .find((id) => !isExcused(id));
  if (size === 0 && selector && !isCramped(release))
    yield `law 2: ${hashOf(set)} goes to 0 while a proxy may have ${selector} on it`;
  if (!release.surges) yield* drainBreaches(release, set, size);
}

/** For a write that takes away the pods of an experiment. */
export function* trialBreaches(release: Release, set) {
  if (
    release.replicas > 0 &&
    release.leftOf(set) > 0 &&
    release.mainShareOf(set, release.recent(release.settleMs)) > 0
  )
    yield `law 2: ${set.metadata.name} goes while a proxy may send it requests`;
}

/** For the eviction of an available pod, which `set` is about to lose. */
export function* evictionBreaches(release: Release, set) {
  const what = `a pod of ${hashOf(set)} is evicted`;
  if (release.surges) yield* unavailableBreaches(release, what, (has) => Math.min(1, has), set);
  const serving =
    release.mainShareOf(set) > 0 || release.selectorsOn(set).some((id) => release.isStableSelector(id));
  if (serving && release.availableOf(set) === 1 && release.replicas > 0 && !isCramped(release))
    yield `law 2: ${what}, the last that serves its traffic`;
}

/** "It is cleared before traffic returns, renewed when the target size falls, and otherwise never restarted." */
export function* deadlineBreaches(before, after) {
  const [was, is] = [before, after].map((set) => noteOf(set, DEADLINE));
  const sameTarget = (noteOf(before, DRAIN_TO) ?? '0') === (noteOf(after, DRAIN_TO) ?? '0');
  if (sameTarget && Date.parse(is) > Date.parse(was))
    yield `law 2: the deadline of ${hashOf(after)} is restarted, from ${was} to ${is}`;
}

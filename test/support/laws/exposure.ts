/** Law 7: no exposure past a closed gate. */

import type { Routing } from '../../../lib/local/traffic/routing.ts';
import { hasFailed } from './course.ts';
import { secondsOf } from './gates.ts';
import { above, hashOf, percent, roundUp, STALL_MS, sizeOf, versionOf } from './objects.ts';
import { mostOf, type Release } from './release.ts';

export function allowedOf({ facts: { course, plannedAt, now } }: Release, set) {
  return course.allowedOf(versionOf(set.spec.template), Math.min(Math.floor(plannedAt), now), now);
}

/** The freeze, window, approval or alarm that keeps a revision from any gain. "Abort, rollback and scaling go on." */
function guardOf(release: Release, set) {
  const { course, guards, spec, plannedAt, now } = release.facts;
  const returns = course.hasServed(set) && (course.mayHaveAborted || course.isLastToServe(set));
  if (!course.known || !release.isWanted(set) || hashOf(set) === course.shown.stableRS || returns)
    return undefined;
  return guards.closedOf(course, spec.version, Math.min(plannedAt, now), now);
}

/**
 * For an object that Sluice makes. "Approvals, freezes and alarms open first, then the hook runs, and only then are a
 * candidate's pods made". The hook runs "once for each revision", unless a run has failed or been deleted.
 */
export function* entryBreaches(release: Release, made) {
  const { course, spec, replicaSets, guards, plannedAt, now } = release.facts;
  if (!course.known) return;
  const hash = hashOf(made);
  const runs = course.hooksOf(hash);
  if (made.kind === 'ReplicaSet' && !course.versions.has(hash)) {
    const unhooked =
      spec.annotations['sluice/before-release'] && !runs.some(({ phase }) => phase === 'Successful');
    const closed = unhooked ? 'its hook' : guardOf(release, made);
    if (closed) yield `law 7: ${hash} is made past ${closed}`;
  }
  if (made.metadata.labels?.['rollout-type'] !== 'BeforeRelease') return;
  const closed = guards.closedOf(course, spec.version, Math.min(plannedAt, now), now);
  if (closed) yield `law 7: the hook of ${hash} runs past ${closed}`;
  if (
    runs.some((run) => !run.deleted && !hasFailed(run)) ||
    replicaSets.some((set) => hashOf(set) === hash && sizeOf(set) > 0)
  )
    yield `law 7: the hook of ${hash} runs again`;
}

/** What an alarm must end within a minute: "a release with traffic", or "a bake" with a revision to return to. */
export function stakeOf(release: Release) {
  const { course, spec, replicaSets, now } = release.facts;
  const { shown, promotion } = course;
  const set = replicaSets.find((one) => hashOf(one) === shown.currentPodHash);
  if (!set || shown.abort || !course.known || !release.isWanted(set)) return undefined;
  if (hashOf(set) !== shown.stableRS) {
    const exposed = release.leftOf(set) > 0 && (release.surges || release.mainShareOf(set) > 0);
    return exposed ? 'a release with traffic' : undefined;
  }
  // Status may show a promotion late.
  const endsAt = promotion?.at - 2 * STALL_MS + secondsOf(spec.annotations['sluice/bake'] ?? 0) * 1000;
  const former = replicaSets.some((one) => hashOf(one) === promotion?.from);
  return former && now + 60_000 < endsAt ? 'a bake' : undefined;
}

/** After a write that changed the routes from `before`. */
export function* exposureBreaches(release: Release, before: Routing) {
  const { routing } = release.facts.network;
  for (const entryPoint of routing.entryPoints.values()) {
    if (!release.isMain(entryPoint) || release.replicas === 0) continue;
    for (const set of release.facts.replicaSets) {
      // "never has more traffic": beside another revision, its part grows with its pods, and with no further write.
      const namedIn = (view: Routing) =>
        mostOf(view.entryPoints.get(entryPoint.id), [view], (one) => release.names(one, set));
      const share = namedIn(routing);
      if (share === 0) continue;
      const had = release.formerShareOf(set, entryPoint, [before]);
      const pinned = mostOf(entryPoint, [routing], (one) => release.pins(one, set));
      if (!above(pinned, had) && !above(share, Math.max(had, namedIn(before)))) continue;
      const guard = guardOf(release, set);
      if (guard) yield `law 7: ${hashOf(set)} gains on ${entryPoint.id} past ${guard}`;
      const allowed = allowedOf(release, set);
      // Law 2: "At surge pace pods are the traffic", and they are whole. A former router's route follows them.
      const rounded = release.surges ? roundUp(allowed * release.replicas) / release.replicas : allowed;
      if (above(share, rounded))
        yield `law 7: ${hashOf(set)} gets ${percent(share)} of ${entryPoint.id} where its gates allow ${percent(allowed)}`;
    }
  }
}

/** Its part of the pods that served when the writer read. */
function podShareOf(release: Release, set) {
  const { replicaSets, pods, plannedAt, now } = release.facts;
  const others = replicaSets.filter((other) => other !== set);
  const theirs = others.reduce((sum, other) => sum + pods.readyAt(other, Math.min(plannedAt, now) - 1000), 0);
  return sizeOf(set) / Math.max(1, sizeOf(set) + theirs);
}

/** Law 2: "At surge pace pods are the traffic". For a write that takes `set`, as it was, to `size`. */
export function* growthBreaches(release: Release, set, size: number) {
  if (size <= sizeOf(set)) return;
  // "scaling goes on": it keeps the part of `replicas` that it had under any spec, and the pods that its share needs.
  const least = Math.min(...release.facts.course.specs.map(({ replicas }) => replicas));
  const kept = Math.max(least === 0 ? 1 : sizeOf(set) / least, release.mainShareOf(set));
  const guard =
    size > roundUp(kept * release.replicas) + Number(!!release.facts.spec.restartAt) && guardOf(release, set);
  if (guard) yield `law 7: ${hashOf(set)} grows to ${size} past ${guard}`;
  if (!release.surges) return;
  // Law 1: "and at least one". So a restart makes a pod before it takes one.
  const lent = release.facts.spec.restartAt ? 1 : 0;
  // Law 1: "Capacity before traffic", for the share that a former strategy's route still gives it.
  const routed = release.mainShareOf(set);
  // "never has more traffic": a former stable that follows `replicas` with the share that it still has gains none.
  // Nor does a revision that alone has ready pods.
  const part = podShareOf(release, set);
  const has = release.facts.course.hasServed(set) || (part === 1 && release.leftOf(set) > 0) ? part : 0;
  const allowed = Math.max(allowedOf(release, set), routed, has);
  if (allowed < Infinity && size > roundUp(allowed * release.replicas) + lent)
    yield `law 7: ${hashOf(set)} grows to ${size} of ${release.replicas} pods where its gates allow ${percent(allowed)}`;
}

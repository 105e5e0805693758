/** Law 7: no exposure past a closed gate. */
import type { Routing } from '../../../lib/local/traffic/routing.ts';
import { above, hashOf, percent, roundUp, sizeOf, versionOf } from './objects.ts';
import { mostOf, type Release } from './release.ts';

export function allowedOf({ facts: { course, plannedAt, now } }: Release, set) {
  return course.allowedOf(versionOf(set.spec.template), Math.min(Math.floor(plannedAt), now), now);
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
      const allowed = allowedOf(release, set);
      if (above(share, allowed))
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
  if (!release.surges || size <= sizeOf(set)) return;
  // Law 1: "and at least one". So a restart makes a pod before it takes one.
  const lent = release.facts.spec.restartAt ? 1 : 0;
  // Law 1: "Capacity before traffic", for the share that a former strategy's route still gives it.
  const routed = release.mainShareOf(set);
  // "never has more traffic": a former stable that follows `replicas` with the share that it still has gains none.
  const has = release.facts.course.hasServed(set) ? podShareOf(release, set) : 0;
  const allowed = Math.max(allowedOf(release, set), routed, has);
  if (allowed < Infinity && size > roundUp(allowed * release.replicas) + lent)
    yield `law 7: ${hashOf(set)} grows to ${size} of ${release.replicas} pods where its gates allow ${percent(allowed)}`;
}

import { DEADLINE, DRAIN_TO } from '../../../lib/core/kube/keys.ts';
import type { ReplicaSet } from '../../../lib/core/kube/kube.ts';
import type { EntryPoint } from '../../../lib/local/traffic/entry-points.ts';
import type { Routing } from '../../../lib/local/traffic/routing.ts';
import { hashOf, type Release, roundUp } from './release.ts';

const percent = (share: number) => `${Math.round(share * 1000) / 10}%`;
const above = (a: number, b: number) => a > b + 1e-6;

/** An ALB path answers 503 until its first action is written, so that write takes requests from no pod. */
export const opens = ({ id, kind }: EntryPoint, before: Routing | undefined) =>
  kind === 'split' && id.startsWith('ingress/') && !before?.entryPoints.has(id);

/** An entry point's share for a revision under any mix of `views`. A new entry point is compared with the main ones. */
function mixedShare(release: Release, set: ReplicaSet, entryPoint: EntryPoint, views: Routing[]) {
  const versions = views.flatMap(({ entryPoints }) => entryPoints.get(entryPoint.id) ?? []);
  if (versions.length === 0) return release.isMain(entryPoint) ? release.mainShareOf(set, views, true) : 0;
  return Math.max(...versions.map((version) => release.shareOf(set, version, views, true)));
}

/** What is left of a need when traffic returns to stable: three quarters, or none if it leaves only dead pods. */
function eased(release: Release, set: ReplicaSet, need: number, losers: ReplicaSet[]) {
  const { network, leftOf } = release.facts;
  // With no surge, the pod that a Service keeps on the old revision takes the place of the new one's last.
  const cramped = release.surges && release.podsOf(release.canary.maxSurge ?? '25%', Math.ceil) === 0;
  if (cramped) need = Math.min(need, Math.max(1, release.facts.replicas - 1));
  if (!release.isStable(set) && release.decided.stable !== hashOf(set)) return need;
  if (losers.length > 0 && losers.every((loser) => leftOf(loser) === 0)) return 0;
  const served = network
    .routingsSince(0)
    .slice(0, -1)
    .some((view) =>
      [...view.entryPoints.values()].some((entryPoint) => release.shareOf(set, entryPoint, [view], true) > 0),
    );
  return served ? roundUp(need * 0.75) : need;
}

function* entryPointBreaches(release: Release, set: ReplicaSet, entryPoint: EntryPoint, earlier: Routing[]) {
  const { network, replicaSets, availableOf } = release.facts;
  const [before, after] = [earlier.slice(-1), [network.routing]];
  const views = [...earlier, ...after];
  // Shares that come only through a selector with no hash follow the pods, and cannot outrun them.
  const pinned = (within: Routing[]) =>
    Math.max(
      ...within.map(({ entryPoints }) => release.shareOf(set, entryPoints.get(entryPoint.id), within)),
    );
  const gainsNow = above(pinned(after), mixedShare(release, set, entryPoint, before));
  const gainsInMix = above(pinned(views), mixedShare(release, set, entryPoint, earlier));
  if (!gainsNow && !gainsInMix) return;

  const share = gainsInMix ? pinned(views) : pinned(after);
  const losers = replicaSets.filter((other) =>
    above(mixedShare(release, other, entryPoint, before), mixedShare(release, other, entryPoint, after)),
  );
  // Without a router, a split that Sluice has let go of is just another caller of the stable Service.
  const main = release.isMain(entryPoint) && (!release.surges || release.holdsMain);
  const full = main ? Math.max(1, release.needOf(set, share)) : 1;
  const need = release.isStable(set) && opens(entryPoint, before[0]) ? 0 : eased(release, set, full, losers);
  const mix = above(share, pinned(after)) ? ' behind a proxy that is late' : '';
  if (availableOf(set) < need) {
    yield `law 1: ${hashOf(set)} gets ${percent(share)} of ${entryPoint.id}${mix} with ${availableOf(set)} of ${need} pods`;
  }
  const { [DEADLINE]: deadline, [DRAIN_TO]: drainTo = 0 } = set.metadata.annotations ?? {};
  if (gainsNow && release.isMain(entryPoint) && deadline && Number(drainTo) < full) {
    yield `law 2: ${hashOf(set)} regains ${entryPoint.id} while it is due to shrink to ${drainTo} at ${deadline}`;
  }
}

/** A subset is no entry point, but may no more be left on a revision with no pods than a Service. */
function* subsetBreaches(release: Release, set: ReplicaSet, before: Routing | undefined) {
  const { network, replicaSets, availableOf } = release.facts;
  for (const id of release.selectorsOn(set, network.routing)) {
    const was = before?.selectors.get(id);
    if (!id.startsWith('subset/') || release.pins(was, set) || availableOf(set) > 0) continue;
    const losers = replicaSets.filter((other) => release.pins(was, other));
    if (eased(release, set, 1, losers) > 0)
      yield `law 1: ${id} moves to ${hashOf(set)}, which has no available pod`;
  }
}

/** Law 1, after a write to a route. */
export function* capacityBreaches(release: Release) {
  const { network, replicas, replicaSets } = release.facts;
  if (replicas === 0) return;
  const views = release.recent(release.settleMs);
  // With no settle time the window holds only the new value.
  const earlier = views.length > 1 ? views.slice(0, -1) : network.routingsSince(0).slice(-2, -1);
  for (const set of replicaSets) {
    if (release.selectorsOn(set, network.routing).length === 0 && release.mainShareOf(set, views) === 0)
      continue;
    for (const entryPoint of network.routing.entryPoints.values())
      yield* entryPointBreaches(release, set, entryPoint, earlier);
    yield* subsetBreaches(release, set, earlier.at(-1));
  }
}

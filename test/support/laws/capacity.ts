/** Law 1: capacity before traffic. */
import type { EntryPoint } from '../../../lib/local/traffic/entry-points.ts';
import type { Routing } from '../../../lib/local/traffic/routing.ts';
import { above, DEADLINE, DRAIN_TO, HASH, hashOf, noteOf, percent, roundUp, sizeOf } from './objects.ts';
import { mostOf, type Release } from './release.ts';

const isStableGone = ({ facts: { replicaSets, course } }: Release) =>
  !replicaSets.some((set) => hashOf(set) === course.shown.stableRS);

/** Traffic goes back to a revision that has been stable, and not forward to one that is being released. */
function isReturn(release: Release, set) {
  const { course } = release.facts;
  if (hashOf(set) === course.shown.stableRS) return true;
  // "a broken stable never blocks its fix": with its ReplicaSet gone, the fix is a revision that was stable before.
  if (isStableGone(release) && course.hasServed(set)) return true;
  return (
    course.hasServed(set) && (!release.isWanted(set) || course.mayHaveAborted || course.isLastToServe(set))
  );
}

/** "An abort or a rollback needs three quarters of that, rounded up, and nothing if the loser has no available pod." */
function eased(release: Release, set, need: number, losers, gone: boolean) {
  if (!isReturn(release, set)) return need;
  const isDead = (loser) => release.facts.pods.availableOf(loser, release.facts.now) === 0;
  if ((losers.length > 0 || gone) && losers.every(isDead)) return 0;
  // "so a broken stable never blocks its fix"
  return release.facts.course.mayHaveAborted || release.cannotGetPods(set) ? roundUp(need * 0.75) : need;
}

function needAt(release: Release, set, entryPoint: EntryPoint, share: number) {
  // "one is also enough for a preview, header or mirror route"
  if (!release.isMain(entryPoint) || release.facts.trials.includes(set)) return 1;
  // Law 2: "At surge pace pods are the traffic", so a revision's size is "its intended size".
  return Math.max(1, Math.min(release.needOf(set, share), release.surges ? sizeOf(set) : Infinity));
}

function* gainBreaches(release: Release, set, entryPoint: EntryPoint, earlier: Routing[]) {
  const { network, replicaSets, trials } = release.facts;
  const [before, after] = [earlier.slice(-1), [network.routing]];
  // "Capacity before traffic": a share through a selector with no hash follows the pods, and cannot outrun them.
  const pinned = (views: Routing[]) =>
    Math.max(
      ...views.map(({ entryPoints }) =>
        mostOf(entryPoints.get(entryPoint.id), views, (one) => release.pins(one, set)),
      ),
    );
  // "for `sluice/settle-seconds` after a change this law holds for every mix of the old and new values"
  const [now, mixed] = [pinned(after), pinned([...earlier, ...after])];
  if (mixed === 0) return;
  // "Only the gaining side is checked"
  const gainsNow = above(now, release.formerShareOf(set, entryPoint, before));
  const gainsInMix = above(mixed, release.formerShareOf(set, entryPoint, earlier));
  if (!gainsNow && !gainsInMix) return;

  const share = gainsInMix ? mixed : now;
  const losers = [...replicaSets, ...trials].filter((other) =>
    above(release.formerShareOf(other, entryPoint, before), release.formerShareOf(other, entryPoint, after)),
  );
  // "nothing if the loser has no available pod": its ReplicaSet may have been deleted, or another label rule it out.
  const isGone = (selector) =>
    selector.labels[HASH] && ![...replicaSets, ...trials].some((one) => release.pins(selector, one));
  const goneIn = (views: Routing[]) =>
    mostOf(views[0].entryPoints.get(entryPoint.id), views, (one) => Boolean(isGone(one)));
  const gone = above(goneIn(before), goneIn(after));
  const full = needAt(release, set, entryPoint, share);
  // An ALB path answers 503 until its first action is written: "nothing if the loser has no available pod".
  const opens = entryPoint.id.startsWith('ingress/') && !before[0]?.entryPoints.has(entryPoint.id);
  // Status may show a promotion late.
  const alone = replicaSets.every((other) => other === set || sizeOf(other) === 0);
  // "nothing if the loser has no available pod": a new split takes from nobody while no other revision has one.
  const unrivalled =
    !before[0]?.entryPoints.has(entryPoint.id) &&
    replicaSets.every((other) => other === set || release.leftOf(other) === 0);
  const free = (opens && (alone || isReturn(release, set))) || (unrivalled && !release.isWanted(set));
  const need = free && entryPoint.kind === 'split' ? 0 : eased(release, set, full, losers, gone);
  if (release.availableOf(set) < need) {
    const mix = above(share, now) ? ' behind a proxy that is late' : '';
    yield `law 1: ${hashOf(set)} gets ${percent(share)} of ${entryPoint.id}${mix} with ${release.availableOf(set)} of ${need} pods`;
  }
  const [deadline, drainTo = 0] = [noteOf(set, DEADLINE), noteOf(set, DRAIN_TO)];
  // Law 8: the way back "moves traffic [...] whatever else fails or is refused", the clearing of a deadline too.
  const uncleared = isReturn(release, set) && release.facts.isRefused(set);
  if (gainsNow && release.isMain(entryPoint) && deadline && !uncleared && Number(drainTo) < full)
    yield `law 2: ${hashOf(set)} regains ${entryPoint.id} while it is due to shrink to ${drainTo} at ${deadline}`;
}

/** After a write that changed the routes from `before`. */
export function* capacityBreaches(release: Release, before: Routing) {
  const { network, replicaSets, trials } = release.facts;
  // "unless `replicas` is 0"
  if (release.replicas === 0) return;
  const views = release.recent(release.settleMs);
  // With no settle time the window holds only the new value.
  const earlier = views.length > 1 ? views.slice(0, -1) : [before];
  const entryPoints = [...network.routing.entryPoints.values()];
  // "A selector that no request can reach may move at any time." A split's leg is judged by the split's weights.
  const legs = entryPoints.flatMap(({ kind, legs }) =>
    kind === 'split' ? legs.map((leg) => leg.selector) : [],
  );
  // An ALB's canary Service is no less a leg before the first action is written.
  const isLeg = (id: string) =>
    legs.includes(id) || (release.canary?.trafficRouting?.alb && release.isCheckSelector(id));
  const reachable = release.surges
    ? entryPoints
    : entryPoints.filter((one) => !isLeg(one.id) || release.isMain(one));
  for (const set of [...replicaSets, ...trials]) {
    for (const entryPoint of reachable) {
      // "no request can reach" an experiment's Service but through a split.
      if (entryPoint.kind === 'split' || !trials.includes(set))
        yield* gainBreaches(release, set, entryPoint, earlier);
    }
  }
}

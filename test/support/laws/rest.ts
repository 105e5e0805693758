/** What must have happened by the time that Sluice can do no more: law 8, and what laws 1 and 7 ask it to take back. */
import { allowedOf } from './exposure.ts';
import { above, DEADLINE, HASH, hashOf, noteOf, percent, roundUp, sizeOf } from './objects.ts';
import type { Release } from './release.ts';

/** What the cluster lets Sluice do. A kind is in lower case, as in the id of an entry point. */
export interface Access {
  reads(kind: string): boolean;
  writes(kind: string, name?: string): boolean;
}

const ROUTE_KINDS = /^(service|subset)\//;
const kindOf = (id: string) => id.split('/')[0].replace('subset', 'destinationrule');

/** Law 8: "if the route can be written and stable can serve". Law 1: "Count the pods". */
function canReturn(release: Release, stable, { id, legs }, access: Access) {
  const { routing } = release.facts.network;
  const selectors = legs.map(({ selector }) => selector).filter((one) => ROUTE_KINDS.test(one));
  const readable = ['pod', 'replicaset', kindOf(id), ...selectors.map(kindOf)].every(access.reads);
  // Where no leg leads to stable any more, a selector is part of the route that has to be written.
  const namedBy = (one) =>
    release.facts.replicaSets.filter((set) => release.names(routing.selectors.get(one), set));
  const leads = selectors.some((one) => namedBy(one).length === 1 && namedBy(one)[0] === stable);
  const writable = [id, ...(leads ? [] : selectors)].every((one) => access.writes(kindOf(one)));
  // Law 5: a write "waits until [its fences] bear the epoch's stamp", and a stalled shrink of stable would make this one unlawful.
  const mayShrink = release.canary?.dynamicStableScale || noteOf(stable, DEADLINE) || !leads;
  const fenced = !mayShrink || access.writes('replicaset', stable.metadata.name);
  return readable && writable && fenced && release.leftOf(stable) >= release.replicas;
}

function isReached({ facts: { network } }: Release, set) {
  const pods = [...network.routing.selectors.values()].flatMap((selector) => network.podsBehind(selector));
  return pods.some((pod) => hashOf(pod) === hashOf(set));
}

function* trafficBreaches(release: Release, stable, access: Access) {
  const { network, replicaSets, course } = release.facts;
  for (const set of replicaSets.filter((one) => one !== stable)) {
    const allowed = course.shown.abort || release.leftOf(set) === 0 ? 0 : allowedOf(release, set);
    const law = course.shown.abort
      ? 'law 8: after an abort,'
      : release.leftOf(set) === 0
        ? 'law 1: with no pod,'
        : 'law 7: past a closed gate,';
    if (release.surges) {
      // Law 2: "A revision that lost traffic keeps its pods". With no state, a selector that cannot be read may be on any.
      const unknown =
        course.stateLost && [...network.routing.selectors.keys()].some((id) => !access.reads(kindOf(id)));
      const movable =
        !unknown &&
        access.reads('pod') &&
        access.reads('replicaset') &&
        access.writes('replicaset') &&
        access.writes('service');
      // "if the route can be written": one that cannot be read is as last seen, whatever label has been added to it.
      const unseen = [...network.routing.selectors].some(
        ([id, { labels }]) => labels[HASH] === hashOf(set) && !access.reads(kindOf(id)),
      );
      if (
        course.shown.abort &&
        movable &&
        !unseen &&
        release.leftOf(stable) >= release.replicas &&
        isReached(release, set) &&
        release.selectorsOn(set).length === 0
      )
        yield `${law} ${hashOf(set)} keeps ${sizeOf(set)} pods that serve`;
      continue;
    }
    for (const entryPoint of network.routing.entryPoints.values()) {
      const share = release.isMain(entryPoint) ? release.shareOf(set, entryPoint, [network.routing]) : 0;
      if (above(share, allowed) && canReturn(release, stable, entryPoint, access))
        yield `${law} ${hashOf(set)} keeps ${percent(share)} of ${entryPoint.id}`;
    }
  }
}

export function* restBreaches(release: Release, access: Access) {
  const { replicaSets, course } = release.facts;
  const stable = replicaSets.find((set) => hashOf(set) === course.shown.stableRS);
  // "recorded if the Rollout can be written"
  if (!stable || release.replicas === 0 || !access.reads('rollout') || !access.writes('rollout')) return;
  yield* trafficBreaches(release, stable, access);
  // "Stable follows `replicas` if its ReplicaSet can be written."
  if (!access.reads('replicaset') || !access.writes('replicaset', stable.metadata.name)) return;
  // Law 2: at surge pace "`maxSurge` and `maxUnavailable`" bind it, and beside `dynamicStableScale` it follows its share.
  const alone = replicaSets.every((set) => set === stable || sizeOf(set) === 0);
  const share = release.canary?.dynamicStableScale ? release.mainShareOf(stable) : 1;
  const settled = course.shown.abort || course.shown.currentPodHash === course.shown.stableRS;
  const least = release.surges && !(alone && settled) ? 0 : roundUp(share * release.replicas);
  // Law 1: "and at least one". So a restart makes a pod before it takes one.
  const lent = release.facts.spec.restartAt ? 1 : 0;
  if (sizeOf(stable) < least || sizeOf(stable) > release.replicas + lent)
    yield `law 8: stable has size ${sizeOf(stable)} where replicas is ${release.replicas}`;
}

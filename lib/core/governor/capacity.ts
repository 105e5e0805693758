/** Law 1, stated once for every kind of route. */

import type { Hash } from '../kube/kube.ts';
import { isBounded } from '../model/intent.ts';
import { withHash } from '../model/revision.ts';
import {
  exceeds,
  podsFor,
  podsToReturn,
  type Route,
  type RouteValue,
  selectedBy,
  selecting,
} from '../model/route.ts';
import { isBusy } from './drain.ts';
import { type Demand, type Hold, isDead, isFixing, nameOf } from './observed.ts';
import { LAGGING, type Outlook, PRESENT, shareOf, wantedBy } from './shares.ts';

/** A revision would get more of the requests that enter at a route. */
export interface Gain {
  hash: Hash;
  entry: Route;
  share: number;
  /** They are all taken from rejected revisions that answer none. */
  rescue: boolean;
}

/** A route that cannot be read may already send the gainer its part of the requests. */
const doubting = (outlook: Outlook): Outlook => ({
  valuesOf: (route: Route): readonly RouteValue[] => [
    ...outlook.valuesOf(route),
    ...(route.unread ? route.live : []),
  ],
});

/** A leg in an overlap gives a revision only part of its requests, so weight that leaves it for that revision is a gain. */
const UNSHARED: Outlook = {
  valuesOf: ({ value }: Route): RouteValue[] => (selectedBy(value).length > 1 ? [] : [value]),
};

/** What giving a route this value would add, both as the other routes are and as a late proxy may have them. */
export function gainsOf(demand: Demand, route: Route, value: RouteValue): Gain[] {
  const { routes, revisions, intent } = demand;
  const selected = [value, ...[...routes.values()].map((one) => one.value)];
  const hashes = [...new Set(selected.flatMap(selectedBy).filter((hash) => hash && hash !== 'all'))];
  const dead = hashes.filter((hash) => hash !== intent.candidate && isDead(demand, intent, hash));
  // Until a split is made, its requests go to every pod. A broken stable that has them all needs it for its fix.
  const shared =
    route.bypassed &&
    (!isFixing(demand) || revisions.some(({ hash, ready }) => ready > 0 && hash !== intent.stable));
  // The end of an overlap gives the revision that stays all that the other had.
  const [left] = selectedBy(route.value).filter((hash) => !selectedBy(value).includes(hash));
  const from = shared ? selecting('all') : left ? selecting(left) : route.value;
  const overlapped = value.kind === 'split' && selected.some((one) => selectedBy(one).length > 1);
  return [PRESENT, LAGGING, ...(overlapped ? [UNSHARED] : [])].flatMap((outlook) => {
    const [before, after] = [
      wantedBy({ [route.id]: from }, outlook),
      wantedBy({ [route.id]: value }, outlook),
    ];
    return [...routes.values()].flatMap((entry) => {
      const rise = (hash: Hash): number =>
        shareOf(demand, hash, entry, after) - shareOf(demand, hash, entry, before);
      const gainers = hashes.filter((hash) => exceeds(rise(hash), 0));
      const rescued = gainers.length > 0 ? dead.reduce((sum, hash) => sum + Math.max(0, -rise(hash)), 0) : 0;
      return gainers.map((hash) => ({
        hash,
        entry,
        share: shareOf(demand, hash, entry, doubting(after)),
        rescue: !exceeds(rise(hash), rescued),
      }));
    });
  });
}

export function podsNeededFor(
  { intent, targets, health, revisions }: Demand,
  { hash, entry, share, rescue }: Gain,
): number {
  const { replicas, stable, candidate, pace, enough = Infinity } = intent;
  if (replicas === 0) return 0;
  if (hash === stable && rescue)
    return (intent.urgent || candidate !== undefined) && !selectedBy(entry.value).includes(hash) ? 0 : 1;
  const target = targets[hash] ?? 0;
  // One pod would be lawful behind a preview or canary Service, but it may carry real traffic.
  if (entry.role === 'preview' || entry.role === 'canary')
    return Math.max(1, hash === candidate && !isBounded(pace) ? Math.min(target, enough) : 0);
  // With no surge, the pod that this selector holds takes the place of the last one that it waits for.
  const cramped = pace.kind === 'surge' && pace.maxSurge === 0 && entry.value.kind === 'selector';
  const room = cramped && (withHash(revisions, hash)?.size ?? 0) < replicas ? replicas - 1 : replicas;
  // With no other revision, the requests come from pods that are not ours, such as a Deployment's, and can stay there.
  const rival = revisions.some((other) => other.hash !== hash && other.size > 0);
  const urgent = hash === stable && rival && (intent.urgent || health !== 'sound');
  const pods = Math.min(target, podsFor(share, replicas));
  return Math.max(1, Math.min(room, urgent ? podsToReturn(pods) : pods));
}

/** Undefined once the revision has that many available pods. A broken stable never blocks its fix. */
export function lackOf(demand: Demand, hash: Hash, pods: number): Hold | undefined {
  const {
    available = 0,
    failure,
    problem,
    unreadySince,
    availableAt,
  } = withHash(demand.revisions, hash) ?? {};
  if (available >= pods) return undefined;
  const blocking = hash !== demand.intent.stable || !isFixing(demand);
  const count = `${nameOf(demand, hash)} has ${available} of ${Math.max(pods, demand.targets[hash] ?? 0)} pods`;
  if (!failure)
    return {
      kind: 'pods',
      message: problem ? `${count} (${problem})` : count,
      since: unreadySince,
      until: availableAt,
      blocking,
    };
  const remedy = failure.quota ? "raise the namespace's quota, or free some of it" : undefined;
  return {
    kind: failure.quota ? 'quota' : 'refused',
    message: `${count}: ${failure.message}`,
    remedy,
    blocking,
  };
}

/** Why law 1 forbids a gain for now, if it does. */
export function objectionTo(demand: Demand, gain: Gain): Hold | undefined {
  const { hash, entry } = gain;
  const { size = 0, surplus } = withHash(demand.revisions, hash) ?? {};
  const target = demand.targets[hash] ?? 0;
  const { stable, candidate } = demand.intent;
  // The way back does not wait. A retry that finds stable with 2 pods and 0%, and wants 1 and 50%, is not that.
  const returning = hash === stable && (candidate === undefined || gain.rescue);
  // Two splits at 100% and 0% would each wait for the other's loser to shrink. But with a sound stable, a former
  // strategy's routes wait for none of this one's.
  const isApart = entry.named && demand.health === 'sound';
  const mayWait = [...demand.routes.values()].filter(({ named }) => named || !isApart);
  const shrinks =
    !returning && ((surplus && hash !== stable) || (size > target && !isBusy(demand, hash, target, mayWait)));
  if (shrinks && entry.role === 'main' && demand.intent.pace.kind === 'drain')
    return {
      kind: 'pods',
      message: `${nameOf(demand, hash)} shrinks before it gains traffic`,
      blocking: true,
    };
  return lackOf(demand, hash, podsNeededFor(demand, gain));
}

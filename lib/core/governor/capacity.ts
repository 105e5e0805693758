import type { Hash } from '../kube/kube.ts';
import { withHash } from '../model/revision.ts';
import { podsFor, podsToReturn, type Route } from '../model/route.ts';
import { type Demand, type Hold, nameOf } from './observed.ts';

export const availableOf = ({ revisions }: Demand, hash: string): number =>
  withHash(revisions, hash)?.available ?? 0;

/** Law 1: the available pods with which a revision may gain a share. */
export function podsToGain(demand: Demand, hash: Hash, share: number, loserServes: boolean): number {
  const { replicas, stable } = demand.intent;
  if (replicas === 0) return 0;
  const pods = Math.max(1, Math.min(demand.targets[hash] ?? 0, podsFor(share, replicas)));
  if (hash !== stable) return pods;
  return loserServes ? podsToReturn(pods) : 0;
}

/** The largest weight that a revision's available pods carry in full. */
export const weightCarriedBy = (demand: Demand, hash: Hash, total: number): number =>
  Math.floor((availableOf(demand, hash) * total) / demand.intent.replicas) / total;

/** Undefined once the revision has that many available pods. A broken stable never blocks its fix. */
export function lackOf(demand: Demand, hash: Hash, pods: number): Hold | undefined {
  const revision = withHash(demand.revisions, hash);
  const available = revision?.available ?? 0;
  if (available >= pods) return undefined;
  const { stable, candidate } = demand.intent;
  const blocking = !(hash === stable && demand.broken && candidate !== undefined);
  const count = `${nameOf(demand, hash)} has ${available} of ${Math.max(pods, demand.targets[hash] ?? 0)} pods`;
  if (revision?.failure) {
    const { message, quota } = revision.failure;
    const remedy = quota ? "raise the namespace's quota, or free some of it" : undefined;
    return { kind: quota ? 'quota' : 'refused', message: `${count}: ${message}`, remedy, blocking };
  }
  const message = revision?.problem ? `${count} (${revision.problem})` : count;
  return { kind: 'pods', message, since: revision?.unreadySince, until: revision?.availableAt, blocking };
}

/** Pods count for nothing behind a selector whose other labels rule them out. */
export function labelMismatchOf(
  { intent: { candidate } }: Demand,
  { labelMismatches }: Route,
  hash: Hash,
): Hold | undefined {
  const message = labelMismatches?.[hash];
  const remedy = 'take that label out of the selector';
  return message
    ? { kind: 'route', message, remedy, blocking: candidate === undefined || hash === candidate }
    : undefined;
}

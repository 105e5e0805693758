import type { Hash } from '../kube/kube.ts';
import { withHash } from '../model/revision.ts';
import { exceeds, isReadable, type Route, selecting, targetOf, weightsOf } from '../model/route.ts';
import { availableOf, labelMismatchOf, lackOf, podsToGain } from './capacity.ts';
import { type Demand, type Hold, nameOf, type Steering } from './observed.ts';
import { isOnTarget, parksOnCanaryLeg } from './parking.ts';
import { loadOf } from './shares.ts';

/** A header or mirror route is taken away before its selector moves, as weight is. */
const leadsTo = ({ live, fading }: Route, { id }: Route): boolean =>
  [...live, ...fading].some((value) => value.kind === 'match' && value.to === id);

/** Whether a selector should wait for a split to take its weight elsewhere. */
function waitsForParking(demand: Demand, split: Route, selector: Route, to: Hash): boolean {
  const from = targetOf(selector.value) ?? '';
  if (!split.legs || loadOf(split, selector) === 0) return false;
  if (split.legs.stableLeg === selector.id) {
    // No more weight can be parked on a leg that is itself waiting to move.
    const stuck =
      (weightsOf(split.value)[selector.id] ?? 0) > 0 &&
      !isOnTarget(demand, demand.intent, split.legs.canaryLeg);
    return (
      availableOf(demand, from) > 0 &&
      !split.contested &&
      !stuck &&
      parksOnCanaryLeg(demand, demand.intent, split)
    );
  }
  const stableLeg = demand.routes.get(split.legs.stableLeg);
  const [has = 0, meant = 0] = [split.value, demand.intent.routes[split.id]].map(
    (value) => weightsOf(value)[selector.id],
  );
  const intended = !exceeds(loadOf(split, selector), meant);
  // With no hash it already reaches its target, and is pinned at once unless that would overload a candidate.
  if (from === 'all' && (intended || to === demand.intent.stable)) return false;
  // Weight that a broken stable cannot take back goes straight to a candidate that is meant to have that much.
  const stranded = demand.broken && to === demand.intent.candidate && has > 0 && intended;
  return stableLeg !== undefined && isReadable(stableLeg) && !stranded;
}

function podsToSelect(demand: Demand, selector: Route, to: Hash): number {
  const { intent, revisions, routes, targets } = demand;
  const from = targetOf(selector.value) ?? '';
  const whole = selector.role === 'main' || selector.role === 'stable';
  const share = whole ? 1 : Math.max(...[...routes.values()].map((split) => loadOf(split, selector)));
  const others = revisions.filter(({ hash, size }) => hash !== to && size > 0);
  // Without a hash it may be selecting pods that are not ours, such as a Deployment's that the Rollout replaces.
  if (from === 'all' && others.length === 0)
    return whole ? Math.min(targets[to] ?? 0, intent.replicas) : Math.min(1, intent.replicas);
  const loserServes = from === 'all' || availableOf(demand, from) > 0;
  const pods = podsToGain(demand, to, share, loserServes);
  if (intent.pace.kind === 'surge') {
    // With no surge, the pod that this selector holds takes the place of the last one that it waits for.
    return intent.pace.maxSurge > 0 ? pods : Math.min(pods, Math.max(1, intent.replicas - 1));
  }
  // One pod would be lawful, but a preview may carry real traffic.
  return whole || to !== intent.candidate
    ? pods
    : Math.max(pods, Math.min(targets[to] ?? 0, intent.enough ?? Infinity));
}

function moveTo(demand: Demand, selector: Route, to: Hash): Steering {
  if (targetOf(selector.value) === to) return { value: selector.value };
  if (demand.yielding.has(to)) return {};
  const loaded = [...demand.routes.values()].find(
    (route) => leadsTo(route, selector) || waitsForParking(demand, route, selector, to),
  );
  if (loaded) {
    const message = `${selector.id} moves once no proxy sends it traffic`;
    return { hold: { kind: 'settle', message, until: loaded.settlesAt, blocking: true } };
  }
  const hold =
    labelMismatchOf(demand, selector, to) ?? lackOf(demand, to, podsToSelect(demand, selector, to));
  if (hold) return { hold };
  return {
    value: selecting(to),
    reason: `${nameOf(demand, to)} has ${availableOf(demand, to)} pods available`,
  };
}

/** When a selector must stop waiting for its target, so that the revision it is on can go. */
function leavesAt(demand: Demand, { role, value }: Route): number | undefined {
  const from = targetOf(value) ?? '';
  if (from === 'all' || (demand.targets[from] ?? 0) > 0) return undefined;
  if (demand.yielding.has(from) && (role === 'canary' || role === 'preview')) return demand.now;
  const { pace, stable } = demand.intent;
  // Replicas 1, maxSurge 1: two outgoing revisions each keep 1 pod for a Service, which fills both places, and the
  // candidate that those Services wait for can never start. So a Service gives up its revision for stable.
  if (pace.kind === 'surge' && from !== stable && availableOf(demand, stable) >= availableOf(demand, from))
    return demand.now;
  if (role !== 'canary') return undefined;
  const revision = withHash(demand.revisions, from);
  if (pace.kind === 'surge' || !revision?.size) return demand.now;
  return revision.deadline && revision.deadline.at - (demand.settleSeconds + 1) * 1000;
}

export function steerSelector(demand: Demand, selector: Route, to: Hash): Steering {
  const direct = moveTo(demand, selector, to);
  const leaveAt = direct.value ? undefined : leavesAt(demand, selector);
  if (leaveAt === undefined) return direct;
  if (leaveAt <= demand.now) return { ...moveTo(demand, selector, demand.intent.stable), hold: direct.hold };
  const hold: Hold | undefined = direct.hold && {
    ...direct.hold,
    until: Math.min(direct.hold.until ?? leaveAt, leaveAt),
  };
  return { hold };
}

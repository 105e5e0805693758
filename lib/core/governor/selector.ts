import type { Hash } from '../kube/kube.ts';
import { withHash } from '../model/revision.ts';
import { exceeds, isReadable, type Route, selecting, targetOf, weightsOf } from '../model/route.ts';
import { availableOf, lackOf, misfitOf, podsToGain } from './capacity.ts';
import { isOnTarget, parksAway } from './parking.ts';
import { type Hold, nameOf, type Scene, type Steering } from './scene.ts';
import { loadOf } from './shares.ts';

/** A header or mirror route is taken away before its selector moves, as weight is. */
const leadsTo = ({ live, fading }: Route, { id }: Route): boolean =>
  [...live, ...fading].some((value) => value.kind === 'match' && value.to === id);

/** Whether a selector should wait for a split to take its weight elsewhere. */
function waitsForParking(scene: Scene, split: Route, selector: Route, to: Hash): boolean {
  const from = targetOf(selector.value) ?? '';
  if (!split.legs || loadOf(split, selector) === 0) return false;
  if (split.legs.home === selector.id) {
    // No more weight can be parked on a leg that is itself waiting to move.
    const stuck =
      (weightsOf(split.value)[selector.id] ?? 0) > 0 && !isOnTarget(scene, scene.intent, split.legs.away);
    return (
      availableOf(scene, from) > 0 && !split.contested && !stuck && parksAway(scene, scene.intent, split)
    );
  }
  const home = scene.routes.get(split.legs.home);
  const [has = 0, meant = 0] = [split.value, scene.intent.routes[split.id]].map(
    (value) => weightsOf(value)[selector.id],
  );
  const intended = !exceeds(loadOf(split, selector), meant);
  // With no hash it already reaches its target, and is pinned at once unless that would overload a candidate.
  if (from === 'all' && (intended || to === scene.intent.stable)) return false;
  // Weight that a broken stable cannot take back goes straight to a candidate that is meant to have that much.
  const stranded = scene.broken && to === scene.intent.candidate && has > 0 && intended;
  return home !== undefined && isReadable(home) && !stranded;
}

function podsToSelect(scene: Scene, selector: Route, to: Hash): number {
  const { intent, revisions, routes, targets } = scene;
  const from = targetOf(selector.value) ?? '';
  const whole = selector.role === 'main' || selector.role === 'stable';
  const share = whole ? 1 : Math.max(...[...routes.values()].map((split) => loadOf(split, selector)));
  const others = revisions.filter(({ hash, size }) => hash !== to && size > 0);
  // Without a hash it may be selecting pods that are not ours, such as a Deployment's that the Rollout replaces.
  if (from === 'all' && others.length === 0)
    return whole ? Math.min(targets[to] ?? 0, intent.replicas) : Math.min(1, intent.replicas);
  const loserServes = from === 'all' || availableOf(scene, from) > 0;
  const pods = podsToGain(scene, to, share, loserServes);
  if (intent.pace.kind === 'surge') {
    // With no surge, the pod that this selector holds takes the place of the last one that it waits for.
    return intent.pace.maxSurge > 0 ? pods : Math.min(pods, Math.max(1, intent.replicas - 1));
  }
  // One pod would be lawful, but a preview may carry real traffic.
  return whole || to !== intent.candidate
    ? pods
    : Math.max(pods, Math.min(targets[to] ?? 0, intent.enough ?? Infinity));
}

function moveTo(scene: Scene, selector: Route, to: Hash): Steering {
  if (targetOf(selector.value) === to) return { value: selector.value };
  if (scene.yielding.has(to)) return {};
  const loaded = [...scene.routes.values()].find(
    (route) => leadsTo(route, selector) || waitsForParking(scene, route, selector, to),
  );
  if (loaded) {
    const message = `${selector.id} moves once no proxy sends it traffic`;
    return { hold: { kind: 'settle', message, until: loaded.settlesAt, blocking: true } };
  }
  const hold = misfitOf(scene, selector, to) ?? lackOf(scene, to, podsToSelect(scene, selector, to));
  if (hold) return { hold };
  return {
    value: selecting(to),
    reason: `${nameOf(scene, to)} has ${availableOf(scene, to)} pods available`,
  };
}

/** When a selector must stop waiting for its target, so that the revision it is on can go. */
function leavesAt(scene: Scene, { role, value }: Route): number | undefined {
  const from = targetOf(value) ?? '';
  if (from === 'all' || (scene.targets[from] ?? 0) > 0) return undefined;
  if (scene.yielding.has(from) && (role === 'canary' || role === 'preview')) return scene.now;
  const { pace, stable } = scene.intent;
  // Two outgoing revisions that each keep a pod for a Service may leave the candidate no room to start.
  if (pace.kind === 'surge' && from !== stable && availableOf(scene, stable) >= availableOf(scene, from))
    return scene.now;
  if (role !== 'canary') return undefined;
  const revision = withHash(scene.revisions, from);
  if (pace.kind === 'surge' || !revision?.size) return scene.now;
  return revision.deadline && revision.deadline.at - (scene.settleSeconds + 1) * 1000;
}

export function steerSelector(scene: Scene, selector: Route, to: Hash): Steering {
  const direct = moveTo(scene, selector, to);
  const leaveAt = direct.value ? undefined : leavesAt(scene, selector);
  if (leaveAt === undefined) return direct;
  if (leaveAt <= scene.now) return { ...moveTo(scene, selector, scene.intent.stable), hold: direct.hold };
  const hold: Hold | undefined = direct.hold && {
    ...direct.hold,
    until: Math.min(direct.hold.until ?? leaveAt, leaveAt),
  };
  return { hold };
}

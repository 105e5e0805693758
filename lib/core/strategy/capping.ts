/** A stage's intent under a closed guard: the candidate keeps the pods and the traffic that it has, and gains none. */
import type { Observed } from '../governor/observed.ts';
import { LIVE, mainShareOf, PRESENT, shareOf } from '../governor/shares.ts';
import type { Hash } from '../kube/kube.ts';
import type { Intent } from '../model/intent.ts';
import { keptSize, withHash } from '../model/revision.ts';
import {
  exceeds,
  podsFor,
  type Route,
  type RouteValue,
  sameValue,
  selecting,
  weightsOf,
} from '../model/route.ts';

function cappedValue(
  observed: Observed,
  { stable }: Intent,
  candidate: Hash,
  route: Route,
  wanted: RouteValue,
): RouteValue {
  if (wanted.kind === 'match')
    return shareOf(observed, candidate, route, PRESENT) > 0 || !wanted.to ? wanted : { kind: 'match' };
  if (wanted.kind === 'selector') {
    const serves = route.role === 'main' || route.role === 'stable';
    const gains = serves && wanted.to === candidate && !sameValue(route.value, wanted);
    return gains ? selecting(stable) : wanted;
  }
  const { stableLeg = '', canaryLeg } = route.legs ?? {};
  // Any other leg is an experiment's, which runs the candidate's template too.
  const hasOn = (leg: string): number =>
    leg === canaryLeg ? shareOf(observed, candidate, route, PRESENT) : (weightsOf(route.value)[leg] ?? 0);
  const others = Object.entries(wanted.weights).filter(([leg]) => leg !== stableLeg);
  if (!others.some(([leg, weight]) => exceeds(weight, hasOn(leg)))) return wanted;
  const kept = others.map(([leg, weight]) => [leg, Math.min(weight, hasOn(leg))] as const);
  const rest = kept.reduce((left, [, weight]) => left - weight, 1);
  return { kind: 'split', weights: { ...Object.fromEntries(kept), [stableLeg]: Math.max(0, rest) } };
}

/** Undefined if the intent asks for nothing more than the candidate has. */
export function cappedIntent(observed: Observed, intent: Intent, candidate: Hash): Intent | undefined {
  const { replicas, stable, sizes, pace } = intent;
  const routes = Object.entries(intent.routes).map(([id, wanted]) => {
    const route = observed.routes.get(id);
    return [id, route ? cappedValue(observed, intent, candidate, route, wanted) : wanted] as const;
  });
  const revision = withHash(observed.revisions, candidate);
  // Its pods follow `replicas` with the share that it has. With no router they are that share.
  const part =
    pace.kind === 'surge' && revision?.sizedFor ? (revision.size * replicas) / revision.sizedFor : undefined;
  const has =
    part === undefined
      ? Math.max(keptSize(revision, replicas), podsFor(mainShareOf(observed, candidate, LIVE), replicas))
      : Math.max(Math.min(1, Math.ceil(part)), Math.floor(part));
  const size = Math.min(sizes[candidate] ?? 0, has);
  const rerouted = routes.some(([id, value]) => value !== intent.routes[id]);
  if (!rerouted && size === (sizes[candidate] ?? 0)) return undefined;
  const rest = pace.kind === 'surge' ? replicas - size : 0;
  return {
    ...intent,
    serving: rerouted || pace.kind === 'surge' ? stable : intent.serving,
    routes: Object.fromEntries(routes),
    sizes: { ...sizes, [candidate]: size, [stable]: Math.max(sizes[stable] ?? 0, rest) },
  };
}

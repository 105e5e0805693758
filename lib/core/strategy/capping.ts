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
    // Whatever its role, for an edit to the strategy can call the Service that users reach a preview.
    const gains = wanted.to === candidate && !sameValue(route.value, wanted);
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

/** With no router, pods are the shares. These are the sizes that keep them at `replicas`, rounded in stable's favour. */
function podSharesOf(
  { revisions }: Observed,
  { replicas, stable }: Intent,
  candidate: Hash,
): { candidate: number; stable: number } | undefined {
  if (!withHash(revisions, candidate)?.sizedFor) return undefined;
  function scaled(hash: Hash): { pods: number; exact: boolean } {
    const { size = 0, sizedFor } = withHash(revisions, hash) ?? {};
    return { pods: (size * replicas) / (sizedFor || replicas || 1), exact: sizedFor === replicas };
  }
  const [own, other] = [scaled(candidate), scaled(stable)];
  // One pod beside one, for `replicas: 1`, is a half and not the whole.
  const excess = Math.max(1, (own.pods + other.pods) / (replicas || 1));
  const [part, rest] = [own, other].map(({ pods, exact }) => (exact ? pods : pods / excess)) as [
    number,
    number,
  ];
  return { candidate: Math.max(Math.min(1, Math.ceil(part)), Math.floor(part)), stable: Math.ceil(rest) };
}

/** Undefined if the intent asks for nothing more than the candidate has. */
export function cappedIntent(observed: Observed, intent: Intent, candidate: Hash): Intent | undefined {
  const { replicas, stable, sizes, pace } = intent;
  const routes = Object.entries(intent.routes).map(([id, wanted]) => {
    const route = observed.routes.get(id);
    return [id, route ? cappedValue(observed, intent, candidate, route, wanted) : wanted] as const;
  });
  const revision = withHash(observed.revisions, candidate);
  const pods = pace.kind === 'surge' ? podSharesOf(observed, intent, candidate) : undefined;
  // Its pods follow `replicas` with the share that it has.
  const has =
    pods?.candidate ??
    Math.max(keptSize(revision, replicas), podsFor(mainShareOf(observed, candidate, LIVE), replicas));
  const size = Math.min(sizes[candidate] ?? 0, has);
  // It would gain as much from each pod that stable lost.
  const rest =
    pace.kind === 'surge'
      ? Math.max(replicas - size, Math.min(pods?.stable ?? 0, Math.max(1, replicas + pace.maxSurge - size)))
      : 0;
  const rerouted = routes.some(([id, value]) => value !== intent.routes[id]);
  const crowds = size > 0 && rest > (sizes[stable] ?? 0);
  if (!rerouted && !crowds && size === (sizes[candidate] ?? 0)) return undefined;
  return {
    ...intent,
    serving: rerouted || pace.kind === 'surge' ? stable : intent.serving,
    routes: Object.fromEntries(routes),
    sizes: { ...sizes, [candidate]: size, [stable]: Math.max(sizes[stable] ?? 0, rest) },
  };
}

import type { Canary, SetCanaryScale } from '../api/rollout.ts';
import { podsFor } from '../model/route.ts';
import { surgePace } from './pace.ts';

export interface Sizes {
  candidate: number;
  stable: number;
}

/** Without a router, pods are the weight: the pair of sizes that comes nearest to it, in Argo's order of preference. */
export function nearestSizes(replicas: number, weight: number, maySurge: boolean): Sizes {
  if (replicas === 0) return { candidate: 0, stable: 0 };
  const exact = (replicas * weight) / 100;
  const [up, down] = [Math.ceil(exact), Math.floor(exact)];
  const mayEmpty = weight === 0 || weight === 100 || (replicas === 1 && !maySurge);
  const roundsDown = (total: number): boolean => (total * weight) % 100 !== 50 && (down > 0 || mayEmpty);
  const options = [
    { candidate: up, total: replicas, allowed: up < replicas || mayEmpty },
    { candidate: down, total: replicas, allowed: roundsDown(replicas) },
    { candidate: up, total: replicas + 1, allowed: maySurge },
    { candidate: down, total: replicas + 1, allowed: maySurge && roundsDown(replicas + 1) },
  ].filter(({ allowed }) => allowed);
  const error = ({ candidate, total }: (typeof options)[number]): number =>
    Math.abs((candidate * 100) / total - weight);
  const [best = { candidate: down, total: replicas }] = options.toSorted((a, b) => error(a) - error(b));
  return { candidate: best.candidate, stable: best.total - best.candidate };
}

function surgeSizes(spec: Canary, replicas: number, weight: number): Sizes {
  const { maxSurge } = surgePace(spec, replicas);
  const sizes = nearestSizes(replicas, weight, maxSurge > 0);
  if (sizes.stable > 0 || !spec.stableService || replicas === 0 || replicas + maxSurge < 2) return sizes;
  // The stable Service selects stable until the promotion, and so needs a pod.
  return { candidate: Math.min(sizes.candidate, replicas + maxSurge - 1), stable: 1 };
}

function routedSizes(
  spec: Canary,
  replicas: number,
  weight: number,
  scale: SetCanaryScale | undefined,
  rules: object,
): Sizes {
  if (replicas === 0) return { candidate: 0, stable: 0 };
  const total = spec.trafficRouting?.maxTrafficWeight ?? 100;
  const sizeFor = (part: number): number =>
    part > 0
      ? Math.max(podsFor(part / total, replicas), Math.min(spec.minPodsPerReplicaSet ?? 0, replicas))
      : 0;
  const asked = scale?.replicas ?? sizeFor(scale?.weight ?? weight);
  // Whatever has weight or a header or mirror route, or is selected by the stable Service, needs a pod.
  return {
    candidate: weight > 0 || Object.keys(rules).length > 0 ? Math.max(1, asked) : asked,
    stable: spec.dynamicStableScale ? Math.max(1, sizeFor(total - weight)) : replicas,
  };
}

/** `rules` are the header and mirror routes in force, by name. */
export function sizesAt(
  spec: Canary,
  replicas: number,
  weight: number,
  scale?: SetCanaryScale,
  rules: object = {},
): Sizes {
  return spec.trafficRouting
    ? routedSizes(spec, replicas, weight, scale, rules)
    : surgeSizes(spec, replicas, weight);
}

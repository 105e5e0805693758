import type { Canary } from '../api/rollout.ts';
import type { Hash } from '../kube/kube.ts';
import type { Intent, Pace } from '../model/intent.ts';
import { type Role, type RouteId, type RouteValue, selecting, serviceRoute } from '../model/route.ts';
import type { RouteRef } from '../routers/router.ts';
import { type Sizes, sizesAt } from './canary-sizes.ts';
import { type Setting, settingsOf } from './canary-steps.ts';
import { afterAbort, drainPace, surgePace } from './pace.ts';
import type { Release, Stage, Strategy } from './strategy.ts';

export function canaryRoles(
  { stableService, pingPong }: Canary,
  { routeRefs, pong }: Pick<Release, 'routeRefs' | 'pong'>,
): Record<RouteId, Role> {
  const pair = pingPong ? [pingPong.pingService, pingPong.pongService].map(serviceRoute) : [];
  const stableLegs = [
    serviceRoute(stableService ?? ''),
    pair[Number(pong)],
    ...routeRefs.map(({ legs }) => legs?.[0]).filter((leg) => !pair.includes(leg ?? '')),
  ];
  const roleOf = ({ id, kind }: RouteRef): Role => {
    if (kind === 'selector') return stableLegs.includes(id) ? 'stable' : 'canary';
    return kind === 'split' ? 'main' : 'preview';
  };
  return Object.fromEntries(routeRefs.map((routeRef) => [routeRef.id, roleOf(routeRef)]));
}

function paceOf(spec: Canary, replicas: number): Pace {
  if (!spec.trafficRouting) return surgePace(spec, replicas);
  const partialSeconds = spec.dynamicStableScale ? spec.scaleDownDelaySeconds : undefined;
  // Weights are whole numbers. 1 pod of 8 carries 12%, and the other 88% need all 8, so that takes a surge of 2.
  const total = spec.trafficRouting.maxTrafficWeight ?? 100;
  const least = total % replicas === 0 ? 1 : Math.ceil(replicas / total) + 1;
  const bounded = spec.dynamicStableScale && spec.maxSurge !== undefined;
  const most = bounded ? replicas + Math.max(least, surgePace(spec, replicas).maxSurge) : undefined;
  return { ...drainPace(spec), partialSeconds: partialSeconds ?? undefined, most };
}

function enoughOf({ replicaProgressThreshold: threshold }: Canary, size: number): number | undefined {
  if (!threshold) return undefined;
  return Math.max(1, threshold.type === 'Pods' ? threshold.value : Math.ceil((size * threshold.value) / 100));
}

/** Law 3: a size is not lowered for steps that take no time, if a later one of them would raise it again. */
function lookingAhead(sizes: readonly Sizes[], settings: readonly Setting[], release: Release): Sizes[] {
  let ahead: Sizes = { candidate: 0, stable: 0 };
  const looked = sizes.toReversed().map((own, fromEnd) => {
    const gate = settings.at(-1 - fromEnd)?.gate;
    const instant = gate?.kind === 'ready' || (gate?.kind === 'pause' && gate.seconds === 0);
    const most = (side: keyof Sizes): number => Math.max(own[side], instant ? ahead[side] : 0);
    ahead = { candidate: most('candidate'), stable: most('stable') };
    const size = (side: keyof Sizes): number =>
      Math.max(own[side], Math.min(ahead[side], release.kept(release[side])));
    return { candidate: size('candidate'), stable: size('stable') };
  });
  return looked.reverse();
}

/**
 * Without a router only the candidate looks ahead, and the pods that it keeps take the place of stable's. Replicas 4,
 * maxSurge 1, a candidate that has 3 pods, and steps of 25 then 75: the first step asks for 1 and 3, but the candidate
 * keeps its 3, and 3 + 3 would be past maxSurge. So stable gets 1, or what the next step wants if that is more.
 */
function withinSurge(asked: readonly Sizes[], ahead: readonly Sizes[], most: number): Sizes[] {
  const sizes = [...asked];
  for (const [index, own] of [...asked.entries()].reverse()) {
    const candidate = ahead[index]?.candidate ?? 0;
    if (candidate <= own.candidate) continue;
    const wanted = Math.max(own.stable + own.candidate - candidate, sizes[index + 1]?.stable ?? 0);
    sizes[index] = { candidate, stable: Math.min(wanted, own.stable, most - candidate) };
  }
  return sizes;
}

export function canaryStrategy(spec: Canary, release: Release): Strategy {
  const { replicas, stable, candidate, routeRefs } = release;
  const total = spec.trafficRouting?.maxTrafficWeight ?? 100;
  const roles = canaryRoles(spec, release);
  const pace = paceOf(spec, replicas);

  function intentOf(
    sizes: Sizes,
    weight: number,
    rules: Setting['rules'] = {},
    serving: Hash = stable,
  ): Intent {
    const exposed = sizes.candidate > 0 || weight > 0;
    const wantedAt = ({ id, kind, legs = ['', ''], route = '' }: RouteRef): RouteValue => {
      if (kind === 'selector')
        return selecting(roles[id] === 'stable' ? serving : exposed ? candidate : stable);
      const [stableLeg, canaryLeg] = roles[legs[0]] === 'stable' ? legs : [legs[1], legs[0]];
      if (kind === 'match')
        return exposed && Object.hasOwn(rules, route) ? { kind, to: canaryLeg } : { kind };
      return { kind, weights: { [stableLeg]: (total - weight) / total, [canaryLeg]: weight / total } };
    };
    const routes = Object.fromEntries(routeRefs.map((routeRef) => [routeRef.id, wantedAt(routeRef)]));
    return {
      replicas,
      stable,
      serving,
      sizes: { [candidate]: sizes.candidate, [stable]: sizes.stable },
      routes,
      pace,
    };
  }

  const last: Setting = { text: 'promote', gate: { kind: 'ready' }, weight: total, rules: {} };
  const background = spec.analysis?.templates?.length
    ? { analysis: spec.analysis, from: spec.analysis.startingStep ?? 0 }
    : undefined;
  const steps = settingsOf(spec.steps ?? []);
  // At the last stage a routed stable keeps its pods, to drain in one piece after the promotion.
  const lastStable = spec.dynamicStableScale
    ? Math.min(replicas, spec.maxSurge === undefined ? Math.max(1, release.kept(stable)) : 1)
    : replicas;
  const lastSizes = { candidate: replicas, stable: pace.kind === 'surge' ? 0 : lastStable };
  const asked = steps.map(({ weight, scale, rules }) => sizesAt(spec, replicas, weight, scale, rules));
  // A background analysis may hold the last step, and without a router pods that looked past it would be traffic.
  const held = pace.kind === 'surge' && background !== undefined;
  const ahead = lookingAhead(
    [...asked, { candidate: held ? 0 : replicas, stable: 0 }],
    [...steps, last],
    release,
  );
  const sizes = pace.kind === 'surge' ? withinSurge(asked, ahead, replicas + pace.maxSurge) : ahead;

  function stageOf(setting: Setting, index: number): Stage {
    const { text, gate, weight, rules } = setting;
    const own = setting === last ? lastSizes : (sizes[index] ?? lastSizes);
    // Without a router, stable's last pod can go only after the stable Service has left it.
    const emptied = setting === last || (own.stable === 0 && own.candidate > 0);
    const serving = emptied && pace.kind === 'surge' ? candidate : stable;
    const routed = pace.kind === 'surge' ? 0 : weight;
    // A promotion must not leave the old stable with a share that no abort could then take back.
    const enough = setting === last && pace.kind !== 'surge' ? undefined : enoughOf(spec, own.candidate);
    const intent = {
      ...intentOf(own, routed, rules, serving),
      candidate,
      enough,
      // A background analysis begins as its step does, so it is the step before that waits.
      probed: gate.kind === 'analysis' || index + 1 === background?.from,
    };
    return { text, gate, rules, intent };
  }

  const aborted = afterAbort(spec, pace, release);
  return {
    kind: 'canary',
    stages: [...steps, last].map(stageOf),
    background,
    aborted: { ...intentOf({ candidate: aborted.kept, stable: replicas }, 0), pace: aborted.pace },
    settled: intentOf({ candidate: 0, stable: replicas }, 0),
  };
}

import type { BlueGreen, RolloutAnalysis } from '../api/rollout.ts';
import type { Hash } from '../kube/kube.ts';
import type { Intent } from '../model/intent.ts';
import { type Role, type RouteId, selecting, serviceRoute } from '../model/route.ts';
import { afterAbort, drainPace } from './pace.ts';
import type { Gate, Release, Strategy } from './strategy.ts';

/** Stored states hold these numbers. */
export const BLUE_GREEN_STAGE = {
  preview: 0,
  prePromotion: 1,
  pause: 2,
  switch: 3,
  postPromotion: 4,
} as const;

function pauseOf({ autoPromotionEnabled, autoPromotionSeconds }: BlueGreen): Gate {
  if (autoPromotionEnabled === false) return { kind: 'pause', reason: 'BlueGreenPause' };
  return autoPromotionSeconds
    ? { kind: 'pause', reason: 'BlueGreenPause', seconds: autoPromotionSeconds }
    : { kind: 'open' };
}

const analysisOf = (slot: 'PrePromotion' | 'PostPromotion', analysis: RolloutAnalysis | undefined): Gate =>
  analysis?.templates?.length ? { kind: 'analysis', slot, analysis } : { kind: 'open' };

export function blueGreenRoles({ activeService, previewService }: BlueGreen): Record<RouteId, Role> {
  return {
    [serviceRoute(activeService)]: 'main',
    ...(previewService && { [serviceRoute(previewService)]: 'preview' }),
  };
}

export function blueGreenStrategy(spec: BlueGreen, release: Release): Strategy {
  const { replicas, stable, candidate, standby } = release;
  const active = serviceRoute(spec.activeService);
  const preview = spec.previewService ? serviceRoute(spec.previewService) : undefined;
  const standbySize = standby ? Math.min(standby.replicas, release.kept(standby.hash)) : 0;
  const idle = standby && standbySize > 0 ? standby.hash : stable;

  // Blue-green takes all of a revision's traffic at once, so a shrink to the preview size is a whole drain too.
  const drain = { ...drainPace(spec), partialSeconds: drainPace(spec).delaySeconds };

  /** Stable is always at full size, so that traffic can return to it at once. */
  const intentOf = (serving: Hash, previewed: Hash, candidateSize: number): Intent => ({
    replicas,
    stable,
    serving,
    sizes: {
      ...(standby && { [standby.hash]: standbySize }),
      [candidate]: Math.max(candidateSize, candidate === standby?.hash ? standbySize : 0),
      [stable]: replicas,
    },
    routes: { [active]: selecting(serving), ...(preview && { [preview]: selecting(previewed) }) },
    pace: drain,
  });

  const pause = pauseOf(spec);
  const before = analysisOf('PrePromotion', spec.prePromotionAnalysis);
  const asked = replicas === 0 ? 0 : (spec.previewReplicaCount ?? replicas);
  // With no gate before the switch, pods that the candidate already has are not removed only to be made again.
  function previewingBefore(...gates: Gate[]): Intent {
    const instant = gates.every(({ kind }) => kind === 'open');
    const size = instant ? Math.max(asked, Math.min(replicas, release.kept(candidate))) : asked;
    return { ...intentOf(stable, size > 0 ? candidate : idle, size), candidate };
  }
  const previewing = previewingBefore(before, pause);
  const switching = { ...intentOf(candidate, candidate, replicas), candidate };
  const { pace, kept } = afterAbort(spec, drain, release);

  return {
    kind: 'blueGreen',
    stages: [
      { text: 'preview', intent: previewing, gate: { kind: 'ready' } },
      {
        text: 'pre-promotion analysis',
        intent: { ...previewing, probed: before.kind === 'analysis' },
        gate: before,
      },
      {
        text: pause.kind === 'pause' && pause.seconds ? `pause: ${pause.seconds}s` : 'pause',
        intent: previewingBefore(pause),
        gate: pause,
      },
      { text: 'switch', intent: switching, gate: { kind: 'ready' } },
      {
        text: 'post-promotion analysis',
        intent: switching,
        gate: analysisOf('PostPromotion', spec.postPromotionAnalysis),
      },
      // Where a person's promote leads, if that analysis was inconclusive.
      { text: 'promote', intent: switching, gate: { kind: 'open' } },
    ],
    aborted: { ...intentOf(stable, kept > 0 ? candidate : idle, kept), pace },
    settled: intentOf(stable, idle, 0),
  };
}

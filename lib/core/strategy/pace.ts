import type { BlueGreen, Canary } from '../api/rollout.ts';
import type { Intent, Pace } from '../model/intent.ts';
import { DEFAULT_DELAY_SECONDS, podsOf, type Release } from './strategy.ts';

type Drain = Extract<Pace, { kind: 'drain' }>;

export const drainPace = ({
  scaleDownDelaySeconds,
  scaleDownDelayRevisionLimit,
}: BlueGreen | Canary): Drain => ({
  kind: 'drain',
  delaySeconds: scaleDownDelaySeconds ?? DEFAULT_DELAY_SECONDS,
  limit: scaleDownDelayRevisionLimit ?? undefined,
});

export function surgePace(spec: Canary, replicas: number): Extract<Pace, { kind: 'surge' }> {
  const maxSurge = podsOf(spec.maxSurge ?? '25%', replicas, Math.ceil);
  const maxUnavailable = Math.min(replicas, podsOf(spec.maxUnavailable ?? '25%', replicas, Math.floor));
  // Rounding can make both 0, and then nothing could move.
  return {
    kind: 'surge',
    maxSurge,
    maxUnavailable: maxSurge === 0 ? Math.max(1, maxUnavailable) : maxUnavailable,
  };
}

/** The pods that an aborted candidate keeps, and the pace at which it otherwise goes. */
export function afterAbort(
  spec: BlueGreen | Canary,
  pace: Pace,
  release: Pick<Release, 'candidate' | 'kept'>,
): Pick<Intent, 'pace'> & { kept: number } {
  if (pace.kind !== 'drain') return { pace, kept: 0 };
  const delaySeconds = spec.abortScaleDownDelaySeconds ?? DEFAULT_DELAY_SECONDS;
  if (delaySeconds === 0) return { pace, kept: release.kept(release.candidate) };
  return { pace: { ...pace, aborted: { hash: release.candidate, delaySeconds } }, kept: 0 };
}

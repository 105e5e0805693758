import type { AnalysisRun, Measurement } from '../../api/analysis.ts';
import type { Instant } from '../../kube/kube.ts';
import { removal } from '../../kube/write.ts';
import { hasEnded } from '../phase.ts';
import { statusWrites, type Turn } from '../turn.ts';
import { choresOf, expiryOf } from './schedule.ts';
import type { Track } from './spec.ts';
import { invalidStatusOf, runEvents, statusAfter } from './status.ts';

export function planEndedRun(run: AnalysisRun, now: Instant): Turn {
  const expiry = expiryOf(run);
  if (expiry === undefined || now < expiry) return { writes: [], wakeAt: expiry, polling: false };
  return { writes: [removal(run, 'its time to live has passed')], polling: false };
}

export function planInvalidRun(run: AnalysisRun, problem: string, now: Instant): Turn {
  const status = invalidStatusOf(run, problem, now);
  return { writes: statusWrites(run, status, runEvents(run, status)), polling: false };
}

/** `taken` holds the new measurements, by metric name. They count only if the one write succeeds. */
export function planRun(
  run: AnalysisRun,
  tracks: readonly Track[],
  taken: ReadonlyMap<string, Measurement>,
  now: Instant,
): Turn {
  const status = statusAfter(run, tracks, taken, now);
  const after = { ...run, status };
  const writes = statusWrites(run, status, runEvents(run, status));
  if (hasEnded(status.phase)) return { writes, wakeAt: expiryOf(after), polling: false };
  const chores = choresOf(after, tracks, now);
  const times = chores.flatMap(({ at, open }) => (open ? [] : at));
  return {
    writes,
    wakeAt: times.length > 0 ? Math.min(...times) : undefined,
    polling: chores.some(({ open }) => open),
  };
}

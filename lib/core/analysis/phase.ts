import type { AnalysisPhase } from '../api/analysis.ts';

const BEST_TO_WORST: readonly AnalysisPhase[] = [
  'Successful',
  'Running',
  'Pending',
  'Inconclusive',
  'Error',
  'Failed',
];

/** Takes any text, because Argo leaves the phase of a new object empty. */
export function hasEnded(phase: string | undefined): boolean {
  return phase === 'Successful' || endedBadly(phase);
}

export function endedBadly(phase: string | undefined): boolean {
  return phase === 'Inconclusive' || isFailure(phase);
}

export function isFailure(phase: string | undefined): boolean {
  return phase === 'Failed' || phase === 'Error';
}

export interface Assessment {
  phase: AnalysisPhase;
  message?: string;
}

/** The first of the worst. */
export function worstOf<T extends Assessment>(all: readonly T[]): T | undefined {
  return all.toSorted((a, b) => BEST_TO_WORST.indexOf(b.phase) - BEST_TO_WORST.indexOf(a.phase))[0];
}

import type { Check } from '../analysis/check/check.ts';
import { isFailure } from '../analysis/phase.ts';
import type { Instant } from '../kube/kube.ts';
import type { Wait } from '../model/wait.ts';
import { type Answer, type Approach, OPEN, waiting } from './answer.ts';

/** In Argo's words, which its clients look for. */
const PHASES: Record<Check['slot'], string> = {
  Step: 'Step-based analysis phase',
  Background: 'Background analysis phase',
  PrePromotion: 'Blue/green pre-promotion analysis phase',
  PostPromotion: 'Blue/green post-promotion analysis phase',
  Experiment: 'Experiment analysis phase is',
  BeforeRelease: 'Before-release phase',
};

export const inconclusiveWait = (what: string, since: Instant): Wait => ({
  kind: 'promote',
  message: `promote: ${what} was inconclusive`,
  remedy: 'look at its measurements, then promote or abort',
  since,
});

/** An analysis or an experiment. */
export function checkAnswer({ judged, state }: Approach): Answer {
  if (!judged) return waiting();
  const { slot } = judged.check;
  const { name, phase, message } = judged.verdict;
  if (isFailure(phase))
    return { kind: 'fail', cause: `${PHASES[slot]} error/failed${message ? `: ${message}` : ''}` };
  if (phase === 'Successful') return OPEN;
  const kind = slot === 'Experiment' ? 'experiment' : 'analysis';
  if (state.pause) return waiting(inconclusiveWait(`the ${kind}`, state.pause.at));
  if (phase === 'Absent' || phase === 'Inconclusive') return waiting();
  return waiting({ kind, message: `${kind} ${name}`, since: state.since });
}

/** What a Rollout's Events say of its analyses and experiments, in Argo's words. */
import type { Experiment } from '../../api/experiment.ts';
import type { ReleaseEvent } from '../../kube/write.ts';
import { transitionOf } from '../experiment/status.ts';
import { hasEnded, isFailure } from '../phase.ts';
import { type Check, type CheckInput, objectOf, type Verdict } from './check.ts';

export function runEvent(slot: Check['slot'], { name, phase, message }: Verdict): ReleaseEvent {
  const previous = hasEnded(phase) ? 'Running' : '';
  const cause = message && phase !== 'Successful' ? `: ${message}` : '';
  return {
    reason: `AnalysisRun${phase}`,
    message: `${slot} Analysis Run '${name}' Status New: '${phase}' Previous: '${previous}'${cause}`,
    warning: isFailure(phase),
  };
}

/** An experiment's analyses are told on the Rollout too, which is what people subscribe to. */
export function verdictEvents(check: Check, verdict: Verdict, input: CheckInput): ReleaseEvent[] {
  if (check.slot !== 'Experiment') return [runEvent(check.slot, verdict)];
  const { name, phase, message } = verdict;
  const runs = (objectOf(check, input) as Experiment | undefined)?.status?.analysisRuns ?? [];
  return [
    ...runs.flatMap((run) =>
      hasEnded(run.phase) ? transitionOf('AnalysisRun', run.name, 'Running', run) : [],
    ),
    {
      reason: `Experiment${phase}`,
      message: `Experiment '${name}' ended ${phase}${message ? `: ${message}` : ''}`,
      warning: isFailure(phase),
      outside: true,
    },
  ];
}

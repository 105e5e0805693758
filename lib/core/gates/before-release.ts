/** The hook runs once for each revision. A ReplicaSet is made only after it has passed, and is the lasting proof. */

import type { CheckInput } from '../analysis/check/check.ts';
import { hookOf, isHook, type Judged, verdictOf } from '../analysis/check/check.ts';
import { hasEnded, isFailure } from '../analysis/phase.ts';
import { HASH_LABEL } from '../kube/keys.ts';
import type { Guard } from '../model/guard.ts';
import { withHash } from '../model/revision.ts';
import type { State } from '../model/state.ts';
import { type Answer, type Approach, closed, OPEN } from './answer.ts';

/**
 * The candidate's latest run, or the next if that one has already aborted the release. Attempts are counted from the
 * runs: by the state's count, an edit to the steps would start a second migration beside the first.
 */
export function judgedHookOf(input: CheckInput, { hookFailed, abort }: State): Judged | undefined {
  const first = hookOf(input.rollout);
  if (!first) return undefined;
  const attemptOf = (name: string): number => Number(/\.(\d+)$/.exec(name)?.[1] ?? 0);
  const [latest] = input.checkObjects.runs
    .filter((run) => isHook(run) && run.metadata.labels?.[HASH_LABEL] === input.candidate)
    .sort((a, b) => attemptOf(b.metadata.name) - attemptOf(a.metadata.name));
  const spent = latest !== undefined && latest.metadata.uid === hookFailed && !abort;
  const check = { ...first, attempt: attemptOf(latest?.metadata.name ?? '') + Number(spent) };
  const verdict = verdictOf(check, input);
  // A run that is terminated ends Successful.
  const cut = !spent && latest?.spec.terminate && verdict.phase === 'Successful';
  return { check, verdict: cut ? { ...verdict, phase: 'Failed', message: 'it was terminated' } : verdict };
}

/** A hook is never cut short, so that of a revision that has been replaced may still be running. */
export const runningHookOf = ({ checkObjects }: Pick<CheckInput, 'checkObjects'>): string | undefined =>
  checkObjects.runs.find((run) => isHook(run) && !hasEnded(run.status?.phase))?.metadata.name;

export function hookAnswer(
  { template }: Extract<Guard, { kind: 'before-release' }>,
  { facts, state, judged }: Approach,
): Answer {
  if (withHash(facts.revisions, state.candidate)) return OPEN;
  const { name, phase = 'Absent', message } = judged?.verdict ?? {};
  if (phase === 'Successful') return OPEN;
  if (isFailure(phase) || phase === 'Inconclusive')
    return { kind: 'fail', cause: `before-release ${name} ended ${phase}${message ? `: ${message}` : ''}` };
  const running = runningHookOf(facts);
  return closed({
    gate: 'before-release',
    subject: 'the before-release hook',
    message: running ? `before-release ${running} is running` : `before-release ${template} has yet to run`,
    working: true,
  });
}

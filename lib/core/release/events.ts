/** What a change of state is called, in the words of Argo's Events. */

import type { Judged } from '../analysis/check/check.ts';
import { isFailure } from '../analysis/phase.ts';
import type { ReleaseEvent } from '../kube/write.ts';
import { type Command, verbOf } from '../model/command.ts';
import { isPaused, isSettled, openStageOf, type State } from '../model/state.ts';
import { changesText } from '../model/template-config.ts';
import { whyRolledBack } from '../model/verdict.ts';
import type { Wait } from '../model/wait.ts';
import type { Strategy } from '../strategy/strategy.ts';
import type { Situation } from './situation.ts';

export function verdictEvent({ check, verdict: { name, phase, message } }: Judged): ReleaseEvent {
  const kind = check.slot === 'Experiment' ? 'Experiment' : 'AnalysisRun';
  return {
    reason: `${kind}${phase}`,
    message: `${kind} '${name}' ended ${phase}${message ? `: ${message}` : ''}`,
    warning: isFailure(phase),
  };
}

export const commandEvent = (command: Command, { revision }: State): ReleaseEvent => ({
  reason: 'CommandAccepted',
  message: `${verbOf(command)} of revision ${revision}, sent by ${command.sender}${command.reason ? `: ${command.reason}` : ''}`,
  sender: command.sender,
  outside: true,
});

export const abortMessageOf = ({ revision, abort }: State): string =>
  `Rollout aborted update to revision ${revision}${abort?.cause ? `: ${abort.cause}` : ''}`;

function stepsCompleted(before: State, after: State, strategy: Strategy | undefined): ReleaseEvent[] {
  if (
    strategy?.kind !== 'canary' ||
    after.skip ||
    before.abort ||
    isSettled(before) ||
    before.steps !== after.steps
  )
    return [];
  const steps = strategy.stages.slice(0, -1);
  const from = before.revision === after.revision ? openStageOf(before) : 0;
  return steps.slice(from, isSettled(after) ? undefined : openStageOf(after)).map(({ text }, index) => ({
    reason: 'RolloutStepCompleted',
    message: `Rollout step ${from + index + 1}/${steps.length} completed (${text})`,
  }));
}

function whyCompleted(before: State, { skip }: State, strategy: Strategy | undefined): string {
  if (before.stable === '') return 'Initial deploy';
  if (skip) return skip === 'full' ? 'Full promotion requested' : 'Rollback';
  return strategy?.kind === 'blueGreen' ? 'Completed blue-green update' : 'Completed all canary steps';
}

function gateEvents(before: State, after: State, waits: readonly Wait[]): ReleaseEvent[] {
  const [was = [], is = []] = [before.revision === after.revision ? before.barred : undefined, after.barred];
  const told = (reason: string, predicate: string): ReleaseEvent => ({
    reason,
    message: `Revision ${after.revision} ${predicate}`,
  });
  const closing = ({ gate = '', message, working }: Wait): ReleaseEvent | [] =>
    is.includes(gate) && !was.includes(gate)
      ? { ...told('GateClosed', `is held by ${gate}: ${message}`), routine: working }
      : [];
  const opened = after.abort ? [] : was.filter((gate) => !is.includes(gate));
  const baked =
    before.bake !== undefined &&
    after.bake === undefined &&
    before.revision === after.revision &&
    !after.abort;
  return [
    ...opened.map((gate) => told('GateOpened', `has passed ${gate}`)),
    ...waits.flatMap(closing),
    ...(baked ? [told('BakeCompleted', 'has finished baking')] : []),
  ];
}

export function eventsOf(before: State, after: State, { strategy, guarding }: Situation): ReleaseEvent[] {
  const { revision, candidate } = after;
  const updated = revision !== before.revision;
  const paused = isPaused(after) && (!isPaused(before) || updated || before.stage !== after.stage);
  const resumed = isPaused(before) && !after.abort && !updated && (!isPaused(after) || paused);
  const when = (
    happened: unknown,
    reason: string,
    message: string,
    rest?: Partial<ReleaseEvent>,
  ): ReleaseEvent[] => (happened ? [{ reason, message, ...rest }] : []);
  const skipped = after.skip && (updated || after.skip !== before.skip);
  return [
    ...when(
      updated,
      'RolloutUpdated',
      `Rollout updated to revision ${revision}${changesText(before.config, after.config)}`,
    ),
    ...when(
      updated && !isSettled(after),
      'RolloutNotCompleted',
      `Rollout not completed, started update to revision ${revision} (${candidate})`,
    ),
    ...when(
      skipped,
      'SkipSteps',
      after.skip === 'full' ? 'Full promotion skips the remaining steps' : 'Rollback skips every step',
    ),
    ...when(
      before.abort && !after.abort && !updated && !skipped,
      'RolloutRetried',
      `Retrying revision ${revision}`,
      { outside: true },
    ),
    ...gateEvents(before, after, guarding.waits),
    ...when(resumed, 'RolloutResumed', 'Rollout is resumed'),
    ...stepsCompleted(before, after, strategy),
    ...when(
      paused,
      'RolloutPaused',
      `Rollout is paused (${after.pause?.reason ?? 'InconclusiveAnalysisRun'})`,
    ),
    ...when(
      before.stable !== after.stable &&
        after.verdicts?.some(({ hash, outcome }) => hash === before.stable && outcome === 'rolled-back'),
      'RolloutRolledBack',
      `Rollout rolled back from ${before.stable} to ${after.stable}${whyRolledBack(after.abort?.cause)}`,
      { warning: true },
    ),
    ...when(after.abort && (!before.abort || updated), 'RolloutAborted', abortMessageOf(after), {
      warning: true,
    }),
    ...when(
      isSettled(after) && (updated || !isSettled(before)),
      'RolloutCompleted',
      `Rollout completed update to revision ${revision} (${candidate}): ${whyCompleted(before, after, strategy)}`,
    ),
  ];
}

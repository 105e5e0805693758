/** What a change of state is called, in the words of Argo's Events. */
import { oneLine } from '../kube/problem.ts';
import type { ReleaseEvent } from '../kube/write.ts';
import { whyRolledBack } from '../model/cause.ts';
import { type Command, verbOf } from '../model/command.ts';
import { positionOf } from '../model/projection.ts';
import { withHash } from '../model/revision.ts';
import { isPaused, isSettled, openStageOf, type State } from '../model/state.ts';
import { changesText } from '../model/template-config.ts';
import type { Wait } from '../model/wait.ts';
import type { Facts } from '../snapshot/facts.ts';
import type { Strategy } from '../strategy/strategy.ts';
import { notCompletedEvents } from '../workload/replica-sets.ts';
import type { Situation } from './situation.ts';
import { isInWindow } from './verdicts.ts';

interface Change {
  facts: Facts;
  before: State;
  after: State;
  strategy: Strategy | undefined;
  /** It has another revision. */
  updated: boolean;
}

const when = (
  happened: unknown,
  reason: string,
  message: string,
  rest?: Partial<ReleaseEvent>,
): ReleaseEvent[] => (happened ? [{ reason, message, ...rest }] : []);

export const commandEvent = (command: Command, { revision }: State): ReleaseEvent => ({
  reason: 'CommandAccepted',
  message: oneLine(
    `${verbOf(command)} of revision ${revision}, sent by ${command.sender}${command.reason ? `: ${command.reason}` : ''}`,
  ),
  sender: command.sender,
  outside: true,
});

export const abortMessageOf = ({ revision, abort }: State): string =>
  `Rollout aborted update to revision ${revision}${abort?.cause ? `: ${abort.cause}` : ''}`;

export const completedEvent = (revision: number, hash: string, why: string): ReleaseEvent => ({
  reason: 'RolloutCompleted',
  message: `Rollout completed update to revision ${revision} (${hash}): ${why}`,
});

const stepCountOf = ({ facts }: Change): number => facts.spec?.strategy.canary?.steps?.length ?? 0;

function stepsCompleted({ before, after, strategy, updated }: Change): ReleaseEvent[] {
  if (strategy?.kind !== 'canary' || after.skip || (isSettled(before) && !updated) || before.stable === '')
    return [];
  const steps = strategy.stages.slice(0, -1);
  // A pause that ran out under a doubt has been told of, even if the doubt was lifted a step before this one.
  const told = before.stage + Number(before.pause?.over === true);
  const from = updated || before.abort || before.steps !== after.steps ? 0 : told;
  if (after.abort && before.abort) return [];
  return steps.slice(from, isSettled(after) ? undefined : openStageOf(after)).map(({ text }, index) => ({
    reason: 'RolloutStepCompleted',
    message: `Rollout step ${from + index + 1}/${steps.length} completed (${text})`,
  }));
}

function skipEvents(change: Change): ReleaseEvent[] {
  const { before, after, updated, facts } = change;
  if (!after.skip || !(updated || after.skip !== before.skip)) return [];
  const reason = 'SkipSteps';
  if (after.skip === 'full')
    return [{ reason, message: 'Full promotion skips the remaining steps', outside: true }];
  const stepped = stepCountOf(change) > 0;
  if (stepped && after.candidate === before.stable)
    return [{ reason, message: 'Rollback to stable ReplicaSets' }];
  return stepped && updated && withHash(facts.revisions, after.candidate)?.size
    ? [{ reason, message: 'Rollback to active ReplicaSets within RollbackWindow' }]
    : [{ reason, message: 'Rollback skips every step', outside: true }];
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

function whyCompleted(change: Change): string {
  const { before, after, strategy, facts } = change;
  if (after.skip === 'full') return 'Full promotion requested';
  if (after.skip)
    return isInWindow(facts, before.stable, after.candidate) ? 'Rollback within window' : 'Fast rollback';
  if (!after.promoted) return 'Initial deploy';
  return strategy?.kind === 'blueGreen'
    ? 'Completed blue-green update'
    : `Completed all ${stepCountOf(change)} canary steps`;
}

/** Status tells of a first deploy, once its ReplicaSet has been made. */
function completionEvents(change: Change): ReleaseEvent[] {
  const { before, after, updated } = change;
  if (!isSettled(after) || (isSettled(before) && !updated) || (before.stable === '' && updated)) return [];
  const event = completedEvent(after.revision, after.candidate, whyCompleted(change));
  return [{ ...event, outside: after.stable === before.stable }];
}

export function eventsOf(
  facts: Facts,
  before: State,
  after: State,
  { strategy, guarding }: Situation,
): ReleaseEvent[] {
  const { revision, candidate } = after;
  const updated = revision !== before.revision;
  const change = { facts, before, after, strategy, updated };
  const paused = isPaused(after) && (!isPaused(before) || updated || before.stage !== after.stage);
  const resumed = isPaused(before) && !after.abort && (!isPaused(after) || paused);
  const skips = skipEvents(change);
  const steps = stepsCompleted(change);
  // The pause that ends is one of the steps, unless the release has started again.
  const ended = updated || before.steps !== after.steps ? [] : steps.splice(0, 1);
  return [
    ...when(
      updated,
      'RolloutUpdated',
      `Rollout updated to revision ${revision}${changesText(before.config, after.config)}`,
    ),
    ...skips,
    ...(updated && withHash(facts.revisions, candidate) ? notCompletedEvents(facts, after) : []),
    ...when(
      before.abort && !after.abort && !updated && skips.length === 0,
      'RolloutRetried',
      `Retrying revision ${revision}`,
      { outside: true },
    ),
    ...gateEvents(before, after, guarding.waits),
    ...ended,
    // Argo never sees a pause end if a client has cleared it.
    ...when(resumed, 'RolloutResumed', 'Rollout is resumed', {
      outside: !facts.rollout.status?.pauseConditions?.length,
    }),
    ...steps,
    ...when(
      paused,
      'RolloutPaused',
      `Rollout is paused (${positionOf(after).pause ?? 'InconclusiveAnalysisRun'})`,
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
    ...completionEvents(change),
  ];
}

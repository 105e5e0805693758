/** Where a release is among its steps, and what became of each. */
import { isSettled, type State } from '../model/state.ts';
import type { RolloutView } from '../model/view.ts';
import { BLUE_GREEN_STAGE } from '../strategy/blue-green.ts';
import type { Strategy } from '../strategy/strategy.ts';

type StepView = RolloutView['steps'][number];

function wasSkipped(state: State, stage: number): boolean {
  const { skip, skipped, revision, promoted } = state;
  const first = isSettled(state) && revision === 1 && !promoted;
  if (first || skip === 'rollback' || (skip && !skipped)) return true;
  return (skipped ?? []).some(([from = 0, to = Infinity]) => from <= stage && stage < to);
}

/** `rolledBack`: it went all the way before it was rejected, so it stopped at no step. */
export function stepViews(strategy: Strategy | undefined, state: State, rolledBack: boolean): StepView[] {
  const { kind, stages = [] } = strategy ?? {};
  const reached = isSettled(state) || rolledBack ? Infinity : state.stage;
  const at = state.abort ? -1 : reached;
  function outcomeAt(stage: number): StepView['outcome'] {
    if (stage === reached && state.abort) return 'stopped';
    // No release goes without the switch.
    const needed = kind === 'blueGreen' && stage === BLUE_GREEN_STAGE.switch;
    if (!needed && wasSkipped(state, stage) && (stage < reached || state.skip)) return 'skipped';
    return stage < reached ? 'passed' : undefined;
  }
  return stages.flatMap(({ text, gate }, index): StepView[] => {
    // A canary's are numbered as in its spec. Blue-green has only the gates that its spec asks for.
    if (kind === 'canary' ? index === stages.length - 1 : gate.kind === 'open') return [];
    return [
      { text, state: index < at ? 'done' : index === at ? 'current' : 'ahead', outcome: outcomeAt(index) },
    ];
  });
}

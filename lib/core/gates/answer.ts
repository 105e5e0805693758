import type { Judged } from '../analysis/check/check.ts';
import type { State } from '../model/state.ts';
import type { Wait } from '../model/wait.ts';
import type { Facts } from '../snapshot/facts.ts';

/** What every gate says. Status, `explain`, `plan` and the dashboard show a gate from this alone. */
export type Answer =
  | { kind: 'open' }
  /** A gate that has yet to begin has nothing to tell. */
  | { kind: 'wait'; wait?: Wait }
  | { kind: 'fail'; cause: string };

/** How a release stands at a gate. */
export interface Approach {
  facts: Facts;
  state: State;
  /** Requests reach the revision under test. */
  exposed: boolean;
  /** The analysis or experiment that carries the gate out, if it is of that kind. */
  judged?: Judged;
}

export const OPEN: Answer = { kind: 'open' };

export const waiting = (wait?: Wait): Answer => ({ kind: 'wait', wait });

/** The wait of a guard or a bake. */
export const closed = (wait: Omit<Wait, 'kind'> & { gate: string; subject: string }): Answer =>
  waiting({ kind: 'gate', ...wait });

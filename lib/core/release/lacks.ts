/** An attempt whose analyses are known to fail for want of a grant or a Secret waits, before it takes any traffic. */
import { withHash } from '../model/revision.ts';
import { isSettled, type State } from '../model/state.ts';
import type { Wait } from '../model/wait.ts';
import type { Facts } from '../snapshot/facts.ts';
import { withNewEpoch } from './transitions.ts';

/** What a stepper with rights other than the functions' records, for them to replace. */
export const UNCHECKED = 'the functions have yet to check that they have its grants';

const MOST_LACKS = 5;
const LACK_LENGTH = 400;

/** It begins with this step, or has been held since it did. The way back and a full promotion measure nothing. */
export function isOpening(facts: Facts, stored: State | undefined, before: State, state: State): boolean {
  if (isSettled(state) || state.stable === '' || state.abort || state.skip) return false;
  // With no state to trust, a candidate that has pods may have traffic.
  const unborn = (!stored || stored.lacks !== undefined) && !withHash(facts.revisions, state.candidate)?.size;
  return unborn || before.candidate !== state.candidate || Boolean(before.abort ?? before.lacks);
}

const requestIn = (lack: string): string | undefined => /^cluster .+?: could not [^:]+/.exec(lack)?.[0];

/** A request that fails again keeps its first words. The server's may differ each time, and each would be a write. */
const asStored = ({ lacks = [] }: State, lack: string): string =>
  lacks.find((one) => requestIn(one) && requestIn(one) === requestIn(lack)) ?? lack.slice(0, LACK_LENGTH);

export function withLacks({ lacks: found, now }: Facts, state: State, opening: boolean): State {
  const known = opening ? (found ?? state.lacks ?? []) : [];
  if (known.length > 0)
    return { ...state, lacks: [...new Set(known.map((lack) => asStored(state, lack)))].slice(0, MOST_LACKS) };
  if (!state.lacks) return state;
  return { ...(opening ? withNewEpoch(state, now) : state), lacks: undefined };
}

export const lackWaits = ({ lacks = [], since }: State): Wait[] =>
  lacks.map((lack) => ({
    kind: 'grant',
    message: `the release waits until it can be measured: ${lack}`,
    since,
  }));

/** The stored state if it can be trusted; otherwise one rebuilt without moving traffic or passing a gate. */

import { LIVE, mainShareOf } from '../governor/shares.ts';
import type { Hash } from '../kube/kube.ts';
import { isForeign, ownProjectionIn, projectionIn } from '../model/projection.ts';
import { withHash } from '../model/revision.ts';
import { isSettled, type State } from '../model/state.ts';
import { readRoutes, unsureOf } from '../routes/read.ts';
import { highestStampOf } from '../routes/stamps.ts';
import type { Facts } from '../snapshot/facts.ts';
import { heldWithMarked, rebuilt, withForgottenRoutes } from './rebuild.ts';
import { aborted, rolledBack } from './transitions.ts';
import { inferredVerdicts } from './verdicts.ts';

/** An abort that status never came to show must not be undone by the loss of the state. */
function mayHaveAborted(facts: Facts, state: State): boolean {
  if (isSettled(state) || state.abort) return false;
  return mainShareOf(readRoutes(facts, state), state.candidate, LIVE) === 0;
}

/** Nor must a rollback. The revision that it made stable says so, before any traffic moves. */
function withLaterStable({ revisions, now, resolved }: Facts, state: State, known: number): State {
  const stableAt = (hash: Hash): number => withHash(revisions, hash)?.verdict?.stableAt ?? -1;
  const [latest] = revisions.toSorted((a, b) => stableAt(b.hash) - stableAt(a.hash));
  if (!latest || stableAt(latest.hash) <= Math.max(known, stableAt(state.stable))) return state;
  const pingPong = resolved.spec?.strategy.canary?.pingPong !== undefined;
  const { verdicts: _, ...next } = rolledBack(state, now, latest, pingPong);
  return next;
}

/** Status shows no later state than this one, and no other controller's work since. */
export function isTrusted({ rollout: { status = {} } }: Facts, stored: State | undefined): stored is State {
  const projection = projectionIn(status);
  if (!stored || !projection) return stored !== undefined;
  return projection.turn < stored.turn || (projection.turn === stored.turn && !isForeign(status, projection));
}

function aboveStamps(facts: Facts, stored: State | undefined): State {
  const { status = {} } = facts.rollout;
  const projection = projectionIn(status);
  const trusted = isTrusted(facts, stored) ? stored : undefined;
  const state = trusted ?? rebuilt(facts, stored, projection);
  const highest = highestStampOf(facts, state);
  if (trusted && highest <= state.epoch) return withForgottenRoutes(facts, state);

  // Stamps never fall (law 5). If the Rollout was only read too early, writing this fails and it is read again.
  const raised = { ...state, epoch: Math.max(state.epoch, highest) + 1, verdicts: undefined };
  if (trusted)
    raised.routes = readRoutes(facts, { ...state, routes: heldWithMarked(facts, state) }).held.map((held) =>
      unsureOf(held, facts.revisions),
    );
  const known = trusted?.epoch ?? ownProjectionIn(status)?.epoch ?? highest;
  const above = withLaterStable(facts, raised, trusted || status.stableRS ? known : -1);
  const lost = highest > known && mayHaveAborted(facts, above);
  return lost
    ? {
        ...aborted(above, facts.now, {
          cause: 'its state was lost during a change of direction; retry to go on',
        }),
        verdicts: undefined,
      }
    : above;
}

export function recovered(facts: Facts, stored: State | undefined): State {
  const state = aboveStamps(facts, stored);
  if (state.verdicts && state.former.length === 0) return state;
  const { verdicts = [] } = state;
  const inferred = inferredVerdicts(facts.revisions, state).filter(
    ({ hash }) => !verdicts.some((one) => one.hash === hash),
  );
  // What `former` tells cannot be checked without the ReplicaSets, so it is kept until they can be read.
  return {
    ...state,
    verdicts: [...verdicts, ...inferred],
    former: facts.unread.has('replicaSets') ? state.former : [],
  };
}

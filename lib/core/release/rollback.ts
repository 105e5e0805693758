/** Where `rollback` and `undo` lead. Each gives a revision, or why there is none. */
import { projectionIn } from '../model/projection.ts';
import { type Revision, withHash } from '../model/revision.ts';
import { isSettled, type State } from '../model/state.ts';
import { hashOf, templateOf } from '../model/template.ts';
import { unversioned, versionsTextIn } from '../model/template-config.ts';
import type { Facts } from '../snapshot/facts.ts';
import { goodOf, revisionVerdictOf } from './verdicts.ts';

type Target = Pick<Revision, 'hash' | 'number'>;

export const numberOf = ({ hash, number }: Target, state: State): number =>
  hash === state.candidate ? state.revision : number;

function refusing({ revisions, unread }: Facts, state: State, predicate: string): string {
  if (unread.has('replicaSets')) return `has revisions that cannot be read: ${unread.get('replicaSets')}`;
  function described(revision: Revision): string {
    const { outcome = 'outcome unknown', stableAt } =
      revisionVerdictOf(revisions, state, revision.hash) ?? {};
    const tested = revision.hash === state.candidate && !state.abort && 'being released';
    const word =
      revision.hash === state.stable ? 'stable' : tested || (stableAt === undefined ? outcome : 'good');
    return `${numberOf(revision, state)} (${word})`;
  }
  const listed = revisions.toSorted((a, b) => numberOf(b, state) - numberOf(a, state)).map(described);
  return `${predicate}. Its revisions: ${listed.join(', ') || 'none'}`;
}

/**
 * The candidate, if it is good, and `undo` began its release or it runs no gate. Any other is on trial, even if it is an old template: its
 * analysis may be right to fail it, and `sluice wait || sluice rollback` must not then promote it.
 */
const returningOf = ({ revisions }: Facts, state: State): Revision | undefined =>
  (state.undoTo === state.candidate || state.skip === 'rollback') && !isSettled(state)
    ? withHash(goodOf(revisions, state), state.candidate)
    : undefined;

/** With the ReplicaSets unread, one that has no pods is known from the state alone. */
function rememberedOf({ unread }: Facts, state: State): Target | undefined {
  if (!unread.has('replicaSets')) return undefined;
  const good =
    state.verdicts?.filter(({ hash, stableAt }) => hash !== state.stable && stableAt !== undefined) ?? [];
  const [last] = good.sort((a, b) => (b.stableAt ?? 0) - (a.stableAt ?? 0));
  return last && { hash: last.hash, number: 0 };
}

/** Git has been reverted, or `undo` sent, and the revision that was left still has pods. */
export const isGoingBack = ({ revisions }: Facts, state: State): boolean =>
  isSettled(state) &&
  state.skip === 'rollback' &&
  !state.promoted &&
  revisions.some(({ hash, size }) => hash !== state.stable && hash !== state.standby && size > 0);

export function rollbackTargetOf(facts: Facts, state: State, toRevision?: number): Target | string {
  const { revisions } = facts;
  const good = goodOf(revisions, state);
  const isServing = ({ hash }: Revision): boolean =>
    hash === state.stable && (isSettled(state) || state.abort !== undefined);
  if (toRevision) {
    const named = revisions.find((one) => numberOf(one, state) === toRevision);
    if (!named) return refusing(facts, state, `has no revision ${toRevision}`);
    if (isServing(named)) return refusing(facts, state, `already has revision ${toRevision} as stable`);
    if (good.includes(named) || named.hash === state.stable) return named;
    return refusing(
      facts,
      state,
      `cannot roll back to revision ${toRevision}, which is not known to be good; undo releases it through its gates`,
    );
  }
  const returning = returningOf(facts, state);
  if (returning) return returning;
  // Or a request that was sent twice would go back twice.
  const stable = withHash(revisions, state.stable);
  if (isGoingBack(facts, state) || (state.abort && (stable || facts.unread.has('replicaSets'))))
    return refusing(
      facts,
      state,
      'is already back on its stable revision; name a revision to go further back',
    );
  if (stable && !isSettled(state)) return stable;
  return (
    rememberedOf(facts, state) ??
    good.find((one) => one !== stable) ??
    refusing(facts, state, 'has no good revision to return to')
  );
}

function earlierOf(facts: Facts, state: State, toRevision?: number): Revision | string {
  const { revisions } = facts;
  if (toRevision)
    return (
      revisions.find(({ number }) => number === toRevision) ??
      refusing(facts, state, `has no revision ${toRevision}`)
    );
  if (returningOf(facts, state))
    return refusing(
      facts,
      state,
      `already asks for revision ${state.revision}, an earlier good one; rollback returns to it without its gates`,
    );
  const unknown = revisions
    .filter(({ hash }) => !revisionVerdictOf(revisions, state, hash))
    .sort((a, b) => b.number - a.number);
  const earlier = [withHash(revisions, state.stable) ?? [], goodOf(revisions, state), unknown]
    .flat()
    .find(({ hash }) => hash !== state.candidate);
  return earlier ?? refusing(facts, state, 'has no earlier revision that was not rejected');
}

/** `undo` edits the template, and the values of a tracked ConfigMap or Secret are not in it. */
export function undoTargetOf(facts: Facts, state: State, toRevision?: number): Revision | string {
  const earlier = earlierOf(facts, state, toRevision);
  if (typeof earlier === 'string' || earlier.hash === state.candidate || !facts.spec) return earlier;
  const [from, to] = [facts.spec.template, templateOf(earlier.replicaSet)];
  const futile =
    versionsTextIn(from) !== versionsTextIn(to) && hashOf(unversioned(from)) === hashOf(unversioned(to));
  return futile
    ? `differs from revision ${earlier.number} only in its ConfigMaps and Secrets, which undo does not edit; use rollback, or put their values back`
    : earlier;
}

/** The candidate has been promoted, but no status has yet said that the release is over. An abort still applies. */
export function isSettling({ rollout }: Facts, state: State): boolean {
  const shown = projectionIn(rollout.status);
  const over = shown?.revision === state.revision && shown.stable === state.stable && !shown.settling;
  return state.promoted === true && !over;
}

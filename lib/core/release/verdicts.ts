/** Which revisions are good, and what that allows (law 7). */
import { REVISION_HISTORY } from '../kube/keys.ts';
import { type Hash, instantOf } from '../kube/kube.ts';
import { type Revision, withHash } from '../model/revision.ts';
import { isSettled, type State } from '../model/state.ts';
import type { Verdict } from '../model/verdict.ts';
import type { Spec } from '../snapshot/spec.ts';

export const revisionVerdictOf = (
  revisions: readonly Revision[],
  state: State,
  hash: Hash,
): Verdict | undefined =>
  state.verdicts?.find((one) => one.hash === hash) ?? withHash(revisions, hash)?.verdict;

/** The good revisions, the one that was stable last first. */
export function goodOf(revisions: readonly Revision[], state: State): Revision[] {
  const stableAt = ({ hash }: Revision): number => revisionVerdictOf(revisions, state, hash)?.stableAt ?? -1;
  return revisions
    .filter((one) => stableAt(one) >= 0)
    .sort((a, b) => stableAt(b) - stableAt(a) || b.number - a.number);
}

const createdAt = ({ replicaSet }: Revision): number => instantOf(replicaSet.metadata.creationTimestamp) ?? 0;

const firstNumberOf = ({ replicaSet, number }: Revision): number =>
  Number.parseInt(replicaSet.metadata.annotations?.[REVISION_HISTORY] ?? '', 10) || number;

/** Creation times are in whole seconds, so revision numbers break ties. */
export const oldestFirst = (a: Revision, b: Revision): number =>
  createdAt(a) - createdAt(b) || firstNumberOf(a) - firstNumberOf(b);

export function isInWindow(
  { spec, revisions }: { spec?: Spec; revisions: readonly Revision[] },
  stable: Hash,
  hash: Hash,
): boolean {
  const order = revisions.toSorted(oldestFirst).map((revision) => revision.hash);
  const distance = order.indexOf(stable) - order.indexOf(hash);
  return order.includes(hash) && distance > 0 && distance <= (spec?.rollbackWindow?.revisions ?? 0);
}

/** Whether a template that returns to this revision skips every gate. */
export function isFastRollback(
  spec: Spec,
  revisions: readonly Revision[],
  state: State,
  hash: Hash,
): boolean {
  if (hash === state.stable) return true;
  if (revisionVerdictOf(revisions, state, hash)?.outcome !== 'promoted') return false;
  if (spec.strategy.blueGreen && (withHash(revisions, hash)?.size ?? 0) > 0) return true;
  return isInWindow({ spec, revisions }, state.stable, hash);
}

/**
 * The verdicts of a state that has none: a rebuilt one, or one from before there were any. A revision in `former`
 * was stable. But if its number is out of order it has been released again since, and how that ended is not known.
 */
export function inferredVerdicts(revisions: readonly Revision[], state: State): Verdict[] {
  const { stable, candidate, former, abort, epoch } = state;
  const marked = (hash: Hash): Verdict | undefined => withHash(revisions, hash)?.verdict;
  const verdicts: Verdict[] = [];
  if (!isSettled(state)) {
    const last = marked(candidate);
    const rejected = abort && (!last || last.outcome === 'promoted' || last.outcome === 'superseded');
    verdicts.push(...(rejected ? [{ hash: candidate, outcome: 'aborted' } as const] : last ? [last] : []));
  }
  // A first deploy that has yet to serve is judged when it does. A ReplicaSet that has gone may have served.
  const isFirst =
    revisions.length === 1 && withHash(revisions, stable) && isSettled(state) && !marked(stable);
  if (stable && !isFirst)
    verdicts.push({ hash: stable, outcome: 'promoted', stableAt: marked(stable)?.stableAt ?? epoch });
  let newer = withHash(revisions, stable)?.number ?? 0;
  for (const [index, hash] of former.entries()) {
    const { number = Infinity, verdict } = withHash(revisions, hash) ?? {};
    if (verdict || number >= newer || hash === candidate) continue;
    verdicts.push({ hash, outcome: 'promoted', stableAt: Math.max(0, epoch - 1 - index) });
    newer = number;
  }
  return verdicts;
}

/** The good revision that would take stable's place. */
export const formerGoodOf = (revisions: readonly Revision[], state: State): Revision | undefined =>
  goodOf(revisions, state).find(({ hash }) => hash !== state.stable);

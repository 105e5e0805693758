import { REVISION_HISTORY } from '../kube/keys.ts';
import { type Hash, instantOf } from '../kube/kube.ts';
import { type Revision, withHash } from '../model/revision.ts';
import type { State } from '../model/state.ts';
import type { Spec } from '../snapshot/spec.ts';

const createdAt = ({ replicaSet }: Revision): number => instantOf(replicaSet.metadata.creationTimestamp) ?? 0;

const firstNumberOf = ({ replicaSet, number }: Revision): number =>
  Number.parseInt(replicaSet.metadata.annotations?.[REVISION_HISTORY] ?? '', 10) || number;

/** Creation times are in whole seconds, so revision numbers break ties. */
export const oldestFirst = (a: Revision, b: Revision): number =>
  createdAt(a) - createdAt(b) || firstNumberOf(a) - firstNumberOf(b);

/** Whether a return to this revision skips every gate. */
export function isFastRollback(
  spec: Spec,
  revisions: readonly Revision[],
  state: State,
  hash: Hash,
): boolean {
  if (hash === state.stable) return true;
  const lingers = state.former.includes(hash) && (withHash(revisions, hash)?.size ?? 0) > 0;
  if (spec.strategy.blueGreen && lingers) return true;
  const order = revisions.toSorted(oldestFirst).map((revision) => revision.hash);
  const distance = order.indexOf(state.stable) - order.indexOf(hash);
  return order.includes(hash) && distance > 0 && distance <= (spec.rollbackWindow?.revisions ?? 0);
}

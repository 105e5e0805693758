/** How releases began and ended between two states. */
import { withHash } from '../model/revision.ts';
import { isSettled, type State } from '../model/state.ts';
import type { Facts } from '../snapshot/facts.ts';
import type { Draft } from './entry.ts';

export function supersededDrafts(before: State, after: State): Draft[] {
  if (before.revision === after.revision || isSettled(before) || before.abort) return [];
  const message = `revision ${after.revision} took its place`;
  return [{ revision: before.revision, kind: 'outcome', result: 'superseded', message }];
}

export function releaseDrafts({ spec }: Facts, before: State, { revision, author }: State): Draft[] {
  if (before.revision === revision) return [];
  const images = spec?.template.spec?.containers?.flatMap(({ image }) => image ?? []);
  return [{ revision, kind: 'release', sender: author, message: images?.join(', ') }];
}

function promotionText(before: State, { skip, revision }: State): string | undefined {
  if (skip) return skip === 'full' ? 'in full' : 'a return to a good revision, with no steps';
  return before.stable === '' || before.revision !== revision ? 'a first deploy' : undefined;
}

export function outcomeDrafts({ revisions }: Facts, before: State, after: State): Draft[] {
  const { revision, abort, verdicts } = after;
  const begun = revision !== before.revision;
  const rolledBack =
    before.stable !== after.stable &&
    verdicts?.some(({ hash, outcome }) => hash === before.stable && outcome === 'rolled-back');
  const rejected = isSettled(before) ? before.revision : (withHash(revisions, before.stable)?.number ?? 0);
  const when = (happened: unknown, result: Draft['result'], message?: string, of = revision): Draft[] =>
    happened ? [{ revision: of, kind: 'outcome', result, message }] : [];
  return [
    ...when(rolledBack, 'rolled-back', abort?.cause, rejected),
    ...when(abort && !before.abort && !isSettled(before), 'aborted', abort?.cause),
    ...when(isSettled(after) && (begun || !isSettled(before)), 'promoted', promotionText(before, after)),
  ];
}

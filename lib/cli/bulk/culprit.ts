/**
 * Which version an abort or a rollback across a fleet is aimed at. Each cluster numbers its own revisions, and some
 * have yet to get the version, or have left it, so "the last one" would be another in each.
 */
import { withoutHost } from '../../core/model/version.ts';
import type { RolloutView } from '../../core/model/view.ts';
import type { RevisionView } from '../show/marks.ts';

/** Parts of a template, as in `partsIn`. With none, it is a change of settings, which is another in each cluster. */
export type Version = readonly string[];

/** A Rollout's latest release. */
export interface Release {
  view: RolloutView;
  revision: number;
  parts: readonly string[];
  version: Version;
  /** The revisions that were made before it. */
  earlier: readonly RevisionView[];
}

const DECLARED = 'version ';

export const hasAll = (parts: readonly string[] = [], version: Version): boolean =>
  version.every((part) => parts.includes(part));

export const versionText = (version: Version): string =>
  version.map((part) => (part.startsWith(DECLARED) ? part.slice(DECLARED.length) : part)).join(',');

const isOlder = (one: RevisionView, other: RevisionView | undefined): boolean =>
  !other || (one.createdAt ?? '') < (other.createdAt ?? '');

/** A return to an older revision, as when Git is reverted, is not one: it is the cure, and what it left is the release. */
export function latestOf(view: RolloutView): Release {
  const { revisions, revision, passage: { parts = [], version = [] } = {} } = view;
  const current = revisions.find((each) => each.revision === revision);
  const before = (later?: RevisionView): RevisionView[] => revisions.filter((each) => isOlder(each, later));
  const left = current && revisions.find((each) => isOlder(current, each));
  if (!left) return { view, revision, parts, version, earlier: before(current) };
  const brought = (left.parts ?? []).filter((part) => !parts.includes(part));
  const declared = brought.filter((part) => part.startsWith(DECLARED));
  return {
    view,
    revision: left.revision,
    parts: left.parts ?? [],
    version: declared.length > 0 ? declared : brought,
    earlier: before(left),
  };
}

/** The versions that no cluster has gone beyond. */
export function newestOf(releases: readonly Release[], among = releases): Version[] {
  const isPassed = ({ version }: Release): boolean =>
    releases.some(
      ({ parts, earlier }) => !hasAll(parts, version) && earlier.some((one) => hasAll(one.parts, version)),
    );
  // A cluster that was further behind brings more with the same template.
  const isWider = ({ version }: Release): boolean =>
    releases.some(
      (other) =>
        other.version.length > 0 &&
        other.version.length < version.length &&
        hasAll(version, other.version) &&
        hasAll(other.parts, version),
    );
  const newest = among
    .filter((one) => !isPassed(one) && !isWider(one))
    .map(({ version }) => version.toSorted());
  return [...new Map(newest.map((version) => [versionText(version), version])).values()];
}

/** What `--bad` names, in these Rollouts' terms. */
export function namedIn(views: readonly RolloutView[], words: readonly string[]): Version {
  const known = views.flatMap(({ passage, revisions }) =>
    [passage, ...revisions].flatMap((one) => one?.parts ?? []),
  );
  return words.map(
    (word) => [DECLARED + word, word].find((part) => known.includes(part)) ?? withoutHost(word),
  );
}

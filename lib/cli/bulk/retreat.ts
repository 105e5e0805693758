/** `abort` and `rollback` in bulk. Each is sent with the revision to return to, so no repeat can go further back. */
import { Refusal } from '../../core/kube/refusal.ts';
import { partsOf } from '../../core/model/upstream.ts';
import type { RolloutView } from '../../core/model/view.ts';
import { quoted } from '../../core/view/address.ts';
import { revisionText, stableOf } from '../../core/view/explanation.ts';
import { isPromoted } from '../../core/view/fleet/outlook.ts';
import type { Request } from '../client/client.ts';
import { pinnedTo } from '../commands/steer.ts';
import { follow } from '../follow.ts';
import type { Shell } from '../shell.ts';
import type { RevisionView } from '../show/marks.ts';
import { standingOf } from '../show/progress.ts';
import { isBackOnStable } from '../verdict.ts';
import { runBulk } from './bulk.ts';
import { hasAll, latestOf, namedIn, newestOf, type Version, versionText } from './culprit.ts';
import type { Item, Outcome } from './items.ts';
import { type Found, itemOf, type Selection, selected, withChosen } from './rollouts.ts';

export interface RetreatOptions extends Selection {
  timeout: number;
  /** Each is one version, as its parts were written. */
  bad?: string[][];
}

type Verb = 'abort' | 'rollback';
type IsBad = (template: Partial<Pick<RevisionView, 'revision' | 'parts'>>) => boolean;

/** An abort still applies to a promotion that is settling or baking. */
const isUnderWay = (view: RolloutView): boolean =>
  !isPromoted(view) || view.settling || view.waitingFor.some(({ gate }) => gate === 'bake');

/** Of one application. If it cannot be told, why not. */
function culpritOf(verb: Verb, views: readonly RolloutView[], silent: readonly string[]): Version | string {
  const releases = views.map(latestOf);
  const moving = releases.filter(({ view }) => isUnderWay(view));
  const newest = newestOf(releases);
  const narrowed = verb === 'abort' && newest.length > 1;
  const [version, ...others] = narrowed ? newestOf(releases, moving) : newest;
  const remedy = 'name the bad one with --bad, or choose fewer clusters';
  // With no version to aim at, each cluster loses its latest release. In one that is behind, that is a good version.
  const blind =
    !version?.length && (verb === 'abort' ? moving : releases).some((one) => one.version.length > 0);
  if (!version && narrowed && !blind) return [];
  if (!version || others.length > 0 || blind) {
    const texts = (version && !blind ? newest : releases.map((one) => one.version)).map(
      (one) => versionText(one) || 'a change of settings',
    );
    return `the clusters' latest releases differ (${[...new Set(texts)].join('; ')}); ${remedy}`;
  }
  const ahead = views
    .flatMap(({ passage }) => passage?.after ?? [])
    .find(({ upstream }) => silent.includes(partsOf(upstream).cluster));
  if (verb === 'abort' || !ahead || moving.length > 0) return version;
  return `${ahead.upstream} goes first and cannot be read, so it may have a newer version than ${versionText(version) || 'these'}; ${remedy}`;
}

function moveOf(verb: Verb, view: RolloutView, isBad: IsBad, what: string): Outcome & { request?: Request } {
  const { revision, revisions, rollbackTo, passage, aborted } = view;
  const stable = stableOf(view);
  const text = (number?: number): string => revisionText(view, number);
  const asked = isBad({ revision, parts: passage?.parts });
  if (stable && isBad(stable)) {
    if (verb === 'abort' && !(isPromoted(view) && isUnderWay(view)) && stable.good)
      return { result: 'skipped', message: `${text(stable.revision)} is fully promoted; use rollback` };
    const good = revisions.filter((each) => each.good && !isBad(each));
    const to = good.find((each) => each.revision === rollbackTo) ?? good[0];
    if (!to) return { result: 'failed', message: `has no good revision without ${what}; apply a fix` };
    const also =
      aborted || [stable.revision, to.revision].includes(revision) ? '' : `, and abort ${text(revision)}`;
    const message = `roll ${text(stable.revision)} back to ${text(to.revision)}${also}`;
    return { result: 'planned', message, request: { verb: 'rollback', toRevision: to.revision } };
  }
  if (asked && !aborted) {
    const message = `abort ${text(revision)}${stable ? `, and keep ${text(stable.revision)}` : ''}`;
    // It may be promoted before this arrives. An abort could then be too late, and a plain rollback never is.
    const request: Request =
      verb === 'rollback' && stable ? { verb, toRevision: stable.revision } : { verb: 'abort' };
    return { result: 'planned', message, request };
  }
  return asked || revisions.some(isBad)
    ? { result: 'already done', message: stable ? `${text(stable.revision)} is stable` : 'it is aborted' }
    : { result: 'skipped', message: `does not have ${what}` };
}

function retreatOf(
  shell: Shell,
  verb: Verb,
  found: Found,
  versions: readonly Version[],
  options: RetreatOptions,
): Item {
  const { client, view: shown } = found;
  const name = { namespace: shown.namespace, name: shown.name };
  const latest = latestOf(shown).revision;
  const isBad: IsBad = ({ revision, parts }) =>
    versions.some((version) => (version.length > 0 ? hasAll(parts, version) : revision === latest));
  const what = versions.map(versionText).join(' or ') || `revision ${latest}`;
  const { request, ...outcome } = moveOf(verb, shown, isBad, what);
  let result: Outcome['result'] = request ? 'done' : outcome.result;

  async function send(request: Request): Promise<Outcome> {
    try {
      await client.send(name, { ...request, ...pinnedTo(shown, options) });
    } catch (error) {
      // An upstream's rollback stops its followers by itself, and may get there first.
      const now = error instanceof Refusal && error.status === 409 ? await client.view(name) : undefined;
      if (!now || moveOf(verb, now, isBad, what).result !== 'already done') throw error;
      result = 'already done';
    }
    return { result, message: 'it is recorded' };
  }

  async function settle(): Promise<Outcome> {
    let last = shown;
    const stepping = Boolean(options.yes || shell.attended);
    const until = shell.clock.now() + options.timeout;
    for await ({ view: last } of follow(shell, client, name, { stepping, until })) {
      if (moveOf(verb, last, isBad, what).result === 'planned')
        return { result: 'failed', message: `${what} has been released again since` };
      // With a fix under way, the traffic is not meant to be all on stable.
      const gone = last.revisions.every((each) => !isBad(each) || each.traffic === 0);
      if (gone && (!last.aborted || isBackOnStable(last)))
        return { result, message: `${what} has no traffic` };
    }
    return {
      result: 'timed out',
      message: `it is recorded, but the traffic has yet to move: ${standingOf(last)}`,
    };
  }

  return {
    ...itemOf(found, outcome),
    send: request && ((): Promise<Outcome> => send(request)),
    follow: request || outcome.result === 'already done' ? settle : undefined,
  };
}

export function retreatAll(
  shell: Shell,
  verb: Verb,
  name: string | undefined,
  options: RetreatOptions,
): Promise<number> {
  const { bad, allNamespaces } = options;
  const aimedAt = new Set<string>();

  function itemsOf(application: readonly Found[], silent: readonly string[]): Item[] {
    const views = application.map(({ view }) => view);
    const culprit = bad ? [] : culpritOf(verb, views, silent);
    if (typeof culprit === 'string')
      return application.map((found) => itemOf(found, { result: 'failed', message: culprit }));
    aimedAt.add(versionText(culprit));
    const versions = bad?.map((words) => namedIn(views, words)) ?? [culprit];
    return application.map((found) => retreatOf(shell, verb, found, versions, options));
  }

  // Without -A, each context may have a namespace of its own for the same application.
  const keyOf = ({ view }: Found): string => (allNamespaces ? `${view.namespace}/${view.name}` : view.name);
  return withChosen(shell, options, (fleet) =>
    runBulk(shell, fleet, options, {
      ...selected(fleet, name, options, (all, silent) =>
        [...new Set(all.map(keyOf))].flatMap((key) =>
          itemsOf(
            all.filter((one) => keyOf(one) === key),
            silent,
          ),
        ),
      ),
      joint: !bad,
      advice: (): string | undefined =>
        aimedAt.size === 0 || aimedAt.has('')
          ? undefined
          : `To finish, whatever is released meanwhile, run it again with ${[...aimedAt].map((text) => `--bad ${quoted(text)}`).join(' ')}`,
    }),
  );
}

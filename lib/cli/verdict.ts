import { withoutHost } from '../core/model/version.ts';
import type { RolloutView } from '../core/model/view.ts';
import { isUnbegun } from '../core/view/explanation.ts';
import type { EXIT } from './exit.ts';
import type { Look } from './follow.ts';
import type { Connection } from './options.ts';
import type { Output } from './terminal/data.ts';
import type { Tone } from './terminal/text.ts';

export type Verdict = Exclude<keyof typeof EXIT, 'ok' | 'failed' | 'usage'> | 'healthy';

export interface Wanted {
  revision?: number;
  image?: string;
}

export interface WaitOptions extends Connection, Output, Wanted {
  timeout: number;
  pastPromotion?: boolean;
  bake?: boolean;
  readOnly?: boolean;
}

const WORDS: Record<Verdict, [word: string, tone: Tone]> = {
  healthy: ['healthy', 'green'],
  aborted: ['aborted', 'red'],
  superseded: ['superseded', 'yellow'],
  awaitingPromotion: ['awaiting promotion', 'yellow'],
  timedOut: ['timed out', 'red'],
  degraded: ['degraded', 'red'],
};

export function resultOf(verdict: Verdict, view: RolloutView | undefined): { result: string; tone: Tone } {
  const [word, tone] = WORDS[verdict];
  return { result: verdict === 'aborted' && view?.rolledBack ? 'rolled back' : word, tone };
}

/** The revision that is waited for. Undefined while no revision has the image. */
export function revisionOf(
  view: RolloutView,
  { revision, image }: Wanted,
  { anyRegistry = false } = {},
): number | undefined {
  if (image === undefined) return revision ?? Math.max(1, view.revision);
  // Its images cannot be seen yet, and an earlier revision may have the same.
  if (isUnbegun(view)) return undefined;
  const isWanted = (one: string): boolean =>
    anyRegistry ? withoutHost(one) === withoutHost(image) : one === image;
  return view.revisions.find(({ images }) => images.some(isWanted))?.revision;
}

/** Undefined while the release of that revision is still under way, or has not begun. */
export function verdictOf(view: RolloutView, revision: number | undefined): Verdict | undefined {
  if (revision !== undefined && view.revision > revision) return 'superseded';
  // An invalid spec makes no revision, so the one that is waited for would never come.
  if (view.phase === 'Degraded' && view.waitingFor.some(({ kind }) => kind === 'spec')) return 'degraded';
  if (view.revision !== revision) return undefined;
  if (view.aborted) return 'aborted';
  if (view.phase === 'Healthy') return 'healthy';
  if (view.phase === 'Degraded') return 'degraded';
  return awaitsPerson(view) ? 'awaitingPromotion' : undefined;
}

export interface Ending {
  verdict: Verdict | undefined;
  /** The wait may end on it now. */
  final: boolean;
}

export function endingOf({ view, early }: Look, revision: number | undefined, options: WaitOptions): Ending {
  let verdict = verdictOf(view, revision);
  if (verdict === 'awaitingPromotion' && options.pastPromotion) verdict = undefined;
  // The only gates that a Healthy release has are those of its bake.
  if (verdict === 'healthy' && options.bake && view.waitingFor.some(({ kind }) => kind === 'gate'))
    verdict = undefined;
  // If nothing else steps it, leaving now would leave the traffic on the aborted revision.
  const retreating = verdict === 'aborted' && hasStable(view) && !isBackOnStable(view);
  // Nor may it end on a step that nobody has taken, and that nobody may take once it has left.
  return { verdict, final: verdict !== undefined && !retreating && !(early && verdict !== 'superseded') };
}

export function awaitsPerson({ waitingFor }: RolloutView): boolean {
  return waitingFor.some(({ kind, until }) => kind === 'unpause' || (kind === 'promote' && !until));
}

export function hasStable({ revisions, revision }: RolloutView): boolean {
  return revisions.some((each) => each.role === 'stable' && each.revision !== revision);
}

/** No route leads to another revision than stable, and none is still to be confirmed by its proxy. */
export function isBackOnStable({ revisions, routes, waitingFor }: RolloutView): boolean {
  const others = revisions.filter(({ role }) => role !== 'stable');
  const strays = (to: string | undefined): boolean => others.some(({ hash }) => hash === to);
  const leaks = ({ to, weights = {} }: RolloutView['routes'][number]): boolean =>
    strays(to) || routes.some(({ id, to }) => (weights[id] ?? 0) > 0 && strays(to));
  return (
    others.every(({ traffic }) => traffic === 0) &&
    // A revision's traffic is read from the first main route alone.
    !routes.filter(({ role }) => role === 'main').some(leaks) &&
    routes.every(({ kind, to }) => kind !== 'match' || to === undefined) &&
    waitingFor.every(({ kind }) => kind !== 'route' && kind !== 'contested')
  );
}

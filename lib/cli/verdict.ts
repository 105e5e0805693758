import type { RolloutView } from '../core/model/view.ts';
import { isUnbegun } from '../core/view/explanation.ts';
import type { EXIT } from './exit.ts';

export type Verdict = Exclude<keyof typeof EXIT, 'ok' | 'failed' | 'usage'> | 'healthy';

export interface Wanted {
  revision?: number;
  image?: string;
}

/** The revision that is waited for. Undefined while no revision has the image. */
export function revisionOf(view: RolloutView, { revision, image }: Wanted): number | undefined {
  if (image === undefined) return revision ?? Math.max(1, view.revision);
  // Its images cannot be seen yet, and an earlier revision may have the same.
  if (isUnbegun(view)) return undefined;
  return view.revisions.find(({ images }) => images.includes(image))?.revision;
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

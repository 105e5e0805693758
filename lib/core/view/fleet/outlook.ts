/**
 * The earliest times of each release in a fleet, through the chain of waves, bakes and timed pauses. Pods and analyses
 * count as taking no time, and people as acting at once, so nothing can happen sooner.
 */
import type { Instant } from '../../kube/kube.ts';
import type { Place, Wave } from '../../model/upstream.ts';
import type { RolloutView } from '../../model/view.ts';

type WaitView = RolloutView['waitingFor'][number];

/** What the clock alone does not end. */
export interface Obstacle {
  /** `stopped`: the version will not go at all, as things stand. */
  kind: 'unknown' | 'person' | 'stopped';
  /** Where it is: here, or upstream. */
  place: Place;
  text: string;
}

/** A time, and the worst of what stands before it. */
export interface Estimate {
  at: Instant;
  obstacle?: Obstacle;
}

export interface Outlook {
  /** When the release may next move: its first pods, or the end of the pause that it is in. */
  go: Estimate;
  stable: Estimate;
  baked: Estimate;
}

const RANKS = [undefined, 'unknown', 'person', 'stopped'];
const FOR_PERSON = ['promote', 'unpause', 'spec', 'contested', 'grant'];

function latest(first: Estimate, ...others: readonly Estimate[]): Estimate {
  const rankOf = ({ obstacle }: Estimate): number => RANKS.indexOf(obstacle?.kind);
  return others.reduce(
    (one, other) => ({
      at: Math.max(one.at, other.at),
      obstacle: (rankOf(other) > rankOf(one) ? other : one).obstacle,
    }),
    first,
  );
}

const later = (estimate: Estimate, seconds = 0): Estimate => ({
  ...estimate,
  at: estimate.at + seconds * 1000,
});

/** The revision that the spec asks for has been promoted, though it may be baking. */
export const isPromoted = ({ revisions, revision, aborted }: RolloutView): boolean =>
  !aborted && revisions.some((each) => each.revision === revision && each.role === 'stable' && each.good);

/** Undefined if it ends by itself. */
function obstacleIn({ kind, gate = '', subject, message }: WaitView, place: Place): Obstacle | undefined {
  if (kind === 'promote') return { kind: 'person', place, text: 'a promote' };
  if (FOR_PERSON.includes(kind) || /^(approval|freeze) /.test(gate))
    return { kind: 'person', place, text: subject ?? message };
  const unsure = kind === 'gate' ? gate !== 'before-release' : kind === 'quota' || kind === 'refused';
  return unsure ? { kind: 'unknown', place, text: subject ?? message } : undefined;
}

/** Gives the outlook of any of these Rollouts. One that they follow, and that is not among them, is an unknown. */
export function outlooksIn(
  views: ReadonlyMap<Place, RolloutView>,
  now: Instant,
): (place: Place, view: RolloutView) => Outlook {
  const known = new Map<Place, Outlook>();
  const blocked = (kind: Obstacle['kind'], place: Place, text: string): Estimate => ({
    at: now,
    obstacle: { kind, place, text },
  });
  const always = (estimate: Estimate): Outlook => ({ go: estimate, stable: estimate, baked: estimate });

  function provenAt({ upstream, seconds }: Wave, version: readonly string[]): Estimate {
    const view = views.get(upstream);
    if (!view?.passage)
      return later(blocked('unknown', upstream, 'an upstream that is not in view'), seconds);
    const { parts, bakeSeconds } = view.passage;
    if (!version.every((part) => parts.includes(part)))
      return later(blocked('unknown', upstream, 'the version to arrive'), Math.max(seconds, bakeSeconds));
    const { stable, baked } = outlookOf(upstream, view);
    const proven = latest(later(stable, seconds), baked);
    // By its own account it is done, so what holds the follower is something that only the follower sees.
    const done = isPromoted(view) && view.phase === 'Healthy' && !proven.obstacle && proven.at <= now;
    return done ? blocked('unknown', upstream, 'word that the version is proven') : proven;
  }

  function endOf(wait: WaitView, place: Place, view: RolloutView): Estimate {
    const wave = view.passage?.after.find(({ upstream }) => wait.gate === `wave ${upstream}`);
    if (wave && wait.rejected) return blocked('stopped', wave.upstream, 'a rejection');
    const until = wait.until ? { at: Date.parse(wait.until) } : undefined;
    // With a time, the gate has read it from the upstream itself, whether or not the caller may.
    if (wave && !until && !isPromoted(view)) return provenAt(wave, view.passage?.version ?? []);
    if (until) return ['gate', 'pause', 'promote'].includes(wait.kind) ? until : { at: now };
    return { at: now, obstacle: obstacleIn(wait, place) };
  }

  function figured(place: Place, view: RolloutView): Outlook {
    if (view.aborted) return always(blocked('stopped', place, 'a rejection'));
    const { bakeSeconds, pauseSeconds, promotes, stableSince } = view.passage ?? {};
    const go = latest({ at: now }, ...view.waitingFor.map((wait) => endOf(wait, place, view)));
    const since = stableSince ? { at: Date.parse(stableSince) } : undefined;
    if (isPromoted(view)) return { go: { at: now }, stable: since ?? { at: now }, baked: go };
    const stable = latest(later(go, pauseSeconds), promotes ? blocked('person', place, 'a promote') : go);
    return { go, stable: since ?? stable, baked: later(stable, bakeSeconds) };
  }

  function outlookOf(place: Place, view: RolloutView): Outlook {
    const found = known.get(place);
    if (found) return found;
    // Whoever comes back to this place before it is figured has gone round a cycle.
    known.set(place, always(blocked('stopped', place, 'a cycle')));
    const outlook = figured(place, view);
    known.set(place, outlook);
    return outlook;
  }
  return outlookOf;
}

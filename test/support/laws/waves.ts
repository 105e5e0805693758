/** Law 7 across clusters: whether an upstream can have let a version go, by its routes, its pods and its status. */
import type { Course } from './course.ts';
import { secondsOf } from './gates.ts';

/** Two clocks, each read in whole seconds. */
const CLOCK_MS = 2000;

/** A time for which a version had all of a Rollout's traffic. That begins before it is stable, and status ends it late. */
interface Stint {
  version: string;
  from: number;
  to: number;
  /** Nothing was promoted into it, so it has no bake. */
  first: boolean;
  /** When status showed the version aborted or rolled back. */
  rejectedAt: number;
}

/** One for a whole fleet. A place is `CLUSTER/NAMESPACE/NAME`. */
export class Waves {
  readonly #places = new Map<string, { course: Course; stints: Stint[]; stable?: string }>();

  /** After each write in a cluster. `sole` is the version that has all the traffic, if one has. */
  see(place: string, course: Course, sole: string | undefined, at: number) {
    const known = this.#places.get(place) ?? { course, stints: [] };
    this.#places.set(place, known);
    const { stints } = known;
    const { stableRS, currentPodHash, abort } = course.shown;
    const [stable, candidate] = [stableRS, currentPodHash].map((hash) => course.versions.get(hash));
    for (const stint of stints) {
      const { version } = stint;
      if (version === known.stable && version !== stable && version !== sole)
        stint.to = Math.min(stint.to, at);
      if (abort && version === candidate && version !== stable && version !== sole)
        stint.rejectedAt = Math.min(stint.rejectedAt, at);
    }
    known.stable = stable;
    for (const version of [sole, stable]) {
      const lasts = stints.some(
        (one) => one.version === version && Math.min(one.to, one.rejectedAt) === Infinity,
      );
      const first = (stints[0]?.version ?? version) === version;
      if (version && !lasts) stints.push({ version, from: at, to: Infinity, rejectedAt: Infinity, first });
    }
  }

  static upstreamsOf(course: Course) {
    const entries = course.specs.at(-1).annotations['sluice/after']?.split(',') ?? [];
    return entries.map((entry) => {
      const [place, , time = 0] = entry.trim().split(/\s+/);
      return { place, seconds: secondsOf(time) };
    });
  }

  /** The first upstream that had not, at any time from `since` to `now`, "had that version stable for the time given" and "finished baking it". */
  closedOf(follower: Course, version: string, since: number, now: number) {
    return Waves.upstreamsOf(follower).find(({ place, seconds }) => {
      const { course, stints = [] } = this.#places.get(place) ?? {};
      const bake = secondsOf(course?.specs.at(-1).annotations['sluice/bake'] ?? 0);
      return !stints.some(
        (stint) =>
          stint.version === version &&
          stint.rejectedAt >= Math.floor(since) &&
          Math.min(stint.to, now) + CLOCK_MS >= stint.from + Math.max(seconds, stint.first ? 0 : bake) * 1000,
      );
    })?.place;
  }

  /** Something upstream of this Rollout, however far, could have rejected a version. */
  mayHaveRejected(follower: Course, asked = new Set<string>()) {
    return Waves.upstreamsOf(follower).some(({ place }) => {
      const { course } = this.#places.get(place) ?? {};
      if (!course || asked.has(place)) return false;
      return (
        !course.known || course.ownCausesOfAborts() > 0 || this.mayHaveRejected(course, asked.add(place))
      );
    });
  }
}
